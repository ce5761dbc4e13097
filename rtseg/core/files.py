"""Writes files so that a reader never meets half of one, and two writers never share one."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rtseg.core.errors import UsageError


def is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe, such as /dev/stdout, which keeps nothing and cannot be replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


@contextmanager
def replacing(path: Path, suffix: str = ".part") -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` only if the block ends well.

    A link to the file and the file's permissions stay. `suffix` is for a writer that tells the format from it.
    """
    if is_stream(path):
        yield path
        return
    target = Path(os.path.realpath(path))
    unfinished = target.with_name(f".rtseg-{uuid.uuid4().hex[:12]}{suffix}")
    try:
        yield unfinished
        with suppress(OSError):  # there is no earlier file, or its file system has no permissions
            shutil.copymode(target, unfinished)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def locking(path: Path, is_folder: bool = False) -> Iterator[None]:
    """Refuse every other run that asks for `path`, until the block ends or this process dies.

    The lock is a hidden file beside a file, or inside a folder. A folder that is made for it and stays empty goes too.
    """
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(path))
    # A digest, because the name may be as long as a name can be, and some file systems ignore its case.
    digest = hashlib.sha256(os.fsencode(target.name.casefold())).hexdigest()[:12]
    lock = (target if is_folder else target.parent) / f".rtseg-{digest}.lock"
    with ExitStack() as held:
        if is_folder and not target.exists():
            target.mkdir(exist_ok=True)
            held.callback(_remove_if_empty, target)
        if not is_stream(path):
            lock.parent.stat()  # filelock would make a missing folder
            try:
                held.enter_context(FileLock(lock, blocking=False))
            except Timeout:
                raise UsageError(f"{path}: another run is writing it") from None
            held.callback(_remove_lock, lock)
        yield


def _remove_lock(lock: Path) -> None:
    """While it is still held, so that it is nobody else's. Windows refuses that, and there filelock removes it."""
    with suppress(OSError):
        lock.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
