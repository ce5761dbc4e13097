"""Tells whether the ball is on the ground, the only place where its pixel gives its position."""

import math
from collections import deque

import cv2
import numpy as np

from rtseg.track.positions import Place

BALL_RADIUS_M = 0.11
GRAVITY_M_S2 = 9.81
# Over this long a ball in flight sags by more than its width, which no rolling ball's path does.
WINDOW_S, MIN_WINDOW_S, MIN_SIGHTINGS = 0.5, 0.36, 4
MAX_MISFIT_M = 0.05  # across the line of sight, as a root mean square
MAX_SAG_SHARE = 0.35  # of gravity's
MAX_RISE_M_S = 4.5  # if the ball could be rising faster than this, perspective would hide the sag
MAX_BRAKING_M_S2, MAX_SPEED_M_S = 6.0, 35.0
AT_FEET_M, AT_FEET_S, AT_FEET_SPEED_M_S = 1.2, 0.11, 11.0

Point = tuple[float, float]


class RollingBall:
    """Its sightings are where the ball would be if it lay on the ground."""

    def __init__(self) -> None:
        self._path: deque[tuple[float, float, float]] = deque()  # time, x and y
        self._at_feet_since_s: float | None = None

    def update(self, time_s: float, place: Point, lift: Point, people: list[Point]) -> Place | None:
        """`lift` is how far that place moves for each metre that the ball rises. `people` are their places."""
        self._path.append((time_s, *place))
        while not 0 <= time_s - self._path[0][0] <= WINDOW_S:
            self._path.popleft()
        if len(self._path) == 1 or all(math.dist(feet, place) > AT_FEET_M for feet in people):
            self._at_feet_since_s = None
        elif self._at_feet_since_s is None:
            self._at_feet_since_s = time_s
        return self._rolling(time_s, lift) or self._at_feet(time_s)

    def _rolling(self, time_s: float, lift: Point) -> Place | None:
        if len(self._path) < MIN_SIGHTINGS or time_s - self._path[0][0] < MIN_WINDOW_S:
            return None
        rows = np.array([(1, then - time_s, (then - time_s) ** 2 / 2, x, y) for then, x, y in self._path])
        terms, places = rows[:, :3], rows[:, 3:]
        is_fitted, fitted = cv2.solve(terms, places, flags=cv2.DECOMP_NORMAL)
        # Seen from a low angle, a pixel spans much more ground away from the camera than across it.
        length = math.hypot(*lift)
        upward_and_across = np.array([[lift[0] / length, -lift[1]], [lift[1] / length, lift[0]]]) / length
        _, (rise, _), (sag, braking) = (fitted @ upward_and_across).tolist()
        misfit_m = cv2.norm((terms @ fitted - places) @ upward_and_across) / math.sqrt(places.size)
        (x, y), velocity, _ = fitted.tolist()
        speed = math.hypot(*velocity)
        is_level = abs(sag) < MAX_SAG_SHARE * GRAVITY_M_S2 and abs(rise) < MAX_RISE_M_S
        is_smooth = is_fitted and misfit_m < MAX_MISFIT_M and abs(braking) < MAX_BRAKING_M_S2
        return Place(x, y, speed) if is_level and is_smooth and speed < MAX_SPEED_M_S else None

    def _at_feet(self, time_s: float) -> Place | None:
        """A ball in flight may cross somebody's feet in the picture, but does not stay with them."""
        if self._at_feet_since_s is None or time_s - self._at_feet_since_s < AT_FEET_S:
            return None
        recent = [sighting for sighting in self._path if sighting[0] >= self._at_feet_since_s][-4:]
        (first_s, *first), (_, x, y) = recent[0], recent[-1]
        return Place(x, y, None) if math.dist(first, (x, y)) <= AT_FEET_SPEED_M_S * (time_s - first_s) else None
