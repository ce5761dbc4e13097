"""Draws a line along the edge of a person's pixels in the mask, and finds the top of his head there."""

import math
from functools import cache

import cv2
import numpy as np

from rtseg.core.jit import kernel
from rtseg.core.results import Colour, TrackedObject
from rtseg.outputs.canvas import Canvas
from rtseg.outputs.palette import edge_of, is_lost_on_grass

WIDTH, MARGIN = 3, 10  # of the line, and by which a body may pass its box, in pixels of 1080p
MARGIN_SHARE = 0.08  # of a person's height, added to that
NEAR_SHARE = 0.25  # of the picture's height. A smaller person's head is close enough to the top of his box.
HEAD_SEARCH_ROWS = 120  # down his box
CROWN, LOWEST_CROWN = 0.06, 0.2  # of his height: its depth, and how far down his box it may begin


@cache
def _line(side: int) -> np.ndarray:
    """The coverage, by how many pixels of a square with this side are the body's."""
    return (255 * np.abs(np.sin(np.linspace(0, np.pi, side**2 + 1))) ** 0.8).round().astype(np.uint8)


@cache
def _halo(side: int) -> np.ndarray:
    """Likewise, for a band just outside the edge."""
    return np.interp(np.linspace(0, 1, side**2 + 1), (0, 0.1, 0.39, 0.55), (0, 220, 220, 0)).astype(np.uint8)


@kernel
def _trace(
    coverage: np.ndarray, mask: np.ndarray, left: int, top: int, label: int, reach: int, table: np.ndarray
) -> None:
    """Each pixel takes the `table`'s value for how many within `reach` have the label, the mask's border repeated."""
    (height, width), last_row, last_column = coverage.shape, len(mask) - 1, mask.shape[1] - 1
    counts = np.zeros(width + 2 * reach, np.int16)  # down each column, in the rows within reach
    first = left - reach
    start, end = max(0, first), min(last_column + 1, first + len(counts))
    for y in range(-2 * reach, height):
        entering, leaving = min(max(top + y + reach, 0), last_row), min(max(top + y - reach - 1, 0), last_row)
        is_full, anywhere = y > 0, np.int16(0)
        for x in range(start, end):
            count = counts[np.uintp(x - first)] + (mask[entering, np.uintp(x)] == np.uint8(label))
            count = np.int16(count - (is_full & (mask[leaving, np.uintp(x)] == np.uint8(label))))
            counts[np.uintp(x - first)], anywhere = count, np.int16(anywhere | count)
        if y < 0 or not anywhere:
            continue
        for x in range(start - first):
            counts[x] = counts[start - first]
        for x in range(end - first, len(counts)):
            counts[x] = counts[end - first - 1]
        total = 0
        for x in range(2 * reach):
            total += counts[x]
        for x in range(width):
            total += counts[np.uintp(x + 2 * reach)]
            coverage[np.uintp(y), x] = table[np.uintp(total)]
            total -= counts[x]


def draw_outline(canvas: Canvas, mask: np.ndarray, person: TrackedObject, colour: Colour, unit: float) -> None:
    """`unit` is the size of a pixel of 1080p."""
    margin = MARGIN_SHARE * person.h + MARGIN * unit
    left, top = max(0, int(person.x - margin)), max(0, int(person.y - margin))
    width = min(int(person.x + person.w + margin), mask.shape[1]) - left
    height = min(int(person.y + person.h + margin), len(mask)) - top
    if min(width, height) <= 0:
        return
    side = round(WIDTH * unit) | 1
    strokes = [(side, _halo, edge_of(colour))] if is_lost_on_grass(colour) else []
    for reach, table, ink in (*strokes, (side // 2, _line, colour)):
        coverage = np.zeros((height, width), np.uint8)
        _trace(coverage, mask, left, top, int(person.label), reach, table(2 * reach + 1))
        canvas.stamp(coverage, left, top, ink)


def top_of_head(mask: np.ndarray, person: TrackedObject) -> tuple[float, float]:
    """A near player who leans has his head in a corner of his box. The mask may be empty."""
    if mask.size and person.h > NEAR_SHARE * len(mask):
        left, top = max(0, int(person.x)), max(0, int(person.y - MARGIN_SHARE * person.h))
        step = math.ceil(person.h / HEAD_SEARCH_ROWS)
        is_his = mask[top : int(person.y + person.h) : step, left : int(person.x + person.w) : step] == person.label
        if is_his.any():
            # A corner of his box may hold a bit of somebody else.
            _, pieces, stats, _ = cv2.connectedComponentsWithStats(is_his.view(np.uint8))
            rows, columns = (pieces == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()).nonzero()
            if (head_y := top + step * int(rows[0])) < person.y + LOWEST_CROWN * person.h:
                return left + step * float(columns[rows <= rows[0] + CROWN * HEAD_SEARCH_ROWS].mean()), head_y
    return person.centre[0], person.y
