"""The stages after a plain network, whose classes are its own: its scenery is smoothed and its patches tracked."""

import cv2
import numpy as np

from rtseg.backends.engine import Shapes
from rtseg.camera.motion import Motion
from rtseg.core.class_names import is_ball
from rtseg.core.jit import kernel
from rtseg.core.results import Team
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.blobs import find_blobs
from rtseg.detect.leads import leads, weak_patches
from rtseg.masks.background import BackgroundSmoother
from rtseg.masks.compose import paint_classes
from rtseg.network.heads import MAX_LEAD, Outputs
from rtseg.network.model import Model
from rtseg.pipeline.scene import Scene, to_object
from rtseg.track.patches import PatchTracker
from rtseg.video.frame import Frame

MIN_PATCH, MIN_BALL = 96, 16  # input pixels
MAX_PATCHES = 200
SURE_SCORE, PROVING_S = 0.85, 0.1
COAST_S, MEMORY_S = 0.22, 1.0


class PlainAnalyser:
    def __init__(self, model: Model, shapes: Shapes, pins: tuple[Team, Team], stopwatch: Stopwatch) -> None:
        self._classes, self._shapes, self._pins, self._stopwatch = model.classes, shapes, pins, stopwatch
        is_object = np.isin(model.classes, model.objects)
        self._objects, self._scenery = np.flatnonzero(is_object), np.flatnonzero(~is_object)
        self._least_leads = model.least_leads
        self._smoother, self._tracker = BackgroundSmoother(), PatchTracker(MEMORY_S)

    def analyse(self, frame: Frame, motion: Motion, outputs: Outputs, with_mask: bool, smoothing: bool) -> Scene:
        logits, mask = outputs["logits"], np.empty((0, 0), np.uint8)
        with self._stopwatch("objects"):
            ahead = leads(logits, self._objects)
            for index, lead in zip(self._objects, ahead, strict=True):
                if (least := self._least_leads.get(self._classes[index])) and (weak := weak_patches(lead, least)).any():
                    logits = logits.copy()
                    logits[weak, index] -= lead[weak] + MAX_LEAD
                    lead[weak] = -MAX_LEAD
            self._tracker.update(self._patches(ahead), motion)
            for track in self._tracker.tracks:
                if not track.unseen_s and (track.score > SURE_SCORE or track.seen_s >= PROVING_S or motion.is_cut):
                    self._tracker.confirm(track)
            tracks = [t for t in self._tracker.tracks if t.number and t.unseen_s <= min(COAST_S, t.seen_s / 2)]
            tracks = [t for t in tracks if (t.centre > 0).all() and (t.centre < self._shapes.input_size).all()]
            balls = sorted((t for t in tracks if is_ball(self._classes[t.kind])), key=lambda t: t.unseen_s)
            tracks = [t for t in tracks if not is_ball(self._classes[t.kind])] + balls[:1]
            objects = [
                to_object(self._shapes, t.number, t.kind, t.box.tolist(), t.score, t.unseen_s, self._classes[t.kind])
                for t in tracks
            ]
        if with_mask and smoothing and len(self._scenery) > 1:
            with self._stopwatch("smoothing"):
                logits = self._smoothed(logits, ahead.max(0, initial=-MAX_LEAD), motion)
        if with_mask:
            with self._stopwatch("mask"):
                mask = paint_classes(logits, *frame.size[::-1])
        return Scene(mask, objects, self._pins)

    def _patches(self, ahead: np.ndarray) -> np.ndarray:
        stride = self._shapes.input_size[1] // ahead.shape[1]
        rows = [np.empty((0, 6))]
        for index, lead in zip(self._objects, ahead, strict=True):
            are_balls = is_ball(self._classes[index])
            blobs = find_blobs(lead, max(1, (MIN_BALL if are_balls else MIN_PATCH) // stride**2))
            blobs = blobs[np.argsort(-blobs[:, 5] * blobs[:, 4] ** 0.1)[: 1 if are_balls else MAX_PATCHES]]
            rows.append(np.c_[blobs[:, :4] * stride, np.full(len(blobs), index), blobs[:, 5]])
        return np.vstack(rows)

    def _smoothed(self, logits: np.ndarray, object_lead: np.ndarray, motion: Motion) -> np.ndarray:
        """Only the order among the scenery changes. Objects move on their own, and would leave ghosts."""
        scenery = np.ascontiguousarray(logits[..., self._scenery])
        best = _best(scenery)
        scores = cv2.resize(np.maximum(scenery - best, -MAX_LEAD), motion.luma.shape[::-1])
        scores = self._smoother.update(scores, cv2.resize(object_lead, motion.fine_luma.shape[::-1]), motion)
        if motion.is_cut:
            return logits
        smoothed = logits.copy()
        smoothed[..., self._scenery] = cv2.resize(scores, logits.shape[1::-1]) + best
        return smoothed


@kernel
def _best(scores: np.ndarray) -> np.ndarray:
    best = scores[..., :1].copy()
    for y, x, index in np.ndindex(scores.shape):
        best[y, x, 0] = max(best[y, x, 0], scores[y, x, index])
    return best
