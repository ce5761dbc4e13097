"""What is known of each frame. Nothing here holds pixels, so a whole match of it fits in memory."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rtseg.core.class_names import is_ball
from rtseg.core.classes import Label

Colour = tuple[int, int, int]  # red, green and blue, from 0 to 255


@dataclass(frozen=True, slots=True)
class TrackedObject:
    """A person, the ball or another object, in one frame.

    Attributes:
        track_id: The same for as long as the object is followed, and never used again in the run.
        label: Its mask index; a `Label` unless the model has its own classes.
        x, y: The top-left corner of its box, in displayed pixels.
        w, h: The box's width and height, in displayed pixels.
        confidence: From 0 to 1. It falls while the object is not seen.
        state: "predicted" if this frame did not show it, and the box comes from its motion.
        class_name: The label as text.
    """

    track_id: int
    label: Label | int
    x: float
    y: float
    w: float
    h: float
    confidence: float
    state: Literal["seen", "predicted"]
    class_name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "class_name", sys.intern(self.class_name or str(self.label)))

    @property
    def box(self) -> tuple[float, float, float, float]:
        """x0, y0, x1, y1."""
        return self.x, self.y, self.x + self.w, self.y + self.h

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2


@dataclass(frozen=True, slots=True)
class Team:
    """One of the two sides.

    Attributes:
        name: The one pinned, else "Team A" or "Team B".
        colour: The pinned colour, else the shirt's, or None until that is known.
        is_pinned: Whether the user gave the colour.
    """

    name: str
    colour: Colour | None
    is_pinned: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class FrameRecord:
    """One frame's findings, without its pixels.

    Attributes:
        frame: Its number in the source, from 0.
        time_s: Seconds since the source's first frame.
        shot: From 0, and one more after each cut.
        objects: Everybody and everything that is tracked in it.
        teams: Teams A and B, as known by this frame.
        camera: A (2, 3) matrix that takes a point of the frame before to this one, in displayed pixels.
        classes: The name of each mask index.
    """

    frame: int
    time_s: float
    shot: int
    objects: tuple[TrackedObject, ...]
    teams: tuple[Team, Team]
    camera: np.ndarray = field(repr=False)
    classes: Mapping[int, str] = field(repr=False)

    @property
    def ball(self) -> TrackedObject | None:
        return next((found for found in self.objects if is_ball(found.class_name)), None)
