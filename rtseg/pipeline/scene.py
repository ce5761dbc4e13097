"""What an analyser makes of one frame."""

from dataclasses import dataclass

import numpy as np

from rtseg.backends.engine import Shapes
from rtseg.core.results import Team, TrackedObject


@dataclass
class Scene:
    mask: np.ndarray  # empty where nobody asked for it
    objects: list[TrackedObject]
    teams: tuple[Team, Team]


def to_object(
    shapes: Shapes, track_id: int, label: int, box: list[float], score: float, unseen_s: float, name: str = ""
) -> TrackedObject:
    """`box` is in input pixels."""
    width, height = shapes.frame_size
    across, down = width / shapes.input_size[0], height / shapes.input_size[1]
    x, y = max(box[0] * across, 0.0), max(box[1] * down, 0.0)
    w, h = min(box[2] * across, width) - x, min(box[3] * down, height) - y
    confidence = score * 0.5 ** (unseen_s / 0.25)
    return TrackedObject(track_id, label, x, y, w, h, confidence, "predicted" if unseen_s else "seen", name)
