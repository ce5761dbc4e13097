"""Scores masks pixel by pixel, pooled over a set of pictures."""

import cv2
import numpy as np

from rtseg.evaluation.metrics import masks

BAND_SHARES = (0.005, 0.02)  # of the diagonal
# A class that the scores rank this well, and the mask all but lacks, has lost the argmax.
HIGH_AP, NO_IOU = 0.3, 0.05
_LEVELS_PER_LOG_ODDS = 8


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


class PixelScorer:
    def __init__(self, classes: tuple[str, ...], band_shares: tuple[float, ...] = BAND_SHARES) -> None:
        self.classes = classes
        # The extra last class is for predictions that are none of these.
        self.confusion = np.zeros((len(classes) + 1,) * 2, np.int64)
        self.score_counts = np.zeros((len(classes), 2, 256), np.int64)
        self._bands = {share: np.zeros_like(self.confusion) for share in band_shares}

    def add(self, truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray | None = None) -> float:
        """`probabilities` may be coarser than the masks. Returns this picture's mean IoU over its labelled classes."""
        counts = masks.confusion(truth, predicted, len(self.confusion))
        self.confusion += counts
        for share, total in self._bands.items():
            total += masks.boundary_counts(truth, predicted, len(self.classes), share)
        if probabilities is not None:
            odds = (probabilities + 1e-7) / (1 + 1e-7 - probabilities.clip(max=1) + 1e-7)
            levels = (128 + _LEVELS_PER_LOG_ODDS * np.log(odds)).clip(0, 255).astype(np.uint8)
            for index, total in enumerate(self.score_counts):
                membership = np.where(np.arange(256) < len(self.classes), np.arange(256) == index, 2).astype(np.uint8)
                total += masks.score_counts(
                    cv2.LUT(truth, membership), cv2.resize(levels[..., index], truth.shape[::-1])
                )
        return float(masks.iou(counts)[counts.any(1)].mean()) if counts.any() else np.nan

    def by_class(self) -> dict[str, np.ndarray]:
        """Each score for each class; NaN for a class that is neither labelled nor predicted."""
        scores = {"iou": masks.iou(self.confusion)[:-1], "dice": masks.dice(self.confusion)[:-1]}
        scores |= {f"boundary_iou_{100 * share:g}": masks.iou(total)[:-1] for share, total in self._bands.items()}
        return scores | {"pixel_ap": np.array([masks.average_precision(counts) for counts in self.score_counts])}

    def means(self) -> dict[str, float]:
        return {name: float(np.nanmean(v)) for name, v in self.by_class().items() if not np.isnan(v).all()}

    def lost_classes(self) -> list[str]:
        scores = self.by_class()
        return [
            self.classes[index] for index in np.flatnonzero((scores["pixel_ap"] > HIGH_AP) & (scores["iou"] < NO_IOU))
        ]

    def table(self) -> dict[str, dict[str, float]]:
        """Each score's mean, and its value for each class that has one."""
        scores = self.by_class()
        return {
            score: {"mean": mean} | {n: v for n, v in zip(self.classes, scores[score].tolist(), strict=True) if v == v}
            for score, mean in self.means().items()
        }
