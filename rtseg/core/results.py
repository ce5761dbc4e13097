"""What is known of each frame. Nothing here holds pixels, so a whole match of it fits in memory."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rtseg.core.class_names import is_ball
from rtseg.core.classes import Label
from rtseg.core.homography import transform

Colour = tuple[int, int, int]  # red, green and blue, from 0 to 255
View = Literal["main", "other", "none"]  # the main camera; another angle or a close-up; no pitch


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
        pitch_x, pitch_y: Metres from the centre spot, x to the main camera's right and y towards it. A person's
            position is between the feet. None if it is not known, as for a ball that may be in the air.
        speed_m_s: Over the ground, or None if it is not known yet.
        number: The shirt's, or None if it has not been read.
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
    pitch_x: float | None = None
    pitch_y: float | None = None
    speed_m_s: float | None = None
    number: int | None = None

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
        view: What kind of picture it is. None if calibration is off.
        homography: A (3, 3) matrix that takes pitch metres to displayed pixels, or None if the frame is not placed.
        pitch_size: Length and width in metres, as given or as estimated so far. None if the frame is not placed.
    """

    frame: int
    time_s: float
    shot: int
    objects: tuple[TrackedObject, ...]
    teams: tuple[Team, Team]
    camera: np.ndarray = field(repr=False)
    classes: Mapping[int, str] = field(repr=False)
    view: View | None = None
    homography: np.ndarray | None = field(default=None, repr=False)
    pitch_size: tuple[float, float] | None = None

    def to_pitch(self, pixels: ArrayLike) -> np.ndarray:
        """The metres of the ground at these displayed pixels, whose last axis is x and y.

        NaN above the horizon, and in a frame that is not placed.
        """
        if self.homography is None:
            return np.full(np.shape(pixels), np.nan)
        return transform(np.linalg.inv(self.homography), pixels)

    def to_pixels(self, metres: ArrayLike) -> np.ndarray:
        """Where these points of the ground appear. NaN behind the camera, and in a frame that is not placed."""
        if self.homography is None:
            return np.full(np.shape(metres), np.nan)
        return transform(self.homography, metres)

    @property
    def ball(self) -> TrackedObject | None:
        return next((found for found in self.objects if is_ball(found.class_name)), None)
