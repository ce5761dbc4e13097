"""Builds the final mask at the picture's size. Scores are interpolated, not labels, so edges are smooth."""

import cv2
import numpy as np

from rtseg.core.classes import Label
from rtseg.core.geometry import centres, sides
from rtseg.core.jit import kernel
from rtseg.detect.owners import NOBODY
from rtseg.masks.cells import mix, spans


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
def paint_people(mask: np.ndarray, outline: np.ndarray, owners: np.ndarray, labels: np.ndarray) -> None:
    """Where the interpolated `outline` is above 0, paint the label of the cell's owner."""
    rows, columns = outline.shape
    (tops, downs), (lefts, rights) = spans(rows, len(mask)), spans(columns, mask.shape[1])
    for row, column in np.ndindex(rows - 1, columns - 1):
        if owners[row, column] == NOBODY:
            continue
        top_left, top_right = outline[row, column], outline[row, column + 1]
        bottom_left, bottom_right = outline[row + 1, column], outline[row + 1, column + 1]
        if max(top_left, top_right, bottom_left, bottom_right) > 0:
            label = labels[owners[row, column]]
            for y in range(tops[row], tops[row + 1]):
                for x in range(lefts[column], lefts[column + 1]):
                    above, below = mix(top_left, top_right, rights[x]), mix(bottom_left, bottom_right, rights[x])
                    if mix(above, below, downs[y]) > 0:
                        mask[y, x] = label


def paint_ball(mask: np.ndarray, box: np.ndarray) -> None:
    # OpenCV counts from the centre of the first pixel, and draws an ellipse a pixel larger than it is asked to.
    centre, size = centres(box) - 0.5, np.maximum(sides(box) - 1, 1)
    cv2.ellipse(mask, (centre.tolist(), size.tolist(), 0), int(Label.BALL), -1)
