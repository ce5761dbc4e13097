"""Names each track: a team, a keeper, a referee, or `person` while unsure."""

from statistics import median

import numpy as np

from rtseg.core.classes import KEEPER_ROLE, KEEPERS, REFEREE_ROLE, TEAMS, Label
from rtseg.core.geometry import heights
from rtseg.core.results import Colour
from rtseg.track.officials import SURE_OFFICIAL
from rtseg.track.surrounds import BYSTANDER_M, STAFF_M, STRAYING_M, SUBSTITUTE_M
from rtseg.track.team_kits import WIDE_VIEW_PLAYERS, TeamKits
from rtseg.track.team_votes import NEITHER, PROVED_S, UNDECIDED, vote

LEARNING_INTERVAL_S, FIRST_LEARNING_INTERVAL_S = 0.4, 0.1  # the second holds until the teams are known
# Who teaches the teams' kits: somebody in plain view, on the pitch, whom the network does not take for an official.
TEACHING_VISIBILITY, TEACHING_ON_GROUND, MAX_OFFICIAL_PROBABILITY = 0.5, 0.6, 0.6
MAX_OFFICIALS = 5  # in view, unless the players are more. Otherwise the kits are another match's.

_IS_KEEPER = np.isin(np.arange(len(Label)), KEEPERS)
_LABEL_OF_WINNER = np.array([*TEAMS, Label.PERSON, Label.PERSON])  # the last two: neither team, and undecided
_PERSON = int(Label.PERSON)  # numpy is slow to convert an enum


def _as_official(tracks: np.ndarray) -> np.ndarray:
    """The network's probability of the likelier of referee and keeper."""
    return np.maximum(tracks["roles"][:, REFEREE_ROLE], tracks["roles"][:, KEEPER_ROLE])


def are_staff(tracks: np.ndarray) -> np.ndarray:
    """Which are coaches, stewards or photographers: off the pitch, with no role and in neither team's kit."""
    votes = tracks["votes"]
    is_in_no_team = votes[:, NEITHER] >= votes[:, 0] + votes[:, 1]
    return np.asarray((tracks["off_pitch_m"] > STAFF_M) & (tracks["label"] == _PERSON) & is_in_no_team)


def _note_roles(seen: np.ndarray, elapsed_s: float) -> np.ndarray:
    """Which tracks have changed team or role. A keeper's team is inferred, so it may be corrected."""
    labels, roles = seen["label"], seen["role"]
    is_named = labels != _PERSON
    is_other = is_named & (labels != roles) & ~(_IS_KEEPER[labels] & _IS_KEEPER[roles])
    has_changed = is_other & (roles > 0)
    seen["role_s"] = np.where(is_other, 0, seen["role_s"] + elapsed_s * is_named)
    seen["role"] = np.where(is_named & ~has_changed, labels, roles)  # the old id keeps its own
    return np.asarray(has_changed)


class Roles:
    """What it learns of the teams and officials outlasts cuts."""

    def __init__(self, pinned: tuple[Colour | None, Colour | None]) -> None:
        self.kits = TeamKits(pinned)
        self._until_learning_s = 0.0
        self._usual_height = 0.0  # of the players who taught the teams' kits
        self._has_seen_wide = False

    def update(self, tracks: np.ndarray, goal: np.ndarray, elapsed_s: float) -> np.ndarray:
        """Set the `label` of the tracks seen in this frame. `goal` holds the goal frame's (n, 2) points.

        Nobody changes team or role, so the rows that have done so show somebody else now. They are returned.
        """
        is_bystander = tracks["off_pitch_m"] > np.where(tracks["role_s"] > PROVED_S, STRAYING_M, BYSTANDER_M)
        tracks["label"][is_bystander] = _PERSON
        rows = np.flatnonzero((tracks["unseen_s"] == 0) & (tracks["id"] > 0) & ~is_bystander)
        seen = tracks.take(rows)
        namings = self.kits.namings
        self._learn(seen, elapsed_s)
        if self.kits.namings != namings:  # votes for other kits say nothing of these
            tracks["votes"], tracks["label"], tracks["role"] = 0, Label.PERSON, 0
            seen = tracks.take(rows)
        self._name(seen, self._winners(seen, elapsed_s), goal, elapsed_s)
        has_changed = _note_roles(seen, elapsed_s)
        tracks.put(rows, seen)
        return rows[has_changed]

    def _learn(self, seen: np.ndarray, elapsed_s: float) -> None:
        self._until_learning_s -= elapsed_s
        if self._until_learning_s > 0:
            return
        knows_teams = self.kits.teams is not None
        self._until_learning_s = LEARNING_INTERVAL_S if knows_teams else FIRST_LEARNING_INTERVAL_S
        is_clear = (seen["visibility"] > TEACHING_VISIBILITY) & (seen["on_ground"] > TEACHING_ON_GROUND)
        players = seen.compress(is_clear & (_as_official(seen) < MAX_OFFICIAL_PROBABILITY))
        # A close-up has other light and often one team, so it teaches only until a wide view has.
        if len(players) >= WIDE_VIEW_PLAYERS:
            self._has_seen_wide = True
        if len(players) >= (WIDE_VIEW_PLAYERS if self._has_seen_wide and knows_teams else len(TEAMS)):
            self.kits.learn(players)
            self._usual_height = median(heights(players["box"]).tolist())

    def _winners(self, seen: np.ndarray, elapsed_s: float) -> np.ndarray:
        if (teams := self.kits.teams) is None:
            return np.where(_as_official(seen) > SURE_OFFICIAL, NEITHER, UNDECIDED)
        dresses = np.ascontiguousarray(teams.dresses, float)
        return vote(seen, dresses, teams.scales, teams.radius, self._usual_height, elapsed_s)

    def _name(self, seen: np.ndarray, winners: np.ndarray, goal: np.ndarray, elapsed_s: float) -> None:
        seen["label"] = _LABEL_OF_WINNER[winners]
        seen["label"][(seen["off_pitch_m"] > SUBSTITUTE_M) & (seen["role_s"] <= PROVED_S)] = _PERSON
        officials, players = self.kits.fixture.officials, seen.compress(seen["label"] != _PERSON)
        officials.ends.watch(players, elapsed_s)
        (rows,) = (winners == NEITHER).nonzero()
        if 0 < len(rows) <= max(MAX_OFFICIALS, len(players)):
            odd = seen.take(rows)
            odd["label"] = officials.labels(odd, players, goal, elapsed_s)
            seen.put(rows, odd)
