"""Steadies people's outlines. Each piece of outline follows its own motion, as limbs do."""

import math
from typing import Any

import cv2
import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.jit import kernel
from rtseg.masks.cells import mix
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


def _in_any_of_block(is_so: np.ndarray) -> np.ndarray:
    rows, columns = len(is_so) // BLOCK, is_so.shape[1] // BLOCK
    bands = is_so[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, -1).any(1)
    return bands.view(f"u{BLOCK}") > 0  # a block's columns, read as one number


def edge_blocks(logits: np.ndarray) -> np.ndarray:
    """(n, 2) x and y of the centres of the blocks in which a nudge could change something."""
    is_edge = _in_any_of_block(logits > -MAX_NUDGE) & _in_any_of_block(logits < MAX_NUDGE)
    rows, columns = np.divmod(np.flatnonzero(is_edge), is_edge.shape[1])
    return np.column_stack([columns, rows]).astype(np.float32) * BLOCK + (BLOCK - 1) / 2


@kernel
def _clipped(logit: Any) -> Any:
    return min(max(logit, np.float32(-_SURE)), np.float32(_SURE))


@kernel
def nudge(logits: np.ndarray, past: np.ndarray, centres: np.ndarray, origins: np.ndarray, weight: float) -> None:
    """Move each block of `logits` towards the `past` at the place that it came from."""
    for block in range(len(centres)):
        left, top = int(centres[block, 0]) // BLOCK * BLOCK, int(centres[block, 1]) // BLOCK * BLOCK
        shift_x, shift_y = origins[block, 0] - centres[block, 0], origins[block, 1] - centres[block, 1]
        whole_x, whole_y = math.floor(shift_x), math.floor(shift_y)
        across, down = shift_x - whole_x, shift_y - whole_y
        for y in range(max(top, -whole_y), min(top + BLOCK, past.shape[0] - 1 - whole_y)):
            for x in range(max(left, -whole_x), min(left + BLOCK, past.shape[1] - 1 - whole_x)):
                row, column = y + whole_y, x + whole_x
                above = mix(_clipped(past[row, column]), _clipped(past[row, column + 1]), across)
                below = mix(_clipped(past[row + 1, column]), _clipped(past[row + 1, column + 1]), across)
                now = _clipped(logits[y, x])
                logits[y, x] = now + min(max(weight * (mix(above, below, down) - now), -MAX_NUDGE), MAX_NUDGE)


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
