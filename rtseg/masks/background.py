"""Steadies the background classes by averaging their scores along the camera's motion."""

import math

import cv2
import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.jit import kernel
from rtseg.network import heads
from rtseg.network.heads import MAX_LEAD

MEMORY_S, GRAPHIC_MEMORY_S = 0.3, 0.11
# The lead with which a class keeps a cell that it already holds.
INCUMBENCY = 0.5
HIDDEN_RATE = 0.3  # a factor. What lies behind a person cannot be seen, so the past counts for more there.
# A score graphic stays on the screen while the scene moves behind it. A cell is in one if, over this many cells
# across and down, the last frame fits it better by this many levels when left still than when moved.
GRAPHIC_WINDOW, GRAPHIC_LEVELS = (9, 7), 1.0


@kernel
def blend(
    scores: np.ndarray, moved: np.ndarray, still: np.ndarray, is_fixed: np.ndarray, people: np.ndarray, rate: float
) -> None:
    """Mix the past into `scores`. `moved` is the past after the camera's motion; `still` is without it."""
    classes = scores.shape[2]
    for y, x in np.ndindex(scores.shape[:2]):
        past = still if is_fixed[y, x] else moved
        holder = 0
        for index in range(1, classes):
            if past[y, x, index] > past[y, x, holder]:
                holder = index
        is_hidden = people[2 * y, 2 * x] + people[2 * y + 1, 2 * x + 1] > 0
        share = np.float32(rate * HIDDEN_RATE if is_hidden else rate)
        scores[y, x, holder] += INCUMBENCY
        best = np.float32(-MAX_LEAD)
        for index in range(classes):
            scores[y, x, index] = past[y, x, index] + share * (scores[y, x, index] - past[y, x, index])
            best = max(best, scores[y, x, index])
        for index in range(classes):
            scores[y, x, index] = max(scores[y, x, index] - best, -MAX_LEAD)


class BackgroundSmoother:
    def __init__(self) -> None:
        self._scores: np.ndarray = np.empty(0)
        self._luma: np.ndarray = np.empty(0)
        self._fixedness: np.ndarray = np.empty(0)

    def update(self, scores: np.ndarray, people: np.ndarray, motion: Motion) -> np.ndarray:
        """Smooth the `scores` in place, and return them. `people` holds person logits at twice their size."""
        if motion.is_cut:
            self._fixedness = np.zeros(motion.luma.shape, np.float32)
        else:
            matrix, size = motion.at_stride(heads.STRIDE), motion.luma.shape[::-1]
            moved_luma = cv2.warpAffine(self._luma, matrix, size, borderMode=cv2.BORDER_REPLICATE)
            gain = cv2.absdiff(motion.luma, moved_luma).astype(np.float32) - cv2.absdiff(motion.luma, self._luma)
            cv2.accumulateWeighted(
                cv2.blur(gain, GRAPHIC_WINDOW), self._fixedness, 1 - math.exp(-motion.elapsed_s / GRAPHIC_MEMORY_S)
            )
            # Linear interpolation, repeated every frame, would blur a goal post away.
            moved = cv2.warpAffine(self._scores, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            rate = 1 - math.exp(-motion.elapsed_s / MEMORY_S)
            blend(scores, moved, self._scores, self._fixedness > GRAPHIC_LEVELS, people, rate)
        self._scores, self._luma = scores, motion.luma
        return scores
