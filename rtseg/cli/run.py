"""`rtseg run`."""

import os
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rtseg.cli.batch import run_batch
from rtseg.cli.console import console, progress_bar, say
from rtseg.cli.interrupts import INTERRUPTED, catching_interrupts
from rtseg.core.errors import RtsegError, UsageError
from rtseg.core.stopwatch import REAL_TIME_FPS
from rtseg.jobs.job import Job, Run
from rtseg.jobs.reports import RunReport
from rtseg.outputs.destinations import VIDEO_SUFFIXES, Destinations
from rtseg.outputs.layers import Layer, Style, choose_layers
from rtseg.outputs.lines import STANDARD_OUTPUT
from rtseg.outputs.report import write_report
from rtseg.pipeline.settings import Settings
from rtseg.video.opening import open_source
from rtseg.video.source import Source

if TYPE_CHECKING:
    from rtseg.outputs.window import Window

LISTED_ANOMALIES = 10


def _verdict(source: Source, report: RunReport, window: "Window | None") -> str:
    frames, elapsed_s, fps = report.frames, report.elapsed_s, report.fps
    if source.is_picture:
        return "Segmented one picture."
    if source.is_live:
        waits = f"; 95% took at most {report.latency_ms['p95']} ms from arrival to result" if report.latency_ms else ""
        return f"{frames} frames in {elapsed_s:.1f} s, and {report.faults.dropped_frames} dropped{waits}."
    if window:
        pace = "kept up with" if window.late_s < 0.02 * elapsed_s + 0.3 else f"fell {window.late_s:.1f} s behind"
        advice = f"Leave out --show to learn whether it can exceed {REAL_TIME_FPS} FPS."
        return f"{frames} frames; the window {pace} the source's {float(source.rate):.4g} FPS. {advice}"
    outcome = "exceeded" if fps > REAL_TIME_FPS else "did not exceed"
    return f"{frames} frames in {elapsed_s:.1f} s: {fps:.1f} FPS. The run {outcome} {REAL_TIME_FPS} FPS."


def _notices(report: RunReport) -> Iterator[str]:
    if report.faults.bad_packets:
        yield f"The source is damaged: {report.faults.bad_packets} bad packets were skipped or patched."
    if report.faults.ended_early:
        yield "The file ended early: it is truncated. Every good frame before that was used."
    if report.anomalies:
        times = ", ".join(f"{anomaly.time_s:.1f} s" for anomaly in report.anomalies[:LISTED_ANOMALIES])
        yield f"Unknown objects appeared at {times}{', ...' if len(report.anomalies) > LISTED_ANOMALIES else ''}."
    elif report.anomalies is not None:
        yield "Nothing unknown was seen."
    if report.resume_start_s:
        cause = "Interrupted" if report.interrupted else "Stopped"
        yield f"{cause}. --start {report.resume_start_s:.3f} continues from the next frame; name new outputs for it."


def _save(report: RunReport, path: Path) -> None:
    try:
        write_report(path, report.to_json())
    except RtsegError:
        if not report.error:  # the same full disk need not be told twice
            raise


def _run_one(job: Job, source: Source, options: Namespace) -> int:
    if job.to == Destinations() and not options.show:
        job = replace(job, to=Destinations.defaults(source))
    stop, interrupted, window = threading.Event(), threading.Event(), None
    with ExitStack() as resources:
        resources.enter_context(job.to.claiming(source, options.overwrite))
        if options.show:
            from rtseg.outputs.window import Window

            window = Window(source, job.new_overlay(source), stop, is_recording=job.to.takes_frames)
            resources.callback(window.close)
        progress = resources.enter_context(progress_bar())
        task = progress.add_task("starting (the first run after installing compiles, and takes longer)", total=None)
        run = Run(job, source, window=window)
        resources.enter_context(catching_interrupts(stop, interrupted))
        progress.update(task, total=job.expected_frames(source))
        startup_s = time.monotonic() - options.launched

        def show_pace(frames: int, elapsed_s: float) -> None:
            progress.update(task, completed=frames, description=f"{frames / elapsed_s:.0f} FPS")

        report = run.finish(stop, interrupted, show_pace, startup_s)
        if job.to.report:
            _save(report, job.to.report)
    for notice in _notices(report):
        say(notice)
    if report.error:
        raise RtsegError(report.error)
    say(_verdict(source, report, window), style="bold")
    say(f"{report.backend} {report.precision} on {report.device}; start-up took {startup_s:.1f} s.")
    for path in filter(Path.exists, job.to.paths):
        say(f"Wrote {path}")
    return INTERRUPTED if interrupted.is_set() else 0


def main(options: Namespace) -> int:
    style = Style(options.style)
    layers = choose_layers(options.layers, style) | ({Layer.HEAT_MAP} if options.heatmap else set())
    options.anomalies |= Layer.HEAT_MAP in layers
    if options.cameras and not options.calibration:
        raise UsageError("--cameras needs calibration; leave out --no-calibration")
    output, console.stderr = options.output or "", options.tracks == STANDARD_OUTPUT
    to = Destinations.from_options(options, overlay=Path(output) if output else None)
    job = Job(
        options.sources[0],
        Settings.from_options(options),
        to,
        options.start,
        options.duration,
        tuple(sorted(layers)),
        options.fps,
        style,
    )
    if options.matte_of is not None:
        if not to.matte:
            raise UsageError("--matte-of needs --matte, which says where to write it")
        job = replace(job, matte_of=tuple(name.strip() for name in options.matte_of.split(",")))
    names_folder = output.endswith(("/", os.sep)) or (
        os.path.isdir(output) and Path(output).suffix not in VIDEO_SUFFIXES
    )
    if len(options.sources) > 1 or options.scheduler or names_folder:
        return run_batch(job, options)
    if options.no_overlay:
        raise UsageError("--no-overlay is for a batch; for one source, name only --tracks")
    with closing(open_source(job.source, job.fps, options.reconnect)) as source:
        return _run_one(job, source, options)
