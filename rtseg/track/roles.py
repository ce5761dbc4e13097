"""Names each track: a team, a keeper, a referee, or `person` while unsure."""

import numpy as np

from rtseg.core.classes import KEEPER_ROLE, KEEPERS, REFEREE_ROLE, TEAMS, Label
from rtseg.core.geometry import heights
from rtseg.core.results import Colour
from rtseg.detect.kits import KIT_SIZE, SHIRT_SIZE
from rtseg.track.officials import Officials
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


def _logistic(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


class Roles:
    """What it learns of the teams and officials outlasts cuts."""

    def __init__(self, pinned: tuple[Colour | None, Colour | None]) -> None:
        self.teams = TeamKits(pinned)
        self._until_learning_s = 0.0
        self._usual_height = np.inf
        self._has_seen_wide = False
        self._officials = Officials()

    def update(self, tracks: np.ndarray, goal: np.ndarray, elapsed_s: float) -> None:
        """Set the `label` of the tracks seen in this frame. `goal` holds the goal frame's (n, 2) points."""
        rows = np.flatnonzero((tracks["unseen_s"] == 0) & (tracks["id"] > 0))
        seen = tracks[rows]
        self._learn(seen, elapsed_s)
        if self.teams.kits is None:
            seen["label"] = np.where(seen["roles"][:, REFEREE_ROLE] > SURE_REFEREE, Label.REFEREE, Label.PERSON)
        else:
            votes = self._votes(seen, self.teams.kits) * seen["visibility"][:, None]
            seen["votes"] = seen["votes"] * np.exp(-elapsed_s / VOTE_MEMORY_S) + votes
            self._name(seen, goal, elapsed_s)
        tracks[rows] = seen

    def _learn(self, seen: np.ndarray, elapsed_s: float) -> None:
        self._until_learning_s -= elapsed_s
        if self._until_learning_s > 0:
            return
        knows_teams = self.teams.kits is not None
        self._until_learning_s = LEARNING_INTERVAL_S if knows_teams else FIRST_LEARNING_INTERVAL_S
        is_clear = (seen["visibility"] > TEACHING_VISIBILITY) & (seen["on_ground"] > TEACHING_ON_GROUND)
        players = seen[is_clear & (seen["roles"][:, [REFEREE_ROLE, KEEPER_ROLE]].max(1) < MAX_OFFICIAL_PROBABILITY)]
        # A close-up has other light and often one team, so it teaches only until a wide view has.
        if len(players) >= WIDE_VIEW_PLAYERS:
            self._has_seen_wide = True
        if len(players) >= (WIDE_VIEW_PLAYERS if self._has_seen_wide and knows_teams else len(TEAMS)):
            self.teams.learn(players)
            self._usual_height = float(np.median(heights(players["box"])))

    def _votes(self, seen: np.ndarray, kits: np.ndarray) -> np.ndarray:
        """This frame's probabilities of team A, team B and neither, for each track."""
        first, second = kits
        in_view = np.where(np.arange(KIT_SIZE) < SHIRT_SIZE, 1, seen["shows_legs"])
        middle, a_to_b = (first + second) / 2, (second - first) * in_view
        gap = np.linalg.norm(a_to_b, axis=1) + 1e-6
        a_to_b /= gap[:, None]
        towards_b = _logistic(TEAM_SHARPNESS * ((seen["latest_kit"] - middle) * in_view * a_to_b).sum(1) / gap)
        # Oddness is judged on the track's average.
        mean = (seen["kit"] - middle) * in_view
        along = np.clip((mean * a_to_b).sum(1), -BLEND_REACH * gap, BLEND_REACH * gap)
        distance = np.linalg.norm(mean - along[:, None] * a_to_b, axis=1)
        distance /= np.clip(heights(seen["box"]) / self._usual_height, 1, MAX_NEARNESS) ** NEARNESS_POWER
        oddness = np.log(distance / (ODD_DISTANCE + ODD_RADII * max(self.teams.radius, MIN_RADIUS)) + 1e-6)
        official = np.clip(seen["roles"][:, REFEREE_ROLE] + seen["roles"][:, KEEPER_ROLE], *OFFICIAL_RANGE)
        neither = _logistic(ODD_WEIGHT * oddness + ROLE_WEIGHT * np.log(official / (1 - official)) + ODD_BIAS)
        return np.c_[(1 - neither) * (1 - towards_b), (1 - neither) * towards_b, neither]

    def _name(self, seen: np.ndarray, goal: np.ndarray, elapsed_s: float) -> None:
        shares = seen["votes"] / (seen["votes"].sum(1, keepdims=True) + ABSTENTIONS)
        was = seen["label"][:, None]
        shares += np.where(np.c_[was == TEAMS, (was == (Label.REFEREE, *KEEPERS)).any(1)], INCUMBENCY, 0)
        winners = np.where(shares.max(1) > MAJORITY, shares.argmax(1), UNDECIDED)
        is_odd, is_undecided = winners == NEITHER, winners == UNDECIDED
        is_player = ~is_odd & ~is_undecided
        seen["label"][is_undecided] = Label.PERSON
        seen["label"][is_player] = np.take(TEAMS, winners[is_player])
        if is_odd.any():
            seen["label"][is_odd] = self._officials.labels(seen[is_odd], seen[is_player], goal, elapsed_s)
