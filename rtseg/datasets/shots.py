"""Finds the pictures of a dataset that were taken from one shot."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

COLOUR_LEVELS, LAYOUT_SIZE, THUMBNAIL_SIZE = 12, (16, 9), (192, 108)
# Likenesses run up to 1. A pan changes a picture's layout and hardly its colours; a change of brightness, the reverse.
# In broadcast footage, frames a second apart have colours over 0.9 alike, and frames across a cut seldom over 0.8.
NEXT_COLOURS, NEXT_LAYOUT = 0.88, 0.85  # either joins a picture to the one before it
ANY_COLOURS = 0.95  # joins any two, because file names are often shuffled
ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Appearance:
    """Unit vectors, whose dot products say how alike two pictures are."""

    colours: np.ndarray  # the square root of the histogram, so that the product is Bhattacharyya's coefficient
    layout: np.ndarray  # a tiny copy less its mean, so that the product is a correlation

    @classmethod
    def of(cls, image: np.ndarray) -> "Appearance":
        thumbnail = cv2.resize(image, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
        counts = cv2.calcHist([thumbnail], [0, 1, 2], None, [COLOUR_LEVELS] * 3, [0, 256] * 3).ravel()
        tiny = cv2.resize(thumbnail, LAYOUT_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        layout = (tiny - tiny.mean((0, 1))).ravel()
        return cls(np.sqrt(counts / counts.sum()), layout / max(float(np.linalg.norm(layout)), 1))


def _join(groups: np.ndarray, rows: Sequence[int] | np.ndarray) -> None:
    joined = groups[rows]
    if joined.min() < joined.max():
        groups[np.isin(groups, joined)] = joined.min()


def find_runs(appearances: Sequence[Appearance], near_pairs: np.ndarray) -> np.ndarray:
    """A number for each picture, shared by a run of similar neighbours and by their near-duplicates."""
    continues = [
        before.colours @ after.colours > NEXT_COLOURS or before.layout @ after.layout > NEXT_LAYOUT
        for before, after in pairwise(appearances)
    ]
    runs = np.cumsum(np.logical_not([True, *continues]))
    for pair in near_pairs[runs[near_pairs[:, 0]] != runs[near_pairs[:, 1]]]:
        _join(runs, pair)
    return np.unique(runs, return_inverse=True)[1]


def find_shots(appearances: Sequence[Appearance], runs: np.ndarray) -> np.ndarray:
    """A number for each picture, shared by runs that look alike, wherever they lie."""
    colours, shots = np.array([appearance.colours for appearance in appearances]), runs.copy()
    for first in range(0, len(colours), ROWS_AT_ONCE):
        last = first + ROWS_AT_ONCE
        for is_alike in colours[first:last] @ colours[:last].T > ANY_COLOURS:
            _join(shots, np.flatnonzero(is_alike))
    return np.unique(shots, return_inverse=True)[1]
