"""Builds a soft matte from the back to the front: the scenery, then the people, then the ball."""

from collections.abc import Collection

import numpy as np

from rtseg.core.geometry import centres, sides
from rtseg.core.jit import kernel
from rtseg.masks.edges import FULL, soft_coverage
from rtseg.video.frame import Planes


@kernel
def _lead(scores: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    lead = np.empty(scores.shape[:2], np.float32)
    for y in range(scores.shape[0]):
        for x in range(scores.shape[1]):
            wanted = other = np.float32(-1e4)
            for index in range(len(is_wanted)):
                if is_wanted[index]:
                    wanted = max(wanted, scores[y, x, index])
                else:
                    other = max(other, scores[y, x, index])
            lead[y, x] = wanted - other
    return lead


def class_matte(scores: np.ndarray, wanted: Collection[int], planes: Planes) -> np.ndarray:
    """How much of each pixel the `wanted` channels of (rows, columns, classes) `scores` win."""
    return soft_coverage(_lead(scores, np.isin(np.arange(scores.shape[2]), list(wanted))), *planes)


@kernel
def lay_people(matte: np.ndarray, coverage: np.ndarray, owners: np.ndarray, is_wanted: np.ndarray) -> None:
    """`is_wanted` is by owner. Its last item is for nobody's pixels: a graphic must not cover the untracked either."""
    (height, width), (rows, columns) = matte.shape, owners.shape
    for y in range(height):
        cells, anywhere = owners[y * rows // height], np.uint8(0)
        for x in range(width):
            anywhere = np.uint8(anywhere | coverage[y, x])
        if not anywhere:
            continue
        for x in range(width):
            share = coverage[y, x]
            if share:
                front = FULL if is_wanted[cells[x * columns // width]] else 0
                matte[y, x] = (front * share + matte[y, x] * (FULL - share)) // FULL


def lay_ball(matte: np.ndarray, box: np.ndarray, is_wanted: bool) -> None:
    (middle_x, middle_y), radii = centres(box), np.maximum(sides(box) / 2, 0.5)
    left, top, right, bottom = np.maximum(box + (-1, -1, 2, 2), 0).astype(int)
    area = matte[top:bottom, left:right]
    y, x = np.ogrid[top : top + area.shape[0], left : left + area.shape[1]]
    distance = np.hypot((x + 0.5 - middle_x) / radii[0], (y + 0.5 - middle_y) / radii[1])
    share = np.clip(0.5 + (1 - distance) * radii.min(), 0, 1)  # a ramp one pixel wide
    area[:] = np.rint(area * (1 - share) + share * (FULL if is_wanted else 0))
