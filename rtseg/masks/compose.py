"""Builds the final mask at the picture's size. Scores are interpolated, not labels, so edges are smooth."""

import cv2
import numpy as np

from rtseg.core.classes import Label
from rtseg.core.geometry import centres, sides
from rtseg.core.jit import kernel
from rtseg.detect.owners import NOBODY
from rtseg.masks.cells import mix, spans
from rtseg.masks.edges import HALF


@kernel
def paint_classes(scores: np.ndarray, height: int, width: int) -> np.ndarray:
    """The best class at each pixel under bilinear interpolation, which only boundaries need."""
    rows, columns, classes = scores.shape
    winners = np.zeros((rows, columns), np.uint8)
    for row, column in np.ndindex(rows, columns):
        for index in range(1, classes):
            if scores[row, column, index] > scores[row, column, winners[row, column]]:
                winners[row, column] = index
    (tops, downs), (lefts, rights) = spans(rows, height), spans(columns, width)
    mask = np.zeros((height, width), np.uint8)
    for row in range(rows - 1):
        column = 0
        while column < columns - 1:
            winner, end = winners[row, column], column
            while end < columns and winners[row, end] == winner and winners[row + 1, end] == winner:
                end += 1
            if end - column >= 2:
                if winner:
                    for y in range(tops[row], tops[row + 1]):
                        mask[y, lefts[column] : lefts[end - 1]] = winner
                column = end - 1
                continue
            for y in range(tops[row], tops[row + 1]):
                for x in range(lefts[column], lefts[column + 1]):
                    best = -1e9
                    for index in range(classes):
                        score = mix(scores[row, column, index], scores[row, column + 1, index], rights[x])
                        below = mix(scores[row + 1, column, index], scores[row + 1, column + 1, index], rights[x])
                        score = mix(score, below, downs[y])
                        if score > best:
                            best, mask[y, x] = score, index
            column += 1
    return mask


@kernel
def paint_people(mask: np.ndarray, coverage: np.ndarray, owners: np.ndarray, values: np.ndarray) -> None:
    """Where people cover most of a pixel, paint the value of its cell's owner."""
    rows, columns = owners.shape
    height, width = mask.shape
    for row in range(rows):
        for column in range(columns):
            if owners[row, column] == NOBODY:
                continue
            value = values[owners[row, column]]
            for y in range(row * height // rows, (row + 1) * height // rows):
                for x in range(column * width // columns, (column + 1) * width // columns):
                    if coverage[y, x] >= HALF:
                        mask[y, x] = value


def paint_ball(mask: np.ndarray, box: np.ndarray) -> None:
    # OpenCV counts from the centre of the first pixel, and draws an ellipse a pixel larger than it is asked to.
    centre, size = centres(box) - 0.5, np.maximum(sides(box) - 1, 1)
    cv2.ellipse(mask, (centre.tolist(), size.tolist(), 0), int(Label.BALL), -1)
