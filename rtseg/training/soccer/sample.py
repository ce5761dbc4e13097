"""A training picture, and what its set really knows about it."""

from dataclasses import dataclass

import cv2
import numpy as np

from rtseg.core.classes import NETWORK_CLASSES
from rtseg.datasets.labelled import area_of

CLASS_SET = np.uint16  # a bit for each network class


def bits(*names: str) -> int:
    """A set of network classes."""
    return sum(1 << NETWORK_CLASSES.index(name) for name in set(names))


GROUND, AUDIENCE, ADVERTISEMENT, GOAL_BAR = map(bits, ("ground", "audience", "advertisement", "goal_bar"))
BALL, REFEREE, PLAYER, KEEPER = map(bits, ("ball", "referee", "player", "goalkeeper"))
BACKGROUND = GROUND | AUDIENCE | ADVERTISEMENT | GOAL_BAR
PERSON = REFEREE | PLAYER | KEEPER
ANYTHING = bits(*NETWORK_CLASSES)

PEOPLE = np.dtype(
    [
        ("box", np.float32, 4),  # x0, y0, x1, y1
        ("roles", CLASS_SET),  # those that he may have
        ("is_tight", np.bool_),  # whether the edges of his box and outline can be trusted
    ]
)
MAX_PEOPLE = 255  # `Sample.owners` is a byte


@dataclass
class Sample:
    image: np.ndarray  # (height, width, 3) RGB
    allowed: np.ndarray  # (height, width) CLASS_SET: the classes that each pixel may be
    owners: np.ndarray  # (height, width) uint8: n for the nth of `people`; 0 for nobody, or somebody unknown
    people: np.ndarray  # (n,) PEOPLE
    balls: np.ndarray  # (n, 4): x0, y0, x1, y1

    def add_person(self, box: np.ndarray, roles: int, is_tight: bool = True) -> int:
        """Returns the number that marks his pixels in `owners`."""
        self.people = np.append(self.people, np.array([(box, roles, is_tight)], PEOPLE))
        return len(self.people)

    def keep_people(self, kept: np.ndarray) -> None:
        """The pixels of the others stay those of a person, but of nobody known."""
        numbers = np.zeros(MAX_PEOPLE + 1, np.uint8)
        numbers[1 : len(kept) + 1] = np.where(kept, np.cumsum(kept), 0)
        self.owners, self.people = cv2.LUT(self.owners, numbers), self.people[kept]


def without_objects(image: np.ndarray, allowed: np.ndarray | int) -> Sample:
    shape = image.shape[:2]
    return Sample(
        image, np.full(shape, allowed, CLASS_SET), np.zeros(shape, np.uint8), np.zeros(0, PEOPLE), np.zeros((0, 4))
    )


def surely(allowed: np.ndarray, classes: int) -> np.ndarray:
    return allowed & (ANYTHING ^ classes) == 0


def maybe(allowed: np.ndarray, classes: int) -> np.ndarray:
    return allowed & classes != 0


def around(box: np.ndarray, margin: float) -> tuple[slice, slice]:
    """The rows and columns within `margin` of a box."""
    return area_of(box[:4] + np.array([-margin, -margin, margin, margin]))


def heights(people: np.ndarray) -> np.ndarray:
    return people["box"][:, 3] - people["box"][:, 1]
