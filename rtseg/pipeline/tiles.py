"""Chooses tiles that cover some boxes, and packs them into sheets. Everything is in input pixels."""

from typing import NamedTuple

import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel

GRID = 8  # a tile's corners lie on it, in the picture and in the sheet
SHEET_WIDTH = 320
SHEET_HEIGHTS = (96, 160, 224, 288, 352, 416)  # an engine is compiled for each


class Layout(NamedTuple):
    """Sheets lie one under another, as a single tall picture."""

    tiles: np.ndarray  # (n, 4) int32 boxes in the picture
    corners: np.ndarray  # (n, 2) int32: where each tile's top left lies on the sheets
    heights: tuple[int, ...]  # of the sheets

    @property
    def area(self) -> int:
        return SHEET_WIDTH * sum(self.heights)


@kernel
def _snapped(boxes: np.ndarray, width: int, height: int) -> np.ndarray:
    tiles, count = np.empty((len(boxes), 4), np.int32), 0
    for box in boxes:
        tile = tiles[count]
        tile[X0], tile[X1] = max(box[X0] // GRID * GRID, 0), min(-(-box[X1] // GRID) * GRID, width)
        tile[Y0], tile[Y1] = max(box[Y0] // GRID * GRID, 0), min(-(-box[Y1] // GRID) * GRID, height)
        count += tile[X1] > tile[X0] and tile[Y1] > tile[Y0]
    return tiles[:count]


@kernel
def _joined(tiles: np.ndarray) -> np.ndarray:
    """Two become the one around both wherever that is no larger. It also spares the network a seam."""
    count = len(tiles)
    while True:
        best, kept, dropped = -1, 0, 0
        for first in range(count):
            for second in range(first):
                one, other = tiles[first], tiles[second]
                width = max(one[X1], other[X1]) - min(one[X0], other[X0])
                height = max(one[Y1], other[Y1]) - min(one[Y0], other[Y0])
                apart = (one[X1] - one[X0]) * (one[Y1] - one[Y0]) + (other[X1] - other[X0]) * (other[Y1] - other[Y0])
                if apart - width * height > best and width <= SHEET_WIDTH and height <= SHEET_HEIGHTS[-1]:
                    best, kept, dropped = apart - width * height, second, first
        if best < 0:
            return tiles[:count]
        count -= 1
        for side in range(4):
            ours, theirs = tiles[kept, side], tiles[dropped, side]
            tiles[kept, side] = min(ours, theirs) if side < 2 else max(ours, theirs)
            tiles[dropped, side] = tiles[count, side]


@kernel
def _fill_sheet(tiles: np.ndarray, corners: np.ndarray, sheet_top: int) -> int:
    """Place what fits of the tiles whose corner is still -1, the tallest first. Returns the height that is used."""
    skyline, is_tried, used = np.zeros(SHEET_WIDTH // GRID, np.int64), np.zeros(len(tiles), np.bool_), 0
    while True:
        index = height = width = -1
        for other in range(len(tiles)):
            rows, columns = int(tiles[other, Y1] - tiles[other, Y0]), int(tiles[other, X1] - tiles[other, X0]) // GRID
            if (
                corners[other, 0] < 0
                and not is_tried[other]
                and (rows > height or (rows == height and columns > width))
            ):
                index, height, width = other, rows, columns
        if index < 0:
            return used
        is_tried[index], top, left = True, SHEET_HEIGHTS[-1], 0
        for first in range(len(skyline) - width + 1):
            level = 0
            for column in range(first, first + width):
                level = max(level, skyline[column])
            if level < top:
                top, left = level, first
        if top + height <= SHEET_HEIGHTS[-1]:
            for column in range(left, left + width):
                skyline[column] = top + height
            corners[index, 0], corners[index, 1], used = left * GRID, sheet_top + top, max(used, top + height)


def lay_out(boxes: np.ndarray, size: tuple[int, int], max_area: float) -> Layout | None:
    """For (n, 4) boxes in a picture of `size`. None if none is in it, or if the sheets would pass `max_area`."""
    tiles = _joined(_snapped(boxes, *size))
    layout = Layout(tiles, np.full((len(tiles), 2), -1, np.int32), ())
    while layout.corners.min(initial=0) < 0:
        used = _fill_sheet(tiles, layout.corners, sum(layout.heights))
        layout = layout._replace(heights=(*layout.heights, next(rows for rows in SHEET_HEIGHTS if rows >= used)))
        if not used or layout.area > max_area:
            return None
    return layout if len(tiles) else None
