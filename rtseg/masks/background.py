"""Steadies the background classes by averaging their scores along the camera's motion."""

import math

import cv2
import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.jit import kernel
from rtseg.network.heads import MAX_LEAD, STRIDE

MEMORY_S, GRAPHIC_MEMORY_S = 0.3, 0.11
UNSURE_MEMORY_S = 0.04  # a hand-held or wide lens moves the picture unevenly, and the past would lie beside its place
# The lead with which a class keeps a cell that it already holds.
INCUMBENCY = 0.5
HIDDEN_RATE = 0.3  # a factor. What lies behind a person cannot be seen, so the past counts for more there.
# A score graphic stays on the screen while the scene moves behind it. A cell is in one if, over this many cells
# across and down, the last frame fits it better by this many levels when left still than when moved.
GRAPHIC_WINDOW, GRAPHIC_LEVELS = (9, 7), 1.0


@kernel
def _aim(scores: np.ndarray, past: np.ndarray, has_past: np.ndarray, people: np.ndarray) -> np.ndarray:
    """What the `past` should move towards, given new `scores`. Where there is no past, they become it."""
    rows, columns, classes = scores.shape
    aim = np.empty_like(scores)
    for y in range(rows):
        for x in range(columns):
            if not has_past[y, x]:
                for index in range(classes):
                    past[y, x, index] = scores[y, x, index]
            best = past[y, x, 0]
            for index in range(1, classes):
                best = max(best, past[y, x, index])
            share = np.float32(HIDDEN_RATE if people[2 * y, 2 * x] + people[2 * y + 1, 2 * x + 1] > 0 else 1)
            for index in range(classes):
                earlier = past[y, x, index]
                score = max(scores[y, x, index] - np.float32(INCUMBENCY if earlier < best else 0), -MAX_LEAD)
                aim[y, x, index] = earlier + share * (np.float32(score) - earlier)
    return aim


def _warp(cells: np.ndarray, matrix: np.ndarray, how: int, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    return cv2.warpAffine(cells, matrix[:2], cells.shape[1::-1], flags=how, borderMode=border)


class BackgroundSmoother:
    """The average eases towards the newest scores in every frame, so that nothing jumps when the next ones come.

    Both stay on the grid of the frame that gave those scores. Moving them on from frame to frame would blur them.
    """

    def __init__(self) -> None:
        self._average: np.ndarray = np.empty(0)
        self._aim: np.ndarray = np.empty(0)
        self._moved: np.ndarray = np.eye(3)  # from that grid to the latest frame's, in cells
        self._luma: np.ndarray = np.empty(0)
        self._fixedness: np.ndarray = np.empty(0)

    def update(self, scores: np.ndarray | None, people: np.ndarray, motion: Motion) -> np.ndarray:
        """This frame's smoothed scores, which are only to be read, and only until the next call.

        `scores` is None if the network did not see the whole frame, which it must at a cut.
        `people` holds person logits at twice their size. Neither is changed.
        """
        if motion.is_cut:
            assert scores is not None
            self._average, self._moved = np.empty_like(scores), np.eye(3)
            self._aim = _aim(scores, self._average, np.zeros_like(motion.luma), people)
            self._fixedness, self._luma = np.zeros(motion.luma.shape, np.float32), motion.luma
            return self._average
        self._follow(motion)
        if scores is not None:
            # Linear interpolation, repeated each time, would blur a goal post away.
            self._average = self._carried(cv2.INTER_CUBIC)
            has_past = _warp(np.ones_like(motion.luma), self._moved, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
            self._aim, self._moved = _aim(scores, self._average, has_past, people), np.eye(3)
        rate = 1 - math.exp(-motion.elapsed_s / (MEMORY_S if motion.is_sure else UNSURE_MEMORY_S))
        cv2.accumulateWeighted(self._aim.ravel(), self._average.ravel(), rate)
        return self._carried(cv2.INTER_LINEAR) if scores is None else self._average

    def _follow(self, motion: Motion) -> None:
        """Add up the camera's motion, and the evidence of what does not share it."""
        step = motion.at_stride(STRIDE)
        self._moved[:2] = step @ self._moved
        misfit = cv2.absdiff(motion.luma, _warp(self._luma, step, cv2.INTER_LINEAR))
        gain = cv2.subtract(misfit, cv2.absdiff(motion.luma, self._luma), dtype=cv2.CV_16S)
        rate = 1 - math.exp(-motion.elapsed_s / GRAPHIC_MEMORY_S)
        cv2.accumulateWeighted(cv2.boxFilter(gain, cv2.CV_32F, GRAPHIC_WINDOW), self._fixedness, rate)
        self._luma = motion.luma

    def _carried(self, interpolation: int) -> np.ndarray:
        """The average on the latest frame's grid. Where new picture has entered, it goes on as at the old border."""
        carried = _warp(self._average, self._moved, interpolation)
        in_graphic = (self._fixedness > GRAPHIC_LEVELS).view(np.uint8)
        # What comes out from behind a graphic must not take the graphic's scores along.
        stays = in_graphic | _warp(in_graphic, self._moved, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        return cv2.copyTo(self._average, stays, carried)
