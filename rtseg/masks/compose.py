"""Builds the final mask at the picture's size. Scores are interpolated, not labels, so edges are smooth."""

import cv2
import numpy as np

from rtseg.core.classes import Label
from rtseg.core.geometry import centres, sides
from rtseg.core.jit import kernel
from rtseg.detect.owners import NOBODY
from rtseg.masks.cells import Grid, grid, mix
from rtseg.masks.edges import HALF


@kernel
def _find_winners(scores: np.ndarray, winners: np.ndarray) -> None:
    for row in range(scores.shape[0]):
        for column in range(scores.shape[1]):
            winner, best = 0, scores[row, column, 0]
            for index in range(1, scores.shape[2]):
                if scores[row, column, index] > best:
                    winner, best = index, scores[row, column, index]
            winners[row, column] = winner


@kernel
def _paint_classes(mask: np.ndarray, scores: np.ndarray, winners: np.ndarray, on: Grid, ends: np.ndarray) -> None:
    """Scores are linear between cells, so a class that wins at both ends of a stretch wins all along it.

    `ends` is room for the scores at the two ends of a row of pixels.
    """
    rows, columns, classes = scores.shape
    tops, lefts, downs, rights = on
    for row in range(rows - 1):
        column = 0
        while column < columns - 1:
            winner, end = winners[row, column], column
            while end < columns and winners[row, end] == winner and winners[row + 1, end] == winner:
                end += 1
            is_plain = end - column >= 2
            last = end - 1 if is_plain else column + 1
            left, right = lefts[column], lefts[last]
            for y in range(tops[row], tops[row + 1]):
                at_left = at_right = winner
                for index in range(0 if is_plain else classes):
                    ends[0, index] = mix(scores[row, column, index], scores[row + 1, column, index], downs[y])
                    ends[1, index] = mix(scores[row, last, index], scores[row + 1, last, index], downs[y])
                    at_left = index if index == 0 or ends[0, index] > ends[0, at_left] else at_left
                    at_right = index if index == 0 or ends[1, index] > ends[1, at_right] else at_right
                if at_left == at_right:
                    for x in range(left, right):
                        mask[y, x] = at_left
                    continue
                for x in range(left, right):
                    chosen, best = 0, mix(ends[0, 0], ends[1, 0], rights[x])
                    for index in range(1, classes):
                        score = mix(ends[0, index], ends[1, index], rights[x])
                        if score > best:
                            chosen, best = index, score
                    mask[y, x] = chosen
            column = last


def paint_classes(scores: np.ndarray, height: int, width: int) -> np.ndarray:
    """The best class at each pixel, under bilinear interpolation of the (rows, columns, classes) `scores`."""
    mask, winners = np.empty((height, width), np.uint8), np.empty(scores.shape[:2], np.uint8)
    _find_winners(scores, winners)
    _paint_classes(mask, scores, winners, grid(scores.shape, mask.shape), np.empty((2, scores.shape[2]), np.float32))
    return mask


@kernel
def _paint_people(
    mask: np.ndarray, outline: np.ndarray, cells: np.ndarray, owners: np.ndarray, labels: np.ndarray, on: Grid
) -> None:
    rows, columns = outline.shape
    tops, lefts, downs, rights = on
    for cell in cells:
        row, column = cell // columns, cell % columns
        if row == rows - 1 or column == columns - 1 or owners[row, column] == NOBODY:
            continue
        top_left, top_right = outline[row, column], outline[row, column + 1]
        bottom_left, bottom_right = outline[row + 1, column], outline[row + 1, column + 1]
        label, first, end = labels[owners[row, column]], lefts[column], lefts[column + 1]
        for y in range(tops[row], tops[row + 1]):
            left, right = mix(top_left, bottom_left, downs[y]), mix(top_right, bottom_right, downs[y])
            for x in range(first, end):
                if mix(left, right, rights[x]) > 0:
                    mask[y, x] = label


def paint_people(mask: np.ndarray, outline: np.ndarray, owners: np.ndarray, labels: np.ndarray) -> None:
    """Where the interpolated `outline` is above 0, paint the label of the cell's owner."""
    has_inside_corner = cv2.dilate((outline > 0).view(np.uint8), np.ones((2, 2), np.uint8), anchor=(0, 0))
    cells = np.flatnonzero(has_inside_corner.view(bool))
    _paint_people(mask, outline, cells, owners, labels, grid(outline.shape, mask.shape))


@kernel
def paint_refined_people(mask: np.ndarray, coverage: np.ndarray, owners: np.ndarray, labels: np.ndarray) -> None:
    """As `paint_people`, from a soft coverage of the mask's own size."""
    (height, width), (rows, columns) = mask.shape, owners.shape
    for y in range(height):
        cells = owners[y * rows // height]
        for x in range(width):
            if coverage[y, x] > HALF and cells[x * columns // width] != NOBODY:
                mask[y, x] = labels[cells[x * columns // width]]


def paint_ball(mask: np.ndarray, box: np.ndarray) -> None:
    # OpenCV counts from the centre of the first pixel, and draws an ellipse a pixel larger than it is asked to.
    centre, size = centres(box) - 0.5, np.maximum(sides(box) - 1, 1)
    cv2.ellipse(mask, (centre.tolist(), size.tolist(), 0), int(Label.BALL), -1)
