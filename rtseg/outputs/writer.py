"""What every output of a run offers."""

from abc import ABC, abstractmethod

from rtseg.pipeline.result import Result

# How many of its last frames a writer can take back. A video that fails loses a second or two.
REWIND_FRAMES = 1000


class Writer(ABC):
    """Takes a run's results in order. An `OSError` from it ends the run, with a line that names its file."""

    @abstractmethod
    def write(self, result: Result) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Called once, also after a failure."""

    def frames_held(self, frames_written: int) -> int:
        """After failing and closing: how many frames a reader will find. Fewer, if it held some back."""
        return frames_written

    def keep_only(self, frames: int) -> None:  # noqa: B027
        """After a failure and closing: take back whatever follows that many frames, if the format allows."""
