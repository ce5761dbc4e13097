"""Searches for splits in which every class has its fair share of instances, area and pictures."""

import logging

import numpy as np

from rtseg.core.jit import kernel
from rtseg.datasets.census import Census
from rtseg.datasets.labelled import SPLITS

SHARES = (0.70, 0.15, 0.15)
RESTARTS, TRIES_PER_GROUP = 20, 400
SIZE_WEIGHT = 10.0  # a part's count of pictures matters this much more than all else together
MAX_GROUP_SHARE = 0.8  # of the pictures; a larger group leaves too few to hold out
MIN_FREE_SHARE = 0.4  # of the pictures: val and test, and some choice in filling them

logger = logging.getLogger(__name__)


@kernel
def _improve(measures: np.ndarray, parts: np.ndarray, excess: np.ndarray, tries: np.ndarray) -> None:
    """Swap two rows, or move one, wherever that lowers the squared `excess` of the parts over their shares."""
    for first, second, moves_both in tries:
        source, target = parts[first], parts[second]
        if source == target:
            continue
        change = 0.0
        for column in range(measures.shape[1]):
            moved = measures[first, column] - moves_both * measures[second, column]
            change += moved * (moved + excess[target, column] - excess[source, column])
        if change < 0 and (moves_both or (parts == source).sum() > 1):  # no part may be left empty
            moved_all = measures[first] - moves_both * measures[second]
            excess[source] -= moved_all
            excess[target] += moved_all
            parts[first], parts[second] = target, source if moves_both else target


def _search(
    census: Census, shares: tuple[float, ...], groups: np.ndarray, is_free: np.ndarray, seed: int
) -> np.ndarray:
    """A part for each picture. A group stays together, and one that is not free stays in the first part."""
    counts = np.c_[census.measures, np.ones(len(groups))]
    measures = np.zeros((len(is_free), counts.shape[1]))
    np.add.at(measures, groups, counts / np.maximum(counts.sum(0), 1))
    measures[:, -1] *= SIZE_WEIGHT * np.sqrt(counts.shape[1])
    free, rng, found = np.flatnonzero(is_free), np.random.default_rng(seed), []
    for _ in range(RESTARTS):
        parts = np.zeros(len(measures), np.int64)
        parts[rng.permutation(free)] = np.arange(len(free)) % len(shares)
        excess = np.array([measures[parts == n].sum(0) - share * measures.sum(0) for n, share in enumerate(shares)])
        if len(free):
            count = min(TRIES_PER_GROUP * len(free), 500_000)
            _improve(measures, parts, excess, np.c_[rng.choice(free, (count, 2)), rng.random(count) < 0.8])
        found.append((np.square(excess).sum(), parts))
    return min(found, key=lambda attempt: attempt[0])[1][groups]


def _groups(census: Census, parts: int, stretches: int) -> np.ndarray:
    """A number for each picture, shared by those that must stay together: whole shots, if that leaves a choice."""

    def leaves_a_choice(groups: np.ndarray) -> bool:
        return bool(groups.max() + 1 >= parts and np.bincount(groups).max() <= MAX_GROUP_SHARE * len(groups))

    if leaves_a_choice(census.shots):
        return census.shots
    if census.shots.max() + 1 < len(census.shots):
        logger.warning("too few distinct shots to hold whole ones out, so scores on this split will flatter a model")
    if leaves_a_choice(census.runs):
        return census.runs
    # Long stretches of a shot at least look alike only where they meet.
    groups = census.runs.copy()
    longest = np.flatnonzero(groups == np.bincount(groups).argmax())
    groups[longest] = len(groups) + np.arange(len(longest)) * stretches // len(longest)
    return np.unique(groups, return_inverse=True)[1]


def search_split(census: Census, seed: int = 0) -> list[str | None]:
    """A shot stays in one part. One with near-duplicates stays in train, if the others can fill val and test."""
    groups = _groups(census, len(SHARES), round(1 / min(SHARES)))
    is_free = ~np.isin(np.arange(groups.max() + 1), groups[census.near_pairs])
    if is_free.sum() < len(SHARES) or is_free[groups].mean() < MIN_FREE_SHARE:
        is_free[:] = True
    return [SPLITS[part] for part in _search(census, SHARES, groups, is_free, seed)]


def search_folds(census: Census, folds: int) -> np.ndarray:
    """Each picture's fold. A shot stays in one."""
    groups = _groups(census, folds, folds)
    return _search(census, (1 / folds,) * folds, groups, np.ones(groups.max() + 1, bool), 0)
