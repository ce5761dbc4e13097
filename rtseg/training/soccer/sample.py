"""A training picture, and what its set really knows about it."""

from dataclasses import dataclass

import numpy as np

from rtseg.core.classes import NETWORK_CLASSES


def bits(*names: str) -> int:
    """A set of network classes as one byte."""
    return sum(1 << NETWORK_CLASSES.index(name) for name in set(names))


GROUND, AUDIENCE, ADVERTISEMENT, GOAL_BAR, BALL, REFEREE, PLAYER, KEEPER = map(bits, NETWORK_CLASSES)
BACKGROUND = GROUND | AUDIENCE | ADVERTISEMENT | GOAL_BAR
PERSON = REFEREE | PLAYER | KEEPER
ANYTHING = 0xFF

# Columns of `Sample.people` after the box. TIGHT is 1 where the box's edges can be trusted.
ROLE_SET, TIGHT = 4, 5


@dataclass
class Sample:
    image: np.ndarray  # (height, width, 3) RGB
    allowed: np.ndarray  # (height, width): the set of classes that each pixel may be
    people: np.ndarray  # (n, 6): x0, y0, x1, y1, ROLE_SET, TIGHT
    balls: np.ndarray  # (n, 4): x0, y0, x1, y1


def surely(allowed: np.ndarray, classes: int) -> np.ndarray:
    return allowed & (ANYTHING ^ classes) == 0


def maybe(allowed: np.ndarray, classes: int) -> np.ndarray:
    return allowed & classes != 0


def window(box: np.ndarray, margin: float = 0) -> tuple[slice, slice]:
    """The rows and columns of a box, cut off at the picture's top and left."""
    x0, y0, x1, y1 = (max(0, round(float(v))) for v in box[:4] + np.array([-1, -1, 1, 1]) * margin)
    return slice(y0, y1), slice(x0, x1)
