"""Finds two teams in a sample of what people wear."""

from typing import NamedTuple

import numpy as np

from rtseg.detect.kits import KIT_SIZE

# A dress is a kit and then the shirt's pattern. A sample is a dress and then the shirt's RGB.
DRESS_SIZE = KIT_SIZE + 1
SAMPLE_SIZE = DRESS_SIZE + 3
_DRESS, _SHIRT = slice(DRESS_SIZE), slice(DRESS_SIZE, None)
# The scale of each value of a dress. Distance blurs a pattern away, so it counts only where the colours are the same.
BY_COLOUR, BY_PATTERN = np.r_[np.ones(KIT_SIZE), 0], np.r_[np.ones(KIT_SIZE), 4]

TRIED_CENTRES, K_MEANS_ROUNDS = 32, 3
TEAM_RADIUS = 0.4  # a dress further than this from both teams does not pull at either
MIN_TEAM_SHARE = 0.12  # of the samples. Officials and keepers are fewer.
MIN_SEPARATION, MIN_SEPARATION_RADII = 0.22, 2.2  # between the teams' dresses
MIN_SHIRT_DIFFERENCE, FEW_PLAYERS_SHIRT_DIFFERENCE = 20, 70  # RGB distance
BLURRED_RADII, BLURRED_SHIRT_DIFFERENCE = 1.6, 100


class Opponents(NamedTuple):
    """Each array but `scales` has a row for each team."""

    dresses: np.ndarray  # (2, DRESS_SIZE)
    shirts: np.ndarray  # (2, 3): RGB
    shares: np.ndarray  # (2,): of the samples
    radius: float  # the usual distance of a player's dress from the team's
    scales: np.ndarray  # BY_COLOUR or BY_PATTERN

    def swapped(self) -> "Opponents":
        return self._replace(dresses=self.dresses[::-1], shirts=self.shirts[::-1], shares=self.shares[::-1])

    def gaps(self, other: "Opponents") -> np.ndarray:
        """From each of these teams to each of the others."""
        return distances(self.dresses * self.scales, other.dresses * self.scales)

    @property
    def axis(self) -> np.ndarray:
        """From the first team's dress to the second's."""
        return np.asarray((self.dresses[1] - self.dresses[0]) * self.scales)


def samples_of(players: np.ndarray) -> np.ndarray:
    return np.column_stack([players["kit"], players["pattern"], players["shirt"]])


def distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """From each point to each centre."""
    squares = np.einsum("ij,ij->i", points, points)[:, None] + np.einsum("ij,ij->i", centres, centres)
    return np.sqrt(np.maximum(squares - 2 * points @ centres.T, 0))


def find_opponents(
    samples: np.ndarray, is_wide: bool, start: Opponents | None = None, may_be_blurred: bool = False
) -> Opponents | None:
    """Near `start`, if it is given. None if the samples show no two teams.

    Under poor floodlights the dresses scatter. With `may_be_blurred`, a light and a dark team will do as a last resort.
    """
    blurred = None
    for scales in (start.scales,) if start else (BY_COLOUR, BY_PATTERN) if is_wide else (BY_COLOUR,):
        points = samples[:, _DRESS] * scales
        found = _cluster(samples, start.dresses * scales if start else _best_pair(points), scales)
        if found and _are_apart(found, MIN_SHIRT_DIFFERENCE if is_wide else FEW_PLAYERS_SHIRT_DIFFERENCE):
            return found
        if found and scales is BY_COLOUR and _are_apart(found, BLURRED_SHIRT_DIFFERENCE, BLURRED_RADII):
            blurred = found
    return blurred if may_be_blurred else None


def _best_pair(points: np.ndarray) -> np.ndarray:
    """The two that most others are close to. Officials and keepers are too few to be either."""
    options = points[np.random.default_rng(0).permutation(len(points))[:TRIED_CENTRES]]
    losses = np.minimum(distances(options, points), TEAM_RADIUS) ** 2
    totals = np.minimum(losses[:, None], losses).sum(2)
    return options[list(np.unravel_index(totals.argmin(), totals.shape))]


def _cluster(samples: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> Opponents | None:
    """Two-means from these centres, leaving outliers out. None if either cluster is too small to be a team."""
    points = samples[:, _DRESS] * scales
    for _ in range(K_MEANS_ROUNDS):
        away = distances(centres, points)
        members = away < np.minimum(away[::-1], TEAM_RADIUS)
        counts = members.sum(1)
        if counts.min() < MIN_TEAM_SHARE * len(samples):
            return None
        means = members @ samples / counts[:, None]
        centres = means[:, _DRESS] * scales
    return Opponents(means[:, _DRESS], means[:, _SHIRT], counts / len(samples), float(np.median(away.min(0))), scales)


def _are_apart(found: Opponents, least_difference: float, least_radii: float = MIN_SEPARATION_RADII) -> bool:
    """Opponents never wear the same shirt, though two team-mates in different light can look far apart."""
    colours_differ = np.linalg.norm(found.shirts[0] - found.shirts[1]) >= least_difference
    shirts_differ = colours_differ or abs(found.axis[-1]) >= MIN_SEPARATION
    return bool(shirts_differ and np.linalg.norm(found.axis) >= max(MIN_SEPARATION, least_radii * found.radius))
