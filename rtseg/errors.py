"""The errors that rtseg raises on purpose. Their messages are one line, written for the user."""


class RtsegError(Exception):
    """The work began and could not be finished."""

    exit_status = 1


class UsageError(RtsegError):
    """An option, input, output or engine cannot be used."""

    exit_status = 2
