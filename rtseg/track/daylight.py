"""Takes the sky's blue out of the kits of those who stand in shade.

One patch of grass says little of the light's colour, as vivid grass has next to no blue. Its brightness is sure. So
the match teaches how much bluer its darker grass is, and each person is corrected by the darkness alone.
"""

import numpy as np

from rtseg.detect.kits import KIT_SIZE, remove_skylight

MEMORY_S = 120.0
MOWING_DARKNESS = 0.15  # a deviation of darkness so small is the grass's own, and teaches little
MAX_BLUENESS_PER_DARKNESS = 0.5
MIN_ON_GROUND = 0.6


class Daylight:
    def __init__(self) -> None:
        self._moments = np.zeros((3, 3))  # the summed products of 1, darkness and blueness

    def correct(self, people: np.ndarray, elapsed_s: float) -> np.ndarray:
        """A copy of one frame's array of `DETECTION`, with kits and traits as they would be in the sun."""
        lights = people["light"][people["on_ground"] > MIN_ON_GROUND]
        terms = np.column_stack([np.ones(len(lights)), lights])
        self._moments = self._moments * np.exp(-elapsed_s / MEMORY_S) + terms.T @ terms
        parts, corrected = np.hstack([people["kit"], people["traits"]]), people.copy()
        remove_skylight(parts, self._blueness_per_darkness() * people["light"][:, 0].astype(float))
        corrected["kit"], corrected["traits"] = parts[:, :KIT_SIZE], parts[:, KIT_SIZE:]
        return corrected

    def _blueness_per_darkness(self) -> float:
        (_, darkness, blueness), (_, squared, product), _ = (self._moments / max(self._moments[0, 0], 1)).tolist()
        slope = (product - darkness * blueness) / (squared - darkness**2 + MOWING_DARKNESS**2)
        return float(min(max(slope, 0), MAX_BLUENESS_PER_DARKNESS))
