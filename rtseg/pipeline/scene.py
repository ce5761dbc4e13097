"""What an analyser is given for one frame, and what it makes of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np

from rtseg.camera.calibrator import Calibration
from rtseg.camera.motion import Motion
from rtseg.core.results import Team, TrackedObject
from rtseg.core.spaces import FrameSpaces
from rtseg.network.heads import Outputs
from rtseg.track.estimates import Estimate
from rtseg.video.frame import Frame

CONFIDENCE_HALF_LIFE_S = 0.25  # while an object is not seen


@dataclass(frozen=True)
class Observation:
    """A frame, and all that was measured in it before it reached the trackers."""

    frame: Frame
    picture: Frame  # without black bars
    spaces: FrameSpaces
    motion: Motion
    calibration: Calibration
    is_whole_due: bool  # whether objects are sought in the whole picture, whatever the trackers expect
    infer: Callable[[], Outputs]

    @cached_property
    def outputs(self) -> Outputs:
        """Of a look at the whole picture, which is taken now if it has not been started."""
        return self.infer()


@dataclass
class Pictures:
    """Each is of the picture, without its black bars. The last three are made only if they are wanted."""

    mask: np.ndarray
    owners: np.ndarray | None = None  # uint8: n where a pixel is the nth of `owner_ids`, for a network that can tell
    owner_ids: tuple[int, ...] = ()
    matte: np.ndarray | None = None


@dataclass
class Scene:
    objects: list[TrackedObject]
    teams: tuple[Team, Team]
    compose: Callable[[], Pictures]  # called for every frame in order or for none, and perhaps by another thread
    ground: np.ndarray | None = None  # bool cells, for a network that knows it


@dataclass(frozen=True)
class Composing:
    """Which pictures are made of each frame."""

    masks: bool
    instances: bool
    matte_of: tuple[int, ...]  # mask indices; with none there is no matte
    smoothing: bool
    refines_edges: bool  # of the people in a close-up's mask

    @property
    def needs_whole_pictures(self) -> bool:
        """An unsmoothed mask owes nothing to other frames, and a matte must leave out even those with no track."""
        return self.masks and (not self.smoothing or bool(self.matte_of))


class Analyser(Protocol):
    def prepare(self, seen: Observation) -> Callable[[], Scene]:
        """Detect what needs no other frame. What it returns does the rest, and is called for the frames in order."""
        ...


def to_objects(
    estimates: list[Estimate], spaces: FrameSpaces, classes: tuple[str, ...] | dict[int, str]
) -> list[TrackedObject]:
    """The estimates as users get them: in displayed pixels, and cut off at the picture's edges."""
    (left, top), (width, height) = spaces.picture.corner, spaces.picture.extent
    boxes = spaces.input_to_displayed.boxes(np.array([estimate.box for estimate in estimates]))
    objects = []
    for (track_id, label, _, score, unseen_s, number), (x0, y0, x1, y1) in zip(estimates, boxes.tolist(), strict=True):
        x, y = max(x0, float(left)), max(y0, float(top))
        w, h = min(x1, left + width) - x, min(y1, top + height) - y
        confidence = score * 0.5 ** (unseen_s / CONFIDENCE_HALF_LIFE_S)
        state: Literal["seen", "predicted"] = "predicted" if unseen_s else "seen"
        objects.append(TrackedObject(track_id, label, x, y, w, h, confidence, state, classes[label], number=number))
    return objects
