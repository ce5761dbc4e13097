"""Scores each frame's homography against a labelled camera."""

from collections.abc import Sequence

import numpy as np

from rtseg.core.errors import UsageError
from rtseg.core.homography import transform
from rtseg.core.results import FrameRecord
from rtseg.datasets.cameras import LabelledCamera

GRID_SIDE = 8
PLACED_M, MISPLACED_M = 1.0, 3.0


class CalibrationScorer:
    """`errors_m` has the position error of each labelled frame that shows the pitch: NaN if it got no homography."""

    def __init__(self, camera: LabelledCamera, size: tuple[int, int]) -> None:
        self._camera, self._frames = camera, 0
        self._grid = (np.mgrid[:GRID_SIDE, :GRID_SIDE].reshape(2, -1).T + 0.5) / GRID_SIDE * size
        self.errors_m: list[float] = []

    def add(self, record: FrameRecord) -> None:
        self._frames, labels = record.frame + 1, self._camera.homographies
        if record.frame >= len(labels) or (label := labels[record.frame]) is None:
            return
        truth = transform(np.linalg.inv(label), self._grid)
        on_pitch = (2 * np.abs(truth) <= self._camera.pitch).all(1)
        if on_pitch.any():
            gaps = np.linalg.norm(record.to_pitch(self._grid[on_pitch]) - truth[on_pitch], axis=1)
            # Ground that a homography puts above the horizon is as wrong as can be.
            self.errors_m.append(np.nan if record.homography is None else np.where(np.isnan(gaps), np.inf, gaps).mean())

    def check_length(self) -> None:
        if (labelled := len(self._camera.homographies)) != self._frames:
            raise UsageError(f"{self._camera.path}: has {labelled} homographies, and its video {self._frames} frames")


def calibration_scores(errors_m: Sequence[float]) -> dict[str, float]:
    if not len(errors := np.array(errors_m)):
        return {}
    answered = errors[~np.isnan(errors)]
    median = float(np.median(answered)) if len(answered) else np.nan
    return {
        "position_error_m": median if np.isfinite(median) else np.nan,  # JSON has no infinity
        "placed": float((errors < PLACED_M).mean()),
        "misplaced": float((errors > MISPLACED_M).mean()),
    }
