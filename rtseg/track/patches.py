"""Follows patches of a mask from frame to frame, where no box head or kit tells more."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.geometry import match

REACH = 1.0  # of a patch's diagonal
REACH_PER_S = 250.0  # input pixels; a small patch, such as the ball, crosses many of its own widths a frame
MAX_SIZE_RATIO = 2.5


@dataclass
class PatchTrack:
    box: np.ndarray  # x0, y0, x1, y1
    kind: int
    score: float
    number: int = 0  # 0 until it has lasted
    seen_s: float = 0.0
    unseen_s: float = 0.0
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    # How far it has moved on the screen, and how far the pitch under it has.
    on_screen: np.ndarray = field(default_factory=lambda: np.zeros(2))
    underneath: np.ndarray = field(default_factory=lambda: np.zeros(2))

    @property
    def centre(self) -> np.ndarray:
        return (self.box[:2] + self.box[2:]) / 2


class PatchTracker:
    def __init__(self, memory_s: float, first_number: int = 1) -> None:
        self.tracks: list[PatchTrack] = []
        self._memory_s, self._numbers = memory_s, itertools.count(first_number)

    def confirm(self, track: PatchTrack) -> None:
        track.number = track.number or next(self._numbers)

    def update(self, patches: np.ndarray, motion: Motion) -> None:
        """A row of `patches` is x0, y0, x1, y1, kind, score."""
        elapsed_s = max(motion.elapsed_s, 1e-3)
        tracks = [] if motion.is_cut else self.tracks
        before = [track.centre for track in tracks]
        for track, centre in zip(tracks, before, strict=True):
            carried = motion.move(centre) - centre
            track.box = track.box + np.tile(carried + track.velocity * elapsed_s, 2)
            track.underneath, track.unseen_s = track.underneath + carried, track.unseen_s + elapsed_s
        rows, columns = match(self._costs(tracks, patches), 1.0)
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            track, expected = tracks[row], tracks[row].centre
            track.box, track.score = patches[column, :4].astype(float), float(patches[column, 5])
            gain = 1 - np.exp(-track.unseen_s / 0.15)
            track.velocity = track.velocity + gain * (track.centre - expected) / track.unseen_s
            track.seen_s, track.unseen_s = track.seen_s + elapsed_s, 0.0
        for track, centre in zip(tracks, before, strict=True):
            track.on_screen = track.on_screen + track.centre - centre
        self.tracks = [t for t in tracks if t.unseen_s <= (self._memory_s if t.number else min(t.seen_s, 0.1))]
        for column in np.delete(np.arange(len(patches)), columns).tolist():
            *box, kind, score = patches[column].tolist()
            self.tracks.append(PatchTrack(np.array(box), int(kind), score))

    @staticmethod
    def _costs(tracks: list[PatchTrack], patches: np.ndarray) -> np.ndarray:
        known = np.reshape([[*track.box, track.kind, track.unseen_s] for track in tracks], (-1, 1, 6))
        old, new = (np.linalg.norm(rows[..., 2:4] - rows[..., :2], axis=-1) for rows in (known, patches))
        gaps = np.linalg.norm(known[..., :2] + known[..., 2:4] - patches[:, :2] - patches[:, 2:4], axis=2) / 2
        reach = REACH * np.maximum(old, new) / 2 + REACH_PER_S * np.minimum(known[..., 5], 0.1)
        resized = np.abs(np.log(old / new)) / np.log(MAX_SIZE_RATIO)
        return gaps / reach + 0.4 * resized + 10 * (known[..., 4] != patches[:, 4])
