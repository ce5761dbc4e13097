"""Tunes glibc's malloc for frames. It holds for the whole process, so only rtseg's own processes call it."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's numbers for the settings


def _set(setting: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(setting, value)


def share_one_heap() -> None:
    """Call it before threads start. With a heap for each, none can use what another has freed: 100 MiB at 1080p."""
    _set(_ARENA_MAX, 1)


def keep_freed_memory() -> None:
    """Dask's nanny sets MALLOC_TRIM_THRESHOLD_, after which glibc asks the kernel anew for each frame's arrays."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ:  # these are the values that they would grow to by themselves
        _set(_TRIM_THRESHOLD, 64 * 2**20)
        _set(_MMAP_THRESHOLD, 32 * 2**20)
