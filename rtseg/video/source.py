"""What every source of frames offers."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from rtseg.video.frame import BT709, Frame

DEFAULT_RATE, MAX_RATE = Fraction(25), 1000
Area = tuple[int, int, int, int]  # left, top, width, height


@dataclass(frozen=True)
class ColourTags:
    """FFmpeg's numbers. The defaults are BT.709."""

    matrix: int = 1
    primaries: int = 1
    transfer: int = 1


@dataclass
class Faults:
    """What went wrong in the latest pass over a source without ending it."""

    bad_packets: int = 0  # skipped, patched or missing
    ended_early: bool = False
    frame_numbers_estimated: bool = False  # after damage where the container cannot tell how many frames it took
    dropped_frames: int = 0
    frames_before_ready: int = 0
    reconnections: int = 0


class Source(ABC):
    name: str  # safe to show
    stem: str  # for naming outputs
    size: tuple[int, int]  # as displayed
    faults: Faults
    path: Path | None = None
    luma_shares, tags = BT709, ColourTags()
    rate, time_base = DEFAULT_RATE, 1 / DEFAULT_RATE
    origin = Fraction(0)  # the container's clock at the first frame
    duration_s: float | None = None
    picture_area: Area | None = None  # within black bars, if it has them
    is_picture = is_live = has_sound = False
    sets_its_own_pace = False
    _has_warned = False

    @abstractmethod
    def frames(self, start_s: float = 0, duration_s: float | None = None, on_gpu: bool = False) -> Generator[Frame]:
        """The frames shown from `start_s` on, numbered and timed from the source's start."""

    def opening_frame(self) -> Frame:
        """The first, read by a copy so that a pass that is under way keeps its `faults`."""
        with closing(copy(self).frames()) as frames:
            return next(frames)

    def close(self) -> None:  # noqa: B027
        """Release whatever is held between passes."""

    def _warn_if_estimated(self, time: Fraction) -> None:
        if self.faults.frame_numbers_estimated and not self._has_warned:
            self._has_warned = True
            doubt = "does not tell how many frames its damage took, so later frame numbers and times may be off"
            logging.getLogger("rtseg").warning("%s: %s (by %.1f s)", self.name, doubt, time)


def time_range(start_s: float, duration_s: float | None) -> tuple[Fraction, Fraction | float]:
    # The margin keeps a frame whose time was rounded when it was written down.
    start = Fraction(start_s) - Fraction(1, 2000)
    return start, float("inf") if duration_s is None else start + Fraction(duration_s)


class HeldFrames(Source):
    """Frames that are already in memory."""

    def __init__(self, frames: Sequence[Frame], name: str) -> None:
        self.name = self.stem = name
        self._frames, self.faults, self.is_picture = frames, Faults(), len(frames) == 1
        self.size, self.luma_shares = frames[0].size, frames[0].luma_shares

    def frames(self, start_s: float = 0, duration_s: float | None = None, on_gpu: bool = False) -> Generator[Frame]:
        start, end = time_range(start_s, duration_s)
        yield from (frame for frame in self._frames if start <= frame.time < end)
