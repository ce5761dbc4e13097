"""A batch: where each source's files go, which are done already, and running one wherever it lands.

`NAME.run.json` says whose the files of that name are. It is written before them, and marked finished after.
"""

import hashlib
import itertools
import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from rtseg import __version__
from rtseg.backends.choice import Engines
from rtseg.core.errors import RtsegError
from rtseg.core.names import IMAGE_SUFFIXES
from rtseg.jobs.job import Job, Report, Run
from rtseg.network.model import load_model
from rtseg.outputs.destinations import Destinations
from rtseg.outputs.report import write_report
from rtseg.video.opening import open_source

_engines, _one_at_a_time = Engines(), threading.Lock()


@dataclass(frozen=True)
class Entry:
    job: Job
    record: Path
    key: str  # changes with the source, the model and every setting
    done: Report | None = None


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if os.path.isfile(file)]


def _destinations(pattern: Destinations, folder: Path, name: str, source: Path) -> Destinations:
    overlay = Path("overlay.png") if pattern.overlay and source.suffix.lower() in IMAGE_SUFFIXES else pattern.overlay
    return Destinations(*(part and folder / f"{name}.{part.name}" for part in (overlay, pattern.tracks, pattern.masks)))


def read_record(record: Path) -> Report:
    with suppress(OSError, ValueError):
        if isinstance(report := json.loads(record.read_bytes()), dict):
            return report
    return {}


def _names(source: Path) -> Iterator[str]:
    stem = source.name if os.path.isdir(source) else source.stem
    return (f"{stem}-{copy}" if copy > 1 else stem for copy in itertools.count(1))


def plan(template: Job, sources: Sequence[str], folder: Path, overwrite: bool) -> list[Entry]:
    """Finished results are replaced only with `overwrite`; otherwise a run with other settings takes a new name."""
    folder, model = folder.resolve(), load_model(template.settings.model)
    weights = [hashlib.sha256(model.graph("fp32").read_bytes()).hexdigest(), model.classes, model.input_size]
    is_shipped = template.settings.model == model.name and not os.path.exists(model.name)
    template = replace(
        template, settings=replace(template.settings, model=model.name if is_shipped else str(model.folder.resolve()))
    )
    paths = list(dict.fromkeys(Path(os.path.abspath(source)) for source in sources))
    records = {record: read_record(record) for record in folder.glob("*.run.json")}
    entries, taken = [], set()
    for path in paths:
        key = _digest([str(path), _stamps(path), asdict(replace(template, source="")), weights, __version__])
        own = [record for record, report in records.items() if report.get("source") == str(path)]
        reusable = [r for r in own if records[r].get("key") == key] + [r for r in own if overwrite]
        name = reusable[0].name.removesuffix(".run.json") if reusable else None
        for candidate in _names(path) if name is None else ():
            files = [folder / f"{candidate}.run.json", *_destinations(template.to, folder, candidate, path).paths]
            if candidate.casefold() not in taken and not any(map(os.path.lexists, files)):
                name = candidate
                break
        assert name is not None
        taken.add(name.casefold())
        job = replace(template, source=str(path), to=_destinations(template.to, folder, name, path))
        earlier = records.get(record := folder / f"{name}.run.json", {})
        is_whole = earlier.get("outputs") == _sizes(job.to) and earlier.get("finished")
        entries.append(Entry(job, record, key, earlier if is_whole and not overwrite else None))
    return entries


def _sizes(to: Destinations) -> dict[str, int]:
    return {path.name: sum(size for _, size, _ in _stamps(path)) for path in to.paths}


def run_entry(
    entry: Entry, stop: threading.Event | None = None, on_frame: Callable[[int, float], None] = lambda *_: None
) -> Report:
    """Never raises for a bad source: the report's "error" says what went wrong."""
    job, stop = entry.job, stop or threading.Event()
    report: Report = {"source": job.source, "key": entry.key, "finished": False}
    try:
        with _one_at_a_time, closing(open_source(Path(job.source), job.fps)) as source:
            job.to.check(source, overwrite=True)
            run = Run(job, source, _engines)
            write_report(entry.record, report)
            report |= run.finish(stop, on_frame)
            report |= {"finished": not (report["error"] or stop.is_set()), "outputs": _sizes(job.to)}
            write_report(entry.record, report)
    except Exception as error:  # whatever one file does to a decoder, the others still run
        report |= {"finished": False, "error": str(error) if isinstance(error, RtsegError) else repr(error)}
    return report
