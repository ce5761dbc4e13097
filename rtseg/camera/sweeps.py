"""Sees one picture sweep another away, in a straight wipe or a slide, and tells that from a whip pan.

Each class watches one axis: 0 for x, and 1 for y. Distances are in pictures, and speeds in pictures a second.
"""

from typing import NamedTuple

import numpy as np

from rtseg.camera.thumbnails import Thumbnails
from rtseg.core.jit import kernel

MIN_SPEED = 0.4
MIN_STEP_S = 1e-3  # two frames may share a time
# A seam's edge is stronger by this many levels than those so many pixels to either side.
SEAM_LEVELS, SEAM_WIDTH = 2.4, 3
SEAM_SIGHTINGS, SEAM_TRAVEL = 3, 0.35  # a banner that rises into the picture stops sooner
# Unlike a post that the camera pans past, it is first seen this near a border, or else is this plain.
SEAM_BIRTH, PLAIN_SEAM_LEVELS = 0.22, 4
SEAM_STRAY, SEAM_HIDDEN_S = 0.5, 0.15  # a step may differ from the last by this share; and how long it may be unseen
# A slide moves the picture by its own size, evenly and with no blur, and stops dead.
TRAVEL_TOLERANCE, MAX_UNEVENNESS, MIN_SHARPNESS, STOPPED_SHARE = 0.15, 0.2, 0.7, 0.35


class _Sighting(NamedTuple):
    place: float
    time_s: float

    def speed_from(self, old: "_Sighting") -> float:
        return (self.place - old.place) / max(self.time_s - old.time_s, MIN_STEP_S)


@kernel
def _freshest_edge(last: np.ndarray, now: np.ndarray) -> tuple[float, float]:
    """The place of the edge that stands out most from those beside it, beyond what it did before, and by how much."""
    place, most = 0.0, 0.0
    for at in range(SEAM_WIDTH, len(now) - SEAM_WIDTH):
        before = last[at] - max(last[at - SEAM_WIDTH], last[at + SEAM_WIDTH])
        levels = now[at] - max(now[at - SEAM_WIDTH], now[at + SEAM_WIDTH]) - max(before, 0.0)
        if levels > most:
            place, most = (at - SEAM_WIDTH) / (len(now) - 2 * SEAM_WIDTH), levels
    return place, most


class Seam:
    """Follows a sharp, straight edge from side to side of the picture, as it crosses it."""

    def __init__(self, axis: int) -> None:
        self._axis = axis
        self._sightings: list[_Sighting] = []

    def _follows(self, sighting: _Sighting) -> bool:
        *earlier, last = self._sightings
        if abs(speed := sighting.speed_from(last)) < MIN_SPEED:
            return False
        return not earlier or abs(speed / last.speed_from(earlier[-1]) - 1) < SEAM_STRAY

    def is_crossing(self, last: Thumbnails, now: Thumbnails) -> bool:
        """True from when a seam has come far enough until it is gone."""
        place, levels = _freshest_edge(last.edges[self._axis], now.edges[self._axis])
        if self._sightings and now.time_s - self._sightings[-1].time_s > SEAM_HIDDEN_S:
            self._sightings = []
        if levels > SEAM_LEVELS:
            sighting, may_begin = _Sighting(place, now.time_s), min(place, 1 - place) < SEAM_BIRTH
            if self._sightings and self._follows(sighting):
                self._sightings.append(sighting)
            elif (may_begin or levels > PLAIN_SEAM_LEVELS) and not self._has_come_far():
                self._sightings = [sighting]
        return self._has_come_far()

    def _has_come_far(self) -> bool:
        sightings = self._sightings
        return len(sightings) >= SEAM_SIGHTINGS and abs(sightings[-1].place - sightings[0].place) > SEAM_TRAVEL


class Slide:
    """Pictures that meet with no seam to be seen still move as no camera does."""

    def __init__(self, axis: int) -> None:
        self._axis, self._travel, self._first_sharpness = axis, 0.0, 0.0
        self._speeds: list[float] = []
        self._sharpnesses: list[float] = []

    def has_ended(self, last: Thumbnails, now: Thumbnails, shift: tuple[float, float]) -> bool:
        """`shift` is that of the picture's centre."""
        speed = shift[self._axis] / max(now.time_s - last.time_s, MIN_STEP_S)
        if abs(speed) > MIN_SPEED:
            if not self._speeds:
                self._travel, self._first_sharpness = 0, last.sharpness[self._axis]
            self._travel += shift[self._axis]
            self._speeds.append(speed)
            self._sharpnesses.append(now.sharpness[self._axis])
            return False
        speeds, sharpnesses, self._speeds, self._sharpnesses = self._speeds, self._sharpnesses, [], []
        return bool(
            speeds
            and abs(abs(self._travel) - 1) < TRAVEL_TOLERANCE
            and np.std(speeds) < MAX_UNEVENNESS * abs(np.mean(speeds))
            and abs(speed) < STOPPED_SHARE * abs(np.mean(speeds))
            and np.mean(sharpnesses) > MIN_SHARPNESS * self._first_sharpness
        )
