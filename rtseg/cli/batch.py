"""`rtseg run` with several sources."""

import threading
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from rtseg.backends.choice import choices
from rtseg.cli.console import progress_bar, say, show_table
from rtseg.cli.interrupts import catching_interrupts
from rtseg.cli.main import INTERRUPTED
from rtseg.core.errors import UsageError
from rtseg.jobs.batch import Entry, plan, read_record, run_entry
from rtseg.jobs.job import Job, Report
from rtseg.outputs import tracks
from rtseg.outputs.destinations import VIDEO_SUFFIXES, Destinations, check_suffix, check_writable
from rtseg.outputs.report import write_report
from rtseg.video.address import parse_address


def _check(options: Namespace) -> Path:
    if not options.output or Path(options.output).suffix.lower() in VIDEO_SUFFIXES or Path(options.output).is_file():
        raise UsageError("a batch needs -o to name a folder for its outputs")
    if options.show:
        raise UsageError("--show takes one source")
    for source in options.sources:
        if address := parse_address(source):
            raise UsageError(f"{address.name}: a live feed cannot be part of a batch")
    check_suffix(options.tracks, tracks.FORMATS)
    if not options.scheduler:
        choices(options.backend, options.precision)
    return Path(options.output)


def _here(entries: list[Entry], stop: threading.Event, show: Callable[[str], None]) -> Iterator[tuple[Entry, Report]]:
    for entry in entries:
        if not stop.is_set():
            name = Path(entry.job.source).name
            yield entry, run_entry(entry, stop, lambda n, s, name=name: show(f"{name}: frame {n}, {n / s:.0f} FPS"))  # type: ignore[misc]


def _row(entry: Entry, report: Report) -> dict[str, object]:
    outcome = "failed" if report.get("error") else "done" if report.get("finished") else "not finished"
    faults = ["truncated"] * report.get("ended_early", 0) + ["damaged"] * bool(report.get("bad_packets"))
    return {
        "outcome": ", ".join(["skipped" if entry.done else outcome, *faults]),
        "frames": report.get("frames", ""),
        "FPS": f"{report['fps']:.1f}" if "fps" in report else "",
    }


def run_batch(job: Job, options: Namespace) -> int:
    folder = _check(options)
    pattern = Destinations(
        None if options.no_overlay else Path("overlay.mp4"), job.to.tracks or Path("tracks.csv"), job.to.masks
    )
    entries = plan(replace(job, to=pattern), options.sources, folder, options.overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    if job.to.report:
        is_a_rerun = "jobs" in read_record(job.to.report)
        check_writable(job.to.report, options.overwrite or is_a_rerun, [Path(entry.job.source) for entry in entries])
    reports = {entry.record: entry.done or {"source": entry.job.source, "finished": False} for entry in entries}
    due, stop = [entry for entry in entries if not entry.done], threading.Event()
    with progress_bar() as progress, catching_interrupts(stop):
        task = progress.add_task("", total=len(due))
        if options.scheduler:
            from rtseg.jobs.cluster import run_on_cluster

            ended = run_on_cluster(options.scheduler, due, stop)
        else:
            ended = _here(due, stop, lambda text: progress.update(task, description=text))
        for entry, report in ended:
            reports[entry.record] = report
            progress.advance(task)
            if report.get("error"):
                say(f"rtseg: {report['error']}")
    rows = {entry.record.name.removesuffix(".run.json"): _row(entry, reports[entry.record]) for entry in entries}
    show_table(f"Outputs in {folder}", "name", rows)
    if job.to.report:
        write_report(job.to.report, {"jobs": [reports[e.record] | {"skipped": bool(e.done)} for e in entries]})
    if stop.is_set():
        say("Interrupted. The same command continues with the sources that did not finish.")
        return INTERRUPTED
    return 0 if all(report["finished"] for report in reports.values()) else 1
