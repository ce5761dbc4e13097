"""Measures the camera's motion between frames, and finds cuts."""

from dataclasses import dataclass

import cv2
import numpy as np

from rtseg.video.frame import Frame, resize

GRID_POINTS = 160
# The optical flow's: its window, its levels above the first, and when it stops. Pixels are at half the input's size.
FLOW_WINDOW, FLOW_LEVELS, FLOW_STEPS, FLOW_PRECISION = (16, 16), 3, 10, 0.02
INLIER_DISTANCE, RANSAC_ROUNDS, MIN_INLIERS = 0.6, 100, 8
MIN_ZOOM, MAX_ZOOM = 0.8, 1.25  # from one frame to the next
# Detail is what lies between these two blurs. Unrelated pictures differ by about this share of their detail
# together, and a flat picture has this many levels of noise.
FINE_BLUR, BROAD_BLUR, UNRELATED_SHARE, NOISE_LEVELS = (3, 3), (15, 15), 0.75, 0.5
COLOUR_SAMPLES, COLOUR_PATCHES = (64, 48), (8, 6)
YUV_WEIGHTS = (0.5, 1, 1)  # light changes within a shot more than colour does
# A cut is a frame that cannot be aligned with the last, and whose detail or colour changes abruptly.
CUT_AGREEMENT = 0.35
CUT_DETAIL, CUT_DETAIL_JUMP = 0.55, 0.25
CUT_COLOUR, CUT_COLOUR_FACTOR = 12.0, 2.5
# The usual changes are quick to rise and fall by this share a frame, so that a whip pan or a repeated frame
# starts no run of cuts. They begin high.
USUAL_FALL, FIRST_USUAL_DETAIL, FIRST_USUAL_COLOUR = 0.3, 0.65, 8.0


@dataclass(frozen=True)
class Motion:
    """What happened between the last frame and this one."""

    matrix: np.ndarray  # (2, 3): takes a point of the last frame to this one, in input pixels
    is_cut: bool
    elapsed_s: float
    luma: np.ndarray  # this frame's, at a quarter of the input's width and height
    fine_luma: np.ndarray  # at half of them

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
        winSize=FLOW_WINDOW,
        maxLevel=FLOW_LEVELS,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, FLOW_STEPS, FLOW_PRECISION),
    )
    followed = found[:, 0] > 0
    if followed.sum() >= MIN_INLIERS:
        matrix, agree = cv2.estimateAffinePartial2D(
            points[followed], moved[followed], ransacReprojThreshold=INLIER_DISTANCE, maxIters=RANSAC_ROUNDS
        )
        if matrix is not None and agree.sum() >= MIN_INLIERS and MIN_ZOOM < matrix[0, 0] < MAX_ZOOM:
            return matrix, float(agree.mean())
    return np.eye(2, 3), 0.0


def _unlikeness(before: np.ndarray, after: np.ndarray, matrix: np.ndarray) -> float:
    """0 for the same detail and 1 for unrelated detail. Broad shading is left out: all pitches share it."""
    aligned = cv2.warpAffine(before, matrix, after.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    old, new = (cv2.blur(p, FINE_BLUR).astype(np.float32) - cv2.blur(p, BROAD_BLUR) for p in (aligned, after))
    return float(
        np.abs(old - new).mean() / (UNRELATED_SHARE * (np.abs(old).mean() + np.abs(new).mean()) + NOISE_LEVELS)
    )


@dataclass(frozen=True)
class _Thumbnails:
    half: np.ndarray  # luma at half the network's input size
    quarter: np.ndarray
    colours: np.ndarray  # a few dozen patches of Y, U and V
    time_s: float


class Camera:
    def __init__(self, input_size: tuple[int, int]) -> None:
        self._half_size = input_size[0] // 2, input_size[1] // 2
        self._last: _Thumbnails | None = None
        self._usual_detail, self._usual_colour = FIRST_USUAL_DETAIL, FIRST_USUAL_COLOUR

    def _thumbnails(self, frame: Frame) -> _Thumbnails:
        half = resize(frame.planes[0], self._half_size)
        quarter = cv2.resize(half, None, fx=0.5, fy=0.5)
        samples = cv2.merge([cv2.resize(plane, COLOUR_SAMPLES) for plane in (quarter, *frame.planes[1:])])
        colours = cv2.resize(samples, COLOUR_PATCHES, interpolation=cv2.INTER_AREA)
        return _Thumbnails(half, quarter, colours, float(frame.time))

    def update(self, frame: Frame) -> Motion:
        """The first frame counts as a cut."""
        last, now = self._last, self._thumbnails(frame)
        self._last = now
        if last is None:
            return Motion(np.eye(2, 3), True, 0.0, now.quarter, now.half)
        matrix, agreement = _similarity(last.half, now.half)
        detail = _unlikeness(last.quarter, now.quarter, matrix / (1, 1, 2))
        colour = float((cv2.absdiff(last.colours, now.colours) @ YUV_WEIGHTS).mean())
        is_cut = (
            agreement < CUT_AGREEMENT
            and detail > CUT_DETAIL
            and (
                detail > self._usual_detail + CUT_DETAIL_JUMP
                or colour > max(CUT_COLOUR, CUT_COLOUR_FACTOR * self._usual_colour)
            )
        )
        self._usual_detail = max(detail, self._usual_detail + USUAL_FALL * (detail - self._usual_detail))
        self._usual_colour = max(colour, self._usual_colour + USUAL_FALL * (colour - self._usual_colour))
        matrix = np.eye(2, 3) if is_cut else matrix * (1, 1, 2)
        return Motion(matrix, is_cut, now.time_s - last.time_s, now.quarter, now.half)
