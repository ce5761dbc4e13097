"""Learns the two teams' kits while the video plays, and keeps their names from swapping.

A broadcast shows other matches too, before its own and at half-time. Each pair of teams is remembered as a fixture,
so that none is learned over another.
"""

from collections import deque
from dataclasses import dataclass, field

import cv2
import numpy as np

from rtseg.core.results import Colour
from rtseg.detect.kits import SHIRT_LIGHTNESS
from rtseg.track.kit_clusters import (
    SAMPLE_SIZE,
    Opponents,
    distances,
    find_opponents,
    samples_of,
)
from rtseg.track.officials import Officials

RECENT_SAMPLES, LASTING_SAMPLES = 160, 160
WIDE_VIEW_PLAYERS = 5
# Once a fixture has been learned from this many samples, its kits are adjusted but never replaced.
SETTLED_SAMPLES = 300
PATIENT_SAMPLES = 50  # if so many show no two clear teams, blurred ones will do

# Another match is told by this many wide views in a row, with so many players of each team in a view.
# Staff and substitutes beside one team are fewer, or the other team is still there.
JUDGED_VIEWS, MIN_TEAM_PLAYERS = 5, 3.2
# The furthest that a team's kit strays: this distance, or this share of the way to its opponents' if that is more.
SAME_TEAM, SAME_TEAM_GAPS = 0.3, 0.4
REMEMBERED_FIXTURES = 8
SAME_AXIS = 0.7  # a cosine. Another light or camera moves both kits, but not the way from one to the other.
CLEAR_PIN = 20  # the Lab distance by which pins must fit better the other way round, to rename teams


def _no_samples() -> np.ndarray:
    return np.empty((0, SAMPLE_SIZE), np.float32)


@dataclass(eq=False)
class Fixture:
    """What has been learned of one match."""

    teams: Opponents | None = None  # A and then B
    officials: Officials = field(default_factory=Officials)
    recent: np.ndarray = field(default_factory=_no_samples)
    lasting: np.ndarray = field(default_factory=_no_samples)  # an even draw, which a long close-up cannot flush
    count: int = 0

    def remember(self, samples: np.ndarray, rng: np.random.Generator) -> None:
        self.recent = np.vstack([self.recent, samples])[-RECENT_SAMPLES:]
        room = LASTING_SAMPLES - len(self.lasting)
        self.lasting = np.vstack([self.lasting, samples[:room]])
        slots = rng.integers(self.count + 1 + np.arange(len(samples)))[room:]
        self.lasting[slots[slots < LASTING_SAMPLES]] = samples[room:][slots < LASTING_SAMPLES]
        self.count += len(samples)

    def recognises(self, found: Opponents) -> np.ndarray:
        """(2, 2): whether each of the found teams is each of this fixture's."""
        if self.teams is None:
            return np.zeros((2, 2), bool)
        return max(SAME_TEAM, SAME_TEAM_GAPS * float(np.linalg.norm(self.teams.axis))) > self.teams.gaps(found).T

    def is_between(self, found: Opponents) -> bool:
        same = self.recognises(found)
        return bool(same[0, 0] & same[1, 1] | same[0, 1] & same[1, 0])


def _lab(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colours.astype(np.float32)[None] / 255, cv2.COLOR_RGB2Lab)[0]


def _lead_of_swap(gaps: np.ndarray) -> float:
    return float(gaps[0, 0] + gaps[1, 1] - gaps[0, 1] - gaps[1, 0])


class TeamKits:
    """`fixture` is the match on show. `namings` goes up whenever A and B come to mean other kits."""

    def __init__(self, pinned: tuple[Colour | None, Colour | None]) -> None:
        self.fixture, self.namings = Fixture(), 0
        self._fixtures, self._pinned = [self.fixture], pinned
        self._views: deque[np.ndarray] = deque(maxlen=JUDGED_VIEWS)
        self._rng = np.random.default_rng(0)

    @property
    def teams(self) -> Opponents | None:
        return self.fixture.teams

    def learn(self, players: np.ndarray) -> None:
        """From the tracks of one frame's players."""
        samples, is_wide = samples_of(players), len(players) >= WIDE_VIEW_PLAYERS
        if is_wide:
            self._views.append(samples)
            self._follow_match()
        fixture = self.fixture
        fixture.remember(samples, self._rng)
        start = fixture.teams if fixture.count > SETTLED_SAMPLES else None
        pooled = np.vstack([fixture.recent, fixture.lasting])
        is_overdue = is_wide and fixture.teams is None and fixture.count >= PATIENT_SAMPLES
        if found := find_opponents(pooled, is_wide, start, may_be_blurred=is_overdue):
            self._adopt(found)

    def _follow_match(self) -> None:
        if self.teams is None or len(self._views) < JUDGED_VIEWS:
            return
        samples = np.vstack(self._views)
        still_there = find_opponents(samples, is_wide=True, start=self.teams)
        if still_there and self.fixture.is_between(still_there):
            return
        found = find_opponents(samples, is_wide=True)
        if not found or self.fixture.is_between(found):
            return
        if known := next((fixture for fixture in self._fixtures if fixture.is_between(found)), None):
            self.fixture, self.namings = known, self.namings + 1
        elif found.shares.min() * len(samples) >= MIN_TEAM_PLAYERS * JUDGED_VIEWS:
            self.fixture = Fixture()
            self.fixture.remember(samples, self._rng)
            self._adopt(found)
            self._fixtures = [*self._by_length()[: REMEMBERED_FIXTURES - 1], self.fixture]

    def _by_length(self) -> list[Fixture]:
        return sorted(self._fixtures, key=lambda fixture: -fixture.count)

    def _adopt(self, found: Opponents) -> None:
        named = found.swapped() if self._is_swapped(found) else found
        self.namings += not self.fixture.recognises(named).diagonal().all()
        self.fixture.teams = named

    def _is_swapped(self, found: Opponents) -> bool:
        """Whether the first of the found teams is B."""
        is_known = self.fixture.is_between(found)
        if any(self._pinned):
            wanted = _lab(np.array([colour or (0, 0, 0) for colour in self._pinned]))
            is_pinned = [colour is not None for colour in self._pinned]
            lead = _lead_of_swap(np.where(is_pinned, distances(_lab(found.shirts), wanted), 0))
            if not is_known or abs(lead) > CLEAR_PIN:
                return lead > 0
        for fixture in [self.fixture] if is_known else self._by_length():
            if (teams := fixture.teams) is None or not (fixture is self.fixture or fixture.count > SETTLED_SAMPLES):
                continue
            # A team keeps its letter, whoever is beside it. But half of a first guess may be no team at all.
            if (same := fixture.recognises(found)).any() and (is_known or fixture.count > SETTLED_SAMPLES):
                return _lead_of_swap(np.where(same, teams.gaps(found).T, np.linalg.norm(teams.axis) + SAME_TEAM)) > 0
            if abs(along := teams.axis @ found.axis) > SAME_AXIS * np.linalg.norm(teams.axis) * np.linalg.norm(
                found.axis
            ):
                return bool(along < 0)
        return bool(found.axis[SHIRT_LIGHTNESS] < 0)  # team A has the darker shirt
