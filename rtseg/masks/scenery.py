"""Steadies a plain model's scenery. Its objects move on their own, and would leave ghosts."""

import cv2
import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.jit import kernel
from rtseg.masks.background import BackgroundSmoother
from rtseg.network.heads import MAX_LEAD
from rtseg.network.model import Model


@kernel
def _best(scores: np.ndarray) -> np.ndarray:
    best = scores[..., :1].copy()
    for y, x, index in np.ndindex(scores.shape):
        best[y, x, 0] = max(best[y, x, 0], scores[y, x, index])
    return best


class ScenerySmoother:
    def __init__(self, model: Model) -> None:
        self._labels = np.flatnonzero(~np.isin(model.classes, model.objects))
        self._background = BackgroundSmoother()

    def update(self, logits: np.ndarray, object_leads: np.ndarray, motion: Motion) -> np.ndarray:
        """The logits, in which only the order among the scenery's classes has changed."""
        if len(self._labels) < 2:
            return logits
        scenery = np.ascontiguousarray(logits[..., self._labels])
        best = _best(scenery)
        scores = cv2.resize(np.maximum(scenery - best, -MAX_LEAD), motion.luma.shape[::-1])
        in_front = cv2.resize(object_leads.max(0, initial=-MAX_LEAD), motion.fine_luma.shape[::-1])
        scores = self._background.update(scores, in_front, motion)
        if motion.is_cut:
            return logits
        smoothed = logits.copy()
        smoothed[..., self._labels] = cv2.resize(scores - _best(scores), logits.shape[1::-1]) + best
        return smoothed
