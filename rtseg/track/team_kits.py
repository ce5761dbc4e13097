"""Learns the two teams' kits while the video plays, and keeps their names from swapping."""

import cv2
import numpy as np

from rtseg.core.results import Colour
from rtseg.detect.kits import KIT_SIZE

RECENT_SAMPLES, LASTING_SAMPLES = 160, 160
TEAM_RADIUS = 0.4  # a kit further than this from both teams does not pull at either
MIN_SEPARATION = 0.22
MIN_SHIRT_DIFFERENCE, FEW_PLAYERS_SHIRT_DIFFERENCE = 20, 70  # RGB distance
WIDE_VIEW_PLAYERS = 5
# Once the kits have been learned from this many samples, they are adjusted but never replaced.
SETTLED_SAMPLES = 1500


def _distances(kits: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.linalg.norm(kits[:, None] - centres, axis=2)


def _best_pair(kits: np.ndarray) -> np.ndarray:
    """The two kits that most others are close to. Officials and keepers are too few to be either."""
    options = kits[:: 1 + len(kits) // 32]
    losses = np.minimum(_distances(options, kits), TEAM_RADIUS) ** 2
    totals = np.minimum(losses[:, None], losses).sum(2)
    return options[list(np.unravel_index(totals.argmin(), totals.shape))]


def _are_opponents(means: np.ndarray, radius: float, players: int) -> bool:
    """Opponents never wear the same shirt, though two team-mates in different light can look far apart."""
    kit_gap, shirt_gap = (np.linalg.norm(part) for part in np.split(means[0] - means[1], [KIT_SIZE]))
    least = MIN_SHIRT_DIFFERENCE if players >= WIDE_VIEW_PLAYERS else FEW_PLAYERS_SHIRT_DIFFERENCE
    return bool(kit_gap >= max(MIN_SEPARATION, 2.2 * radius) and shirt_gap >= least)


def _lab(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colours.astype(np.float32)[None] / 255, cv2.COLOR_RGB2Lab)[0]


class TeamKits:
    def __init__(self, pinned: tuple[Colour | None, Colour | None]) -> None:
        self.kits: np.ndarray | None = None  # (2, KIT_SIZE)
        self.shirts = np.zeros((2, 3))  # RGB
        self.radius = TEAM_RADIUS  # the usual distance of a player's kit from the team's
        self._pinned = pinned
        # Each row is a kit, then its shirt's RGB.
        self._recent = self._lasting = np.empty((0, KIT_SIZE + 3), np.float32)
        self._count = 0
        self._rng = np.random.default_rng(0)

    def learn(self, players: np.ndarray) -> None:
        self._remember(np.hstack([players["kit"], players["shirt"]]))
        samples = np.vstack([self._recent, self._lasting])
        kits = samples[:, :KIT_SIZE]
        if len(self._recent) < 2:
            return
        is_settled = self.kits is not None and self._count > SETTLED_SAMPLES
        centres = self.kits if self.kits is not None and is_settled else _best_pair(kits)
        for _ in range(3):
            distances = _distances(kits, centres)
            members = (distances.argmin(1)[:, None] == (0, 1)) & (distances < TEAM_RADIUS)
            if members.sum(0).min() < 0.12 * len(kits):
                return
            means = members.T @ samples / members.sum(0)[:, None]
            centres = means[:, :KIT_SIZE]
        radius = float(np.median(distances.min(1)))
        if not _are_opponents(means, radius, len(players)):
            return
        if self._is_swapped(centres, means[:, KIT_SIZE:]):
            means = means[::-1]
        self.kits, self.shirts, self.radius = means[:, :KIT_SIZE], means[:, KIT_SIZE:], radius

    def _remember(self, samples: np.ndarray) -> None:
        """The lasting samples are an even draw from the whole match, so a long close-up cannot flush them."""
        self._recent = np.vstack([self._recent, samples])[-RECENT_SAMPLES:]
        for sample in samples:
            self._count += 1
            if len(self._lasting) < LASTING_SAMPLES:
                self._lasting = np.vstack([self._lasting, sample])
            elif (slot := self._rng.integers(self._count)) < LASTING_SAMPLES:
                self._lasting[slot] = sample

    def _is_swapped(self, kits: np.ndarray, shirts: np.ndarray) -> bool:
        if self.kits is not None:
            gaps = _distances(kits, self.kits)
        elif any(self._pinned):
            wanted = _lab(np.array([colour or (0, 0, 0) for colour in self._pinned]))
            gaps = _distances(_lab(shirts), wanted) * [colour is not None for colour in self._pinned]
        else:
            return bool(kits[0, 0] > kits[1, 0])  # team A has the darker shirt
        return bool(gaps[0, 1] + gaps[1, 0] < gaps[0, 0] + gaps[1, 1])
