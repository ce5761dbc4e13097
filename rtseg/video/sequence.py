"""A folder of numbered frames."""

import re
from collections.abc import Generator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from rtseg.core.errors import RtsegError, UsageError
from rtseg.core.ini import read_ini
from rtseg.core.names import IMAGE_SUFFIXES, natural_order
from rtseg.video import bars
from rtseg.video.containers import open_file
from rtseg.video.decode import MAX_BAD_RUN
from rtseg.video.display import Display
from rtseg.video.frame import Frame
from rtseg.video.orientation import Orientation
from rtseg.video.source import DEFAULT_RATE, MAX_RATE, Faults, Source, time_range


def _read(path: Path) -> av.VideoFrame | None:
    try:
        with open_file(path) as container:
            return next(container.decode(video=0), None)
    except (av.FFmpegError, IndexError):
        return None


def _stated_rate(folder: Path) -> Fraction:
    """From a MOTChallenge sequence's own description."""
    path = folder / "seqinfo.ini"
    try:
        stated = read_ini(path).get("framerate")
    except UsageError as error:
        raise UsageError(f"{error}; mend it, or give --fps") from None
    if stated is None:
        return DEFAULT_RATE
    with suppress(ValueError, ZeroDivisionError):
        if 0 < (rate := Fraction(stated.replace(" / ", "/"))) < MAX_RATE:
            return rate.limit_denominator(1001)
    raise UsageError(
        f"{path}: frameRate {stated!r} is not a rate such as 25, 29.97 or 30000/1001; mend it, or give --fps"
    )


class SequenceSource(Source):
    def __init__(self, folder: Path, rate: Fraction | None) -> None:
        self.path = folder / "img1" if (folder / "img1").is_dir() else folder
        self.name, self.stem, self.faults = str(folder), folder.resolve().name, Faults()
        files = (path for path in self.path.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
        self.files = sorted((f for f in files if re.search("[0-9]", f.stem) and f.name[0] != "."), key=natural_order)
        if not (first := next(filter(None, map(_read, self.files[:MAX_BAD_RUN])), None)):
            raise UsageError(f"{folder}: holds no numbered pictures; to run its videos, name them, as in DIR/*.mp4")
        self.rate = rate or _stated_rate(self.path.resolve().parent)
        self.time_base, self.duration_s = 1 / self.rate, float(len(self.files) / self.rate)
        self._display = Display(self, first, None)
        self.picture_area = bars.picture_area(self._display.planes(first, VideoReformatter())[0])

    def frames(self, start_s: float = 0, duration_s: float | None = None, on_gpu: bool = False) -> Generator[Frame]:
        start, end = time_range(start_s, duration_s)
        self.faults, reformatter, bad_run = Faults(), VideoReformatter(), 0
        for index, path in enumerate(self.files):
            if not start <= index / self.rate < end:
                continue
            if picture := _read(path):
                bad_run = 0
                planes = self._display.planes(picture, reformatter, Orientation.of(picture))
                yield Frame(index, index / self.rate, planes, self.luma_shares)
                continue
            self.faults.bad_packets, bad_run = self.faults.bad_packets + 1, bad_run + 1
            if bad_run > MAX_BAD_RUN:
                raise RtsegError(f"{path}: the last of over {MAX_BAD_RUN} unreadable pictures in a row")
