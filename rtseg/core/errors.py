"""The errors that rtseg raises on purpose. Their messages are one line, written for the user."""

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
