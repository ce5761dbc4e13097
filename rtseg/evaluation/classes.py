"""Pairs a model's classes with a dataset's, by name."""

import re
from collections.abc import Iterable, Sequence

from rtseg.core.classes import ROLE_OF
from rtseg.datasets.labelled import BACKGROUND

_SAME = {"football": "ball", "soccer_ball": "ball", "sports_ball": "ball", "keeper": "goalkeeper", "field": "ground"}
_SAME |= {"pitch": "ground", "crowd": "audience", "stands": "audience", "goal": "goal_bar", "players": "player"}
_PEOPLE = {"referee", "player", "goalkeeper", "person", *ROLE_OF}


def plain_name(name: str, as_role: bool = False) -> str:
    """With `as_role`, teams are merged: which is A cannot be known from one picture."""
    name = re.sub(r"[\s-]+", "_", name.strip().lower())
    name = _SAME.get(name, name)
    return ROLE_OF.get(name, name) if as_role else name


def is_person(name: str) -> bool:
    return plain_name(name) in _PEOPLE


def nearest_class(name: str, scored: Sequence[str]) -> int:
    """Its index among the `scored` names, or their count if none can stand for it."""
    wider = ("player", "person") if is_person(name) else ()
    choices: Iterable[str] = (plain_name(name), plain_name(name, as_role=True), *wider, BACKGROUND)
    return next((scored.index(choice) for choice in choices if choice in scored), len(scored))
