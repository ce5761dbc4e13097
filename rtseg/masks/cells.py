"""Spreads a coarse map's cells over a picture's pixels."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rtseg.core.jit import kernel


class Grid(NamedTuple):
    """Where a picture's pixels lie between the centres of a map's cells.

    Places are unsigned, so a kernel need not check for one that counts from the end, and can vectorise its loops.
    """

    tops: np.ndarray  # for each row of cells, the first pixel past its centre; but 0 and the height for the outer two
    lefts: np.ndarray
    downs: np.ndarray  # for each row of pixels, the share of the cell below it
    rights: np.ndarray


def _spans(cells: int, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    places = ((np.arange(pixels) + 0.5) * cells / pixels - 0.5).clip(0, cells - 1)
    before = np.minimum(places.astype(int), cells - 2)
    return np.searchsorted(before, np.arange(cells)).astype(np.uintp), (places - before).astype(np.float32)


@lru_cache(16)
def grid(cells: tuple[int, ...], pixels: tuple[int, ...]) -> Grid:
    """From the shapes of the map and the picture."""
    (tops, downs), (lefts, rights) = _spans(cells[0], pixels[0]), _spans(cells[1], pixels[1])
    return Grid(tops, lefts, downs, rights)


@kernel
def mix(first: Any, second: Any, share: float) -> float:
    return first + share * (second - first)
