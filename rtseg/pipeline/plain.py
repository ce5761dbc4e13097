"""Joins the steps after a plain network, whose classes are its own: its patches are tracked, its scenery smoothed."""

from collections.abc import Callable
from functools import partial

from rtseg.core.results import Team
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.patches import PatchDetections, PatchDetector
from rtseg.masks.compose import paint_classes
from rtseg.masks.matte import class_matte
from rtseg.masks.scenery import ScenerySmoother
from rtseg.network.model import Model
from rtseg.pipeline.scene import Composing, Observation, Pictures, Scene, to_objects
from rtseg.track.plain import PlainTracker


class PlainAnalyser:
    def __init__(
        self,
        model: Model,
        input_size: tuple[int, int],
        pins: tuple[Team, Team],
        stopwatch: Stopwatch,
        composing: Composing,
    ) -> None:
        self._classes, self._pins = model.classes, pins
        self._detector, self._tracker = PatchDetector(model), PlainTracker(model.classes, input_size)
        self._smoother = ScenerySmoother(model) if composing.smoothing else None
        self._stopwatch, self._composing = stopwatch, composing

    def prepare(self, seen: Observation) -> Callable[[], Scene]:
        logits = seen.outputs["logits"]
        with self._stopwatch("detection"):
            found = self._detector.detect(logits, seen.spaces.input)
        return partial(self._track, seen, found)

    def _track(self, seen: Observation, found: PatchDetections) -> Scene:
        with self._stopwatch("tracking"):
            objects = to_objects(self._tracker.update(found.patches, seen.motion), seen.spaces, self._classes)
        return Scene(objects, self._pins, partial(self._compose, seen, found))

    def _compose(self, seen: Observation, found: PatchDetections) -> Pictures:
        logits, size = found.logits, seen.spaces.picture.size
        if self._smoother:
            with self._stopwatch("smoothing"):
                logits = self._smoother.update(logits, found.object_leads, seen.motion)
        with self._stopwatch("mask"):
            pictures = Pictures(paint_classes(logits, size.height, size.width))
        if self._composing.matte_of:
            with self._stopwatch("matte"):
                pictures.matte = class_matte(logits, self._composing.matte_of, seen.picture.planes)
        return pictures
