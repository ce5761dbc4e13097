"""Carries the camera that a user's landmarks give, where the lines cannot hold it."""

import cv2
import numpy as np

from rtseg.camera.pinhole import PIXEL
from rtseg.core.homography import transform
from rtseg.video.frame import resize

STILL_TRAVEL = 0.15 * PIXEL  # a frame: less is noise, which would make a fixed camera wander
# The error grows by this share of how far the view has moved from where it was last known.
DRIFT_SHARE, WANDER_SHARE = 0.04, 0.004
SKETCH_SIZE, GLANCE_SIZE, SAME_VIEW_LIKENESS = (384, 216), (96, 54), 0.85
STILL_SHIFT = 0.2  # in a sketch's pixels


def _sketch(luma: np.ndarray) -> np.ndarray:
    return resize(luma, SKETCH_SIZE).astype(np.float32)


def _glance(sketch: np.ndarray) -> np.ndarray:
    """The picture's detail, without the broad shading that all views of a pitch share."""
    small = cv2.resize(sketch, GLANCE_SIZE, interpolation=cv2.INTER_AREA)
    detail = small - cv2.blur(small, (7, 7))
    return detail / (np.linalg.norm(detail) + 1e-6)


class MarkedCamera:
    """Homographies here go from metres to lens coordinates.

    Attributes:
        homography: The latest frame's, or None from a cut until the marked view comes back.
        error_m: How far it may have drifted.
    """

    def __init__(self, homography: np.ndarray, places: np.ndarray, luma: np.ndarray) -> None:
        self._marked, self._sketch = homography, _sketch(luma)
        self._seen = transform(homography, places)  # points of the picture that show ground
        self.homography: np.ndarray | None = None
        self.hold(homography)

    @property
    def places(self) -> np.ndarray:
        """The ground that now shows where the landmarks were marked."""
        return self._last

    def hold(self, homography: np.ndarray) -> None:
        """This frame's is known."""
        self.homography, self._known = homography, transform(np.linalg.inv(homography), self._seen)
        self._last, self._way_m, self.error_m = self._known, 0.0, 0.0

    def carry(self, motion: np.ndarray) -> None:
        if self.homography is None or np.abs(transform(motion, self._seen) - self._seen).max() < STILL_TRAVEL:
            return
        self.homography = motion @ self.homography
        places = transform(np.linalg.inv(self.homography), self._seen)
        moved_m, away_m = (np.median(np.hypot(*(places - earlier).T)) for earlier in (self._last, self._known))
        self._last, self._way_m = places, self._way_m + moved_m
        self.error_m = float(np.nan_to_num(DRIFT_SHARE * away_m + WANDER_SHARE * self._way_m, nan=np.inf))

    def recognise(self, luma: np.ndarray) -> None:
        """Go back to the landmarks if this is the view on which they were marked, which also undoes any drift."""
        sketch = _sketch(luma)
        if (_glance(self._sketch) * _glance(sketch)).sum() < SAME_VIEW_LIKENESS:
            return
        shift = np.array(
            cv2.phaseCorrelate(self._sketch.copy(), sketch, cv2.createHanningWindow(SKETCH_SIZE, cv2.CV_32F))[0]
        )
        moved = np.eye(3)
        if np.abs(shift).max() > STILL_SHIFT:
            moved[:2, 2] = shift / SKETCH_SIZE * luma.shape[::-1] * 2 / max(luma.shape)
        self.hold(moved @ self._marked)
