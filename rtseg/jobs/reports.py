"""What a run and a batch report, as in run.json."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from rtseg.core.results import Colour
from rtseg.video.source import Faults

# Keys that run.json leaves out, rather than give as null, where they do not apply.
_OMITTED_IF_NONE = ("latency_ms", "anomalies", "startup_s")


def _known(kind: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: stored[field.name] for field in fields(kind) if field.name in stored}


@dataclass(frozen=True)
class ReportedTeam:
    name: str
    colour: Colour | None


@dataclass(frozen=True)
class Anomaly:
    """An unknown object, at its first sighting. The box is x, y, w, h in displayed pixels."""

    track_id: int
    frame: int
    time_s: float
    box: list[float]
    until_s: float


@dataclass(frozen=True)
class RunReport:
    """One pass over one source. A field that is added needs a default, so that stored reports still open."""

    source: str
    size: tuple[int, int]  # width and height, as displayed
    source_fps: float
    model: str
    classes: dict[int, str]  # by mask index
    backend: str
    precision: str
    device: str
    input_size: tuple[int, int]
    smoothing: bool
    first_frame: int | None
    frames: int  # that every output holds
    shots: int
    teams: list[ReportedTeam]
    elapsed_s: float  # from the first decode to closed outputs
    fps: float
    resume_start_s: float | None  # the --start that continues a run that was cut short
    faults: Faults  # in run.json, its fields stand among these
    paced: bool  # by a window
    error: str | None  # why it failed part-way
    latency_ms: dict[str, int] | None = None  # of a feed, by percentile: p50, p95 and p99
    anomalies: list[Anomaly] | None = None  # None unless they were looked for
    startup_s: float | None = None  # None in a batch, whose sources share one start
    interrupted: bool = False

    def to_json(self) -> dict[str, Any]:
        stored = {key: value for key, value in asdict(self).items() if value is not None or key not in _OMITTED_IF_NONE}
        faults: dict[str, Any] = stored.pop("faults")
        return stored | faults

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "size": tuple(stored["size"]),
            "input_size": tuple(stored["input_size"]),
            "classes": {int(index): name for index, name in stored["classes"].items()},
            "teams": [ReportedTeam(t["name"], t["colour"] and tuple(t["colour"])) for t in stored["teams"]],
            "faults": Faults(**_known(Faults, stored)),
            "anomalies": stored.get("anomalies") and [Anomaly(**_known(Anomaly, a)) for a in stored["anomalies"]],
        }
        return cls(**_known(cls, stored) | typed)


@dataclass(frozen=True)
class BatchRecord:
    """One source of a batch: `NAME.run.json`, and each of `jobs` in the batch's own report."""

    source: str  # an absolute path
    key: str | None = None  # changes with the source, the model and every setting
    finished: bool = False
    outputs: dict[str, int] | None = None  # the name of each that is this source's own, and its size in bytes
    error: str | None = None
    run: RunReport | None = None  # None until a pass has ended

    def to_json(self) -> dict[str, Any]:
        own = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "run"}
        return own | (self.run.to_json() if self.run else {}) | own

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self | None:
        """None for anything else, such as a single run's report."""
        try:
            run = RunReport.from_json(stored) if "frames" in stored else None
            outputs = stored.get("outputs") and {name: int(size) for name, size in stored["outputs"].items()}
            return cls(stored["source"], stored.get("key"), stored["finished"], outputs, stored.get("error"), run)
        except (KeyError, TypeError, ValueError, AttributeError):
            return None
