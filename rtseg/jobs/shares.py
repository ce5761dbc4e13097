"""How the processes of a batch share a machine's cores, memory and GPUs."""

import itertools
import os
import platform
from functools import cache

import cv2
import psutil
from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_cache_path

from rtseg.backends.nvidia import free_memory_mib

# A source's tracking is serial, so it fills only about this many cores; fewer where a GPU runs its network.
CORES_A_SOURCE, CORES_A_SOURCE_WITH_GPU = 3, 2
MIB_A_SOURCE, MIB_A_SOURCE_WITH_GPU = 1536, 4096  # enough for 4K; torch and CUDA's libraries are large
GPU_MIB_A_SOURCE = 2048
MAX_SOURCES_A_GPU = 3  # NVENC limits a consumer card's sessions, and another encoder would write another file


def cores() -> int:
    """Those that this process may use, within a container's quota."""
    return cv2.getNumberOfCPUs()


def sources_at_once(on_gpu: bool) -> int:
    free_mib = psutil.virtual_memory().available // 2**20
    if not on_gpu:
        return max(1, min(cores() // CORES_A_SOURCE, free_mib // MIB_A_SOURCE))
    gpus = free_memory_mib().values()
    on_each = min(MAX_SOURCES_A_GPU, min(gpus, default=0) // GPU_MIB_A_SOURCE)
    return max(1, min(cores() // CORES_A_SOURCE_WITH_GPU, free_mib // MIB_A_SOURCE_WITH_GPU, on_each * len(gpus)))


@cache
def take_a_gpu() -> BaseFileLock | None:
    """Keep this process to the GPU that the fewest other workers have taken. Call it before CUDA starts.

    The place is a file's lock, held for life. So workers need not know of each other, and a dead one's place is free.
    """
    if len(gpus := list(free_memory_mib())) < 2:
        return None
    places = ((gpu, f"{platform.node()}-{gpu}-{turn}") for turn in itertools.count() for gpu in gpus)
    while True:
        gpu, name = next(places)  # the host is in the name, because machines may share a home folder
        place = FileLock(user_cache_path("rtseg") / "gpus" / name, thread_local=False)
        try:
            place.acquire(blocking=False)
        except Timeout:
            continue
        except OSError:  # the folder cannot be written
            gpu = gpus[os.getpid() % len(gpus)]
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
        return place
