"""`rtseg run` with several sources."""

import threading
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from rtseg.backends.choice import choices
from rtseg.cli.console import progress_bar, say, show_table
from rtseg.cli.interrupts import INTERRUPTED, catching_interrupts
from rtseg.core.errors import RtsegError, UsageError
from rtseg.jobs.batch import run_entry
from rtseg.jobs.job import Job
from rtseg.jobs.plan import Entry, is_report_of, plan
from rtseg.jobs.reports import BatchRecord
from rtseg.jobs.shares import sources_at_once
from rtseg.jobs.workers import Pace, run_side_by_side
from rtseg.outputs.claims import claiming, names_a_file, would_replace
from rtseg.outputs.destinations import Destinations
from rtseg.outputs.lines import STANDARD_OUTPUT
from rtseg.outputs.report import write_report
from rtseg.video.address import parse_address


def _folder(options: Namespace) -> Path:
    if not options.output or (names_a_file(Path(options.output)) and not options.output.endswith(("/", "\\"))):
        raise UsageError("a batch needs -o to name a folder for its outputs")
    return Path(options.output)


def _pattern(to: Destinations, options: Namespace) -> Destinations:
    """What follows `NAME.` in the names of each source's outputs."""
    if STANDARD_OUTPUT in to.wanted.values():
        raise UsageError("a batch cannot write to standard output")
    overlay = None if options.no_overlay else Path("overlay.mp4")
    pattern = replace(to, overlay=overlay, tracks=to.tracks or Path("tracks.csv"), report=None)
    pattern.check_names()
    return pattern


def _check(options: Namespace) -> None:
    if options.show:
        raise UsageError("--show takes one source")
    for source in options.sources:
        if address := parse_address(source):
            raise UsageError(f"{address.name}: a live feed cannot be part of a batch")
    if not options.scheduler:
        choices(options.backend, options.precision)
    elif options.jobs:
        raise UsageError("--jobs is for this machine; on a cluster, start more workers")


def _claiming_report(report: Path | None, entries: list[Entry], overwrite: bool) -> AbstractContextManager[None]:
    if report is None:
        return nullcontext()
    if any(would_replace(path, report) for entry in entries for path in entry.paths):
        raise UsageError(f"{report}: named for two outputs, the report and one of the batch's own")
    return claiming([report], overwrite or is_report_of(report, entries), [Path(e.job.source) for e in entries])


def _here(
    entries: list[Entry], options: Namespace, stop: threading.Event, show: Callable[[str], None]
) -> Iterator[tuple[Entry, BatchRecord]]:
    def show_pace(name: str, frames: int, elapsed_s: float) -> None:
        show(f"{name}: frame {frames}, {frames / elapsed_s:.0f} FPS")

    def show_paces(paces: dict[str, Pace]) -> None:
        show(f"{len(paces)} at once: {sum(pace.frames / pace.elapsed_s for pace in paces.values()):.0f} FPS")

    on_gpu = choices(options.backend, options.precision)[0].backend != "openvino"
    if (workers := min(len(entries), options.jobs or sources_at_once(on_gpu))) > 1:
        yield from run_side_by_side(entries, workers, stop, show_paces)
        return
    for entry in entries:
        if not stop.is_set():
            yield entry, run_entry(entry, stop, partial(show_pace, Path(entry.job.source).name))


def _row(entry: Entry, record: BatchRecord) -> dict[str, object]:
    outcome = (
        "skipped" if entry.is_done else "failed" if record.error else "done" if record.finished else "not finished"
    )
    if record.run is None:
        return {"outcome": outcome, "frames": "", "FPS": ""}
    faults = {"truncated": record.run.faults.ended_early, "damaged": record.run.faults.bad_packets}
    notes = [name for name, has_happened in faults.items() if has_happened]
    return {"outcome": ", ".join([outcome, *notes]), "frames": record.run.frames, "FPS": f"{record.run.fps:.1f}"}


def _run(entries: list[Entry], options: Namespace, stop: threading.Event) -> Iterator[tuple[Entry, BatchRecord]]:
    with progress_bar() as progress, catching_interrupts(stop):
        task = progress.add_task("", total=len(entries))
        if options.scheduler:
            from rtseg.jobs.cluster import run_on_cluster

            ended = run_on_cluster(options.scheduler, entries, stop)
        else:
            ended = _here(entries, options, stop, lambda text: progress.update(task, description=text))
        for entry, record in ended:
            progress.advance(task)
            if record.error:
                say(f"rtseg: {record.error}")
            yield entry, record


def run_batch(job: Job, options: Namespace) -> int:
    folder = _folder(options)
    _check(options)
    entries = plan(replace(job, to=_pattern(job.to, options)), options.sources, folder, options.overwrite)
    records = {e.name: e.earlier if e.is_done and e.earlier else BatchRecord(e.job.source, e.key) for e in entries}
    stop, failure = threading.Event(), None
    folder.mkdir(parents=True, exist_ok=True)
    with _claiming_report(job.to.report, entries, options.overwrite):
        try:
            for entry, record in _run([entry for entry in entries if not entry.is_done], options, stop):
                records[entry.name] = record
        except UsageError:
            raise
        except RtsegError as error:  # the cluster was lost; what it had done is still reported
            failure = error
        show_table(f"Outputs in {folder}", "name", {entry.name: _row(entry, records[entry.name]) for entry in entries})
        if job.to.report:
            write_report(job.to.report, {"jobs": [records[e.name].to_json() | {"skipped": e.is_done} for e in entries]})
    if failure:
        raise failure
    if stop.is_set():
        say("Interrupted. The same command continues with the sources that did not finish.")
        return INTERRUPTED
    return 0 if all(record.finished for record in records.values()) else 1
