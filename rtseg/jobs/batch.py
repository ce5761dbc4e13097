"""Runs one source of a batch, wherever it lands."""

import threading
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from rtseg.backends.choice import Engines
from rtseg.core.errors import UsageError, explain
from rtseg.jobs.job import OnFrame, Run
from rtseg.jobs.plan import Entry, read_record
from rtseg.jobs.reports import BatchRecord
from rtseg.outputs.claims import claiming, contents
from rtseg.outputs.report import write_report
from rtseg.video.opening import open_source

_one_at_a_time = threading.Lock()


@lru_cache(1)
def _engines(model_digest: str) -> Engines:
    """A cluster's worker outlives a batch, and the model's files may change between two."""
    return Engines()


def _check_still_ours(entry: Entry) -> None:
    """Hours may have passed since the plan. A record with this key is an attempt at this same work."""
    record = read_record(entry.record_path)
    has_changed_hands = record and record != entry.earlier and record.key != entry.key
    if taken := [entry.record_path] if has_changed_hands else entry.files_of_others(record):
        raise UsageError(f"{taken[0]}: another run wrote it after this batch began; run the batch again")


def _remove(output: Path) -> None:
    for file in contents(output):
        file.unlink()
    with suppress(OSError):  # it was a file, or is a folder that holds something else too
        output.rmdir()


def run_entry(entry: Entry, stop: threading.Event | None = None, on_frame: OnFrame = lambda *_: None) -> BatchRecord:
    """Never raises for a bad source: the record's `error` says what went wrong."""
    job, stop = entry.job, stop or threading.Event()
    record = BatchRecord(job.source, entry.key)
    try:
        with (
            _one_at_a_time,
            closing(open_source(Path(job.source), job.fps)) as source,
            claiming(entry.paths, True, [Path(job.source)], job.to.mask_folders.values()),
        ):
            job.to.check_names(source.is_picture)
            _check_still_ours(entry)
            run = Run(job, source, _engines(entry.model_digest))
            for output in entry.superseded():
                _remove(output)
            job.to.clear()
            record = replace(record, outputs=entry.sizes())
            write_report(entry.record_path, record.to_json())
            report = run.finish(stop, stop, on_frame)
            is_finished = not (report.error or report.interrupted)
            record = BatchRecord(job.source, entry.key, is_finished, entry.sizes(), report.error, report)
            write_report(entry.record_path, record.to_json())
    except Exception as error:  # whatever one file does to a decoder, the others still run
        return replace(record, finished=False, error=record.error or explain(error) or repr(error))
    return record
