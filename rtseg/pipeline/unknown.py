"""The stage behind `--anomalies`: regions that stay anomalous become `unknown` objects."""

from typing import NamedTuple

import cv2
import numpy as np

from rtseg.core.classes import Label
from rtseg.core.geometry import centres, sides
from rtseg.core.homography import transform
from rtseg.core.results import TrackedObject
from rtseg.core.spaces import FrameSpaces
from rtseg.detect.anomalies import OUTLINE_SCORE, AnomalyScorer, find_regions, looks_like_graphic
from rtseg.pipeline.placing import beyond_lines
from rtseg.pipeline.ruling_out import IN_PLAY_MARGIN_M
from rtseg.pipeline.scene import Observation, Pictures, Scene, to_objects
from rtseg.track.patches import PatchTrack, PatchTracker
from rtseg.track.positions import feet_of

PERSISTENCE_S, COAST_S, MEMORY_S = 0.3, 0.3, 3.0
FIRST_ID = 1_000_001  # apart from the others, whose numbers must not change with this option
TAKEN_OVER_SHARE = 0.3  # of another object's box
MAX_CREDIT_S = 2.0  # having looked ordinary excuses looking odd for at most this long
FALL_REACH, FALL_S = 1.5, 0.8  # from where a track was lost to where he lies: in his heights, and in time


class _Ordinary(NamedTuple):
    """A tracked person or ball, in input pixels."""

    box: np.ndarray
    age_s: float
    lost_s: float = 0.0

    def explains(self, track: PatchTrack) -> bool:
        """Somebody who was lost just before it appeared has mostly fallen, and may lie to any side."""
        if self.lost_s and (self.lost_s > track.seen_s + FALL_S or self.age_s - self.lost_s < MAX_CREDIT_S):
            return False
        reach = FALL_REACH * sides(self.box).max() if self.lost_s else sides(self.box) / 2
        return bool((np.abs(track.centre - centres(self.box)) < reach).all())


def _contains(found: TrackedObject, x: float, y: float) -> bool:
    return 0 < x - found.x < found.w and 0 < y - found.y < found.h


def _is_beside_the_pitch(track: PatchTrack, seen: Observation) -> bool:
    """Boards, benches and photographers belong there."""
    to_pitch, size = seen.calibration.to_pitch, seen.calibration.pitch_size
    if to_pitch is None or size is None:
        return False
    places = transform(to_pitch, feet_of(seen.spaces.input_to_displayed.boxes(track.box[None])))
    return bool(beyond_lines(places, size)[0] > IN_PLAY_MARGIN_M)


def is_mistaken(known: TrackedObject, unknown: TrackedObject, scores: np.ndarray, spaces: FrameSpaces) -> bool:
    """Whether a "player" or "ball" is only the unknown object, as the other heads see it."""
    if not _contains(unknown, *known.centre):
        return False
    x0, y0, x1, y1 = spaces.displayed.to(spaces.input.of_map(scores)).boxes(known.box).astype(int)
    return bool((scores[y0 : y1 + 1, x0 : x1 + 1] > OUTLINE_SCORE).mean() > TAKEN_OVER_SHARE)


class UnknownAnalyser:
    def __init__(self, scorer: AnomalyScorer, label: int, is_still: bool) -> None:
        self._scorer, self._label = scorer, label
        self._persistence_s = 0 if is_still else PERSISTENCE_S
        self._tracker = PatchTracker(MEMORY_S, FIRST_ID)
        self._ordinary: dict[int, _Ordinary] = {}  # by track id

    def flag(self, scene: Scene, pictures: Pictures | None, seen: Observation) -> np.ndarray:
        """Change the scene inside the flagged regions only. Returns the scores, in units of the threshold."""
        scores, ground = self._scorer.score(seen.outputs, seen.picture)
        self._tracker.update(find_regions(scores, ground, self._label), seen.motion)
        self._follow_ordinary(scene, seen)
        for track in self._tracker.tracks:
            if not track.track_id and self._has_proved_itself(track, seen):
                self._tracker.confirm(track)
            if not track.track_id or track.unseen_s > COAST_S or not track.is_inside(seen.spaces.input.size):
                continue
            estimate = track.estimate._replace(label=self._label)  # a `Label` again, where it was one
            (found,) = to_objects([estimate], seen.spaces, {self._label: str(Label.UNKNOWN)})
            scene.objects = [
                o for o in scene.objects if o.label == self._label or not is_mistaken(o, found, scores, seen.spaces)
            ]
            scene.objects.append(found)
            if pictures and not track.unseen_s:
                self._paint(pictures.mask, track, scores, seen.spaces)
        return scores

    def _follow_ordinary(self, scene: Scene, seen: Observation) -> None:
        motion, step_s, to_input = seen.motion, seen.motion.elapsed_s, seen.spaces.displayed.to(seen.spaces.input)
        known = {
            track_id: _Ordinary(motion.move(box.reshape(2, 2)).ravel(), age_s + step_s, lost_s + step_s)
            for track_id, (box, age_s, lost_s) in self._ordinary.items()
            if lost_s < MAX_CREDIT_S and not motion.is_cut
        }
        for found in scene.objects:
            age_s = known[found.track_id].age_s if found.track_id in known else step_s
            known[found.track_id] = _Ordinary(to_input.boxes(found.box), age_s)
        self._ordinary = known

    def _has_proved_itself(self, track: PatchTrack, seen: Observation) -> bool:
        if track.unseen_s or track.seen_s < self._persistence_s or _is_beside_the_pitch(track, seen):
            return False
        if looks_like_graphic(track.box, seen.outputs["picture"]) and not track.moves_with_pitch:
            return False
        # It may lie on an object that looked ordinary for longer than it has looked odd: a diving keeper.
        age_s = max((each.age_s for each in self._ordinary.values() if each.explains(track)), default=0)
        return track.seen_s >= min(age_s - track.seen_s, MAX_CREDIT_S)

    def _paint(self, mask: np.ndarray, track: PatchTrack, scores: np.ndarray, spaces: FrameSpaces) -> None:
        x0, y0, x1, y1 = spaces.input.to(spaces.input.of_map(scores)).boxes(track.box).astype(int)
        left, top, right, bottom = spaces.input_to_picture.boxes(track.box).round().astype(int)
        area = mask[top:bottom, left:right]
        if area.size:
            area[cv2.resize(scores[y0:y1, x0:x1], area.shape[::-1]) > OUTLINE_SCORE] = self._label
