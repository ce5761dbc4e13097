"""Learns the two teams' kits while the video plays, and keeps their names from swapping."""

from typing import NamedTuple

import cv2
import numpy as np

from rtseg.core.results import Colour
from rtseg.detect.kits import KIT_SIZE, SHIRT_LIGHTNESS

RECENT_SAMPLES, LASTING_SAMPLES = 160, 160
_KIT, _SHIRT = slice(KIT_SIZE), slice(KIT_SIZE, None)  # a sample is a kit, then its shirt's RGB
TRIED_CENTRES, K_MEANS_ROUNDS = 32, 3
TEAM_RADIUS = 0.4  # a kit further than this from both teams does not pull at either
MIN_TEAM_SHARE = 0.12  # of the samples. Officials and keepers are fewer.
MIN_SEPARATION, MIN_SEPARATION_RADII = 0.22, 2.2  # between the teams' kits
MIN_SHIRT_DIFFERENCE, FEW_PLAYERS_SHIRT_DIFFERENCE = 20, 70  # RGB distance
WIDE_VIEW_PLAYERS = 5
# Once the kits have been learned from this many samples, they are adjusted but never replaced.
SETTLED_SAMPLES = 1500


class _Clusters(NamedTuple):
    kits: np.ndarray  # (2, KIT_SIZE)
    shirts: np.ndarray  # (2, 3)
    radius: float


def _distances(kits: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.linalg.norm(kits[:, None] - centres, axis=2)


def _best_pair(kits: np.ndarray) -> np.ndarray:
    """The two kits that most others are close to. Officials and keepers are too few to be either."""
    options = kits[:: 1 + len(kits) // TRIED_CENTRES]
    losses = np.minimum(_distances(options, kits), TEAM_RADIUS) ** 2
    totals = np.minimum(losses[:, None], losses).sum(2)
    return options[list(np.unravel_index(totals.argmin(), totals.shape))]


def _cluster(samples: np.ndarray, centres: np.ndarray) -> _Clusters | None:
    """Two-means from these centres, leaving outliers out. None if either cluster is too small to be a team."""
    for _ in range(K_MEANS_ROUNDS):
        distances = _distances(samples[:, _KIT], centres)
        members = (distances.argmin(1)[:, None] == (0, 1)) & (distances < TEAM_RADIUS)
        if members.sum(0).min() < MIN_TEAM_SHARE * len(samples):
            return None
        means = members.T @ samples / members.sum(0)[:, None]
        centres = means[:, _KIT]
    return _Clusters(centres, means[:, _SHIRT], float(np.median(distances.min(1))))


def _are_opponents(found: _Clusters, players: int) -> bool:
    """Opponents never wear the same shirt, though two team-mates in different light can look far apart."""
    kit_gap, shirt_gap = (np.linalg.norm(first - second) for first, second in (found.kits, found.shirts))
    least = MIN_SHIRT_DIFFERENCE if players >= WIDE_VIEW_PLAYERS else FEW_PLAYERS_SHIRT_DIFFERENCE
    return bool(kit_gap >= max(MIN_SEPARATION, MIN_SEPARATION_RADII * found.radius) and shirt_gap >= least)


def _lab(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colours.astype(np.float32)[None] / 255, cv2.COLOR_RGB2Lab)[0]


class TeamKits:
    """Each array has a row for team A and one for team B."""

    def __init__(self, pinned: tuple[Colour | None, Colour | None]) -> None:
        self.kits: np.ndarray | None = None  # (2, KIT_SIZE), once they are known
        self.shirts = np.zeros((2, 3))  # RGB
        self.radius = TEAM_RADIUS  # the usual distance of a player's kit from the team's
        self._pinned = pinned
        self._recent = self._lasting = np.empty((0, KIT_SIZE + 3), np.float32)
        self._count = 0
        self._rng = np.random.default_rng(0)

    def learn(self, players: np.ndarray) -> None:
        """From the tracks of one frame's players."""
        self._remember(np.hstack([players["kit"], players["shirt"]]))
        if len(self._recent) < 2:
            return
        samples = np.vstack([self._recent, self._lasting])
        settled = self.kits if self._count > SETTLED_SAMPLES else None
        found = _cluster(samples, _best_pair(samples[:, _KIT]) if settled is None else settled)
        if found and _are_opponents(found, len(players)):
            order = [1, 0] if self._is_swapped(found) else [0, 1]
            self.kits, self.shirts, self.radius = found.kits[order], found.shirts[order], found.radius

    def _remember(self, samples: np.ndarray) -> None:
        """The lasting samples are an even draw from the whole match, so a long close-up cannot flush them."""
        self._recent = np.vstack([self._recent, samples])[-RECENT_SAMPLES:]
        for sample in samples:
            self._count += 1
            if len(self._lasting) < LASTING_SAMPLES:
                self._lasting = np.vstack([self._lasting, sample])
            elif (slot := self._rng.integers(self._count)) < LASTING_SAMPLES:
                self._lasting[slot] = sample

    def _is_swapped(self, found: _Clusters) -> bool:
        """Whether the first cluster is team B."""
        if self.kits is not None:
            gaps = _distances(found.kits, self.kits)
        elif any(self._pinned):
            wanted = _lab(np.array([colour or (0, 0, 0) for colour in self._pinned]))
            gaps = np.where([colour is not None for colour in self._pinned], _distances(_lab(found.shirts), wanted), 0)
        else:
            first, second = found.kits[:, SHIRT_LIGHTNESS]
            return bool(first > second)  # team A has the darker shirt
        return bool(gaps[0, 1] + gaps[1, 0] < gaps[0, 0] + gaps[1, 1])
