"""What the pipeline yields for each frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rtseg.core.class_names import is_ball
from rtseg.core.classes import Label
from rtseg.video.frame import Frame

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class TrackedObject:
    """A person, the ball or another object. The box is its top-left corner and size, in displayed pixels."""

    track_id: int
    label: Label | int  # its mask index; a `Label` unless the model has its own classes
    x: float
    y: float
    w: float
    h: float
    confidence: float
    state: Literal["seen", "predicted"]
    class_name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "class_name", self.class_name or str(self.label))

    @property
    def box(self) -> tuple[float, float, float, float]:
        """x0, y0, x1, y1."""
        return self.x, self.y, self.x + self.w, self.y + self.h

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2


@dataclass(frozen=True)
class Team:
    name: str
    colour: Colour | None  # RGB: the pinned colour, else the shirt's once it is known
    is_pinned: bool = False


@dataclass(frozen=True)
class Result:
    frame: int
    time_s: float
    shot: int
    mask: np.ndarray = field(repr=False)  # (height, width) uint8: a key of `classes` for each displayed pixel
    objects: tuple[TrackedObject, ...]
    teams: tuple[Team, Team]
    camera: np.ndarray = field(repr=False)  # (2, 3): takes a point of the frame before to this one
    picture: Frame = field(repr=False)
    classes: Mapping[int, str] = field(repr=False)
    # Both are coarser than the mask, and span the same frame.
    anomaly_scores: np.ndarray | None = field(default=None, repr=False)  # above 1 is past the threshold
    logits: np.ndarray | None = field(default=None, repr=False)

    @property
    def ball(self) -> TrackedObject | None:
        return next((found for found in self.objects if is_ball(found.class_name)), None)

    def rgb(self) -> np.ndarray:
        """The frame itself, as (height, width, 3) uint8."""
        return self.picture.rgb()
