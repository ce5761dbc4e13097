"""Plans a batch: where each source's files go, and which are done already.

`NAME.run.json` says whose the files of that name are. It is written before them, and marked finished after.
"""

import hashlib
import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from rtseg import __version__
from rtseg.core.names import IMAGE_SUFFIXES
from rtseg.jobs.job import Job
from rtseg.jobs.reports import BatchRecord
from rtseg.network.model import DESCRIPTION_FILE, WEIGHTS_FILE, Model, load_model
from rtseg.outputs.claims import contents
from rtseg.outputs.report import read_report

RECORD_SUFFIX = ".run.json"


@dataclass(frozen=True)
class Entry:
    job: Job
    record_path: Path
    key: str  # changes with the source, the model and every setting
    model_digest: str
    earlier: BatchRecord | None = None  # what the record said when the batch was planned
    is_done: bool = False

    @property
    def name(self) -> str:
        return self.record_path.name.removesuffix(RECORD_SUFFIX)

    @property
    def paths(self) -> list[Path]:
        return [self.record_path, *self.job.to.paths]

    def sizes(self) -> dict[str, int]:
        return {path.name: sum(file.stat().st_size for file in contents(path)) for path in self.job.to.paths}

    def files_of_others(self, record: BatchRecord | None) -> list[Path]:
        """Those that running this entry would replace, and that the record does not account for."""
        if record and record.outputs is None:  # rtseg 0.1.0 listed them only at the end
            return []
        own = [self.record_path.name, *(record.outputs or ())] if record else []
        return [path for path in self.paths if path.name not in own and contents(path)]

    def superseded(self) -> list[Path]:
        """The earlier run's outputs that this one does not write."""
        folder, listed = self.record_path.parent, (self.earlier and self.earlier.outputs) or {}
        paths = (folder / name for name in listed if name.startswith(f"{self.name}."))
        return [path for path in paths if path.parent == folder and path not in self.paths]


def read_record(path: Path) -> BatchRecord | None:
    return BatchRecord.from_json(read_report(path))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _model_digest(model: Model) -> str:
    files = [model.folder / DESCRIPTION_FILE, model.folder / WEIGHTS_FILE, *sorted(model.folder.glob("*.onnx"))]
    return _digest([(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files if file.is_file()])


def _stamps(source: Path) -> list[tuple[str, int, int]]:
    files = sorted(source.rglob("*")) if os.path.isdir(source) else [source]
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if os.path.isfile(file)]


def _names(source: Path) -> Iterator[str]:
    stem = source.name if os.path.isdir(source) else source.stem
    return (f"{stem}-{copy}" if copy > 1 else stem for copy in itertools.count(1))


class _Planner:
    def __init__(self, template: Job, sources: Iterable[Path], folder: Path, overwrite: bool) -> None:
        model, named = load_model(template.settings.model), template.settings.model
        is_shipped = named == model.name and not os.path.exists(model.name)
        settings = replace(template.settings, model=model.name if is_shipped else str(model.folder.resolve()))
        self._template, self._model_digest = replace(template, source="", settings=settings), _model_digest(model)
        self._folder, self._overwrite = folder, overwrite
        self._sources = {Path(os.path.realpath(source)) for source in sources}
        self._taken: set[str] = set()
        self._records: dict[str, dict[str, BatchRecord]] = defaultdict(dict)  # by source, then by name
        for path in sorted(folder.glob(f"*{RECORD_SUFFIX}"), key=lambda path: (len(path.name), path.name)):
            if record := read_record(path):
                self._records[record.source][path.name.removesuffix(RECORD_SUFFIX)] = record

    def place(self, source: Path) -> Entry:
        key = _digest([str(source), _stamps(source), asdict(self._template), self._model_digest, __version__])
        own = sorted(self._records[str(source)].items(), key=lambda item: item[1].key != key)
        earlier = (self._entry(source, name, key, record) for name, record in own)
        fresh = (self._entry(source, name, key, None) for name in _names(source))
        entry = next(itertools.chain(filter(self._may_reuse, earlier), filter(self._is_free, fresh)))
        self._taken.add(entry.name.casefold())
        return entry

    def _entry(self, source: Path, name: str, key: str, earlier: BatchRecord | None) -> Entry:
        pattern = self._template.to
        if pattern.overlay and source.suffix.lower() in IMAGE_SUFFIXES:
            pattern = replace(pattern, overlay=pattern.overlay.with_suffix(".png"))
        to = pattern.renamed(lambda part: self._folder / f"{name}.{part.name}")
        job = replace(self._template, source=str(source), to=to)
        entry = Entry(job, self._folder / f"{name}{RECORD_SUFFIX}", key, self._model_digest, earlier)
        if earlier and earlier.key == key and earlier.finished and not self._overwrite:
            return replace(entry, is_done=earlier.outputs == entry.sizes())
        return entry

    def _may_reuse(self, entry: Entry) -> bool:
        record = entry.earlier
        assert record is not None
        if entry.is_done:
            return True
        if entry.files_of_others(record) or self._sources.intersection([*entry.paths, *entry.superseded()]):
            return False
        sizes_at_end = (record.finished and record.outputs) or {}
        was_added_to = any(size > sizes_at_end.get(name, size) for name, size in entry.sizes().items())
        return self._overwrite or (record.key == entry.key and not was_added_to)

    def _is_free(self, entry: Entry) -> bool:
        return entry.name.casefold() not in self._taken and not any(map(os.path.lexists, entry.paths))


def plan(template: Job, sources: Sequence[str], folder: Path, overwrite: bool) -> list[Entry]:
    """Finished results are replaced only with `overwrite`; otherwise a run with other settings takes a new name.

    The template's destinations are what follows `NAME.` in each file's name.
    """
    paths = list(dict.fromkeys(Path(os.path.abspath(source)) for source in sources))
    planner = _Planner(template, paths, folder.resolve(), overwrite)
    return [planner.place(path) for path in paths]


def is_report_of(path: Path, entries: Sequence[Entry]) -> bool:
    """Whether an earlier go at this very batch wrote that report, so that a new one loses nothing."""
    listed = read_report(path).get("jobs")
    records = [BatchRecord.from_json(job) for job in listed] if isinstance(listed, list) else []
    keys_here = {entry.key for entry in entries if entry.earlier and entry.earlier.key == entry.key}
    sources = {entry.job.source for entry in entries}
    shares_a_source = any(record and record.source in sources for record in records)
    return shares_a_source and all(record and (record.key in keys_here or not record.finished) for record in records)
