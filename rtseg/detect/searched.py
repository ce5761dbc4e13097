"""Where the network looked in one frame. What was not looked for has not been missed."""

from dataclasses import dataclass

import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel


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
        return _covered(np.asarray(points, float), self.regions, *self.picture_size)


@kernel
def _covered(points: np.ndarray, regions: np.ndarray, width: float, height: float) -> np.ndarray:
    is_covered = np.empty(len(points), np.bool_)
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        is_covered[index] = not (0 <= x <= width and 0 <= y <= height)
        for region in regions:
            is_covered[index] |= region[X0] <= x <= region[X1] and region[Y0] <= y <= region[Y1]
    return is_covered


EVERYWHERE = Searched()
