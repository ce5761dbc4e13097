"""The stage behind `--anomalies`: regions that stay anomalous become `unknown` objects."""

import cv2
import numpy as np

from rtseg.backends.engine import Shapes
from rtseg.camera.motion import Motion
from rtseg.core.class_names import ground_index
from rtseg.core.classes import Label
from rtseg.core.results import TrackedObject
from rtseg.detect.anomalies import OUTLINE_SCORE, find_regions, may_be_graphic
from rtseg.detect.sml import sml_steps
from rtseg.network.heads import STRIDE, Outputs
from rtseg.network.model import Model
from rtseg.pipeline.scene import Scene, to_object
from rtseg.track.patches import PatchTrack, PatchTracker

# docs/anomalies.md says how these two were calibrated.
FOREIGN_THRESHOLD, SML_THRESHOLD = 1.1, 3.0
PERSISTENCE_S, COAST_S, MEMORY_S = 0.3, 0.3, 3.0
FIRST_ID = 1_000_001  # apart from the others, whose numbers must not change with this option
TAKEN_OVER_SHARE = 0.3
MAX_CREDIT_S = 2.0


class UnknownAnalyser:
    """Scores with the model's foreign head, and with Standardized Max Logits where it has none."""

    def __init__(
        self, model: Model, precision: str, shapes: Shapes, index: int, sensitivity: float, is_still: bool
    ) -> None:
        self._statistics = None if model.has_foreign_head else model.statistics_for(precision)
        self._shapes, self._sensitivity = shapes, sensitivity
        self._label = index if model.is_plain else Label.UNKNOWN
        self._ground = ground_index(model.classes)
        self._persistence_s = 0 if is_still else PERSISTENCE_S
        self._tracker = PatchTracker(MEMORY_S, FIRST_ID)
        self._ages_s: dict[int, float] = {}  # of the other objects, by track

    def _maps(self, outputs: Outputs, size: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        if self._statistics is None:
            softplus = cv2.log(1 + cv2.exp(outputs["foreign"].clip(-30, 30)))
            return softplus * (self._sensitivity / FOREIGN_THRESHOLD), outputs["background"][..., Label.GROUND] == 0
        labels, steps = sml_steps(outputs["logits"], self._statistics)
        ground = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST) == self._ground
        return cv2.resize(steps[-1], size) * (self._sensitivity / SML_THRESHOLD), ground

    def flag(self, scene: Scene, motion: Motion, outputs: Outputs) -> np.ndarray:
        """Change the scene inside the flagged regions only. Returns the scores, in units of the threshold."""
        scores, ground = self._maps(outputs, motion.luma.shape[::-1])
        self._tracker.update(find_regions(scores, ground), motion)
        self._ages_s = {o.track_id: self._ages_s.get(o.track_id, 0) + motion.elapsed_s for o in scene.objects}
        for track in self._tracker.tracks:
            is_due = not track.number and not track.unseen_s and track.seen_s >= self._persistence_s
            if is_due and not (may_be_graphic(track, outputs["picture"]) or self._is_somebody(track, scene)):
                self._tracker.confirm(track)
            is_inside = (track.centre > 0).all() and (track.centre < self._shapes.input_size).all()
            if not track.number or track.unseen_s > COAST_S or not is_inside:
                continue
            found = to_object(
                self._shapes, track.number, self._label, track.box.tolist(), track.score, track.unseen_s, "unknown"
            )
            scene.objects = [
                o for o in scene.objects if o.class_name == "unknown" or not self._is_mistaken(o, found, scores)
            ]
            scene.objects.append(found)
            if scene.mask.size and not track.unseen_s:
                x0, y0, x1, y1 = (track.box / STRIDE).astype(int)
                area = scene.mask[round(found.y) : round(found.y + found.h), round(found.x) : round(found.x + found.w)]
                if area.size:
                    area[cv2.resize(scores[y0:y1, x0:x1], area.shape[::-1]) > OUTLINE_SCORE] = self._label
        return scores

    def _is_somebody(self, track: PatchTrack, scene: Scene) -> bool:
        """Whether it lies on an object that looked ordinary for longer than this has looked odd: a diving keeper."""
        x, y = track.centre * self._shapes.frame_size / self._shapes.input_size
        ages_s = (self._ages_s.get(o.track_id, 0) for o in scene.objects if 0 < x - o.x < o.w and 0 < y - o.y < o.h)
        return track.seen_s < min(max(ages_s, default=0) - track.seen_s, MAX_CREDIT_S)

    def _is_mistaken(self, known: TrackedObject, unknown: TrackedObject, scores: np.ndarray) -> bool:
        """Whether a "player" or "ball" is only the unknown object, as the other heads see it."""
        x, y = known.centre
        if not (0 < x - unknown.x < unknown.w and 0 < y - unknown.y < unknown.h):
            return False
        x0, y0, x1, y1 = (np.multiply(known.box, len(scores) / self._shapes.frame_size[1])).astype(int)
        return bool((scores[y0 : y1 + 1, x0 : x1 + 1] > OUTLINE_SCORE).mean() > TAKEN_OVER_SHARE)
