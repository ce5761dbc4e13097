"""Joins the steps after a soccer network: detecting, the second look, tracking, smoothing and composing."""

from dataclasses import replace

import numpy as np

from rtseg.core.results import Team, TrackedObject
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.decoders import people_decoder
from rtseg.detect.soccer import Detections, detect
from rtseg.masks.background import BackgroundSmoother
from rtseg.masks.compose import paint_ball, paint_classes, paint_people
from rtseg.masks.outlines import OutlineSmoother
from rtseg.network.model import Model
from rtseg.pipeline.scene import Observation, Scene, to_objects
from rtseg.pipeline.second_look import SecondLook
from rtseg.track.soccer import SoccerTracker


class SoccerAnalyser:
    def __init__(
        self,
        model: Model,
        input_size: tuple[int, int],
        pins: tuple[Team, Team],
        second_look: SecondLook,
        stopwatch: Stopwatch,
        *,
        with_masks: bool,
        smoothing: bool,
    ) -> None:
        self._classes, self._decoder, self._second_look = model.mask_classes, people_decoder(model), second_look
        self._tracker = SoccerTracker(input_size, pins)
        self._background, self._outlines = BackgroundSmoother(), OutlineSmoother()
        self._stopwatch, self._with_masks, self._smoothing = stopwatch, with_masks, smoothing

    def analyse(self, seen: Observation) -> Scene:
        with self._stopwatch("detection"):
            found = detect(seen.outputs, self._decoder)
        with self._stopwatch("second_look"):
            found = self._look_again(found, seen)
        with self._stopwatch("tracking"):
            tracked = self._tracker.update(found, seen.motion)
            objects = to_objects(tracked.estimates, seen.spaces, self._classes)
        ball = objects[-1] if tracked.ball else None
        return Scene(objects, tracked.teams, self._compose(seen, tracked.people, ball) if self._with_masks else None)

    def _look_again(self, found: Detections, seen: Observation) -> Detections:
        balls = found.balls
        for region in self._second_look.requests(balls, self._tracker.expect_ball(seen.motion), seen.spaces):
            balls = self._second_look.judge(balls, region, seen.picture, seen.spaces)
        return replace(found, balls=balls)

    def _compose(self, seen: Observation, people: np.ndarray, ball: TrackedObject | None) -> np.ndarray:
        background, outline, spaces = seen.outputs["background"], seen.outputs["people"], seen.spaces
        if self._smoothing:
            with self._stopwatch("smoothing"):
                background = self._background.update(background, outline, seen.motion)
                outline = self._outlines.update(outline, seen.motion)
        with self._stopwatch("mask"):
            mask = paint_classes(background, spaces.picture.size.height, spaces.picture.size.width)
            owners = self._decoder.owners(seen.outputs, people["box"])
            paint_people(mask, outline, owners, np.ascontiguousarray(people["label"]))
            if ball and ball.state == "seen":  # a predicted one is hidden
                paint_ball(mask, spaces.displayed.to(spaces.picture).boxes(ball.box))
        return mask
