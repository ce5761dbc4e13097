"""`rtseg run`."""

import signal
import threading
import time
from argparse import Namespace
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from rtseg.cli.console import console, say
from rtseg.cli.main import INTERRUPTED
from rtseg.outputs.destinations import Destinations
from rtseg.outputs.overlay import Overlay
from rtseg.outputs.recorder import open_writers
from rtseg.outputs.report import write_report
from rtseg.pipeline import Pipeline
from rtseg.results import Result
from rtseg.video.source import Source

if TYPE_CHECKING:
    from rtseg.outputs.window import Window

REAL_TIME_FPS = 30


def open_pipeline(source: Source, options: Namespace) -> Pipeline:
    settings = ("model", "backend", "precision", "smoothing", "team_a", "team_b")
    return Pipeline(source, **{name: getattr(options, name) for name in settings if name in options})


@contextmanager
def _catching_interrupts(*events: threading.Event) -> Iterator[None]:
    """Ctrl-C takes effect between frames, so that every file ends on the same one. A second one kills."""

    def note(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        for event in events:
            event.set()

    earlier = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _play(
    pipeline: Pipeline, options: Namespace, overlay: Overlay, window: "Window | None"
) -> Generator[Result, None, None]:
    """The results in the order watched: a seek in the window starts the pipeline again elsewhere."""
    start_s, duration_s = options.start, options.duration
    while True:
        with closing(pipeline.results(start_s, duration_s)) as results:
            for result in results:
                overlay.advance(result)
                yield result
                if window and (seek := window.show(result)):
                    break
            else:
                return
        start_s = max(seek.time_s, options.start)
        duration_s = options.duration and options.start + options.duration - start_s
        if duration_s is not None and duration_s <= 1 / pipeline.source.rate:
            return


def _expected_frames(source: Source, options: Namespace) -> int | None:
    lengths = [
        length for length in (options.duration, source.duration_s and source.duration_s - options.start) if length
    ]
    return max(1, round(min(lengths) * source.rate)) if lengths else None


def _verdict(source: Source, frames: int, elapsed_s: float, window: "Window | None") -> str:
    if source.is_picture:
        return "Segmented one picture."
    if window:
        pace = "kept up with" if window.late_s < 0.02 * elapsed_s + 0.3 else f"fell {window.late_s:.1f} s behind"
        advice = f"Leave out --show to learn whether it can exceed {REAL_TIME_FPS} FPS."
        return f"{frames} frames; the window {pace} the source's {float(source.rate):.4g} FPS. {advice}"
    fps = frames / elapsed_s
    outcome = "exceeded" if fps > REAL_TIME_FPS else "did not exceed"
    return f"{frames} frames in {elapsed_s:.1f} s: {fps:.1f} FPS. The run {outcome} {REAL_TIME_FPS} FPS."


def main(options: Namespace) -> int:
    source = Source(options.source)
    to = Destinations(options.output, options.tracks, options.masks, options.report)
    if not to.paths and not options.show:
        to = Destinations.defaults(source.path, source.is_picture)
    to.check(source.path, source.is_picture, options.overwrite)
    overlay, window = Overlay(source.size), None
    stop, interrupted = threading.Event(), threading.Event()
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
    with ExitStack() as resources:
        if options.show:
            from rtseg.outputs.window import Window

            is_recording = bool(to.overlay or to.tracks or to.masks)
            window = resources.enter_context(closing(Window(source, overlay, stop, is_recording)))
        progress = resources.enter_context(
            Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        )
        task = progress.add_task("starting (the first run after installing compiles, and takes longer)", total=None)
        pipeline = open_pipeline(source, options)
        engine = pipeline.engine
        # Compiling comes before the clock starts, and a bad --start is found before a file is replaced.
        first = pipeline.warm_up(options.start, options.duration)
        if to.overlay or window:
            overlay.paint(first)
        resources.enter_context(_catching_interrupts(stop, interrupted))
        progress.update(task, total=_expected_frames(source, options))
        started = time.monotonic()
        with ExitStack() as files:
            results = files.enter_context(closing(_play(pipeline, options, overlay, window)))
            writers = open_writers(files, to, source, first.picture.time, overlay, pipeline.on_gpu)
            for frames, last in enumerate(results, 1):
                for write in writers:
                    write(last)
                progress.update(task, completed=frames, description=f"{frames / (time.monotonic() - started):.0f} FPS")
                if stop.is_set():
                    break
        elapsed_s = time.monotonic() - started
        if to.report:
            figures = {
                "source": str(source.path),
                "size": source.size,
                "source_fps": float(source.rate),
                "model": pipeline.model.name,
                "backend": engine.backend,
                "precision": engine.precision,
                "input_size": pipeline.input_size,
                "smoothing": options.smoothing,
                "first_frame": first.frame,
                "frames": frames,
                "shots": last.shot + 1,
                "teams": [{"name": team.name, "colour": team.colour} for team in last.teams],
                "startup_s": started - options.launched,
                "elapsed_s": elapsed_s,
                "fps": frames / elapsed_s,
                "paced": options.show,
                "interrupted": interrupted.is_set(),
            }
            write_report(to.report, figures)
    if interrupted.is_set():
        say(f"Interrupted. --start {last.time_s + 0.5 / source.rate:.3f} continues from the next frame.")
    say(_verdict(source, frames, elapsed_s, window), style="bold")
    say(f"{engine.backend} {engine.precision} on {engine.device}; start-up took {started - options.launched:.1f} s.")
    for path in to.paths:
        say(f"Wrote {path}")
    return INTERRUPTED if interrupted.is_set() else 0
