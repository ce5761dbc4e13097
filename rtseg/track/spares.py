"""Tells spare balls from the one in play, by there being only one. It needs no calibration."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from rtseg.camera.motion import Motion

PLAIN_PROBABILITY = 0.5  # only so clear a candidate is known to be a ball at all
REMEMBERED_PROBABILITY = 0.15  # a cone or a spot is often fainter, and is ruled out in the same way
ALONE = 2  # body heights from the nearest person
AT_FEET, PLAYED_PROBABILITY = 1.2, 0.55
SAME_PLACE = 2.5  # input pixels
ANCHOR_GAIN = 0.05  # a place follows its ball only enough to undo the drift of the camera's measured motion
RESTING_S = 0.3
MAX_GLANCE_S = 0.2  # one sighting stands for the time since the last, up to this
OUTPLAYED_S = 0.2  # a ball that rests while another flies for this long is a spare
FORGOTTEN_S, FORGOTTEN_SPARE_S = 0.5, 10.0  # unseen for so long


class Sighting(NamedTuple):
    """A candidate for the ball. A point is x + yj, in input pixels."""

    position: complex
    size: complex
    probability: float
    nearest: float  # the distance to the nearest person's centre, in his heights


def point_mover(motion: Motion) -> Callable[[complex], complex]:
    """`Motion.move`, for such points."""
    of_x, of_y, shift = map(complex, *motion.matrix.tolist())
    return lambda point: of_x * point.real + of_y * point.imag + shift


def likely_in_play(sightings: list[Sighting]) -> list[Sighting]:
    """In a lone picture, a ball at somebody's feet is preferred to any that lies alone, however plain."""
    is_played = any(each.nearest < AT_FEET and each.probability > PLAYED_PROBABILITY for each in sightings)
    return [each for each in sightings if not is_played or each.nearest < ALONE]


@dataclass
class _Place:
    position: complex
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
        move = point_mover(motion)
        for place in self._places:
            place.position, place.unseen_s = move(place.position), place.unseen_s + motion.elapsed_s
        kept = (p for p in self._places if p.unseen_s < (FORGOTTEN_SPARE_S if p.is_spare else FORGOTTEN_S))
        self._places = [] if motion.is_cut else list(kept)

    def leave_out(self, sightings: list[Sighting], has_flight: bool) -> list[Sighting]:
        """Those that are not spares, and can be told from one. `has_flight` says that some ball is flying."""
        kept, abandoned = [], []
        for sighting in sightings:
            place = next((p for p in self._places if abs(p.position - sighting.position) < SAME_PLACE), None)
            if place is None:
                self._places += [_Place(sighting.position)] if sighting.probability > REMEMBERED_PROBABILITY else []
                kept.append(sighting)
                continue
            place.position += ANCHOR_GAIN * (sighting.position - place.position)
            lain_s, place.unseen_s = min(place.unseen_s, MAX_GLANCE_S), 0.0
            place.rested_s += lain_s
            if place.rested_s > RESTING_S:
                place.outplayed_s += lain_s if has_flight else 0
                if sighting.nearest > ALONE and sighting.probability > PLAIN_PROBABILITY:
                    abandoned.append(sighting)
            kept += [] if place.is_spare else [sighting]
        # Of several that lie with nobody near, at most one is in play, and nothing tells which.
        return [sighting for sighting in kept if len(abandoned) < 2 or sighting not in abandoned]
