"""Joins the steps after a plain network, whose classes are its own: its patches are tracked, its scenery smoothed."""

import numpy as np

from rtseg.core.results import Team
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.patches import PatchDetections, PatchDetector
from rtseg.masks.compose import paint_classes
from rtseg.masks.scenery import ScenerySmoother
from rtseg.network.model import Model
from rtseg.pipeline.scene import Observation, Scene, to_objects
from rtseg.track.plain import PlainTracker


class PlainAnalyser:
    def __init__(
        self,
        model: Model,
        input_size: tuple[int, int],
        pins: tuple[Team, Team],
        stopwatch: Stopwatch,
        *,
        with_masks: bool,
        smoothing: bool,
    ) -> None:
        self._classes, self._pins = model.classes, pins
        self._detector, self._tracker = PatchDetector(model), PlainTracker(model.classes, input_size)
        self._smoother = ScenerySmoother(model) if smoothing else None
        self._stopwatch, self._with_masks = stopwatch, with_masks

    def analyse(self, seen: Observation) -> Scene:
        with self._stopwatch("detection"):
            found = self._detector.detect(seen.outputs["logits"], seen.spaces.input)
        with self._stopwatch("tracking"):
            objects = to_objects(self._tracker.update(found.patches, seen.motion), seen.spaces, self._classes)
        return Scene(objects, self._pins, self._compose(seen, found) if self._with_masks else None)

    def _compose(self, seen: Observation, found: PatchDetections) -> np.ndarray:
        logits, size = found.logits, seen.spaces.picture.size
        if self._smoother:
            with self._stopwatch("smoothing"):
                logits = self._smoother.update(logits, found.object_leads, seen.motion)
        with self._stopwatch("mask"):
            return paint_classes(logits, size.height, size.width)
