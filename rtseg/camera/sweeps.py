"""Sees one picture sweep another away, in a straight wipe or a slide, and tells that from a whip pan.

Each class watches one axis: 0 for x, and 1 for y. Distances are in pictures, and speeds in pictures a second.
"""

from typing import NamedTuple

import numpy as np

from rtseg.camera.thumbnails import Thumbnails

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


class Seam:
    """Follows a sharp, straight edge from side to side of the picture, as it crosses it."""

    def __init__(self, axis: int) -> None:
        self._axis = axis
        self._sightings: list[_Sighting] = []

    def _peaks(self, shown: Thumbnails) -> np.ndarray:
        edges = shown.edges[self._axis]
        return edges[SEAM_WIDTH:-SEAM_WIDTH] - np.maximum(edges[: -2 * SEAM_WIDTH], edges[2 * SEAM_WIDTH :])

    def _follows(self, sighting: _Sighting) -> bool:
        *earlier, last = self._sightings
        if abs(speed := sighting.speed_from(last)) < MIN_SPEED:
            return False
        return not earlier or abs(speed / last.speed_from(earlier[-1]) - 1) < SEAM_STRAY

    def is_crossing(self, last: Thumbnails, now: Thumbnails) -> bool:
        """True from when a seam has come far enough until it is gone."""
        fresh = self._peaks(now) - np.maximum(self._peaks(last), 0)
        sighting = _Sighting(float(fresh.argmax()) / len(fresh), now.time_s)
        if self._sightings and now.time_s - self._sightings[-1].time_s > SEAM_HIDDEN_S:
            self._sightings = []
        if fresh.max() > SEAM_LEVELS:
            may_begin = min(sighting.place, 1 - sighting.place) < SEAM_BIRTH or fresh.max() > PLAIN_SEAM_LEVELS
            if self._sightings and self._follows(sighting):
                self._sightings.append(sighting)
            elif may_begin and not self._has_come_far():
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

    def has_ended(self, last: Thumbnails, now: Thumbnails, shift: np.ndarray) -> bool:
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
