"""Measures the camera's motion between frames, and finds cuts."""

from dataclasses import dataclass

import cv2
import numpy as np

GRID_POINTS = 160
MIN_AGREEING_POINTS = 8
# A picture that is this unlike the one before, once aligned, and suddenly so, starts a new shot.
CUT_UNLIKENESS, CUT_JUMP = 0.25, 3.0


@dataclass(frozen=True)
class Motion:
    """`matrix` is (2, 3), and takes a point of the last frame to this one, in network input pixels."""

    matrix: np.ndarray
    is_cut: bool
    elapsed_s: float
    luma: np.ndarray  # at the logits' size

    @property
    def zoom(self) -> float:
        return float(np.hypot(*self.matrix[:, 0]))

    def move(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix[:, :2].T + self.matrix[:, 2]

    def at_stride(self, stride: int) -> np.ndarray:
        return self.matrix / (1, 1, stride)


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
        winSize=(16, 16),
        maxLevel=3,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02),
    )
    followed = found[:, 0] > 0
    if followed.sum() >= MIN_AGREEING_POINTS:
        matrix, agree = cv2.estimateAffinePartial2D(
            points[followed], moved[followed], ransacReprojThreshold=0.6, maxIters=100
        )
        if matrix is not None and agree.sum() >= MIN_AGREEING_POINTS and 0.8 < matrix[0, 0] < 1.25:
            return matrix, float(agree.mean())
    return np.eye(2, 3), 0.0


def _unlikeness(before: np.ndarray, after: np.ndarray, matrix: np.ndarray) -> float:
    """0 for the same detail and 1 for unrelated detail. Broad shading is left out: all pitches share it."""
    aligned = cv2.warpAffine(before, matrix, after.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    old, new = (cv2.blur(p, (3, 3)).astype(np.float32) - cv2.blur(p, (15, 15)) for p in (aligned, after))
    return float(np.abs(old - new).mean() / (0.75 * (np.abs(old).mean() + np.abs(new).mean()) + 0.5))


class Camera:
    def __init__(self) -> None:
        self._last: tuple[np.ndarray, np.ndarray, float] | None = None
        self._usual_unlikeness = 1.0

    def update(self, picture: np.ndarray, time_s: float) -> Motion:
        """`picture` is the network's RGB input. The first frame counts as a cut."""
        half = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None, fx=0.5, fy=0.5)
        quarter = cv2.resize(half, None, fx=0.5, fy=0.5)
        last, self._last = self._last, (half, quarter, time_s)
        if last is None:
            return Motion(np.eye(2, 3), True, 0.0, quarter)
        matrix, agreement = _similarity(last[0], half)
        unlikeness = _unlikeness(last[1], quarter, matrix / (1, 1, 2))
        self.debug = (unlikeness, agreement, self._usual_unlikeness)
        is_cut = agreement < 0.35 and unlikeness > max(0.55, self._usual_unlikeness + CUT_UNLIKENESS)
        # Quick to rise and slow to fall, so that a whip pan or a repeated frame starts no run of cuts.
        self._usual_unlikeness = max(unlikeness, 0.7 * self._usual_unlikeness + 0.3 * unlikeness)
        return Motion(np.eye(2, 3) if is_cut else matrix * (1, 1, 2), is_cut, time_s - last[2], quarter)
