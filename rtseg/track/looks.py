"""Measures how unlike two looks are.

Light and pose change several of a look's values together, so the measure is Mahalanobis's, under the covariance of one
person's look from frame to frame. Each match teaches its own.
"""

import numpy as np

from rtseg.core.jit import kernel
from rtseg.detect.kits import KIT_SIZE, LOOK_SIZE, TRAITS_SIZE

# The deviations in a wide broadcast view, which hold until the match has shown more than so many sightings.
_USUAL_DEVIATIONS = np.r_[np.resize((0.09, 0.03, 0.05), KIT_SIZE), np.resize((0.18, 0.06, 0.1), TRAITS_SIZE), 0.05]
PRIOR_SIGHTINGS, REMEMBERED_SIGHTINGS = 100, 5000
PRIOR_SHARE = 0.1  # of the usual variances is always added, so that no value is trusted without limit
REFIT_SIGHTINGS = 100
MAX_TAUGHT_UNLIKENESS = 3.0  # a sighting further out counts less, as it may show somebody else


@kernel
def unlikeness(first: np.ndarray, second: np.ndarray, whitening: np.ndarray) -> float:
    """Of two looks. It is about 1 between a clear sighting and the same person's average."""
    total = 0.0
    for row in range(LOOK_SIZE):
        whitened = np.float32(0)
        for column in range(LOOK_SIZE):
            whitened += whitening[row, column] * (first[column] - second[column])
        total += float(whitened * whitened)
    return max(total, 1e-3)


class LookMetric:
    """Its `whitening` is for `unlikeness`."""

    def __init__(self) -> None:
        self._scatter, self._sightings = PRIOR_SIGHTINGS * np.diag(_USUAL_DEVIATIONS**2), float(PRIOR_SIGHTINGS)
        self._refit()

    def learn(self, changes: np.ndarray) -> None:
        """From clear sightings, each less its person's average."""
        surprises = np.square(changes @ self.whitening.T).sum(1, keepdims=True)
        self._scatter += changes.T @ (changes / np.maximum(surprises / MAX_TAUGHT_UNLIKENESS, 1))
        self._sightings += len(changes)
        if self._sightings > self._fitted_sightings + REFIT_SIGHTINGS:
            self._refit()

    def _refit(self) -> None:
        covariance = self._scatter / self._sightings
        self._fitted_sightings = self._sightings = min(self._sightings, REMEMBERED_SIGHTINGS)
        self._scatter = covariance * self._sightings
        root = np.linalg.cholesky(LOOK_SIZE * (covariance + PRIOR_SHARE * np.diag(_USUAL_DEVIATIONS**2)))
        self.whitening = np.ascontiguousarray(np.linalg.inv(root), np.float32)
