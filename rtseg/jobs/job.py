"""Runs one source into its files."""

import logging
import threading
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rtseg.backends.choice import Engines
from rtseg.core.errors import RtsegError
from rtseg.jobs.summary import Summary
from rtseg.outputs.destinations import Destinations
from rtseg.outputs.overlay import USUAL_LAYERS, Layer, Overlay
from rtseg.outputs.recorder import open_writers
from rtseg.pipeline.result import Result
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.live import LiveSource
from rtseg.video.source import Source

if TYPE_CHECKING:
    from rtseg.outputs.window import Window

MANY_FILES = 1000
Report = dict[str, Any]  # as in run.json


@dataclass(frozen=True)
class Job:
    source: str
    settings: Settings
    to: Destinations
    start_s: float = 0
    duration_s: float | None = None
    heatmap: bool = False
    fps: float | None = None

    def new_overlay(self, source: Source) -> Overlay:
        return Overlay(source.size, frozenset(Layer) if self.heatmap else USUAL_LAYERS)

    def expected_frames(self, source: Source) -> int | None:
        lengths = [n for n in (self.duration_s, source.duration_s and source.duration_s - self.start_s) if n]
        return max(1, round(min(lengths) * source.rate)) if lengths else None


class Run:
    """Making one loads and compiles everything, and finds a bad start before any file is replaced."""

    def __init__(
        self, job: Job, source: Source, engines: Engines | None = None, window: "Window | None" = None
    ) -> None:
        self._job, self._source, self._window = job, source, window
        self._overlay = window.overlay if window else job.new_overlay(source)
        count = job.expected_frames(source)
        if job.to.mask_folder and (count > MANY_FILES if count else source.is_live):
            files = f"about {count:,} files" if count else f"{float(source.rate) * 60:,.0f} files a minute"
            logging.getLogger("rtseg").warning("--masks DIR will make %s; --masks FILE.mkv makes one", files)
        self._pipeline = Pipeline(source, job.settings, engines, with_masks=job.to.needs_masks or bool(window))
        first = self._pipeline.warm_up(job.start_s, job.duration_s)
        if job.to.overlay or window:
            self._overlay.paint(first)

    def _play(self) -> Generator[Result, None, None]:
        """The results in the order watched: a seek in the window starts the pipeline again elsewhere."""
        job, window = self._job, self._window
        start_s, duration_s = job.start_s, job.duration_s
        while True:
            with closing(self._pipeline.results(start_s, duration_s)) as results:
                for result in results:
                    self._overlay.advance(result)
                    yield result
                    if window and (seek := window.show(result)):
                        break
                else:
                    return
            start_s = max(seek.time_s, job.start_s)
            duration_s = job.duration_s and job.start_s + job.duration_s - start_s
            if duration_s is not None and duration_s <= 1 / self._source.rate:
                return

    def finish(self, stop: threading.Event, on_frame: Callable[[int, float], None]) -> Report:
        """`stop` takes effect between frames, so that every file ends on the same one.

        `on_frame` gets the frames and seconds so far. A failure part-way is the report's "error".
        """

        def keeps_waiting() -> bool:
            if self._window:
                self._window.wait()
            return not stop.is_set()

        if isinstance(self._source, LiveSource):
            self._source.while_waiting = keeps_waiting
        summary, failure, started = Summary(self._pipeline), None, time.monotonic()
        try:
            with ExitStack() as files:
                writers = None
                for result in files.enter_context(closing(self._play())):
                    if writers is None:
                        where = self._job.to, self._source, result.picture.time
                        writers = open_writers(files, *where, self._overlay, self._pipeline.on_gpu)
                    ready_s = time.monotonic()
                    for write in writers:
                        write(result)
                    summary.add(result, ready_s)
                    on_frame(summary.frames, time.monotonic() - started)
                    if stop.is_set():
                        break
        except RtsegError as error:
            failure = str(error)
        report = summary.report(time.monotonic() - started, is_cut_short=bool(failure) or stop.is_set())
        return report | {"paced": bool(self._window), "error": failure}
