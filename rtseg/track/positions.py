"""People's places on the pitch and their speeds, filtered over time."""

from dataclasses import dataclass

import numpy as np

from rtseg.core.jit import kernel

FEET_LIFT = 0.02  # of a box's height: it ends at the lower toe, a little nearer than the point between the feet
# How far a box's foot strays across and down the picture, in body heights. A stride swings it.
FOOT_DEVIATIONS = np.array([0.05, 0.035])
ACCELERATION_M2_S3 = 1.5  # the density of the random acceleration
START_SPEED_M_S, MAX_SPEED_M_S = 4.0, 12.0
JUMP_DEVIATIONS = 3.0  # a box further off than this has merged with another or split, and counts for less
MAX_DOUBTED_S = 0.3  # if it stays there, the track has moved to somebody else
SETTLE_S, FORGET_S = 0.4, 0.6
NOISE_SHARE = 0.5  # of the velocity's variance, which would otherwise give a standing player a speed


def feet_of(boxes: np.ndarray) -> np.ndarray:
    return np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3] - FEET_LIFT * (boxes[:, 3] - boxes[:, 1])])


@kernel
def _filter(state: np.ndarray, covariance: np.ndarray, elapsed_s: float, place: np.ndarray, spread: np.ndarray) -> bool:
    """One step of a Kalman filter over x, y and their rates. Returns whether the place was a jump.

    `spread` is (2, 2), with a column for the error in metres that each axis of the picture causes.
    """
    for axis in range(2):
        state[axis] += elapsed_s * state[axis + 2]
        for other in range(4):
            covariance[axis, other] += elapsed_s * covariance[axis + 2, other]
    for axis in range(2):
        for other in range(4):
            covariance[other, axis] += elapsed_s * covariance[other, axis + 2]
        covariance[axis, axis] += ACCELERATION_M2_S3 * elapsed_s**3 / 3
        covariance[axis, axis + 2] += ACCELERATION_M2_S3 * elapsed_s**2 / 2
        covariance[axis + 2, axis] += ACCELERATION_M2_S3 * elapsed_s**2 / 2
        covariance[axis + 2, axis + 2] += ACCELERATION_M2_S3 * elapsed_s
    # The picture's two axes err independently, so each is a measurement of its own.
    determinant, is_jump = spread[0, 0] * spread[1, 1] - spread[0, 1] * spread[1, 0], False
    gains = np.empty(4)
    for axis in range(2):
        by_x, by_y = spread[1, 1 - axis] / determinant, -spread[0, 1 - axis] / determinant
        for row in range(4):
            gains[row] = covariance[row, 0] * by_x + covariance[row, 1] * by_y
        surprise, variance = (
            (place[0] - state[0]) * by_x + (place[1] - state[1]) * by_y,
            gains[0] * by_x + gains[1] * by_y + 1,
        )
        if surprise**2 > JUMP_DEVIATIONS**2 * variance:
            variance, is_jump = (surprise / JUMP_DEVIATIONS) ** 4 / variance, True
        for row in range(4):
            state[row] += gains[row] * surprise / variance
            for column in range(4):
                covariance[row, column] -= gains[row] * gains[column] / variance
    return is_jump


@dataclass
class Walker:
    """One person's motion over the pitch."""

    state: np.ndarray
    covariance: np.ndarray
    first_s: float
    last_s: float
    agreed_s: float  # when a sighting last fitted the motion

    @classmethod
    def at(cls, place: np.ndarray, spread: np.ndarray, time_s: float) -> "Walker":
        covariance = np.eye(4) * START_SPEED_M_S**2
        covariance[:2, :2] = spread @ spread.T
        return cls(np.append(place, (0, 0)), covariance, time_s, time_s, time_s)

    def place_at(self, time_s: float) -> tuple[float, float]:
        x, y, x_rate, y_rate = self.state.tolist()
        return x + x_rate * (time_s - self.last_s), y + y_rate * (time_s - self.last_s)

    @property
    def speed_m_s(self) -> float | None:
        noise = NOISE_SHARE * (self.covariance[2, 2] + self.covariance[3, 3])
        speed = float(max(self.state[2] ** 2 + self.state[3] ** 2 - noise, 0) ** 0.5)
        return speed if self.last_s - self.first_s >= SETTLE_S and speed <= MAX_SPEED_M_S else None


class Walkers:
    def __init__(self) -> None:
        self.by_track: dict[int, Walker] = {}

    def update(self, track_ids: list[int], places: np.ndarray, spreads: np.ndarray, time_s: float) -> None:
        """With this frame's sightings, in metres."""
        self.by_track = {n: walker for n, walker in self.by_track.items() if 0 < time_s - walker.last_s < FORGET_S}
        for track_id, place, spread in zip(track_ids, places, spreads, strict=True):
            if walker := self.by_track.get(track_id):
                if not _filter(walker.state, walker.covariance, time_s - walker.last_s, place, spread):
                    walker.agreed_s = time_s
                walker.last_s = time_s
            if not walker or time_s - walker.agreed_s > MAX_DOUBTED_S:
                self.by_track[track_id] = Walker.at(place, spread, time_s)
