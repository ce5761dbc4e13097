"""`rtseg bench`."""

import multiprocessing
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import asdict, replace
from importlib import import_module

from rtseg.backends.choice import choices, offer
from rtseg.cli.console import console, say
from rtseg.core import machine
from rtseg.core.errors import UsageError
from rtseg.core.plots import PLOT_SUFFIXES
from rtseg.evaluation.bench.present import tables, write_plot
from rtseg.evaluation.bench.quality import Steady, measure_quality
from rtseg.evaluation.bench.recording import Recording
from rtseg.evaluation.bench.speed import Speed, Trial, record_untimed, run_trial
from rtseg.evaluation.bench.verdict import Measured, answer, recommended
from rtseg.network.model import load_model
from rtseg.outputs.claims import check_suffix, claiming
from rtseg.outputs.report import write_report
from rtseg.video.opening import open_source

HALF_PRECISIONS = ("fp16", "bf16")


def _precisions(options: Namespace) -> tuple[list[str], dict[str, str]]:
    """Those to time, and why each other one that was asked for cannot run."""
    has_int8, native = load_model(options.model).has_int8, offer(choices(options.backend, "auto")[0].backend).precisions
    own_halves = [name for name in native if name in HALF_PRECISIONS]
    timed, not_run = [], {}
    for precision in options.precision or [name for name in native if has_int8 or name != "int8"]:
        try:
            choices(options.backend, precision, has_int8)
            timed.append(precision)
        except UsageError as error:
            not_run[precision] = str(error)
            if precision in HALF_PRECISIONS and own_halves:
                timed.append(own_halves[0])
                not_run[precision] = f"{str(error).partition(';')[0]}; its own half precision is {own_halves[0]}"
    return list(dict.fromkeys(timed)), not_run


def _alone[Outcome](work: Callable[[Trial], Outcome], trial: Trial) -> Outcome:
    spawning = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawning, import_module, ("rtseg.cli.console",)) as process:
        try:
            return process.submit(work, trial).result()
        except BrokenExecutor:
            died = f"the process that ran {trial.precision} died; the system kills one when out of memory"
            raise UsageError(died) from None


def _measure(options: Namespace) -> tuple[list[Measured], Steady, dict[str, str]]:
    """What ran, how steady FP32 is, and why the rest did not run."""
    fp32 = Trial(options.source, options.start, options.duration, options.model, options.backend, "fp32")
    precisions, not_run = _precisions(options)
    ran: dict[str, tuple[Speed, Recording]] = {}
    for precision in precisions:
        try:
            with console.status(f"timing {precision}"):
                ran[precision] = _alone(run_trial, replace(fp32, precision=precision))
        except UsageError as error:
            not_run[precision] = str(error)
    if not ran:
        raise UsageError("; ".join(dict.fromkeys(not_run.values())))
    speeds, recordings = zip(*ran.values(), strict=True)
    with console.status("measuring stability and agreement"):
        exact = ran["fp32"][1].smoothed if "fp32" in ran else _alone(record_untimed, replace(fp32, backend="auto"))
        qualities, steady = measure_quality(fp32, recordings, exact)
    return [Measured(*parts) for parts in zip(ran, speeds, qualities, strict=True)], steady, not_run


def _entry(engine: Measured, min_fps: float) -> dict[str, object]:
    return {
        "precision": engine.precision,
        "reaches_min_fps": engine.reaches(min_fps),
        **asdict(engine.speed),
        "stability": engine.quality.smoothed.stability,
        **asdict(engine.quality),
    }


def main(options: Namespace) -> int:
    source, min_fps = open_source(options.source), options.min_fps
    if source.is_picture:
        raise UsageError(f"{options.source}: a benchmark needs a video, not a picture")
    files = [path for path in (options.report, options.plot) if path]
    options.until_the_end.enter_context(claiming(files, options.overwrite, [options.source]))
    check_suffix(options.plot, PLOT_SUFFIXES)
    engines, exact, not_run = _measure(options)
    best = recommended(engines, min_fps)
    for line in answer(engines, exact, min_fps):
        say(line, "bold")
    for precision, reason in not_run.items():
        say(f"{precision} was not timed: {reason}.")
    say(f"{best.speed.frames} frames of {source.size[0]}x{source.size[1]} on {best.speed.device}.")
    for table in tables(engines, min_fps):
        console.print(table)
    if options.report:
        setting = {"source": str(options.source), "size": source.size, "model": options.model, "min_fps": min_fps}
        results = {
            "recommended": {"backend": best.speed.backend, "precision": best.precision},
            "not_run": not_run,
            "engines": [_entry(engine, min_fps) for engine in engines],
        }
        write_report(
            options.report, setting | {"hardware": machine.hardware(), "versions": machine.versions()} | results
        )
    if options.plot:
        write_plot(options.plot, engines, min_fps)
    for path in files:
        say(f"Wrote {path}")
    return 0 if best.reaches(min_fps) else 1
