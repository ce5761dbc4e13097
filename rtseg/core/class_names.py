"""What a class of a user's own model or dataset means, however they spelled its name."""

import re
from collections.abc import Iterable
from functools import cache

from rtseg.core.classes import ROLE_OF, Label

_OTHER_NAMES = {
    "ball": ("balls", "football", "foot_ball", "football_ball", "soccer_ball", "soccerball", "sports_ball"),
    "ground": ("field", "pitch"),
    "audience": ("crowd", "stands"),
    "goal_bar": ("goal",),
    "player": ("players",),
    "goalkeeper": ("goalkeepers", "goal_keeper", "keeper"),
    "referee": ("referees",),
    "person": ("pedestrian", "people"),
}
_OUR_NAME = {other: name for name, others in _OTHER_NAMES.items() for other in others}
_PEOPLE = {"referee", "player", "goalkeeper", "person", *ROLE_OF}


@cache
def plain_name(name: str, as_role: bool = False) -> str:
    """rtseg's own name for the class, if it has one.

    With `as_role`, teams are merged: which is A cannot be known from one picture.
    """
    name = re.sub(r"[\s_-]+", "_", name.lower()).strip("_")
    name = _OUR_NAME.get(name, name)
    return ROLE_OF.get(name, name) if as_role else name


def is_ball(name: str) -> bool:
    return plain_name(name) == "ball"


def is_person(name: str) -> bool:
    return plain_name(name) in _PEOPLE


def object_label(name: str) -> Label | None:
    """The ball, or what kind of person. None for anything else."""
    if not (is_ball(name) or is_person(name)):
        return None
    return Label.__members__.get(plain_name(name).upper(), Label.PERSON)


def ground_index(classes: Iterable[str]) -> int:
    """The class that things stand on: the ground, else the background, else the first."""
    names = [plain_name(name) for name in classes]
    return next((names.index(name) for name in ("ground", "background") if name in names), 0)
