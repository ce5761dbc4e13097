"""Blobs in the network's fine outlines, which have a pixel for every 2x2 of its input."""

import numpy as np

from rtseg.core.jit import kernel
from rtseg.network.heads import FINE_STRIDE


@kernel
def find_blobs(logits: np.ndarray, min_area: int) -> np.ndarray:
    """(n, 6) for the 4-connected blobs above 0: x0, y0, x1, y1, area, and mean probability."""
    height, width = logits.shape
    unvisited = logits > 0
    stack = np.empty((unvisited.sum(), 2), np.int32)
    blobs = np.empty((len(stack) // min_area, 6), np.float32)
    count = 0
    for seed_y, seed_x in np.ndindex(height, width):
        if not unvisited[seed_y, seed_x]:
            continue
        unvisited[seed_y, seed_x] = False
        stack[0, 0], stack[0, 1], depth = seed_y, seed_x, 1
        x0, y0, x1, y1, area, probability = seed_x, seed_y, seed_x, seed_y, 0, 0.0
        while depth:
            depth -= 1
            y, x = stack[depth, 0], stack[depth, 1]
            x0, x1, y1 = min(x0, x), max(x1, x), max(y1, y)
            area += 1
            probability += 1 / (1 + np.exp(-logits[y, x]))
            for near_y, near_x in ((y - 1, x + 0), (y + 1, x + 0), (y + 0, x - 1), (y + 0, x + 1)):
                if 0 <= near_y < height and 0 <= near_x < width and unvisited[near_y, near_x]:
                    unvisited[near_y, near_x] = False
                    stack[depth, 0], stack[depth, 1] = near_y, near_x
                    depth += 1
        if area >= min_area:
            for column, value in enumerate((x0 + 0.0, y0 + 0.0, x1 + 1.0, y1 + 1.0, area + 0.0, probability / area)):
                blobs[count, column] = value
            count += 1
    return blobs[:count]


@kernel
def claim_pixels(boxes: np.ndarray, height: int, width: int) -> np.ndarray:
    """For each fine pixel, the index of the box with the best claim to it, or -1.

    A box claims a little beyond its edges, for a stretched arm. Where boxes overlap, the nearer
    body axis wins, and whoever stands in front has an advantage.
    """
    owners = np.full((height, width), -1, np.int16)
    fine = boxes / FINE_STRIDE
    for index in range(len(fine)):
        x0, y0, x1, y1 = fine[index, 0], fine[index, 1], fine[index, 2], fine[index, 3]
        margin = 1.5 + 0.06 * (y1 - y0)
        for y in range(max(0, int(y0 - margin)), min(height, int(y1 + margin) + 1)):
            for x in range(max(0, int(x0 - margin)), min(width, int(x1 + margin) + 1)):
                rival = owners[y, x]
                if rival >= 0:
                    advantage = 0.2 if y1 > fine[rival, 3] else -0.2
                    if _distance(fine, index, x, y) - advantage > _distance(fine, rival, x, y):
                        continue
                owners[y, x] = index
    return owners


@kernel
def _distance(boxes: np.ndarray, index: int, x: int, y: int) -> float:
    x0, y0, x1, y1 = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
    across, down = (2 * x + 1 - x0 - x1) / (x1 - x0 + 1), (2 * y + 1 - y0 - y1) / (y1 - y0 + 1)
    return across**2 + down**4
