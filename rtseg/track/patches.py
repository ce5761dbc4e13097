"""Follows patches of a mask from frame to frame, where no box head or kit tells more. Lengths are in input pixels."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.geometry import centres, match, sides
from rtseg.track.estimates import Estimate

# A pair's cost is the distance between them as a share of the reach, and the change of size as a share of the most.
MAX_COST, SIZE_WEIGHT, OTHER_CLASS_COST = 1.0, 0.4, 10
MAX_SIZE_RATIO = 2.5
# The reach is half a patch's diagonal, and grows at this speed for this long: a small patch, such as the ball,
# crosses many of its own widths a frame.
REACH_PER_S, REACH_GROWS_S = 250.0, 0.1
VELOCITY_MEMORY_S = 0.15
UNCONFIRMED_S = 0.1  # how long a track without an id may go unseen
# A patch moves with the pitch if that has moved this far, and the patch has slipped by less than this share of it.
MIN_PAN, MAX_SLIP = 8.0, 0.4


@dataclass
class PatchTrack:
    box: np.ndarray  # x0, y0, x1, y1
    label: int
    score: float
    track_id: int = 0  # 0 until it is confirmed
    seen_s: float = 0.0
    unseen_s: float = 0.0
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    # How far it has moved on the screen, and how far the pitch under it has.
    on_screen: np.ndarray = field(default_factory=lambda: np.zeros(2))
    underneath: np.ndarray = field(default_factory=lambda: np.zeros(2))

    @property
    def centre(self) -> np.ndarray:
        return centres(self.box)

    @property
    def moves_with_pitch(self) -> bool:
        """A score graphic does not."""
        pan, slip = np.linalg.norm([self.underneath, self.on_screen - self.underneath], axis=1)
        return bool(pan > MIN_PAN and slip < MAX_SLIP * pan)

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.track_id, self.label, self.box.tolist(), self.score, self.unseen_s)

    def is_inside(self, size: tuple[int, int]) -> bool:
        return bool((self.centre > 0).all() and (self.centre < size).all())


def _costs(tracks: list[PatchTrack], patches: np.ndarray) -> np.ndarray:
    boxes = np.reshape([track.box for track in tracks], (-1, 1, 4))
    labels = np.array([track.label for track in tracks])[:, None]
    unseen_s = np.array([track.unseen_s for track in tracks])[:, None]
    old, new = (np.linalg.norm(sides(each), axis=-1) for each in (boxes, patches["box"]))
    gaps = np.linalg.norm(centres(boxes) - centres(patches["box"]), axis=2)
    reach = np.maximum(old, new) / 2 + REACH_PER_S * np.minimum(unseen_s, REACH_GROWS_S)
    resized = np.abs(np.log(old / new)) / np.log(MAX_SIZE_RATIO)
    return gaps / reach + SIZE_WEIGHT * resized + np.where(labels == patches["label"], 0, OTHER_CLASS_COST)


class PatchTracker:
    """Its user decides which tracks have proved themselves, and confirms them."""

    def __init__(self, memory_s: float, first_id: int = 1) -> None:
        self.tracks: list[PatchTrack] = []
        self._memory_s, self._ids = memory_s, itertools.count(first_id)

    def confirm(self, track: PatchTrack) -> None:
        track.track_id = track.track_id or next(self._ids)

    def update(self, patches: np.ndarray, motion: Motion) -> None:
        """`patches` is an array of `PATCH`, from a look at the whole frame."""
        elapsed_s = max(motion.elapsed_s, 1e-3)
        tracks = [] if motion.is_cut else self.tracks
        before = [track.centre for track in tracks]
        for track, centre in zip(tracks, before, strict=True):
            carried = motion.move(centre) - centre
            track.box = track.box + np.tile(carried + track.velocity * elapsed_s, 2)
            track.underneath, track.unseen_s = track.underneath + carried, track.unseen_s + elapsed_s
        rows, columns = match(_costs(tracks, patches), MAX_COST)
        for row, patch in zip(rows.tolist(), patches[columns], strict=True):
            track, expected = tracks[row], tracks[row].centre
            track.box, track.score = patch["box"], float(patch["score"])
            gain = 1 - np.exp(-track.unseen_s / VELOCITY_MEMORY_S)
            track.velocity = track.velocity + gain * (track.centre - expected) / track.unseen_s
            track.seen_s, track.unseen_s = track.seen_s + elapsed_s, 0.0
        for track, centre in zip(tracks, before, strict=True):
            track.on_screen = track.on_screen + track.centre - centre
        self.tracks = [
            t for t in tracks if t.unseen_s <= (self._memory_s if t.track_id else min(t.seen_s, UNCONFIRMED_S))
        ]
        for patch in np.delete(patches, columns):
            self.tracks.append(PatchTrack(patch["box"], int(patch["label"]), float(patch["score"])))
