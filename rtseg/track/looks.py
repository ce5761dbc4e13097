"""Measures how unlike two looks are. A look is a kit, the traits and the shirt's pattern.

Light and pose change several of those values together, so the measure is Mahalanobis's, under the covariance of one
person's look from frame to frame. Each match teaches its own.
"""

import numpy as np

from rtseg.detect.kits import KIT_SIZE, TRAITS_SIZE

LOOK_SIZE = KIT_SIZE + TRAITS_SIZE + 1
# The deviations in a wide broadcast view, which hold until the match has shown more than so many sightings.
_USUAL_DEVIATIONS = np.r_[np.resize((0.09, 0.03, 0.05), KIT_SIZE), np.resize((0.18, 0.06, 0.1), TRAITS_SIZE), 0.05]
PRIOR_SIGHTINGS, REMEMBERED_SIGHTINGS = 100, 5000
PRIOR_SHARE = 0.1  # of the usual variances is always added, so that no value is trusted without limit
REFIT_SIGHTINGS = 100
MAX_TAUGHT_UNLIKENESS = 3.0  # a sighting further out counts less, as it may show somebody else


def looks_of(people: np.ndarray) -> np.ndarray:
    """(n, LOOK_SIZE), from an array of `DETECTION`."""
    return np.concatenate([people["kit"], people["traits"], people["pattern"]], axis=1)


class LookMetric:
    def __init__(self) -> None:
        self._scatter, self._sightings = PRIOR_SIGHTINGS * np.diag(_USUAL_DEVIATIONS**2), float(PRIOR_SIGHTINGS)
        self._refit()

    def unlikeness(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For each pair of looks. It is about 1 between a clear sighting and the same person's average."""
        first, second = first @ self._whitening, second @ self._whitening
        squares = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
        return np.maximum(squares - 2 * first @ second.T, 1e-3)

    def learn(self, changes: np.ndarray) -> None:
        """From clear sightings, each less its person's average."""
        unlikeness = ((changes @ self._whitening) ** 2).sum(1, keepdims=True)
        self._scatter += changes.T @ (changes / np.maximum(unlikeness / MAX_TAUGHT_UNLIKENESS, 1))
        self._sightings += len(changes)
        if self._sightings > self._fitted_sightings + REFIT_SIGHTINGS:
            self._refit()

    def _refit(self) -> None:
        covariance = self._scatter / self._sightings
        self._fitted_sightings = self._sightings = min(self._sightings, REMEMBERED_SIGHTINGS)
        self._scatter = covariance * self._sightings
        root = np.linalg.cholesky(LOOK_SIZE * (covariance + PRIOR_SHARE * np.diag(_USUAL_DEVIATIONS**2)))
        self._whitening = np.linalg.inv(root).T
