"""The tracking step for a plain model."""

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.class_names import is_ball
from rtseg.track.estimates import Estimate
from rtseg.track.patches import PatchTracker

SURE_SCORE, PROVING_S = 0.85, 0.1  # either confirms a patch
COAST_S, MEMORY_S = 0.22, 1.0  # how long a hidden one is reported, and how long it keeps its id


class PlainTracker:
    def __init__(self, classes: tuple[str, ...], size: tuple[int, int]) -> None:
        self._ball_labels = {label for label, name in enumerate(classes) if is_ball(name)}
        self._size, self._patches = size, PatchTracker(MEMORY_S)

    def update(self, patches: np.ndarray, motion: Motion) -> list[Estimate]:
        """What the user sees in this frame: at most one ball, which comes last."""
        self._patches.update(patches, motion)
        others, balls = [], []
        for track in self._patches.tracks:
            if not track.unseen_s and (track.score > SURE_SCORE or track.seen_s >= PROVING_S or motion.is_cut):
                self._patches.confirm(track)
            if not track.track_id or track.unseen_s > min(COAST_S, track.seen_s / 2) or not track.is_inside(self._size):
                continue
            if track.label in self._ball_labels:
                balls.append(track.estimate)
            else:
                others.append(track.estimate)
        return others + sorted(balls, key=lambda ball: ball.unseen_s)[:1]
