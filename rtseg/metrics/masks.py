"""Scores for masks. A mask is (height, width) uint8 class indices."""

import cv2
import numpy as np


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """(classes, classes) pixel counts, with truth by row. Indices of `classes` and above are left out."""
    counts = np.zeros((classes, classes), np.int64)
    # OpenCV counts in float32, which is exact only up to 2**24 pixels at a time.
    rows = max(1, 2**24 // truth.shape[1])
    for top in range(0, len(truth), rows):
        pair = [truth[top : top + rows], predicted[top : top + rows]]
        counts += cv2.calcHist(pair, [0, 1], None, [classes] * 2, [0, classes] * 2).astype(np.int64)
    return counts


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)


def iou(counts: np.ndarray) -> np.ndarray:
    """(classes,) from a confusion matrix; NaN for a class that is in neither mask."""
    return ratio(counts.diagonal(), counts.sum(0) + counts.sum(1) - counts.diagonal())


def dice(counts: np.ndarray) -> np.ndarray:
    """(classes,) from a confusion matrix; NaN for a class that is in neither mask."""
    return ratio(2 * counts.diagonal(), counts.sum(0) + counts.sum(1))
