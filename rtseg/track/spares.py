"""Tells spare balls from the one in play, by there being only one. It needs no calibration."""

import math
from dataclasses import dataclass

import numpy as np

from rtseg.camera.motion import Motion

PLAIN_PROBABILITY = 0.5  # only so clear a candidate is known to be a ball at all
REMEMBERED_PROBABILITY = 0.15  # a cone or a spot is often fainter, and is ruled out in the same way
SAME_PLACE = 2.5  # input pixels
ANCHOR_GAIN = 0.05  # a place follows its ball only enough to undo the drift of the camera's measured motion
RESTING_S = 0.3
MAX_GLANCE_S = 0.2  # one sighting stands for the time since the last, up to this
OUTPLAYED_S = 0.2  # a ball that rests while another flies for this long is a spare
FORGOTTEN_S, FORGOTTEN_SPARE_S = 0.5, 10.0  # unseen for so long


@dataclass
class _Place:
    position: np.ndarray  # input pixels
    rested_s: float = 0.0
    unseen_s: float = 0.0
    outplayed_s: float = 0.0

    @property
    def is_spare(self) -> bool:
        return self.outplayed_s >= OUTPLAYED_S


class SpareBalls:
    """Remembers where balls lie still. One that is kicked leaves its place, and is a candidate again."""

    def __init__(self) -> None:
        self._places: list[_Place] = []

    def move(self, motion: Motion) -> None:
        for place in self._places:
            place.position, place.unseen_s = motion.move(place.position), place.unseen_s + motion.elapsed_s
        kept = (p for p in self._places if p.unseen_s < (FORGOTTEN_SPARE_S if p.is_spare else FORGOTTEN_S))
        self._places = [] if motion.is_cut else list(kept)

    def find(self, candidates: np.ndarray, is_alone: list[bool], has_flight: bool) -> np.ndarray:
        """Which candidates are spares, or cannot be told from one. `has_flight` says that some ball is flying."""
        is_spare, abandoned = np.zeros(len(candidates), bool), []
        for index, (position, _, probability) in enumerate(candidates.tolist()):
            place = next((p for p in self._places if math.dist(p.position, position) < SAME_PLACE), None)
            if place is None:
                self._places += [_Place(np.array(position))] if probability > REMEMBERED_PROBABILITY else []
                continue
            place.position += ANCHOR_GAIN * (position - place.position)
            # Between whole frames it is not looked for.
            lain_s, place.unseen_s = min(place.unseen_s, MAX_GLANCE_S), 0.0
            place.rested_s += lain_s
            if place.rested_s > RESTING_S:
                place.outplayed_s += lain_s if has_flight else 0
                abandoned += [index] if is_alone[index] and probability > PLAIN_PROBABILITY else []
            is_spare[index] = place.is_spare
        # Of several that lie with nobody near, at most one is in play, and nothing tells which.
        is_spare[abandoned] |= len(abandoned) > 1
        return is_spare
