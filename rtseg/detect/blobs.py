"""The connected patches of a map."""

import numpy as np

from rtseg.core.jit import kernel

# The box is x0, y0, x1, y1. It and the area are in the map's cells, and the probability is the mean over them.
BLOB = np.dtype([("box", np.float32, 4), ("area", np.float32), ("probability", np.float32)])


def find_blobs(logits: np.ndarray, min_area: int) -> np.ndarray:
    """An array of `BLOB`: the 4-connected patches above 0."""
    return _flood(logits, min_area).view(BLOB)[:, 0]


@kernel
def _flood(logits: np.ndarray, min_area: int) -> np.ndarray:
    """A row for each blob, with the fields of `BLOB` in order."""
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
