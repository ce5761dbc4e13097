"""The errors that rtseg raises on purpose. Their messages are one line, written for the user."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager


class RtsegError(Exception):
    """The work began and could not be finished."""

    exit_status = 1


class UsageError(RtsegError):
    """An option, input, output or engine cannot be used."""

    exit_status = 2


@contextmanager
def naming_failures(path: object) -> Iterator[None]:
    """A full disk's or a closed pipe's own error does not say which file it stopped."""
    try:
        yield
    except OSError as error:
        raise RtsegError(f"{path}: cannot be written ({error.strerror})") from None


# The libraries have no error type in common for it. A thread's stack and a library's code take memory too.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|insufficient memory|bad_alloc|(cannot|can't|failed to) alloc|can't start new thread"
    r"|failed to map segment",
    re.IGNORECASE,
)


def _is_out_of_memory(error: BaseException | None) -> bool:
    """It may be the cause of an error that blames something else."""
    if error is None:
        return False
    # Our own messages and the system's hold a file's name, which may say anything.
    words = "" if isinstance(error, RtsegError) else getattr(error, "strerror", None) or str(error)
    # This is how OpenVINO says that a thread could not start. From a file or socket, it only means "try again".
    lacks_a_thread = isinstance(error, RuntimeError) and os.strerror(errno.EAGAIN) in words
    is_it = isinstance(error, MemoryError) or lacks_a_thread or bool(_OUT_OF_MEMORY.search(words))
    return is_it or _is_out_of_memory(error.__cause__ or error.__context__)


def explain(error: BaseException) -> str | None:
    """One line for the user. None for an error that can only be a bug."""
    if _is_out_of_memory(error):
        return "out of memory; close other programs, or try smaller pictures or a smaller --input-size"
    return str(error) if isinstance(error, RtsegError | OSError) else None
