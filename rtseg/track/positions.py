"""People's places on the pitch and their speeds, filtered over time."""

from typing import NamedTuple

import numpy as np

from rtseg.core.homography import transform_point
from rtseg.core.jit import kernel

FEET_LIFT = 0.02  # of a box's height: it ends at the lower toe, a little nearer than the point between the feet
# How far a box's foot strays across and down the picture, in body heights. A stride swings it.
FOOT_DEVIATIONS = (0.05, 0.035)
MAX_SPREAD_M = 2.5  # so near the horizon, a pixel says nothing of the distance
ACCELERATION_M2_S3 = 1.5  # the density of the random acceleration
START_SPEED_M_S, MAX_SPEED_M_S = 4.0, 12.0
JUMP_DEVIATIONS = 3.0  # a box further off than this has merged with another or split, and counts for less
MAX_DOUBTED_S = 0.3  # if it stays there, the track has moved to somebody else
SETTLE_S, FORGET_S = 0.4, 0.6
NOISE_SHARE = 0.5  # of the velocity's variance, which would otherwise give a standing player a speed
NO_SPEED = -1.0

# One person's motion over the pitch.
WALKER = np.dtype(
    [
        ("track_id", np.int64),
        ("state", float, 4),  # x, y and their rates
        ("covariance", float, (4, 4)),
        ("first_s", float),
        ("last_s", float),
        ("agreed_s", float),  # when a sighting last fitted the motion
    ]
)
# Somebody's feet in one frame.
FOOTING = np.dtype(
    [
        ("track_id", np.int64),
        ("place", float, 2),
        ("spread", float, (2, 2)),  # with a column for the error in metres that each axis of the picture causes
    ]
)


class Place(NamedTuple):
    x: float
    y: float
    speed_m_s: float | None


def feet_of(boxes: np.ndarray) -> np.ndarray:
    return np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3] - FEET_LIFT * (boxes[:, 3] - boxes[:, 1])])


@kernel
def footings_of(
    track_ids: np.ndarray, boxes: np.ndarray, to_pitch: np.ndarray, reach: tuple[float, float]
) -> np.ndarray:
    """Of those who stand within `reach` of the centre spot, in x and in y, and whose distance can be told."""
    footings, count = np.empty(len(boxes), FOOTING), 0
    for index in range(len(boxes)):
        footing, height = footings[count], boxes[index, 3] - boxes[index, 1]
        u, v = (boxes[index, 0] + boxes[index, 2]) / 2, boxes[index, 3] - FEET_LIFT * height
        ground, is_kept = transform_point(to_pitch, u, v), True
        footing.track_id = track_ids[index]
        for axis in range(2):
            footing.place[axis] = ground[axis]
            is_kept &= abs(ground[axis]) < reach[axis]
            for by in range(2):
                footing.spread[axis, by] = ground[2 + 2 * axis + by] * max(height, 1.0) * FOOT_DEVIATIONS[by]
                is_kept &= abs(footing.spread[axis, by]) < MAX_SPREAD_M
        count += is_kept
    return footings[:count]


@kernel
def _filter(state: np.ndarray, covariance: np.ndarray, elapsed_s: float, place: np.ndarray, spread: np.ndarray) -> bool:
    """One step of a Kalman filter. Returns whether the place was a jump."""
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


@kernel
def _start(state: np.ndarray, covariance: np.ndarray, place: np.ndarray, spread: np.ndarray) -> None:
    for row in range(4):
        for column in range(4):
            covariance[row, column] = 0
    for axis in range(2):
        state[axis], state[axis + 2], covariance[axis + 2, axis + 2] = place[axis], 0, START_SPEED_M_S**2
        for other in range(2):
            covariance[axis, other] = spread[axis, 0] * spread[other, 0] + spread[axis, 1] * spread[other, 1]


@kernel
def _walk(old: np.ndarray, footings: np.ndarray, time_s: float) -> np.ndarray:
    """The walkers after this frame's footings."""
    walkers, count = np.empty(len(old) + len(footings), WALKER), 0
    for index in range(len(old)):
        if 0 < time_s - old[index].last_s < FORGET_S:
            walkers[count] = old[index]
            count += 1
    for index in range(len(footings)):
        footing, row = footings[index], 0
        while row < count and walkers[row].track_id != footing.track_id:
            row += 1
        walker, is_new = walkers[row], row == count
        if not is_new and not _filter(
            walker.state, walker.covariance, time_s - walker.last_s, footing.place, footing.spread
        ):
            walker.agreed_s = time_s
        if is_new or time_s - walker.agreed_s > MAX_DOUBTED_S:
            _start(walker.state, walker.covariance, footing.place, footing.spread)
            walker.track_id, walker.first_s, walker.agreed_s = footing.track_id, time_s, time_s
        walker.last_s, count = time_s, count + is_new
    return walkers[:count]


@kernel
def _places(walkers: np.ndarray, time_s: float) -> np.ndarray:
    """Each one's x, y and speed."""
    places = np.empty((len(walkers), 3))
    for index in range(len(walkers)):
        walker, squared = walkers[index], 0.0
        for axis in range(2):
            rate = walker.state[axis + 2]
            places[index, axis] = walker.state[axis] + rate * (time_s - walker.last_s)
            squared += rate * rate - NOISE_SHARE * walker.covariance[axis + 2, axis + 2]
        is_known = walker.last_s - walker.first_s >= SETTLE_S and squared <= MAX_SPEED_M_S**2
        places[index, 2] = np.sqrt(max(squared, 0.0)) if is_known else NO_SPEED
    return places


class Walkers:
    def __init__(self) -> None:
        self._walkers = np.empty(0, WALKER)

    def update(self, footings: np.ndarray, time_s: float) -> dict[int, Place]:
        """By track id, also of those who were seen a moment ago."""
        self._walkers = _walk(self._walkers, footings, time_s)
        rows = zip(self._walkers["track_id"].tolist(), _places(self._walkers, time_s).tolist(), strict=True)
        return {track_id: Place(x, y, None if speed == NO_SPEED else speed) for track_id, (x, y, speed) in rows}
