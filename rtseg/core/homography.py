"""Homographies between the ground and a picture. Ours give what lies before the camera a positive third coordinate."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rtseg.core.jit import kernel

FAR = 1e9


def transform(homography: np.ndarray, points: ArrayLike) -> np.ndarray:
    """The last axis of `points` is x and y. What lies behind the camera, or above the horizon, becomes NaN."""
    lifted = np.asarray(points, float) @ homography[:, :2].T + homography[:, 2]
    return lifted[..., :2] / np.where(lifted[..., 2:] > 0, lifted[..., 2:], np.nan)


def local_scales(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(points, 2, 2): the derivative of `transform` at each."""
    depths = points @ homography[2, :2] + homography[2, 2]
    return (homography[:2, :2] - transform(homography, points)[:, :, None] * homography[2, :2]) / depths[:, None, None]


@kernel
def transform_point(homography: np.ndarray, u: float, v: float) -> tuple[float, float, float, float, float, float]:
    """x and y, which are `FAR` where `transform` gives NaN, and then `local_scales` row by row."""
    depth = homography[2, 0] * u + homography[2, 1] * v + homography[2, 2]
    if depth <= 0:
        return FAR, FAR, FAR, FAR, FAR, FAR
    x = (homography[0, 0] * u + homography[0, 1] * v + homography[0, 2]) / depth
    y = (homography[1, 0] * u + homography[1, 1] * v + homography[1, 2]) / depth
    x_by_u, x_by_v = homography[0, 0] - x * homography[2, 0], homography[0, 1] - x * homography[2, 1]
    y_by_u, y_by_v = homography[1, 0] - y * homography[2, 0], homography[1, 1] - y * homography[2, 1]
    return x, y, x_by_u / depth, x_by_v / depth, y_by_u / depth, y_by_v / depth


def inverse(homography: np.ndarray) -> np.ndarray:
    """Several times quicker than numpy's. A singular one gives zeros, through which nothing can be seen."""
    return cv2.invert(homography)[1]


def facing_forward(homography: np.ndarray) -> np.ndarray:
    """With the sign that `transform` needs: ground before a camera keeps its handedness in the picture."""
    return homography * np.sign(np.linalg.det(homography))
