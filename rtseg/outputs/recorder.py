"""Writes each result to all of a run's files, and knows how far they all reach."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from operator import attrgetter
from pathlib import Path

from rtseg.core.errors import naming_failures
from rtseg.outputs.cameras import CameraFile
from rtseg.outputs.destinations import PICTURE_SUFFIXES, Destinations
from rtseg.outputs.lines import STANDARD_OUTPUT
from rtseg.outputs.masks import open_masks
from rtseg.outputs.overlay import Overlay
from rtseg.outputs.pictures import OverlayPicture
from rtseg.outputs.tracks import TrackFile
from rtseg.outputs.video import OverlayVideo
from rtseg.outputs.writer import REWIND_FRAMES, Writer
from rtseg.pipeline.result import Result
from rtseg.video.source import Source


@dataclass(frozen=True)
class Recording:
    """What a writer may need to know of its run."""

    source: Source
    overlay: Overlay
    on_gpu: bool


def _open_overlay(path: Path, run: Recording, start: Fraction) -> Writer:
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return OverlayPicture(path, run.overlay.paint)
    return OverlayVideo(path, run.source, start, run.on_gpu, run.overlay.paint)


# For each field of `Destinations` but the report, how to open its writer, given the first frame's time.
# Those that can take a frame back come first, so that a video is not left a frame ahead when they fail.
WRITERS: dict[str, Callable[[Path, Recording, Fraction], Writer]] = {
    "tracks": lambda path, run, start: TrackFile(path),
    "cameras": lambda path, run, start: CameraFile(path),
    "masks": lambda path, run, start: open_masks(path, run.source, start, attrgetter("mask")),
    "instances": lambda path, run, start: open_masks(path, run.source, start, attrgetter("instances")),
    "matte": lambda path, run, start: open_masks(path, run.source, start, attrgetter("matte")),
    "overlay": _open_overlay,
}


class Recorder:
    """No file is touched before the first result. After `close`, `frames` and `last_time_s` hold for every file."""

    def __init__(self, to: Destinations, run: Recording) -> None:
        self._to, self._run, self.frames = to, run, 0
        self._writers: dict[Path, Writer] = {}
        self._failed: set[Path] = set()
        self._latest_times_s: deque[float] = deque(maxlen=REWIND_FRAMES + 1)

    @property
    def last_time_s(self) -> float | None:
        return self._latest_times_s[-1] if self._latest_times_s else None

    def write(self, result: Result) -> None:
        if not self.frames:
            self._open(result.picture.time)
        for path, writer in self._writers.items():
            with self._noting_failure(path):
                writer.write(result)
        self.frames += 1
        self._latest_times_s.append(result.time_s)

    def close(self) -> None:
        try:
            with ExitStack() as closing:
                for path, writer in self._writers.items():
                    closing.callback(self._noting_failure(path)(writer.close))
        finally:
            if self._failed:
                self._end_together()

    def _open(self, start: Fraction) -> None:
        self._to.clear()
        for name, open_writer in WRITERS.items():
            if path := getattr(self._to, name):
                with self._noting_failure(path):
                    self._writers[path] = open_writer(path, self._run, start)

    @contextmanager
    def _noting_failure(self, path: Path) -> Iterator[None]:
        try:
            with naming_failures("standard output" if path == STANDARD_OUTPUT else path):
                yield
        except Exception:
            self._failed.add(path)
            raise

    def _end_together(self) -> None:
        """Go back to the last frame that every file holds, so that a run from there leaves no gap and no double."""
        written = self.frames
        failed = (writer for path, writer in self._writers.items() if path in self._failed)
        self.frames = min([written, *(writer.frames_held(written) for writer in failed)])
        lost = written - self.frames
        if lost > REWIND_FRAMES:  # a file is ruined, and must be made again from the start
            self.frames = 0
            self._latest_times_s.clear()
        for _ in range(min(lost, len(self._latest_times_s))):
            self._latest_times_s.pop()
        # What one file alone holds of a feed cannot be had again, and is better kept.
        kept = written if self._run.source.is_live or lost > REWIND_FRAMES else self.frames
        for writer in self._writers.values():
            with suppress(OSError):  # the first failure is the one to tell
                writer.keep_only(kept)
