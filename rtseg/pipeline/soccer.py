"""Joins the steps that find a soccer model's objects: looking, detecting, the second look, tracking and numbers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rtseg.backends.engine import Engine
from rtseg.core.results import Team
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.boxes import SURE_SCORE
from rtseg.detect.decoders import people_decoder
from rtseg.detect.soccer import Detections, detect
from rtseg.network.model import Model
from rtseg.pipeline.composing import SoccerComposer
from rtseg.pipeline.numbers import read_backs
from rtseg.pipeline.placing import metres_off_pitch
from rtseg.pipeline.ruling_out import rule_out_balls
from rtseg.pipeline.scene import Composing, Observation, Scene, to_objects
from rtseg.pipeline.scout import Scout, Sight, whole_sight
from rtseg.pipeline.second_look import SecondLook, first_places, places_in_doubt
from rtseg.track.soccer import SoccerTracker


class SoccerAnalyser:
    def __init__(
        self,
        model: Model,
        input_size: tuple[int, int],
        pins: tuple[Team, Team],
        scout: Scout,
        second_look: SecondLook,
        number_engine: Engine,
        stopwatch: Stopwatch,
        composing: Composing,
    ) -> None:
        self._classes, self._decoder = model.mask_classes, people_decoder(model)
        self._scout, self._second_look, self._stopwatch = scout, second_look, stopwatch
        self._tracker, self._number_engine = SoccerTracker(input_size, pins), number_engine
        self._composer = SoccerComposer(self._decoder, composing, stopwatch)

    def prepare(self, seen: Observation) -> Callable[[], Scene]:
        return partial(self._analyse, seen, self._detect(seen, whole_sight(seen)) if seen.is_whole_due else None)

    def _detect(self, seen: Observation, sight: Sight) -> tuple[Sight, Detections]:
        with self._stopwatch("detection"):
            found = detect(sight.outputs, self._decoder, sight.scenery, sight.searched)
            found.people["off_pitch_m"] = metres_off_pitch(found.people, seen)
            if seen.calibration.view == "main" and (to_pitch := seen.calibration.to_pitch) is not None:
                found = replace(found, to_pitch=to_pitch @ seen.spaces.input_to_displayed.matrix)
        return sight, found

    def _analyse(self, seen: Observation, prepared: tuple[Sight, Detections] | None) -> Scene:
        with self._stopwatch("tracking"):
            expected = self._tracker.predict(seen.motion)
        sight, found = prepared or self._detect(seen, self._scout.look(seen, expected))
        if prepared:
            self._scout.remember(sight)
        with self._stopwatch("second_look"):
            balls = found.balls
            if seen.motion.is_cut:
                places = first_places(balls, found.people["box"][found.people["score"] > SURE_SCORE])
            else:
                places = places_in_doubt(balls, expected.ball)
            for region in self._second_look.regions(places, seen.spaces):
                balls = self._second_look.judge(balls, region, seen.picture, seen.spaces)
            found = rule_out_balls(replace(found, balls=balls), seen.calibration, seen.spaces)
        with self._stopwatch("tracking"):
            tracked = self._tracker.update(found, seen.motion)
            objects = to_objects(tracked.estimates, seen.spaces, self._classes)
        with self._stopwatch("numbers"):
            read_backs(self._tracker.numbers, tracked.in_play, seen.picture, seen.spaces, self._number_engine)
        ball = objects[-1] if tracked.ball else None
        compose = partial(self._composer.compose, seen, sight.outputs, tracked.people, ball)
        return Scene(objects, tracked.teams, compose, sight.scenery.ground)
