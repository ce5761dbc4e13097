"""Arithmetic on boxes whose last axis is x0, y0, x1, y1."""

import lap
import numpy as np

X0, Y0, X1, Y1 = range(4)


def widths(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., X1] - boxes[..., X0]


def heights(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., Y1] - boxes[..., Y0]


def sides(boxes: np.ndarray) -> np.ndarray:
    """Width and height."""
    return boxes[..., 2:4] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:4]) / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    return widths(boxes) * heights(boxes)


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(len(first), len(second)) shared areas."""
    shared = np.minimum(first[:, None, 2:4], second[:, 2:4]) - np.maximum(first[:, None, :2], second[:, :2])
    return np.maximum(shared[..., 0], 0) * np.maximum(shared[..., 1], 0)


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)


def match(costs: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the one-to-one pairs that together save the most against `limit` a pair."""
    if costs.size == 0:
        return np.empty(0, int), np.empty(0, int)
    _, columns, _ = lap.lapjv(costs.astype(np.float64), extend_cost=True, cost_limit=limit)
    rows = np.flatnonzero(columns >= 0)
    return rows, columns[rows]
