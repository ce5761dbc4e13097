"""Measures the camera's motion between frames, and finds cuts."""

from dataclasses import dataclass

import cv2
import numpy as np

from rtseg.video.frame import Frame, resize

GRID_POINTS = 160
MIN_AGREEING_POINTS = 8
# A cut is a frame that cannot be aligned with the last, and whose detail or colour changes abruptly.
CUT_AGREEMENT = 0.35
CUT_DETAIL, CUT_DETAIL_JUMP = 0.55, 0.25
CUT_COLOUR, CUT_COLOUR_FACTOR = 12.0, 2.5


@dataclass(frozen=True)
class Motion:
    """`matrix` is (2, 3), and takes a point of the last frame to this one, in network input pixels."""

    matrix: np.ndarray
    is_cut: bool
    elapsed_s: float
    luma: np.ndarray  # at the logits' size
    fine_luma: np.ndarray  # at twice that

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


@dataclass(frozen=True)
class _Glimpse:
    half: np.ndarray  # luma at half the network's input size
    quarter: np.ndarray
    colours: np.ndarray  # a few dozen patches of Y, U and V
    time_s: float


class Camera:
    def __init__(self, input_size: tuple[int, int]) -> None:
        self._half_size = input_size[0] // 2, input_size[1] // 2
        self._last: _Glimpse | None = None
        self._usual_detail, self._usual_colour = 0.65, 8.0

    def _glimpse(self, frame: Frame) -> _Glimpse:
        half = resize(frame.planes[0], self._half_size)
        quarter = cv2.resize(half, None, fx=0.5, fy=0.5)
        samples = cv2.merge([cv2.resize(plane, (64, 48)) for plane in (quarter, *frame.planes[1:])])
        colours = cv2.resize(samples, (8, 6), interpolation=cv2.INTER_AREA)
        return _Glimpse(half, quarter, colours, float(frame.time))

    def update(self, frame: Frame) -> Motion:
        """The first frame counts as a cut."""
        last, now = self._last, self._glimpse(frame)
        self._last = now
        if last is None:
            return Motion(np.eye(2, 3), True, 0.0, now.quarter, now.half)
        matrix, agreement = _similarity(last.half, now.half)
        detail = _unlikeness(last.quarter, now.quarter, matrix / (1, 1, 2))
        colour = float((cv2.absdiff(last.colours, now.colours) @ (0.5, 1, 1)).mean())
        is_cut = (
            agreement < CUT_AGREEMENT
            and detail > CUT_DETAIL
            and (
                detail > self._usual_detail + CUT_DETAIL_JUMP
                or colour > max(CUT_COLOUR, CUT_COLOUR_FACTOR * self._usual_colour)
            )
        )
        # Quick to rise and slow to fall, so that a whip pan or a repeated frame starts no run of cuts.
        self._usual_detail = max(detail, 0.7 * self._usual_detail + 0.3 * detail)
        self._usual_colour = max(colour, 0.7 * self._usual_colour + 0.3 * colour)
        matrix = np.eye(2, 3) if is_cut else matrix * (1, 1, 2)
        return Motion(matrix, is_cut, now.time_s - last.time_s, now.quarter, now.half)
