"""The stages after the soccer network: people and their teams, the ball, smoothing and the mask."""

from dataclasses import replace

import numpy as np

from rtseg.backends.engine import Engine, Shapes
from rtseg.camera.motion import Motion
from rtseg.core.classes import Label
from rtseg.core.results import Team, TrackedObject
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.ball import find_candidates, look_closer, places_in_doubt
from rtseg.detect.people import find_people
from rtseg.masks.background import BackgroundSmoother
from rtseg.masks.compose import compose_mask
from rtseg.masks.outlines import OutlineSmoother
from rtseg.network import heads
from rtseg.network.heads import Outputs
from rtseg.network.model import Model
from rtseg.pipeline.scene import Scene, to_object
from rtseg.track.ball import BallTracker
from rtseg.track.people import PeopleTracker
from rtseg.track.roles import Roles
from rtseg.video.frame import Frame


class SoccerAnalyser:
    def __init__(
        self, model: Model, shapes: Shapes, look_engine: Engine, pins: tuple[Team, Team], stopwatch: Stopwatch
    ) -> None:
        self._priors, self._shapes, self._look_engine = model.priors, shapes, look_engine
        self._pins, self._stopwatch = pins, stopwatch
        self._background, self._outlines = BackgroundSmoother(), OutlineSmoother()
        self._people = PeopleTracker(shapes.input_size)
        self._roles = Roles((pins[0].colour, pins[1].colour))
        self._ball, self._ball_id = BallTracker(shapes.input_size), 0

    def analyse(self, frame: Frame, motion: Motion, outputs: Outputs, with_mask: bool, smoothing: bool) -> Scene:
        with self._stopwatch("people"):
            # From the frame's own scores, so that objects are the same with and without smoothing.
            ground = outputs["background"][..., Label.GROUND] == 0
            goal = np.argwhere(outputs["background"][::2, ::2, Label.GOAL_BAR] == 0)[:, ::-1] * 2 * heads.STRIDE
            self._people.update(find_people(outputs, ground, self._priors), motion)
            self._roles.update(self._people.tracks, goal, motion)
            people = self._people.tracks[self._people.reported()]
            rows = zip(*(people[name].tolist() for name in ("id", "label", "box", "score", "unseen_s")), strict=True)
            objects = [to_object(self._shapes, number, Label(label), *rest) for number, label, *rest in rows]
        with self._stopwatch("ball"):
            ball = self._follow_ball(frame, outputs, people["box"], ground, motion)
        background, outline, mask = outputs["background"], outputs["people"], np.empty((0, 0), np.uint8)
        if with_mask and smoothing:
            with self._stopwatch("smoothing"):
                background = self._background.update(background, outline, motion)
                outline = self._outlines.update(outline, motion)
        if with_mask:
            with self._stopwatch("mask"):
                mask = compose_mask(frame.size, background, outline, people, ball)
        return Scene(mask, [*objects, ball] if ball else objects, self._teams())

    def _follow_ball(
        self, frame: Frame, outputs: Outputs, people: np.ndarray, ground: np.ndarray, motion: Motion
    ) -> TrackedObject | None:
        self._ball_id *= not motion.is_cut
        candidates = find_candidates(outputs)
        for place in places_in_doubt(candidates, self._ball.predict(motion)):
            candidates = look_closer(self._look_engine, frame, self._shapes, place, candidates)
        path = self._ball.update(candidates, people, ground, motion.elapsed_s)
        if path is None:
            return None
        self._ball_id = self._ball_id or self._people.new_id()
        box = np.r_[path.position - path.size / 2, path.position + path.size / 2].tolist()
        return to_object(self._shapes, self._ball_id, Label.BALL, box, path.probability, path.unseen_s)

    def _teams(self) -> tuple[Team, Team]:
        if self._roles.teams.kits is None:
            return self._pins
        first, second = (
            replace(pin, colour=pin.colour or (red, green, blue))
            for pin, (red, green, blue) in zip(self._pins, self._roles.teams.shirts.astype(int).tolist(), strict=True)
        )
        return first, second
