"""Joins the steps after a soccer network: detecting, the second look, tracking, smoothing and composing."""

from dataclasses import replace

import numpy as np

from rtseg.core.classes import Label
from rtseg.core.results import Team, TrackedObject
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.decoders import people_decoder
from rtseg.detect.soccer import Detections, detect
from rtseg.masks.background import BackgroundSmoother
from rtseg.masks.compose import paint_ball, paint_classes, paint_people
from rtseg.masks.edges import soft_coverage
from rtseg.masks.instances import instance_values
from rtseg.masks.matte import class_matte, lay_ball, lay_people
from rtseg.masks.outlines import OutlineSmoother
from rtseg.network.model import Model
from rtseg.pipeline.placing import metres_off_pitch
from rtseg.pipeline.ruling_out import rule_out_balls, rule_out_goals
from rtseg.pipeline.scene import Composing, Observation, Scene, to_objects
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
        composing: Composing,
    ) -> None:
        self._classes, self._decoder, self._second_look = model.mask_classes, people_decoder(model), second_look
        self._tracker = SoccerTracker(input_size, pins)
        self._background, self._outlines = BackgroundSmoother(), OutlineSmoother()
        self._stopwatch, self._composing = stopwatch, composing

    def analyse(self, seen: Observation) -> Scene:
        with self._stopwatch("detection"):
            rule_out_goals(seen.outputs["background"], seen.calibration, seen.spaces)
            found = detect(seen.outputs, self._decoder)
        with self._stopwatch("second_look"):
            found = rule_out_balls(self._look_again(found, seen), seen.calibration, seen.spaces)
        with self._stopwatch("tracking"):
            found.people["off_pitch_m"] = metres_off_pitch(found.people["box"], seen)[:, None]
            if seen.calibration.view == "main" and (to_pitch := seen.calibration.to_pitch) is not None:
                found = replace(found, to_pitch=to_pitch @ seen.spaces.input_to_displayed.matrix)
            tracked = self._tracker.update(found, seen.motion)
            objects = to_objects(tracked.estimates, seen.spaces, self._classes)
        scene = Scene(objects, tracked.teams)
        if self._composing.masks:
            self._compose(scene, seen, tracked.people, objects[-1] if tracked.ball else None)
        return scene

    def _look_again(self, found: Detections, seen: Observation) -> Detections:
        balls = found.balls
        for region in self._second_look.requests(balls, self._tracker.expect_ball(seen.motion), seen.spaces):
            balls = self._second_look.judge(balls, region, seen.picture, seen.spaces)
        return replace(found, balls=balls)

    def _compose(self, scene: Scene, seen: Observation, people: np.ndarray, ball: TrackedObject | None) -> None:
        background, outline, spaces = seen.outputs["background"], seen.outputs["people"], seen.spaces
        if self._composing.smoothing:
            with self._stopwatch("smoothing"):
                background = self._background.update(background, outline, seen.motion)
                outline = self._outlines.update(outline, seen.motion)
        with self._stopwatch("mask"):
            mask = scene.mask = paint_classes(background, spaces.picture.size.height, spaces.picture.size.width)
            owners = self._decoder.owners(seen.outputs, people["box"])
            labels = np.ascontiguousarray(people["label"], np.uint8)
            paint_people(mask, outline, owners, labels)
            # A predicted ball is hidden.
            ball_box = spaces.displayed.to(spaces.picture).boxes(ball.box) if ball and ball.state == "seen" else None
            if ball_box is not None:
                paint_ball(mask, ball_box)
        if self._composing.instances:
            with self._stopwatch("instances"):
                scene.owners, scene.owner_ids = np.zeros_like(mask), tuple(people["id"].tolist())
                paint_people(scene.owners, outline, owners, instance_values(len(people)))
        if wanted := self._composing.matte_of:
            with self._stopwatch("matte"):
                scene.matte = class_matte(background, wanted, seen.picture.planes)
                is_wanted = np.isin(np.append(labels, Label.PERSON), wanted)
                lay_people(scene.matte, soft_coverage(outline, *seen.picture.planes), owners, is_wanted)
                if ball_box is not None:
                    lay_ball(scene.matte, ball_box, Label.BALL in wanted)
