"""What decides a source's results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from rtseg.camera.landmarks import read_landmarks
from rtseg.camera.pitch import parse_size
from rtseg.core.errors import UsageError
from rtseg.network.pitch_heads import PITCH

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
    calibration: bool = True
    pitch: str | tuple[float, float] | None = None  # made a `PitchSize`
    landmarks: str | os.PathLike[str] | Sequence[Sequence[float]] | None = None  # read at once, and made `Landmarks`
    pitch_model: str | Path = PITCH
    tiles: bool = True

    @classmethod
    def from_options(cls, options: object) -> "Settings":
        """From whatever has attributes of these names."""
        return cls(**{f.name: getattr(options, f.name) for f in fields(cls) if hasattr(options, f.name)})

    def __post_init__(self) -> None:
        if not 0.1 <= self.sensitivity <= 10:
            raise UsageError(f"the sensitivity must be from 0.1 to 10, not {self.sensitivity}")
        if not all(MIN_INPUT_SIDE <= side <= MAX_INPUT_SIDE for side in self.input_size or ()):
            raise UsageError(f"the input size must be from {MIN_INPUT_SIDE} to {MAX_INPUT_SIDE} pixels a side")
        if not self.calibration and (self.pitch is not None or self.landmarks is not None):
            raise UsageError("a pitch size or landmarks are of no use without calibration")
        size = None if self.pitch is None else parse_size(self.pitch)
        object.__setattr__(self, "pitch", size)
        if self.landmarks is not None:
            object.__setattr__(self, "landmarks", read_landmarks(self.landmarks, size))
