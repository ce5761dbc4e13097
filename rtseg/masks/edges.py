"""Refines a coarse map's edges against the frame's own pixels.

Near an edge, the colours just inside and just outside it are estimated, and each pixel's logit is moved towards the
side that it resembles. Where the two sides look alike, or are too mottled to tell, the network's edge stays.
"""

from typing import Any

import numpy as np

from rtseg.core.jit import kernel
from rtseg.masks.cells import Grid, grid, mix
from rtseg.video.frame import Planes

FULL, HALF = 255, 128
REACH = 3  # cells, on each side of an edge's, from which the colours are taken
MAX_SHIFT = 1.8  # of a logit, so the network's sure cells are never overruled
EVIDENCE_GAIN = 1.5  # logits for each unit of the colours' log-likelihood ratio
NOISE_VARIANCE = 60.0  # of a level, added so that two flat and similar colours prove little
CHROMA_GAIN = 3.0  # chroma spans fewer levels than luma
SOFTNESS = 1.2  # logits from the middle of an edge to either end of its ramp
_SURE = MAX_SHIFT + SOFTNESS


@kernel
def _discriminant(
    logits: np.ndarray, planes: tuple[np.ndarray, ...], centres: tuple[np.ndarray, ...], row: int, column: int
) -> tuple[Any, ...]:
    """Weights for Y, U and V, and an offset, whose sum is the log-likelihood ratio of inside to outside."""
    luma, blue, red = planes
    rows, columns = logits.shape
    inside = in_y = in_u = in_v = outside = out_y = out_u = out_v = squares = np.float32(0)
    for near_row in range(max(0, row - REACH), min(rows, row + REACH + 1)):
        y = centres[0][near_row]
        for near_column in range(max(0, column - REACH), min(columns, column + REACH + 1)):
            x = centres[1][near_column]
            logit = logits[near_row, near_column]
            weight, level = min(abs(logit), np.float32(_SURE)), np.float32(luma[y, x])
            u, v = np.float32(CHROMA_GAIN) * blue[y >> 1, x >> 1], np.float32(CHROMA_GAIN) * red[y >> 1, x >> 1]
            squares += weight * (level * level + u * u + v * v)
            if logit > 0:
                inside, in_y, in_u, in_v = inside + weight, in_y + weight * level, in_u + weight * u, in_v + weight * v
            else:
                outside, out_y = outside + weight, out_y + weight * level
                out_u, out_v = out_u + weight * u, out_v + weight * v
    if min(inside, outside) < 1:
        return 0.0, 0.0, 0.0, 0.0
    in_y, in_u, in_v = in_y / inside, in_u / inside, in_v / inside
    out_y, out_u, out_v = out_y / outside, out_u / outside, out_v / outside
    in_square, out_square = in_y**2 + in_u**2 + in_v**2, out_y**2 + out_u**2 + out_v**2
    variance = abs(squares - inside * in_square - outside * out_square) / (inside + outside)
    gain = EVIDENCE_GAIN / (variance + NOISE_VARIANCE)
    chroma = gain * CHROMA_GAIN
    return gain * (in_y - out_y), chroma * (in_u - out_u), chroma * (in_v - out_v), gain * (out_square - in_square) / 2


@kernel
def _cover(coverage: np.ndarray, logits: np.ndarray, planes: Planes, centres: tuple[np.ndarray, ...], on: Grid) -> None:
    rows, columns = logits.shape
    (luma, blue, red), (tops, lefts, downs, rights) = planes, on
    # Each block of 2x2 cells shares its colours, which are estimated when the first of them needs them.
    weights, estimated_for = np.empty((columns // 2 + 1, 4), np.float32), np.full(columns // 2 + 1, -1)
    for row in range(rows - 1):
        upper, lower, column = logits[row], logits[row + 1], 0
        while column < columns - 1:
            first, column = column, column + 1
            if max(upper[first], upper[column], lower[first], lower[column]) <= -_SURE:
                continue
            if min(upper[first], upper[column], lower[first], lower[column]) >= _SURE:
                while column < columns - 1 and min(upper[column + 1], lower[column + 1]) >= _SURE:
                    column += 1
                for y in range(tops[row], tops[row + 1]):
                    for x in range(lefts[first], lefts[column]):
                        coverage[y, x] = FULL
                continue
            block = first // 2
            if estimated_for[block] != row // 2:
                estimated_for[block] = row // 2
                weights[block] = _discriminant(logits, (luma, blue, red), centres, row | 1, first | 1)
            of_y, of_u, of_v, offset = weights[block, 0], weights[block, 1], weights[block, 2], weights[block, 3]
            for y in range(tops[row], tops[row + 1]):
                left, right = mix(upper[first], lower[first], downs[y]), mix(upper[column], lower[column], downs[y])
                for x in range(lefts[first], lefts[column]):
                    evidence = of_y * luma[y, x] + of_u * blue[y >> 1, x >> 1] + of_v * red[y >> 1, x >> 1] + offset
                    logit = mix(left, right, rights[x]) + min(max(evidence, -MAX_SHIFT), MAX_SHIFT)
                    coverage[y, x] = min(max(HALF + logit * (HALF / SOFTNESS), 0), FULL)


def soft_coverage(logits: np.ndarray, luma: np.ndarray, blue: np.ndarray, red: np.ndarray) -> np.ndarray:
    """uint8 of the luma's size: how much of each pixel lies where `logits`, which span the picture, are above 0."""
    centres = tuple(
        ((2 * np.arange(cells) + 1) * pixels // (2 * cells)).astype(np.uintp)
        for cells, pixels in zip(logits.shape, luma.shape, strict=True)
    )
    coverage, (y, u, v) = np.zeros(luma.shape, np.uint8), map(np.ascontiguousarray, (luma, blue, red))
    _cover(coverage, logits, (y, u, v), centres, grid(logits.shape, luma.shape))
    return coverage
