"""Where the network looked in one frame. What was not looked for has not been missed."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Searched:
    """Some regions of a picture, or all of it. Everything is in input pixels."""

    regions: np.ndarray | None = None  # (n, 4) boxes, or None for the whole picture
    picture_size: tuple[float, float] = (np.inf, np.inf)

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Whether a thing at each of these (n, 2) points was missed, if it was not found.

        That holds beyond the picture's edges too: no look could find it there, and its track must end some time.
        """
        if self.regions is None:
            return np.ones(len(points), bool)
        is_beyond = ((points < 0) | (points > self.picture_size)).any(1)
        is_within = (self.regions[:, :2] <= points[:, None]) & (points[:, None] <= self.regions[:, 2:])
        return np.logical_or(is_beyond, np.any(is_within.all(2), axis=1))


EVERYWHERE = Searched()
