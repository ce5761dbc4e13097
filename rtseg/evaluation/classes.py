"""Pairs a model's classes with a dataset's, by name."""

from collections.abc import Iterable, Sequence

from rtseg.core.class_names import is_person, plain_name
from rtseg.datasets.labelled import BACKGROUND


def nearest_class(name: str, scored: Sequence[str]) -> int:
    """Its index among the `scored` names, or their count if none can stand for it."""
    wider = ("player", "person") if is_person(name) else ()
    choices: Iterable[str] = (plain_name(name), plain_name(name, as_role=True), *wider, BACKGROUND)
    return next((scored.index(choice) for choice in choices if choice in scored), len(scored))
