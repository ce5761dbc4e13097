"""Names each track: a team, a keeper, a referee, or `person` while unsure."""

import numpy as np

from rtseg.core.classes import KEEPER_ROLE, KEEPERS, REFEREE_ROLE, TEAMS, Label
from rtseg.core.geometry import heights
from rtseg.core.results import Colour
from rtseg.detect.kits import KIT_SIZE, SHIRT_HUE, SHIRT_LIGHTNESS, SHIRT_SIZE
from rtseg.track.kit_clusters import DRESS_SIZE, Opponents
from rtseg.track.team_kits import WIDE_VIEW_PLAYERS, TeamKits

LEARNING_INTERVAL_S, FIRST_LEARNING_INTERVAL_S = 0.4, 0.1  # the second holds until the teams are known
# Who teaches the teams' kits: somebody in plain view, on the pitch, whom the network does not take for an official.
TEACHING_VISIBILITY, TEACHING_ON_GROUND, MAX_OFFICIAL_PROBABILITY = 0.5, 0.6, 0.6

TEAM_SHARPNESS = 8  # the log-odds between the teams, over the distance from one kit to the other
BLEND_REACH = 0.75  # of that distance, either way from half-way. A blend of the two kits is not odd.
# A near camera sees purer colours than the distant one that the kits were learned from. So a kit's distance from
# the teams' is divided by this power of how many times taller than usual its wearer is, up to a limit.
NEARNESS_POWER, MAX_NEARNESS = 0.75, 4
# The distance at which a kit begins to be odd: a base, and so many of the teams' radius, which has a least value.
ODD_DISTANCE, ODD_RADII, MIN_RADIUS = 0.17, 1.3, 0.12
# The log-odds of being in neither team: for the logarithm of that distance, for the network's log-odds, and a bias.
ODD_WEIGHT, ROLE_WEIGHT, ODD_BIAS = 4.0, 0.8, 0.7
OFFICIAL_RANGE = (0.03, 0.97)  # the network is never believed beyond these probabilities

UNDECIDED, NEITHER = -1, 2  # beside the teams' 0 and 1, as columns of a track's votes
VOTE_MEMORY_S = 1.2
ABSTENTIONS = 0.02  # counted with the votes, so that one poor view decides nothing
INCUMBENCY, MAJORITY = 0.15, 0.5  # shares of the votes
SURE_REFEREE = 0.7  # the network's probability that names one before the teams are known
# Somebody who has played for so long is made an official by a change of kit alone, against these log-odds.
PROVED_S, PROVED_PLAYER_ODDS = 1.0, 1.5
# A shirt is in a team's colour within this cosine of hue, difference of lightness and factor of vividness.
SAME_HUE, SAME_LIGHTNESS, SAME_VIVIDNESS, MIN_VIVIDNESS = 0.97, 0.3, 1.7, 0.35
TEAM_COLOUR_ODDS = 5.0  # against being in neither team, for amateurs share no more than a bib
# Beyond the lines by more, somebody takes no part. One with a role may stray further, after the ball or for a run-up.
BYSTANDER_M, STRAYING_M = 3.5, 7.0
MAX_OFFICIALS = 5  # in view, unless the players are more. Otherwise the kits are another match's.

_IS_PLAYER, _IS_KEEPER = (np.isin(np.arange(len(Label)), labels) for labels in (TEAMS, KEEPERS))
_IS_ON_LEGS = np.isin(np.arange(DRESS_SIZE), range(SHIRT_SIZE, KIT_SIZE))


def _logistic(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _wear_a_team_s_colour(kits: np.ndarray, teams: Opponents) -> np.ndarray:
    """No official does. Black, grey and white are left out, since a dark blue passes for them."""
    hues, team_hues = kits[:, SHIRT_HUE], teams.dresses[:, SHIRT_HUE]
    vividness, team_vividness = np.hypot(*hues.T)[:, None], np.hypot(*team_hues.T)
    is_same_hue = hues @ team_hues.T > SAME_HUE * vividness * team_vividness
    is_same_shade = np.abs(kits[:, SHIRT_LIGHTNESS, None] - teams.dresses[:, SHIRT_LIGHTNESS]) < SAME_LIGHTNESS
    is_as_vivid = np.maximum(vividness, team_vividness) < SAME_VIVIDNESS * np.minimum(vividness, team_vividness)
    return np.asarray((is_same_hue & is_same_shade & is_as_vivid & (team_vividness > MIN_VIVIDNESS)).any(1))


def _note_roles(seen: np.ndarray, elapsed_s: float) -> np.ndarray:
    """Which tracks have changed team or role. A keeper's team is inferred, so it may be corrected."""
    labels, roles = seen["label"], seen["role"]
    is_named = labels != Label.PERSON
    is_other = is_named & (labels != roles) & ~(_IS_KEEPER[labels] & _IS_KEEPER[roles])
    has_changed = is_other & (roles > 0)
    seen["role_s"] = np.where(is_other, 0, seen["role_s"] + elapsed_s * is_named)
    seen["role"] = np.where(is_named, labels, roles)
    return np.asarray(has_changed)


class Roles:
    """What it learns of the teams and officials outlasts cuts."""

    def __init__(self, pinned: tuple[Colour | None, Colour | None]) -> None:
        self.kits = TeamKits(pinned)
        self._until_learning_s = 0.0
        self._usual_height = np.inf
        self._has_seen_wide = False

    def update(
        self, tracks: np.ndarray, goal: np.ndarray, elapsed_s: float, to_pitch: np.ndarray | None = None
    ) -> np.ndarray:
        """Set the `label` of the tracks seen in this frame. `goal` holds the goal frame's (n, 2) points.

        Nobody changes team or role, so the rows that have done so show somebody else now. They are returned.
        """
        is_bystander = tracks["off_pitch_m"][:, 0] > np.where(tracks["role_s"] > PROVED_S, STRAYING_M, BYSTANDER_M)
        tracks["label"][is_bystander] = Label.PERSON
        rows = np.flatnonzero((tracks["unseen_s"] == 0) & (tracks["id"] > 0) & ~is_bystander)
        seen = tracks.take(rows)
        namings = self.kits.namings
        self._learn(seen, elapsed_s)
        if self.kits.namings != namings:  # votes for other kits say nothing of these
            tracks["votes"], tracks["label"], tracks["role"] = 0, Label.PERSON, 0
            seen = tracks.take(rows)
        if self.kits.teams is None:
            seen["label"] = np.where(seen["roles"][:, REFEREE_ROLE] > SURE_REFEREE, Label.REFEREE, Label.PERSON)
        else:
            votes = self._votes(seen, self.kits.teams) * seen["visibility"][:, None]
            seen["votes"] = seen["votes"] * np.exp(-elapsed_s / VOTE_MEMORY_S) + votes
            self._name(seen, goal, elapsed_s, to_pitch)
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
        players = seen[is_clear & (seen["roles"][:, [REFEREE_ROLE, KEEPER_ROLE]].max(1) < MAX_OFFICIAL_PROBABILITY)]
        # A close-up has other light and often one team, so it teaches only until a wide view has.
        if len(players) >= WIDE_VIEW_PLAYERS:
            self._has_seen_wide = True
        if len(players) >= (WIDE_VIEW_PLAYERS if self._has_seen_wide and knows_teams else len(TEAMS)):
            self.kits.learn(players)
            self._usual_height = float(np.median(heights(players["box"])))

    def _votes(self, seen: np.ndarray, teams: Opponents) -> np.ndarray:
        """This frame's probabilities of team A, team B and neither, for each track."""
        first, second = teams.dresses
        in_view = np.where(_IS_ON_LEGS, seen["shows_legs"], 1) * teams.scales
        middle, a_to_b = (first + second) / 2, (second - first) * in_view
        gap = np.linalg.norm(a_to_b, axis=1) + 1e-6
        a_to_b /= gap[:, None]
        towards_b = _logistic(
            TEAM_SHARPNESS
            * ((np.hstack([seen["latest_kit"], seen["pattern"]]) - middle) * in_view * a_to_b).sum(1)
            / gap
        )
        # Oddness is judged on the track's average.
        mean = (np.hstack([seen["kit"], seen["pattern"]]) - middle) * in_view
        along = np.clip((mean * a_to_b).sum(1), -BLEND_REACH * gap, BLEND_REACH * gap)
        distance = np.linalg.norm(mean - along[:, None] * a_to_b, axis=1)
        distance /= np.clip(heights(seen["box"]) / self._usual_height, 1, MAX_NEARNESS) ** NEARNESS_POWER
        oddness = np.log(distance / (ODD_DISTANCE + ODD_RADII * max(teams.radius, MIN_RADIUS)) + 1e-6)
        official = np.clip(seen["roles"][:, REFEREE_ROLE] + seen["roles"][:, KEEPER_ROLE], *OFFICIAL_RANGE)
        by_role = ROLE_WEIGHT * np.log(official / (1 - official))
        is_proved_player = _IS_PLAYER[seen["role"]] & (seen["role_s"] > PROVED_S)
        by_role = np.where(is_proved_player, np.minimum(by_role, 0) - PROVED_PLAYER_ODDS, by_role)
        by_shirt = np.where(_wear_a_team_s_colour(seen["kit"], teams), -TEAM_COLOUR_ODDS, 0)
        neither = _logistic(ODD_WEIGHT * oddness + by_role + by_shirt + ODD_BIAS)
        return np.c_[(1 - neither) * (1 - towards_b), (1 - neither) * towards_b, neither]

    def _name(self, seen: np.ndarray, goal: np.ndarray, elapsed_s: float, to_pitch: np.ndarray | None) -> None:
        shares = seen["votes"] / (seen["votes"].sum(1, keepdims=True) + ABSTENTIONS)
        was = seen["label"][:, None]
        shares += np.where(np.c_[was == TEAMS, (was == (Label.REFEREE, *KEEPERS)).any(1)], INCUMBENCY, 0)
        winners = np.where(shares.max(1) > MAJORITY, shares.argmax(1), UNDECIDED)
        is_odd, is_undecided = winners == NEITHER, winners == UNDECIDED
        is_player = ~is_odd & ~is_undecided
        seen["label"][is_undecided] = Label.PERSON
        seen["label"][is_player] = np.take(TEAMS, winners[is_player])
        officials, players = self.kits.fixture.officials, seen.compress(is_player)
        officials.ends.watch(players, to_pitch, elapsed_s)
        if is_odd.sum() > max(MAX_OFFICIALS, is_player.sum()):
            seen["label"][is_odd] = Label.PERSON
        elif is_odd.any():
            odd = seen.compress(is_odd)
            odd["label"] = officials.labels(odd, players, goal, elapsed_s)
            seen.put(np.flatnonzero(is_odd), odd)
