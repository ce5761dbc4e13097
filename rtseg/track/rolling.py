"""Tells whether the ball is on the ground, the only place where its pixel gives its position."""

from collections import deque
from typing import NamedTuple

import numpy as np

BALL_RADIUS_M = 0.11
GRAVITY_M_S2 = 9.81
# Over this long a ball in flight sags by more than its width, which no rolling ball's path does.
WINDOW_S, MIN_WINDOW_S, MIN_SIGHTINGS = 0.5, 0.36, 4
MAX_MISFIT_M = 0.05  # across the line of sight, as a root mean square
MAX_SAG_SHARE = 0.35  # of gravity's
MAX_RISE_M_S = 4.5  # if the ball could be rising faster than this, perspective would hide the sag
MAX_BRAKING_M_S2, MAX_SPEED_M_S = 6.0, 35.0
AT_FEET_M, AT_FEET_S, AT_FEET_SPEED_M_S = 1.2, 0.11, 11.0


class Place(NamedTuple):
    x: float
    y: float
    speed_m_s: float | None


class RollingBall:
    """Its sightings are where the ball would be if it lay on the ground."""

    def __init__(self) -> None:
        self._path: deque[tuple[float, float, float]] = deque()  # time, x and y
        self._at_feet_since_s: float | None = None

    def update(self, time_s: float, place: np.ndarray, lift: np.ndarray, people: np.ndarray) -> Place | None:
        """`lift` is how far that place moves for each metre that the ball rises. `people` are (count, 2) places."""
        self._path.append((time_s, place[0], place[1]))
        while not 0 <= time_s - self._path[0][0] <= WINDOW_S:
            self._path.popleft()
        path = np.array(self._path)
        if np.hypot(*(people - place).T).min(initial=np.inf) > AT_FEET_M or len(path) == 1:
            self._at_feet_since_s = None
        elif self._at_feet_since_s is None:
            self._at_feet_since_s = time_s
        return self._rolling(path, lift) or self._at_feet(path)

    def _rolling(self, path: np.ndarray, lift: np.ndarray) -> Place | None:
        ago_s = path[:, 0] - path[-1, 0]
        if len(path) < MIN_SIGHTINGS or -ago_s[0] < MIN_WINDOW_S:
            return None
        terms = np.column_stack([np.ones_like(ago_s), ago_s, ago_s**2 / 2])
        place, velocity, acceleration = fitted = np.linalg.lstsq(terms, path[:, 1:])[0]
        # Seen from a low angle, a pixel spans much more ground away from the camera than across it.
        upward, across = lift / (lift @ lift), np.array([-lift[1], lift[0]]) / np.hypot(*lift)
        misfits = (terms @ fitted - path[:, 1:]) @ np.column_stack([upward, across])
        speed = float(np.hypot(*velocity))
        is_level = abs(acceleration @ upward) < MAX_SAG_SHARE * GRAVITY_M_S2 and abs(velocity @ upward) < MAX_RISE_M_S
        is_smooth = np.sqrt(np.mean(misfits**2)) < MAX_MISFIT_M and abs(acceleration @ across) < MAX_BRAKING_M_S2
        return (
            Place(float(place[0]), float(place[1]), speed) if is_level and is_smooth and speed < MAX_SPEED_M_S else None
        )

    def _at_feet(self, path: np.ndarray) -> Place | None:
        """A ball in flight may cross somebody's feet in the picture, but does not stay with them."""
        if self._at_feet_since_s is None or path[-1, 0] - self._at_feet_since_s < AT_FEET_S:
            return None
        recent = path[path[:, 0] >= self._at_feet_since_s][-4:]
        elapsed_s, *step = recent[-1] - recent[0]
        _, x, y = path[-1].tolist()
        return Place(x, y, None) if np.hypot(*step) <= AT_FEET_SPEED_M_S * elapsed_s else None
