"""Measures the camera's motion between frames, and says where shots begin."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from rtseg.camera.shots import Shots, Step
from rtseg.camera.thumbnails import Thumbnails, share
from rtseg.video.frame import Frame

GRID_POINTS = 160
# The optical flow's: its window, its levels above the first, and when it stops. Pixels are at half the input's size.
FLOW_WINDOW, FLOW_LEVELS, FLOW_STEPS, FLOW_PRECISION = (16, 16), 3, 10, 0.02
INLIER_DISTANCE, RANSAC_ROUNDS, MIN_INLIERS = 0.6, 100, 8
MIN_ZOOM, MAX_ZOOM = 0.8, 1.25  # from one frame to the next
# A point that moves less than this is still. Where many are, but few in the middle, they lie on an advert.
STILL_DISTANCE, ADVERT_SHARE, STILL_MIDDLE_SHARE = 0.05, 0.2, 0.1
SURE_AGREEMENT = 0.5  # with this share of the points agreeing, the pictures need no comparing
# The flow is lost in a whip pan. Below this likeness a plain shift is tried, and taken if it is this much better.
LOST_LIKENESS, SHIFT_GAIN = 0.5, 0.1


@dataclass(frozen=True)
class Motion:
    """What happened between the last frame and this one."""

    matrix: np.ndarray  # (2, 3): takes a point of the last frame to this one, in input pixels
    is_cut: bool  # nothing known of the last frame holds in this one
    elapsed_s: float
    luma: np.ndarray  # this frame's, at a quarter of the input's width and height
    fine_luma: np.ndarray  # at half of them
    starts_shot: bool = False  # a transition may cut several times, and starts one shot

    @property
    def zoom(self) -> float:
        return float(np.hypot(*self.matrix[:, 0]))

    def move(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix[:, :2].T + self.matrix[:, 2]

    def at_stride(self, stride: int) -> np.ndarray:
        return self.matrix / (1, 1, stride)


@cache
def _grid(height: int, width: int) -> np.ndarray:
    step = (height * width / GRID_POINTS) ** 0.5
    return np.mgrid[step / 2 : width : step, step / 2 : height : step].reshape(2, -1).T.astype(np.float32)


def _similarity(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, float]:
    """The pan, zoom and roll that most grid points agree on, and the share of points that do."""
    points = _grid(*before.shape)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        points.copy(),
        winSize=FLOW_WINDOW,
        maxLevel=FLOW_LEVELS,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, FLOW_STEPS, FLOW_PRECISION),
    )
    followed = found[:, 0] > 0
    is_still = followed & (np.abs(moved - points).max(1) < STILL_DISTANCE)
    if share(is_still) > ADVERT_SHARE:
        in_middle = (np.abs(points / before.shape[::-1] - 0.5) < 0.25).all(1)
        if share(is_still[in_middle]) < STILL_MIDDLE_SHARE:
            followed &= ~is_still
    if followed.sum() >= MIN_INLIERS:
        matrix, agree = cv2.estimateAffinePartial2D(
            points[followed], moved[followed], ransacReprojThreshold=INLIER_DISTANCE, maxIters=RANSAC_ROUNDS
        )
        if matrix is not None and agree.sum() >= MIN_INLIERS and MIN_ZOOM < matrix[0, 0] < MAX_ZOOM:
            return matrix, share(agree)
    return np.eye(2, 3), 0.0


def _align(before: Thumbnails, after: Thumbnails) -> tuple[np.ndarray, Step]:
    """The motion in pixels of `half`, and as the shots take it."""
    matrix, agreement = _similarity(before.half, after.half)
    size = np.array([*after.half.shape[::-1], 1])
    in_shares = np.vstack([matrix, (0, 0, 1)]) * size / size[:, None]
    if agreement >= SURE_AGREEMENT:
        return matrix, Step(in_shares, agreement, 1)
    likeness = after.likeness(before, in_shares)
    if likeness < LOST_LIKENESS:
        shift = after.shift_from(before)
        if (shifted := after.likeness(before, shift)) > likeness + SHIFT_GAIN:
            return shift[:2] * size[:2, None] / size, Step(shift, 0, shifted)
    return matrix, Step(in_shares, agreement, likeness)


class Camera:
    def __init__(self, input_size: tuple[int, int]) -> None:
        self._half_size = input_size[0] // 2, input_size[1] // 2
        self._shots = Shots()
        self._last: Thumbnails | None = None

    def update(self, frame: Frame) -> Motion:
        """The first frame counts as a cut."""
        last, now = self._last, Thumbnails.of(frame, self._half_size)
        self._last = now
        matrix, step = _align(last or now, now)
        is_cut, starts_shot = self._shots.update(now, step)
        matrix = np.eye(2, 3) if is_cut else matrix * (1, 1, 2)
        return Motion(matrix, is_cut, now.time_s - (last or now).time_s, now.quarter, now.half, starts_shot)
