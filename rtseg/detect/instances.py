"""Decodes the instance head, in which each cell of a person gives that person's box."""

import math

import numpy as np

from rtseg.core.jit import kernel
from rtseg.detect.boxes import SURE_SCORE, Suppression, overlap, same_role, suppress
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
SUPPRESSION = Suppression(
    same_iou=0.5, voting_iou=0.5, part_share=0.7, part_score=0.9, same_role=0.25, any_role_iou=0.68
)
NEAR_HEIGHT = 160  # input pixels. A taller person is boxed better at a smaller size.
DUEL_HEIGHT = 90  # a taller person's limbs and colours can be told from those of somebody whom he overlaps
TILE_RIM = 18  # its own pixels
CELLS_PER_HEIGHT = 16  # a near person has thousands of cells, of which this many down his height are asked
ROLE_WEIGHT = 0.5  # of having a pixel's role, against the IoU with its box
# A box above the first score gets the second, if it shares little with sure ones, and enough of it passes this logit.
DOUBTFUL_SCORE, BELIEVED_SCORE, MAX_SHARED, MIN_FILLED, PLAIN_LOGIT = 0.2, 0.55, 0.3, 0.15, 1.5
CLAIM_MARGIN = 0.08  # of his height: how far beyond his box a pixel may still be his
# A near person's box often cuts off an arm. A pixel this far out is his if its own box lies so much in his.
NEAR_CLAIM_MARGIN, OWN_LIMB_SHARE = 0.3, 0.5
EMPTY_CELL_WEIGHT = 0.05  # a cell with nobody in it was never taught a box
CLAIMED_FROM_LOGIT = -3.0  # of the person outline; smoothing and edge refinement may still take such pixels in


@kernel
def _edge(head: np.ndarray, y: int, x: int, side: int) -> float:
    """The left, top, right or bottom of the box that a cell gives, in input pixels."""
    distance = EDGE_UNIT * np.exp(min(head[y, x, side], MAX_EDGE_LOGARITHM)) - EDGE_OFFSET
    centre = ((y if side % 2 else x) + 0.5) * STRIDE
    return centre + distance if side >= 2 else centre - distance


@kernel
def _set_roles(cell: np.ndarray, roles: np.ndarray) -> None:
    """To their probabilities."""
    total = 0.0
    for role in range(len(roles)):
        roles[role] = math.exp(min(cell[INSTANCE_SCORE + 1 + role] - cell[INSTANCE_SCORE + 1], MAX_LOG_ODDS))
        total += roles[role]
    for role in range(len(roles)):
        roles[role] /= total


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
            _set_roles(head[y, x], row[INSTANCE_SCORE + 1 :])
            count += right - left >= 1 and bottom - top >= 1
    return rows[:count]


def decode_people(head: np.ndarray) -> np.ndarray:
    """A row for each person, best first: x0, y0, x1, y1, score, and a probability for each role."""
    return suppress(_candidates(head), SUPPRESSION)


@kernel
def believe_outlines(people: np.ndarray, outline: np.ndarray) -> None:
    """An odd pose gets a weak box. It is made sure if it is plainly filled by somebody whom no sure box holds."""
    for index in range(len(people)):
        person = people[index]
        if not DOUBTFUL_SCORE < person[INSTANCE_SCORE] <= SURE_SCORE:
            continue
        is_apart = True
        for other in people:
            is_apart &= other[INSTANCE_SCORE] <= SURE_SCORE or overlap(person, other)[1] < MAX_SHARED
        plain = total = 0
        for y in range(int(person[1] / FINE_STRIDE), int(person[3] / FINE_STRIDE)):
            for x in range(int(person[0] / FINE_STRIDE), int(person[2] / FINE_STRIDE)):
                plain, total = plain + (outline[y, x] > PLAIN_LOGIT), total + 1
        if is_apart and plain > MIN_FILLED * total:
            person[INSTANCE_SCORE] = BELIEVED_SCORE


@kernel
def has_near_person(head: np.ndarray) -> bool:
    for y in range(0, len(head), 2):
        for x in range(0, head.shape[1], 2):
            if head[y, x, INSTANCE_SCORE] > 0 and _edge(head, y, x, 3) - _edge(head, y, x, 1) > NEAR_HEIGHT:
                return True
    return False


@kernel
def _take_cell(
    head: np.ndarray, y: int, x: int, other: np.ndarray, scale: np.ndarray, offset: np.ndarray, share: float
) -> None:
    """From the head of another look, in whose pixels a point of `head`'s lies at `point * scale + offset`.

    That look has this `share` in the cell's box and score.
    """
    column = int(((x + 0.5) * STRIDE * scale[0] + offset[0]) / STRIDE)
    row = int(((y + 0.5) * STRIDE * scale[1] + offset[1]) / STRIDE)
    head[y, x, INSTANCE_SCORE] += share * (other[row, column, INSTANCE_SCORE] - head[y, x, INSTANCE_SCORE])
    for role in range(INSTANCE_SCORE + 1, INSTANCE_CHANNELS):
        head[y, x, role] += share / 2 * (other[row, column, role] - head[y, x, role])
    for side in range(4):
        edge = (_edge(other, row, column, side) - offset[side % 2]) / scale[side % 2]
        distance = (edge - ((y if side % 2 else x) + 0.5) * STRIDE) * (1 if side >= 2 else -1)
        head[y, x, side] += share * (math.log(max(distance + EDGE_OFFSET, 1.0) / EDGE_UNIT) - head[y, x, side])


@kernel
def take_near_people(head: np.ndarray, far_head: np.ndarray, outline: np.ndarray, share: float) -> None:
    """Where a look at the whole picture at a smaller size shows a large person, his cells take what it gives."""
    scale, offset = np.empty(2), np.zeros(2)
    scale[0], scale[1] = far_head.shape[1] / head.shape[1], len(far_head) / len(head)
    for y in range(len(head)):
        for x in range(head.shape[1]):
            if outline[2 * y, 2 * x] > CLAIMED_FROM_LOGIT or outline[2 * y + 1, 2 * x + 1] > CLAIMED_FROM_LOGIT:
                row, column = int((y + 0.5) * scale[1]), int((x + 0.5) * scale[0])
                if _edge(far_head, row, column, 3) - _edge(far_head, row, column, 1) > NEAR_HEIGHT * scale[1]:
                    _take_cell(head, y, x, far_head, scale, offset, share)


@kernel
def take_cells(head: np.ndarray, tile: np.ndarray, scale: np.ndarray, offset: np.ndarray) -> None:
    """From a closer look at a tile, but not from its rim, which may show half a neighbour."""
    for y in range(len(head)):
        if TILE_RIM <= (y + 0.5) * STRIDE * scale[1] + offset[1] < len(tile) * STRIDE - TILE_RIM:
            for x in range(head.shape[1]):
                if TILE_RIM <= (x + 0.5) * STRIDE * scale[0] + offset[0] < tile.shape[1] * STRIDE - TILE_RIM:
                    _take_cell(head, y, x, tile, scale, offset, 1.0)


def compile_other_looks() -> None:
    """So that a feed does not stall at its first close-up."""
    head, outline = np.zeros((1, 1, INSTANCE_CHANNELS), np.float32), np.zeros((2, 2), np.float32)
    take_near_people(head, head, outline, 1.0)
    take_cells(head, head, np.ones(2), np.zeros(2))


@kernel
def assign_pixels(head: np.ndarray, outline: np.ndarray, boxes: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """For each fine pixel of the person `outline`, the index of the box and roles most like its own, or NOBODY."""
    height, width = outline.shape
    owners, given = np.full((height, width), NOBODY, np.int16), np.empty(4, np.float32)
    own_roles = np.empty(roles.shape[1], np.float32)
    # Each cell's box and its weight, worked out only where two people meet. A weight of 0 marks the others.
    edges, weights = np.empty((*head.shape[:2], 4), np.float32), np.zeros(head.shape[:2], np.float32)
    for index in range(len(boxes)):
        x0, y0, x1, y1 = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        sure_margin = 3 + CLAIM_MARGIN * (y1 - y0)
        margin = NEAR_CLAIM_MARGIN * (y1 - y0) if y1 - y0 > NEAR_HEIGHT else sure_margin
        for y in range(max(0, int((y0 - margin) / FINE_STRIDE)), min(height, int((y1 + margin) / FINE_STRIDE) + 1)):
            for x in range(max(0, int((x0 - margin) / FINE_STRIDE)), min(width, int((x1 + margin) / FINE_STRIDE) + 1)):
                if outline[y, x] < CLAIMED_FROM_LOGIT:
                    continue
                rival, across, down = owners[y, x], (x + 0.5) * FINE_STRIDE, (y + 0.5) * FINE_STRIDE
                is_far_out = margin > sure_margin and max(x0 - across, across - x1, y0 - down, down - y1) > sure_margin
                if is_far_out or rival != NOBODY:
                    _box_at(head, outline, edges, weights, y, x, given)
                if is_far_out and overlap(given, boxes[index])[1] < OWN_LIMB_SHARE:
                    continue
                if rival != NOBODY:
                    _set_roles(head[y // 2, x // 2], own_roles)
                    by_role = ROLE_WEIGHT * (same_role(own_roles, roles[index]) - same_role(own_roles, roles[rival]))
                    if overlap(given, boxes[index])[0] + by_role <= overlap(given, boxes[rival])[0]:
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
