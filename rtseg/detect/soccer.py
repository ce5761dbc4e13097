"""The detecting step for a soccer model. It remembers nothing of other frames."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rtseg.core.classes import Label
from rtseg.detect.ball import find_candidates
from rtseg.detect.decoders import PeopleDecoder
from rtseg.detect.people import find_people
from rtseg.detect.searched import EVERYWHERE, Searched
from rtseg.network.heads import STRIDE, Outputs

GOAL_STEP = 2  # cells between the points of the goal frame that are kept


@dataclass(frozen=True)
class Detections:
    """What one frame shows, in input pixels."""

    people: np.ndarray  # of `people.DETECTION`
    balls: np.ndarray  # of `ball.CANDIDATE`
    ground: np.ndarray  # (rows, columns) bool, with a cell for every STRIDE pixels
    goal: np.ndarray  # (n, 2) points on the goal frame
    searched: Searched = EVERYWHERE
    to_pitch: np.ndarray | None = None  # (3, 3), to metres, where this is the main camera and it is placed


class Scenery(NamedTuple):
    """What the trackers need of the background, as `Detections` hold it."""

    ground: np.ndarray
    goal: np.ndarray


def find_ground(outputs: Outputs) -> np.ndarray:
    """From the frame's own scores, so that objects are the same with and without smoothing."""
    return outputs["background"][..., Label.GROUND] == 0


def find_scenery(outputs: Outputs) -> Scenery:
    is_goal = outputs["background"][::GOAL_STEP, ::GOAL_STEP, Label.GOAL_BAR] == 0
    return Scenery(find_ground(outputs), np.argwhere(is_goal)[:, ::-1] * float(GOAL_STEP * STRIDE))


def detect(outputs: Outputs, decoder: PeopleDecoder, scenery: Scenery, searched: Searched = EVERYWHERE) -> Detections:
    return Detections(find_people(outputs, scenery.ground, decoder), find_candidates(outputs), *scenery, searched)
