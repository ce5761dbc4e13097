"""Homographies between the ground and a picture. Ours give what lies before the camera a positive third coordinate."""

import numpy as np
from numpy.typing import ArrayLike


def transform(homography: np.ndarray, points: ArrayLike) -> np.ndarray:
    """The last axis of `points` is x and y. What lies behind the camera, or above the horizon, becomes NaN."""
    lifted = np.asarray(points, float) @ homography[:, :2].T + homography[:, 2]
    return lifted[..., :2] / np.where(lifted[..., 2:] > 0, lifted[..., 2:], np.nan)


def local_scales(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(points, 2, 2): the derivative of `transform` at each."""
    depths = points @ homography[2, :2] + homography[2, 2]
    return (homography[:2, :2] - transform(homography, points)[:, :, None] * homography[2, :2]) / depths[:, None, None]


def facing_forward(homography: np.ndarray) -> np.ndarray:
    """With the sign that `transform` needs: ground before a camera keeps its handedness in the picture."""
    return homography * np.sign(np.linalg.det(homography))
