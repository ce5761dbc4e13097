"""Decodes the instance head, in which each cell of a person gives that person's box."""

import math

import numpy as np

from rtseg.core.jit import kernel
from rtseg.detect.boxes import Suppression, overlap, suppress
from rtseg.detect.owners import NOBODY
from rtseg.network.heads import (
    EDGE_OFFSET,
    EDGE_UNIT,
    FINE_STRIDE,
    INSTANCE_CHANNELS,
    INSTANCE_SCORE,
    MAX_EDGE_LOGARITHM,
    STRIDE,
)

MIN_SCORE = 0.12
MAX_LOG_ODDS = 30  # keeps the exponential finite
SUPPRESSION = Suppression(same_iou=0.5, voting_iou=0.5, part_share=0.7, part_score=0.9)
NEAR_HEIGHT = 160  # input pixels. A taller person is boxed better at a smaller size.
CELLS_PER_HEIGHT = 16  # a near person has thousands of cells, of which this many down his height are asked
CLAIM_MARGIN = 0.08  # of his height: how far beyond his box a pixel may still be his
EMPTY_CELL_WEIGHT = 0.05  # a cell with nobody in it was never taught a box
CLAIMED_FROM_LOGIT = -3.0  # of the person outline; smoothing and edge refinement may still take such pixels in


@kernel
def _edge(head: np.ndarray, y: int, x: int, side: int) -> float:
    """The left, top, right or bottom of the box that a cell gives, in input pixels."""
    distance = EDGE_UNIT * np.exp(min(head[y, x, side], MAX_EDGE_LOGARITHM)) - EDGE_OFFSET
    centre = ((y if side % 2 else x) + 0.5) * STRIDE
    return centre + distance if side >= 2 else centre - distance


@kernel
def _candidates(head: np.ndarray) -> np.ndarray:
    height, width = head.shape[:2]
    rows = np.empty((height * width, INSTANCE_CHANNELS), np.float32)
    lowest_logit, count = np.log(MIN_SCORE / (1 - MIN_SCORE)), 0
    for y in range(height):
        for x in range(width):
            if head[y, x, INSTANCE_SCORE] < lowest_logit:
                continue
            top, bottom = max(_edge(head, y, x, 1), 0), min(_edge(head, y, x, 3), height * STRIDE)
            step = 1 + int((bottom - top) / STRIDE / CELLS_PER_HEIGHT / 2)
            if x % step or y % step:
                continue
            left, right = max(_edge(head, y, x, 0), 0), min(_edge(head, y, x, 2), width * STRIDE)
            row = rows[count]
            row[0], row[1], row[2], row[3] = left, top, right, bottom
            row[INSTANCE_SCORE] = 1 / (1 + np.exp(-head[y, x, INSTANCE_SCORE]))
            total = 0.0
            for role in range(INSTANCE_SCORE + 1, INSTANCE_CHANNELS):
                row[role] = math.exp(min(head[y, x, role] - head[y, x, INSTANCE_SCORE + 1], MAX_LOG_ODDS))
                total += row[role]
            for role in range(INSTANCE_SCORE + 1, INSTANCE_CHANNELS):
                row[role] /= total
            count += right - left >= 1 and bottom - top >= 1
    return rows[:count]


def decode_people(head: np.ndarray) -> np.ndarray:
    """A row for each person, best first: x0, y0, x1, y1, score, and a probability for each role."""
    return suppress(_candidates(head), SUPPRESSION)


@kernel
def has_near_person(head: np.ndarray) -> bool:
    for y in range(0, len(head), 2):
        for x in range(0, head.shape[1], 2):
            if head[y, x, INSTANCE_SCORE] > 0 and _edge(head, y, x, 3) - _edge(head, y, x, 1) > NEAR_HEIGHT:
                return True
    return False


@kernel
def take_near_people(head: np.ndarray, far_head: np.ndarray, outline: np.ndarray) -> None:
    """Where a look at a smaller size shows a large person, his cells in `head` take what that look gives."""
    across, down = head.shape[1] / far_head.shape[1], len(head) / len(far_head)
    for y in range(len(head)):
        for x in range(head.shape[1]):
            if outline[2 * y, 2 * x] < CLAIMED_FROM_LOGIT and outline[2 * y + 1, 2 * x + 1] < CLAIMED_FROM_LOGIT:
                continue
            row, column = int((y + 0.5) / down), int((x + 0.5) / across)
            if (_edge(far_head, row, column, 3) - _edge(far_head, row, column, 1)) * down < NEAR_HEIGHT:
                continue
            for channel in range(INSTANCE_SCORE, INSTANCE_CHANNELS):
                head[y, x, channel] = far_head[row, column, channel]
            for side in range(4):
                edge = _edge(far_head, row, column, side) * (down if side % 2 else across)
                distance = (edge - ((y if side % 2 else x) + 0.5) * STRIDE) * (1 if side >= 2 else -1)
                head[y, x, side] = math.log(max(distance + EDGE_OFFSET, 1.0) / EDGE_UNIT)


@kernel
def assign_pixels(head: np.ndarray, outline: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each fine pixel of the person `outline`, the index of the box most like the one it gives, or NOBODY."""
    height, width = outline.shape
    owners, given = np.full((height, width), NOBODY, np.int16), np.empty(4, np.float32)
    # Each cell's box and its weight, worked out only where two people meet. A weight of 0 marks the others.
    edges, weights = np.empty((*head.shape[:2], 4), np.float32), np.zeros(head.shape[:2], np.float32)
    for index in range(len(boxes)):
        x0, y0, x1, y1 = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        margin = 3 + CLAIM_MARGIN * (y1 - y0)
        for y in range(max(0, int((y0 - margin) / FINE_STRIDE)), min(height, int((y1 + margin) / FINE_STRIDE) + 1)):
            for x in range(max(0, int((x0 - margin) / FINE_STRIDE)), min(width, int((x1 + margin) / FINE_STRIDE) + 1)):
                if outline[y, x] < CLAIMED_FROM_LOGIT:
                    continue
                rival = owners[y, x]
                if rival != NOBODY:
                    _box_at(head, outline, edges, weights, y, x, given)
                    if overlap(given, boxes[index])[0] <= overlap(given, boxes[rival])[0]:
                        continue
                owners[y, x] = index
    return owners


@kernel
def _box_at(
    head: np.ndarray, outline: np.ndarray, edges: np.ndarray, weights: np.ndarray, y: int, x: int, box: np.ndarray
) -> None:
    """Interpolated between the four nearest cells, so that the border between two people is not made of blocks."""
    left = top = right = bottom = total = 0.0
    for down in range(2):
        for across in range(2):
            row = min(max(y // 2 + down * (2 * (y % 2) - 1), 0), len(head) - 1)
            column = min(max(x // 2 + across * (2 * (x % 2) - 1), 0), head.shape[1] - 1)
            if not weights[row, column]:
                upper, lower, first = outline[2 * row], outline[2 * row + 1], 2 * column
                is_somebody = max(upper[first], upper[first + 1], lower[first], lower[first + 1]) > 0
                weights[row, column] = 1.0 if is_somebody else EMPTY_CELL_WEIGHT
                for side in range(4):
                    edges[row, column, side] = _edge(head, row, column, side)
            share = (3 - 2 * down) * (3 - 2 * across) * weights[row, column]
            left, top = left + share * edges[row, column, 0], top + share * edges[row, column, 1]
            right, bottom = right + share * edges[row, column, 2], bottom + share * edges[row, column, 3]
            total += share
    box[0], box[1], box[2], box[3] = left / total, top / total, right / total, bottom / total
