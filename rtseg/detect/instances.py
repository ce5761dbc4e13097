"""Decodes the instance head, in which each cell of a person gives that person's box."""

import numpy as np

from rtseg.core.jit import kernel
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
MAX_CANDIDATES = 3000
SAME_PERSON_IOU = 0.5
CELLS_PER_HEIGHT = 16  # a near person has thousands of cells, of which this many down his height are asked
CLAIM_MARGIN = 0.08  # of his height: how far beyond his box a pixel may still be his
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
            odds = np.exp(head[y, x, INSTANCE_SCORE + 1 :] - head[y, x, INSTANCE_SCORE + 1 :].max())
            row[INSTANCE_SCORE + 1 :] = odds / odds.sum()
            count += right - left >= 1 and bottom - top >= 1
    return rows[:count].copy()


@kernel
def _iou(first: np.ndarray, second: np.ndarray) -> float:
    across = min(first[2], second[2]) - max(first[0], second[0])
    down = min(first[3], second[3]) - max(first[1], second[1])
    shared = max(across, 0) * max(down, 0)
    both = (first[2] - first[0]) * (first[3] - first[1]) + (second[2] - second[0]) * (second[3] - second[1])
    return shared / (both - shared)


@kernel
def _vote(rows: np.ndarray) -> np.ndarray:
    people, is_taken, count = np.zeros_like(rows), np.zeros(len(rows), np.bool_), 0
    for best in range(len(rows)):
        if is_taken[best]:
            continue
        votes = 0.0
        for other in range(best, len(rows)):
            iou = 0.0 if is_taken[other] else _iou(rows[best], rows[other])
            if iou > SAME_PERSON_IOU:
                is_taken[other], vote = True, (rows[other, INSTANCE_SCORE] * iou) ** 2
                votes += vote
                for channel in range(rows.shape[1]):
                    people[count, channel] += vote * rows[other, channel]
        people[count] /= votes
        people[count, INSTANCE_SCORE] = rows[best, INSTANCE_SCORE]
        count += 1
    return people[:count]


def decode_people(head: np.ndarray) -> np.ndarray:
    """A row for each person, best first: x0, y0, x1, y1, score, and a probability for each role."""
    rows = _candidates(head)
    return _vote(rows[np.argsort(-rows[:, INSTANCE_SCORE], kind="stable")[:MAX_CANDIDATES]])


@kernel
def assign_pixels(head: np.ndarray, outline: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each fine pixel of the person `outline`, the index of the box most like the one it gives, or NOBODY."""
    height, width = outline.shape
    owners = np.full((height, width), NOBODY, np.int16)
    given = np.empty(4, np.float32)
    for index in range(len(boxes)):
        x0, y0, x1, y1 = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        margin = 3 + CLAIM_MARGIN * (y1 - y0)
        for y in range(max(0, int((y0 - margin) / FINE_STRIDE)), min(height, int((y1 + margin) / FINE_STRIDE) + 1)):
            for x in range(max(0, int((x0 - margin) / FINE_STRIDE)), min(width, int((x1 + margin) / FINE_STRIDE) + 1)):
                if outline[y, x] < CLAIMED_FROM_LOGIT:
                    continue
                rival = owners[y, x]
                if rival != NOBODY:
                    _box_at(head, outline, y, x, given)
                    if _iou(given, boxes[index]) <= _iou(given, boxes[rival]):
                        continue
                owners[y, x] = index
    return owners


@kernel
def _box_at(head: np.ndarray, outline: np.ndarray, y: int, x: int, box: np.ndarray) -> None:
    """Interpolated between the four nearest cells, so that the border between two people is not made of blocks."""
    box[:], total = 0, 0.0
    for down in range(2):
        for across in range(2):
            row = min(max(y // 2 + down * (2 * (y % 2) - 1), 0), len(head) - 1)
            column = min(max(x // 2 + across * (2 * (x % 2) - 1), 0), head.shape[1] - 1)
            # A cell with nobody in it was never taught a box.
            is_somebody = outline[2 * row : 2 * row + 2, 2 * column : 2 * column + 2].max() > 0
            share = (3 - 2 * down) * (3 - 2 * across) * (1.0 if is_somebody else 0.05)
            total += share
            for side in range(4):
                box[side] += share * _edge(head, row, column, side)
    box /= total
