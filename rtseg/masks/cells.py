"""Spreads a coarse map's cells over a picture's pixels."""

from typing import Any

import numpy as np

from rtseg.core.jit import kernel


@kernel
def spans(cells: int, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """The first pixel past each cell's centre (and the end), and each pixel's share of the next cell."""
    starts = np.full(cells, pixels)
    shares = np.empty(pixels, np.float32)
    for pixel in range(pixels - 1, -1, -1):
        place = min(max((pixel + 0.5) * cells / pixels - 0.5, 0), cells - 1)
        cell = min(int(place), cells - 2)
        starts[cell], shares[pixel] = pixel, place - cell
    for cell in range(cells - 2, -1, -1):
        starts[cell] = min(starts[cell], starts[cell + 1])
    return starts, shares


@kernel
def mix(first: Any, second: Any, share: float) -> float:
    return first + share * (second - first)
