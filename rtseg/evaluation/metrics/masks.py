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


def inner_band(mask: np.ndarray, share: float) -> np.ndarray:
    """The pixels within `share` of the diagonal of another class or of the picture's edge."""
    width = max(1, round(share * np.hypot(*mask.shape)))
    band = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((2 * width + 1,) * 2, np.uint8)) > 0
    band[:width] = band[-width:] = band[:, :width] = band[:, -width:] = True
    return band


def boundary_counts(truth: np.ndarray, predicted: np.ndarray, classes: int, share: float) -> np.ndarray:
    """A confusion matrix of the inner bands, whose extra last class is all that lies outside them."""
    is_labelled = truth < classes
    outside = np.uint8(classes)
    bands = (np.where(inner_band(mask, share) & is_labelled, mask, outside) for mask in (truth, predicted))
    return confusion(next(bands), next(bands), classes + 1)


def score_counts(is_member: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(2, 256): how many outsiders (0) and members (1) have each uint8 score. Other values are left out."""
    return cv2.calcHist([is_member, scores], [0, 1], None, [2, 256], [0, 2, 0, 256]).astype(np.int64)


def precision_recall(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (2, levels) `score_counts`, at each threshold from the highest down."""
    false, true = counts[:, ::-1].cumsum(1)
    return true / np.maximum(true + false, 1), true / max(true[-1], 1)


def average_precision(counts: np.ndarray) -> float:
    precision, recall = precision_recall(counts)
    return float(precision @ np.diff(recall, prepend=0)) if counts[1].any() else np.nan


def ranking_scores(is_member: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """AUROC, AP, and the false positive rate at 95% recall, exactly, from (n,) arrays with few members."""
    levels, members = np.unique(scores[is_member], return_counts=True)
    outsiders = np.sort(scores[~is_member])
    below, up_to = (np.searchsorted(outsiders, levels, side) for side in ("left", "right"))  # type: ignore[call-overload]
    true, false = members[::-1].cumsum()[::-1], len(outsiders) - below
    return {
        "auroc": float(members @ ((below + up_to) / 2) / true[0] / len(outsiders)),
        "ap": float(members @ (true / (true + false)) / true[0]),
        "fpr95": float(false[true >= 0.95 * true[0]][-1] / len(outsiders)),
    }
