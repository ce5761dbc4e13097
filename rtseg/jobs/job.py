"""Runs one source into its files."""

import logging
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rtseg.backends.choice import Engines
from rtseg.core.errors import explain
from rtseg.jobs.reports import RunReport
from rtseg.jobs.summary import Summary
from rtseg.outputs.destinations import Destinations
from rtseg.outputs.layers import USUAL_LAYERS, Layer, Style
from rtseg.outputs.overlay import Overlay
from rtseg.outputs.recorder import Recorder, Recording
from rtseg.pipeline.result import Result
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.live import LiveSource
from rtseg.video.source import Source

if TYPE_CHECKING:
    from rtseg.outputs.window import Window

MANY_FILES = 1000
# A run resumes just past its last frame's own time, so that none is skipped at a variable rate.
RESUME_MARGIN_S = 0.0015
OnFrame = Callable[[int, float], None]  # gets the frames and the seconds so far


@dataclass(frozen=True)
class Job:
    """A stretch of one source, and what to make of it. `fps` is the rate of a folder of frames."""

    source: str
    settings: Settings
    to: Destinations
    start_s: float = 0
    duration_s: float | None = None
    layers: tuple[Layer, ...] = tuple(sorted(USUAL_LAYERS))  # in a fixed order, because a batch's key is made from it
    fps: float | None = None
    style: Style = Style.MASKS
    matte_of: tuple[str, ...] = ("ground",)

    def new_overlay(self, source: Source) -> Overlay:
        return Overlay(source.size, frozenset(self.layers), self.style)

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
        is_long = count > MANY_FILES if count else source.is_live
        for option in job.to.mask_folders if is_long else ():
            files = f"about {count:,} files" if count else f"{float(source.rate) * 60:,.0f} files a minute"
            logging.getLogger("rtseg").warning("--%s DIR will make %s; --%s FILE.mkv makes one", option, files, option)
        self._pipeline = Pipeline(
            source,
            job.settings,
            engines,
            with_masks=job.to.needs_masks or bool(window),
            with_instances=bool(job.to.instances),
            matte_of=job.matte_of if job.to.matte else (),
            refines_edges=bool(job.to.masks or job.to.instances),  # an overlay's own outline hides the difference
        )
        first = self._pipeline.warm_up(job.start_s, job.duration_s)
        if job.to.overlay or window:
            self._overlay.paint(first)

    def _play(self) -> Generator[Result]:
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

    def _record(self, recorder: Recorder, summary: Summary, stop: threading.Event, on_frame: OnFrame) -> None:
        def keeps_waiting() -> bool:
            if self._window:
                self._window.wait()
            return not stop.is_set()

        if isinstance(self._source, LiveSource):
            self._source.while_waiting = keeps_waiting
        started = time.monotonic()
        with closing(self._play()) as results, closing(recorder):
            for result in results:
                ready_s = time.monotonic()
                recorder.write(result)
                summary.add(result, ready_s)
                on_frame(recorder.frames, time.monotonic() - started)
                if stop.is_set():
                    break

    def _resume_start_s(self, recorder: Recorder) -> float | None:
        if self._source.is_live:
            return None
        return self._job.start_s if recorder.last_time_s is None else round(recorder.last_time_s + RESUME_MARGIN_S, 3)

    def finish(
        self, stop: threading.Event, interrupted: threading.Event, on_frame: OnFrame, startup_s: float | None = None
    ) -> RunReport:
        """`stop` takes effect between frames, so that every file ends on the same one.

        `interrupted` tells a signal from the window's closing. A failure part-way is the report's `error`.
        """
        pipeline, source = self._pipeline, self._source
        recorder = Recorder(self._job.to, Recording(source, self._overlay, pipeline.on_gpu))
        summary, failure, started = Summary(pipeline.settings.anomalies), None, time.monotonic()
        try:
            self._record(recorder, summary, stop, on_frame)
        except Exception as error:
            if (failure := explain(error)) is None:
                raise
        elapsed_s = time.monotonic() - started
        return RunReport(
            source=source.name,
            size=source.size,
            source_fps=float(source.rate),
            model=pipeline.model.name,
            classes=pipeline.classes,
            backend=pipeline.engine.backend,
            precision=pipeline.engine.precision,
            device=pipeline.engine.device,
            input_size=pipeline.input_size,
            smoothing=pipeline.settings.smoothing,
            first_frame=summary.first_frame,
            frames=recorder.frames,
            shots=summary.shots,
            teams=summary.teams,
            elapsed_s=elapsed_s,
            fps=recorder.frames / elapsed_s,
            resume_start_s=self._resume_start_s(recorder) if failure or stop.is_set() else None,
            faults=replace(source.faults),
            paced=self._window is not None,
            error=failure,
            latency_ms=summary.latency_ms,
            anomalies=summary.anomalies,
            startup_s=startup_s,
            interrupted=interrupted.is_set(),
        )
