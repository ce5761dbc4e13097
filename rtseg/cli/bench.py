"""`rtseg bench`."""

import multiprocessing
from argparse import Namespace
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import asdict

from rtseg.backends.choice import choices, offer
from rtseg.cli.console import console, say
from rtseg.core import machine
from rtseg.core.errors import RtsegError, UsageError
from rtseg.core.plots import PLOT_SUFFIXES
from rtseg.evaluation.bench.present import Measured, tables, write_plot
from rtseg.evaluation.bench.quality import measure_quality
from rtseg.evaluation.bench.speed import Speed, Trial, measure_speed
from rtseg.network.model import load_model
from rtseg.outputs.claims import check_suffix, claiming
from rtseg.outputs.report import write_report
from rtseg.video.opening import open_source


def _trials(options: Namespace) -> list[Trial]:
    backend = choices(options.backend, "auto")[0][0]
    has_int8 = load_model(options.model).has_int8
    precisions = options.precision or [name for name in offer(backend).precisions if has_int8 or name != "int8"]
    for precision in precisions:
        choices(backend, precision, has_int8)
    return [Trial(options.source, options.start, options.duration, options.model, backend, p) for p in precisions]


def _speed_alone(trial: Trial) -> Speed:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(measure_speed, trial).result()
        except BrokenExecutor:
            name = f"{trial.backend} {trial.precision}"
            raise RtsegError(f"the process that timed {name} died; the system kills one when out of memory") from None


def _entry(engine: Measured, min_fps: float) -> dict[str, object]:
    return {
        "backend": engine.trial.backend,
        "precision": engine.trial.precision,
        "reaches_min_fps": engine.speed.end_to_end_fps >= min_fps,
        **asdict(engine.speed),
        "stability": engine.quality.smoothed.stability,
        **asdict(engine.quality),
    }


def main(options: Namespace) -> int:
    source = open_source(options.source)
    if source.is_picture:
        raise UsageError(f"{options.source}: a benchmark needs a video, not a picture")
    files = [path for path in (options.report, options.plot) if path]
    options.until_the_end.enter_context(claiming(files, options.overwrite, [options.source]))
    check_suffix(options.plot, PLOT_SUFFIXES)
    trials, speeds = _trials(options), []
    for trial in trials:
        with console.status(f"timing {trial.backend} {trial.precision}"):
            speeds.append(_speed_alone(trial))
    with console.status("measuring stability and agreement"):
        engines = [Measured(*parts) for parts in zip(trials, speeds, measure_quality(trials), strict=True)]
    for table in tables(engines, options.min_fps):
        console.print(table)
    passed = [engine.name for engine in engines if engine.speed.end_to_end_fps >= options.min_fps]
    say(f"{speeds[0].frames} frames of {source.size[0]}x{source.size[1]} on {speeds[0].device}.")
    say(f"{', '.join(passed) or 'No engine'} reached {options.min_fps:g} FPS end to end.", "bold")
    if options.report:
        setting = {
            "source": str(options.source),
            "size": source.size,
            "model": options.model,
            "min_fps": options.min_fps,
        }
        results = {"engines": [_entry(engine, options.min_fps) for engine in engines]}
        write_report(
            options.report, setting | {"hardware": machine.hardware(), "versions": machine.versions()} | results
        )
    if options.plot:
        write_plot(options.plot, engines, options.min_fps)
    for path in files:
        say(f"Wrote {path}")
    return 0 if passed else 1
