"""What every tracker reports."""

from collections.abc import Sequence
from typing import NamedTuple


class Estimate(NamedTuple):
    """One track in one frame."""

    track_id: int
    label: int  # its mask index
    box: Sequence[float]  # x0, y0, x1, y1 in input pixels
    score: float  # of its latest sighting
    unseen_s: float  # since that sighting
    number: int | None = None  # the shirt's, where it is sure
