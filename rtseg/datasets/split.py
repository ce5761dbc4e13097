"""Searches for splits in which every class has its fair share of instances, area and pictures."""

import numpy as np

from rtseg.core.jit import kernel
from rtseg.datasets.census import Census
from rtseg.datasets.labelled import SPLITS

SHARES = (0.70, 0.15, 0.15)
RESTARTS, TRIES_PER_GROUP = 20, 400
SIZE_WEIGHT = 10.0  # a part's count of pictures matters this much more than all else together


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
        if change < 0:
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


def search_split(census: Census, seed: int = 0) -> list[str | None]:
    """Near-duplicates stay in train, where they cannot flatter a score."""
    groups = census.groups
    return [SPLITS[part] for part in _search(census, SHARES, groups, np.bincount(groups) == 1, seed)]


def search_folds(census: Census, folds: int) -> np.ndarray:
    """Each picture's fold. Near-duplicates share one."""
    groups = census.groups
    return _search(census, (1 / folds,) * folds, groups, np.ones(groups.max() + 1, bool), 0)
