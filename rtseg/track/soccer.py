"""The tracking step for a soccer model: people, their roles and the ball. It sees detections, never pixels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.classes import Label
from rtseg.core.results import Team
from rtseg.detect.soccer import Detections
from rtseg.track.ball import BallTracker
from rtseg.track.daylight import Daylight
from rtseg.track.estimates import Estimate
from rtseg.track.numbers import NumberVotes
from rtseg.track.people import PeopleTracker
from rtseg.track.roles import Roles, are_staff


@dataclass(frozen=True)
class Tracked:
    """Whom and what the user sees in one frame, in input pixels."""

    people: np.ndarray  # of `people.TRACK`
    numbers: dict[int, int]  # the sure shirt numbers, by track id
    ball: Estimate | None
    teams: tuple[Team, Team]

    @cached_property
    def in_play(self) -> np.ndarray:
        """The people but for staff, who are in the mask and are no objects."""
        return self.people.compress(~are_staff(self.people))

    @property
    def estimates(self) -> list[Estimate]:
        """Those in play in their order, and then the ball."""
        columns = (self.in_play[name].tolist() for name in ("id", "label", "box", "score", "unseen_s"))
        people = [
            Estimate(track_id, Label(label), box, score, unseen_s, self.numbers.get(track_id))
            for track_id, label, box, score, unseen_s in zip(*columns, strict=True)
        ]
        return [*people, self.ball] if self.ball else people


@dataclass(frozen=True)
class Expected:
    """Where to look in the next frame, in input pixels."""

    people: np.ndarray  # (n, 4) boxes
    ball: np.ndarray | None  # its likeliest position
    ball_areas: np.ndarray  # (n, 4) boxes, in one of which it should be
    is_ball_lost: bool  # it has just left all those areas, and may be anywhere


class SoccerTracker:
    """For each frame, call `predict`, look at the frame, and call `update`. Then add readings to `numbers`."""

    def __init__(self, size: tuple[int, int], pins: tuple[Team, Team]) -> None:
        self.numbers, self._pins = NumberVotes(), pins
        self._people, self._roles = PeopleTracker(size), Roles((pins[0].colour, pins[1].colour))
        self._daylight = Daylight()
        self._ball = BallTracker(size)
        self._ball_id: int | None = None

    def predict(self, motion: Motion) -> Expected:
        ball = self._ball.predict(motion)
        return Expected(self._people.predict(motion), ball, self._ball.search_areas(), self._ball.is_just_lost)

    def update(self, found: Detections, motion: Motion) -> Tracked:
        self._daylight.correct(found.people, motion.elapsed_s)
        self._people.update(found.people, motion, found.searched, found.to_pitch)
        self._people.split(self._roles.update(self._people.tracks, found.goal, motion.elapsed_s))
        people, numbers = self._recognise(motion.elapsed_s)
        return Tracked(people, numbers, self._follow_ball(found, people["box"], motion), self._teams())

    def _recognise(self, elapsed_s: float) -> tuple[np.ndarray, dict[int, int]]:
        """The people whom the user sees, with their ids put right by their shirt numbers, and those numbers."""
        people = self._people.tracks.compress(self._people.reported())
        self.numbers.follow(people, elapsed_s)
        numbers, is_renamed = self.numbers.numbers(), False
        for track_id, worn, unseen_s in people[["id", "number", "unseen_s"]].tolist():
            number = worn if unseen_s else numbers.get(track_id, worn)
            if number != worn and (new_id := self._people.recognise(track_id, number)) != track_id:
                self.numbers.rename(track_id, new_id)
                numbers[new_id], is_renamed = numbers.pop(track_id), True
        return self._people.tracks.compress(self._people.reported()) if is_renamed else people, numbers

    def _follow_ball(self, found: Detections, people: np.ndarray, motion: Motion) -> Estimate | None:
        if motion.is_cut:
            self._ball_id = None
        path = self._ball.update(found.balls, people, found.ground, motion.elapsed_s, found.searched)
        if path is None:
            return None
        if self._ball_id is None:
            self._ball_id = self._people.new_id()
        return Estimate(self._ball_id, Label.BALL, path.box, path.probability, path.unseen_s)

    def _teams(self) -> tuple[Team, Team]:
        if (teams := self._roles.kits.teams) is None:
            return self._pins
        first, second = (
            replace(pin, colour=pin.colour or (red, green, blue))
            for pin, (red, green, blue) in zip(self._pins, teams.shirts.astype(int).tolist(), strict=True)
        )
        return first, second
