"""Steadies people's outlines. Each piece of outline follows its own motion, as limbs do."""

import math

import cv2
import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.jit import kernel
from rtseg.network.heads import FINE_STRIDE

BLOCK = 4  # fine pixels that move as one
# The optical flow's: its window in fine pixels, its levels above the first, and when it stops.
WINDOW, LEVELS = 8, 1
FLOW_STEPS, FLOW_PRECISION = 6, 0.03
MEMORY_S = 0.09
# The past moves a logit by at most this much, so it can nudge an edge but never leave a ghost.
MAX_NUDGE = 2.5
# In a close-up, bodies move further than the flow's window sees, and wrong flow would tear the outline.
CLOSE_UP_SHARE = 0.08
_SURE = 8.0  # logits are clipped to this, so that the depth of a body does not pull at its edge


@kernel
def edge_blocks(logits: np.ndarray) -> np.ndarray:
    """(n, 2) x and y of the centres of the blocks in which a nudge could change something."""
    rows, columns = logits.shape[0] // BLOCK, logits.shape[1] // BLOCK
    centres = np.empty((rows * columns, 2), np.float32)
    count = 0
    for row in range(rows):
        lowest, highest = logits[row * BLOCK].copy(), logits[row * BLOCK].copy()
        for y in range(row * BLOCK + 1, (row + 1) * BLOCK):
            for x in range(len(lowest)):
                lowest[x], highest[x] = min(lowest[x], logits[y, x]), max(highest[x], logits[y, x])
        for column in range(columns):
            low, high = _SURE, -_SURE
            for x in range(column * BLOCK, (column + 1) * BLOCK):
                low, high = min(low, lowest[x]), max(high, highest[x])
            if low < MAX_NUDGE and high > -MAX_NUDGE:
                centres[count, 0], centres[count, 1] = (column + 0.5) * BLOCK - 0.5, (row + 0.5) * BLOCK - 0.5
                count += 1
    return centres[:count]


@kernel
def nudge(logits: np.ndarray, past: np.ndarray, centres: np.ndarray, origins: np.ndarray, weight: float) -> None:
    """Move each block of `logits` towards the `past` at the place that it came from."""
    for block in range(len(centres)):
        left, top = int(centres[block, 0]) // BLOCK * BLOCK, int(centres[block, 1]) // BLOCK * BLOCK
        for y in range(top, top + BLOCK):
            for x in range(left, left + BLOCK):
                from_x, from_y = x + origins[block, 0] - centres[block, 0], y + origins[block, 1] - centres[block, 1]
                if not (0 <= from_x < past.shape[1] - 1 and 0 <= from_y < past.shape[0] - 1):
                    continue
                column, row, earlier = int(from_x), int(from_y), 0.0
                for down in range(2):
                    for across in range(2):
                        share = (1 - abs(from_x - column - across)) * (1 - abs(from_y - row - down))
                        earlier += share * min(max(past[row + down, column + across], -_SURE), _SURE)
                now = min(max(logits[y, x], -_SURE), _SURE)
                logits[y, x] = now + min(max(weight * (earlier - now), -MAX_NUDGE), MAX_NUDGE)


class OutlineSmoother:
    def __init__(self) -> None:
        self._logits: np.ndarray = np.empty(0)
        self._luma: np.ndarray = np.empty(0)

    def update(self, logits: np.ndarray, motion: Motion) -> np.ndarray:
        """Smooth an engine's person `logits` in place, and return them."""
        centres = edge_blocks(logits)
        if len(centres) and not motion.is_cut and (logits[::BLOCK, ::BLOCK] > 0).mean() < CLOSE_UP_SHARE:
            back = cv2.invertAffineTransform(motion.at_stride(FINE_STRIDE)).astype(np.float32)
            origins, found, _ = cv2.calcOpticalFlowPyrLK(
                motion.fine_luma,
                self._luma,
                centres,
                centres @ back[:, :2].T + back[:, 2],
                winSize=(WINDOW, WINDOW),
                maxLevel=LEVELS,
                criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, FLOW_STEPS, FLOW_PRECISION),
                flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
            )
            followed = found[:, 0] > 0
            nudge(logits, self._logits, centres[followed], origins[followed], math.exp(-motion.elapsed_s / MEMORY_S))
        self._logits, self._luma = logits, motion.fine_luma
        return logits
