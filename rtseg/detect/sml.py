"""Standardized Max Logits (Jung et al., ICCV 2021). A higher score is more anomalous."""

from collections.abc import Iterable

import cv2
import numpy as np

from rtseg.core.jit import kernel

# The authors' sizes, for logits 1024 pixels high.
RADII, DILATION, THEIR_HEIGHT = (3, 2, 1, 0), 6, 1024
_GAUSSIAN = cv2.getGaussianKernel(7, 1.0).ravel()
_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
MIN_CELLS, MIN_VARIANCE = 100, 1e-2

Statistics = dict[str, list[float]]  # "mean" and "variance" for each class


@kernel
def top_logits(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's highest logit, and its class."""
    tops, labels = np.empty(logits.shape[:2], np.float32), np.empty(logits.shape[:2], np.uint8)
    for y in range(logits.shape[0]):
        for x in range(logits.shape[1]):
            top, label = logits[y, x, 0], 0
            for index in range(1, logits.shape[2]):
                if logits[y, x, index] > top:
                    top, label = logits[y, x, index], index
            tops[y, x], labels[y, x] = top, label
    return tops, labels


def measure_statistics(all_logits: Iterable[np.ndarray], classes: int) -> Statistics:
    """A class that is hardly ever predicted takes the figures of all classes together."""
    sums = np.zeros((3, classes))
    for tops, labels in map(top_logits, all_logits):
        sums += [np.bincount(labels.ravel(), tops.ravel().astype(float) ** power, classes) for power in range(3)]
    count, total, squares = np.where(sums[0] < MIN_CELLS, sums.sum(1, keepdims=True), sums)
    variance = np.maximum(squares / count - (total / count) ** 2, MIN_VARIANCE)
    return {"mean": (total / count).round(4).tolist(), "variance": variance.round(4).tolist()}


@kernel
def standardise(tops: np.ndarray, labels: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    scores, gains = np.empty_like(tops), 1 / np.sqrt(variances)
    for y in range(tops.shape[0]):
        for x in range(tops.shape[1]):
            scores[y, x] = (means[labels[y, x]] - tops[y, x]) * gains[labels[y, x]]
    return scores


def suppress_boundaries(scores: np.ndarray, labels: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """In each pass, a cell in the band takes the mean of its 3x3 neighbours outside the band, if it has any."""
    is_interior = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, _NEIGHBOURS) == 0
    steps = cv2.distanceTransform(is_interior.view(np.uint8), cv2.DIST_L1, 3, dstType=cv2.CV_8U)
    return _fill_bands(scores.copy(), steps, radii)


@kernel
def _fill_bands(scores: np.ndarray, steps: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """`steps` holds each cell's city-block distance from a cell that touches another class."""
    height, width = scores.shape
    for radius in radii:
        for y in range(height):
            for x in range(width):
                if steps[y, x] > radius:
                    continue
                total, count = 0.0, 0
                for down in range(-1, 2):
                    for across in range(-1, 2):
                        near_y, near_x = min(max(y + down, 0), height - 1), min(max(x + across, 0), width - 1)
                        if steps[near_y, near_x] > radius:
                            total, count = total + scores[near_y, near_x], count + 1
                if count:
                    scores[y, x] = total / count
    return scores


def smooth_dilated(scores: np.ndarray, dilation: int) -> np.ndarray:
    """A 7x7 Gaussian of sigma 1, with `dilation` cells between its taps and the edges repeated."""
    taps = np.zeros((len(_GAUSSIAN) - 1) * dilation + 1, np.float32)
    taps[::dilation] = _GAUSSIAN
    return cv2.sepFilter2D(scores, -1, taps, taps, borderType=cv2.BORDER_REPLICATE)


def scaled_sizes(cells: tuple[int, ...]) -> tuple[np.ndarray, int]:
    """The radii and the dilation that cover as much of the picture as the authors' do."""
    scale = min(cells[:2]) / THEIR_HEIGHT
    return np.round(np.multiply(RADII, scale)).astype(np.int64), max(1, round(DILATION * scale))


def sml_steps(logits: np.ndarray, statistics: Statistics) -> tuple[np.ndarray, list[np.ndarray]]:
    """The classes, and the scores after standardising, after boundary suppression and after smoothing."""
    (tops, labels), (radii, dilation) = top_logits(logits), scaled_sizes(logits.shape)
    standard = standardise(tops, labels, np.array(statistics["mean"]), np.array(statistics["variance"]))
    suppressed = suppress_boundaries(standard, labels, radii)
    return labels, [standard, suppressed, smooth_dilated(suppressed, dilation)]
