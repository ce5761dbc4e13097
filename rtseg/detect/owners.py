"""Shares the person outline out among boxes, for a network that does not say whose each pixel is."""

import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.network.heads import FINE_STRIDE

NOBODY = -1
# A box claims this far beyond its edges, for a stretched arm: fine cells, and a share of its height.
MARGIN_CELLS, MARGIN_SHARE = 1.5, 0.06
FRONT_ADVANTAGE = 0.2  # for whoever stands lower in the picture, against a distance that is 1 at a box's edge


@kernel
def claim_pixels(boxes: np.ndarray, height: int, width: int) -> np.ndarray:
    """For each fine cell, the index of the box with the best claim to it, or NOBODY. Boxes are in input pixels."""
    owners = np.full((height, width), NOBODY, np.int16)
    fine = boxes / FINE_STRIDE
    for index in range(len(fine)):
        x0, y0, x1, y1 = fine[index, X0], fine[index, Y0], fine[index, X1], fine[index, Y1]
        margin = MARGIN_CELLS + MARGIN_SHARE * (y1 - y0)
        for y in range(max(0, int(y0 - margin)), min(height, int(y1 + margin) + 1)):
            for x in range(max(0, int(x0 - margin)), min(width, int(x1 + margin) + 1)):
                rival = owners[y, x]
                if rival != NOBODY:
                    advantage = FRONT_ADVANTAGE if y1 > fine[rival, Y1] else -FRONT_ADVANTAGE
                    if _distance(fine, index, x, y) - advantage > _distance(fine, rival, x, y):
                        continue
                owners[y, x] = index
    return owners


@kernel
def _distance(boxes: np.ndarray, index: int, x: int, y: int) -> float:
    """From a body's upright axis: it grows slowly along that axis, until the box's top or bottom."""
    x0, y0, x1, y1 = boxes[index, X0], boxes[index, Y0], boxes[index, X1], boxes[index, Y1]
    across, down = (2 * x + 1 - x0 - x1) / (x1 - x0 + 1), (2 * y + 1 - y0 - y1) / (y1 - y0 + 1)
    return across**2 + down**4
