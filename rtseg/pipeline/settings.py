"""What decides a source's results."""

from dataclasses import dataclass, fields
from pathlib import Path

from rtseg.core.errors import UsageError

MIN_INPUT_SIDE, MAX_INPUT_SIDE = 64, 4096


@dataclass(frozen=True)
class Settings:
    """Each field is the option of `rtseg.segment` with the same name."""

    model: str | Path = "soccer"
    backend: str = "auto"
    precision: str = "auto"
    input_size: tuple[int, int] | None = None
    smoothing: bool = True
    team_a: str | None = None
    team_b: str | None = None
    anomalies: bool = False
    sensitivity: float = 1.0

    @classmethod
    def from_options(cls, options: object) -> "Settings":
        """From whatever has attributes of these names."""
        return cls(**{f.name: getattr(options, f.name) for f in fields(cls) if hasattr(options, f.name)})

    def __post_init__(self) -> None:
        if not 0.1 <= self.sensitivity <= 10:
            raise UsageError(f"the sensitivity must be from 0.1 to 10, not {self.sensitivity}")
        if not all(MIN_INPUT_SIDE <= side <= MAX_INPUT_SIDE for side in self.input_size or ()):
            raise UsageError(f"the input size must be from {MIN_INPUT_SIDE} to {MAX_INPUT_SIDE} pixels a side")
