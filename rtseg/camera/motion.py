"""Measures the camera's motion between frames, and says where shots begin."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from rtseg.camera.shots import Shots, Step
from rtseg.camera.thumbnails import Thumbnails
from rtseg.core.jit import kernel
from rtseg.video.frame import Frame

# A steady camera moves much as it just did, so a few points are followed from there. If they do not agree, more are
# followed from afar.
STEADY_POINTS, SEARCH_POINTS = 84, 160
# The optical flow's: its window, its levels above the first, and when it stops. Pixels are at half the input's size.
FLOW_WINDOW, FLOW_LEVELS, FLOW_STEPS, FLOW_PRECISION = (16, 16), 3, 10, 0.02
INLIER_DISTANCE, MIN_INLIERS = 0.6, 8
# The pairs of points that propose a motion, as places in the list of points from 0 to 1.
RANSAC_PAIRS = np.random.default_rng(0).random((100, 2))
MIN_ZOOM, MAX_ZOOM = 0.8, 1.25  # from one frame to the next
# A point that moves less than this is still. Where many are, but few in the middle, they lie on an advert.
STILL_DISTANCE, ADVERT_SHARE, STILL_MIDDLE_SHARE = 0.05, 0.2, 0.1
SURE_AGREEMENT = 0.5  # with this share of the points agreeing, the pictures need no comparing
# The flow is lost in a whip pan. Below this likeness a plain shift is tried, and taken if it is this much better.
LOST_LIKENESS, SHIFT_GAIN = 0.5, 0.1
STILL = np.eye(2, 3)


@dataclass(frozen=True)
class Motion:
    """What happened between the last frame and this one."""

    matrix: np.ndarray  # (2, 3): takes a point of the last frame to this one, in input pixels
    is_cut: bool  # nothing known of the last frame holds in this one
    elapsed_s: float
    luma: np.ndarray  # this frame's, at a quarter of the input's width and height
    fine_luma: np.ndarray  # at half of them
    starts_shot: bool = False  # a transition may cut several times, and starts one shot
    is_sure: bool = True  # most of the picture moved as the matrix says

    @property
    def zoom(self) -> float:
        return float(np.hypot(*self.matrix[:, 0]))

    def move(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix[:, :2].T + self.matrix[:, 2]

    def at_stride(self, stride: int) -> np.ndarray:
        return self.matrix / (1, 1, stride)


@cache
def _grid(height: int, width: int, count: int) -> np.ndarray:
    step = (height * width / count) ** 0.5
    points = np.mgrid[step / 2 : width : step, step / 2 : height : step].reshape(2, -1).T
    return np.ascontiguousarray(points, np.float32)


@kernel
def _without_advert(points: np.ndarray, moved: np.ndarray, found: np.ndarray, height: int, width: int) -> np.ndarray:
    """(pairs, 4): the x and y of each point that was followed, before and after."""
    still, middle, still_middle = 0, 0, 0
    is_still = np.empty(len(points), np.bool_)
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        is_near = abs(moved[index, 0] - x) < STILL_DISTANCE and abs(moved[index, 1] - y) < STILL_DISTANCE
        is_still[index] = is_near and found[index, 0] > 0
        still += is_still[index]
        if abs(x / width - 0.5) < 0.25 and abs(y / height - 0.5) < 0.25:
            middle, still_middle = middle + 1, still_middle + is_still[index]
    has_advert = still > ADVERT_SHARE * len(points) and still_middle < STILL_MIDDLE_SHARE * middle
    pairs, count = np.empty((len(points), 4)), 0
    for index in range(len(points)):
        if found[index, 0] and not (has_advert and is_still[index]):
            for axis in range(2):
                pairs[count, axis], pairs[count, axis + 2] = points[index, axis], moved[index, axis]
            count += 1
    return pairs[:count]


@kernel
def _fit(pairs: np.ndarray, chosen: np.ndarray) -> tuple[float, float, float, float]:
    """The zoom, roll, and shifts right and down that fit the chosen pairs, by least squares."""
    sum_x = sum_y = sum_u = sum_v = dots = crosses = squares = 0.0
    for index in chosen:
        x, y, u, v = pairs[index, 0], pairs[index, 1], pairs[index, 2], pairs[index, 3]
        sum_x, sum_y, sum_u, sum_v = sum_x + x, sum_y + y, sum_u + u, sum_v + v
        dots, crosses, squares = dots + x * u + y * v, crosses + x * v - y * u, squares + x * x + y * y
    x, y = sum_x / len(chosen), sum_y / len(chosen)
    spread = squares - x * sum_x - y * sum_y
    zoom, roll = (dots - x * sum_u - y * sum_v) / spread, (crosses - x * sum_v + y * sum_u) / spread
    return zoom, roll, sum_u / len(chosen) - zoom * x + roll * y, sum_v / len(chosen) - roll * x - zoom * y


@kernel
def _consensus(pairs: np.ndarray) -> np.ndarray:
    """RANSAC: the rows of the most pairs that one similarity fits."""
    chosen, best, most = np.empty(len(pairs) + 2, np.int64), np.empty(len(pairs) + 2, np.int64), 0
    for trial in range(len(RANSAC_PAIRS)):
        chosen[0], chosen[1] = RANSAC_PAIRS[trial, 0] * len(pairs), RANSAC_PAIRS[trial, 1] * len(pairs)
        if chosen[0] == chosen[1]:
            continue
        (zoom, roll, right, down), count = _fit(pairs, chosen[:2]), 0
        for index in range(len(pairs)):
            x, y, u, v = pairs[index, 0], pairs[index, 1], pairs[index, 2], pairs[index, 3]
            miss_x, miss_y = zoom * x - roll * y + right - u, roll * x + zoom * y + down - v
            chosen[count] = index
            count += miss_x * miss_x + miss_y * miss_y < INLIER_DISTANCE**2
        if count > most:
            chosen, best, most = best, chosen, count
    return best[:most]


def _similarity(before: np.ndarray, after: np.ndarray, guess: np.ndarray | None) -> tuple[np.ndarray, float]:
    """The pan, zoom and roll that most grid points agree on, and the share of points that do.

    With a guess it looks only a pixel or two from there, for a quarter of the work.
    """
    points = _grid(*before.shape, SEARCH_POINTS if guess is None else STEADY_POINTS)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        points.copy() if guess is None else cv2.transform(points[None], guess)[0],
        winSize=FLOW_WINDOW,
        maxLevel=FLOW_LEVELS if guess is None else 0,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, FLOW_STEPS, FLOW_PRECISION),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    pairs = _without_advert(points, moved, found, *before.shape)
    if len(agreeing := _consensus(pairs)) >= MIN_INLIERS:
        zoom, roll, right, down = _fit(pairs, agreeing)
        if MIN_ZOOM < zoom < MAX_ZOOM:
            return np.array([[zoom, -roll, right], [roll, zoom, down]]), len(agreeing) / len(pairs)
    return STILL, 0.0


def _align(before: Thumbnails, after: Thumbnails, guess: np.ndarray | None) -> tuple[np.ndarray, Step]:
    """The motion in pixels of `half`, and as the shots take it."""
    matrix, agreement = _similarity(before.half, after.half, guess)
    if guess is not None and agreement < SURE_AGREEMENT:
        matrix, agreement = _similarity(before.half, after.half, None)
    height, width = after.half.shape
    (zoom, _, right), (roll, _, down) = matrix.tolist()
    in_shares = np.array(
        [[zoom, -roll * height / width, right / width], [roll * width / height, zoom, down / height], [0, 0, 1]]
    )
    if agreement >= SURE_AGREEMENT:
        return matrix, Step(in_shares, agreement, 1)
    likeness = after.likeness(before, in_shares)
    if likeness < LOST_LIKENESS:
        shift = after.shift_from(before)
        if (shifted := after.likeness(before, shift)) > likeness + SHIFT_GAIN:
            return shift[:2] * ((1, 1, width), (1, 1, height)), Step(shift, 0, shifted)
    return matrix, Step(in_shares, agreement, likeness)


class Camera:
    def __init__(self, input_size: tuple[int, int]) -> None:
        self._half_size = input_size[0] // 2, input_size[1] // 2
        self._shots = Shots()
        self._last: Thumbnails | None = None
        self._guess: np.ndarray | None = STILL  # the last motion, if it was sure

    def update(self, frame: Frame) -> Motion:
        """The first frame counts as a cut."""
        now = Thumbnails.of(frame, self._half_size)
        last, self._last = self._last or now, now
        matrix, step = _align(last, now, self._guess)
        is_sure = step.agreement >= SURE_AGREEMENT
        self._guess = matrix if is_sure else None
        is_cut, starts_shot = self._shots.update(now, step)
        matrix = (STILL if is_cut else matrix) * (1, 1, 2)
        return Motion(matrix, is_cut, now.time_s - last.time_s, now.quarter, now.half, starts_shot, is_sure)
