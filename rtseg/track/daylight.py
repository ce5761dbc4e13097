"""Takes the sky's blue out of the kits of those who stand in shade.

One patch of grass says little of the light's colour, as vivid grass has next to no blue. Its brightness is sure. So
the match teaches how much bluer its darker grass is, and each person is corrected by the darkness alone.
"""

import math

import numpy as np

from rtseg.detect.kits import remove_skylight

MEMORY_S = 120.0
MOWING_DARKNESS = 0.15  # a deviation of darkness so small is the grass's own, and teaches little
MAX_BLUENESS_PER_DARKNESS = 0.5
MIN_ON_GROUND = 0.6


class Daylight:
    def __init__(self) -> None:
        self._moments = np.zeros((3, 3))  # the summed products of 1, darkness and blueness

    def correct(self, people: np.ndarray, elapsed_s: float) -> None:
        """Make the looks in one frame's array of `DETECTION` as they would be in the sun."""
        terms = np.array([np.ones(len(people)), people["darkness"], people["blueness"]])
        self._moments *= math.exp(-elapsed_s / MEMORY_S)
        self._moments += terms * (people["on_ground"] > MIN_ON_GROUND) @ terms.T
        remove_skylight(people, self._blueness_per_darkness())

    def _blueness_per_darkness(self) -> float:
        (_, darkness, blueness), (_, squared, product), _ = (self._moments / max(self._moments[0, 0], 1)).tolist()
        slope = (product - darkness * blueness) / (squared - darkness**2 + MOWING_DARKNESS**2)
        return float(min(max(slope, 0), MAX_BLUENESS_PER_DARKNESS))
