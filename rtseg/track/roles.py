"""Names each track: a team, a keeper, a referee, or `person` while unsure."""

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.classes import KEEPER_ROLE, KEEPERS, REFEREE_ROLE, TEAMS, Label
from rtseg.core.results import Colour
from rtseg.detect.kits import KIT_SIZE, SHIRT_SIZE
from rtseg.track.officials import Officials
from rtseg.track.people import heights
from rtseg.track.team_kits import WIDE_VIEW_PLAYERS, TeamKits

LEARNING_INTERVAL_S = 0.4
VOTE_MEMORY_S = 1.2
NEITHER = 2
ODD_WEIGHT, ROLE_WEIGHT, ODD_BIAS = 4.0, 0.8, 0.7


def _logistic(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


class Roles:
    def __init__(self, pinned: tuple[Colour | None, Colour | None]) -> None:
        self.teams = TeamKits(pinned)
        self._until_learning_s = 0.0
        self._usual_height = np.inf
        self._has_seen_wide = False
        self._officials = Officials()

    def update(self, tracks: np.ndarray, goal: np.ndarray, motion: Motion) -> None:
        """Set the `label` of the tracks seen in this frame. `goal` holds the goal frame's (n, 2) points."""
        rows = np.flatnonzero((tracks["unseen_s"] == 0) & (tracks["id"] > 0))
        seen = tracks[rows]
        self._learn(seen, motion.elapsed_s)
        self._vote(seen, motion.elapsed_s)
        self._name(seen, goal, motion.elapsed_s)
        tracks[rows] = seen

    def _learn(self, seen: np.ndarray, elapsed_s: float) -> None:
        self._until_learning_s -= elapsed_s
        if self._until_learning_s > 0:
            return
        self._until_learning_s = LEARNING_INTERVAL_S / (4 if self.teams.kits is None else 1)
        is_clear = (seen["clarity"] > 0.5) & (seen["footing"] > 0.6)
        players = seen[is_clear & (seen["roles"][:, [REFEREE_ROLE, KEEPER_ROLE]].max(1) < 0.6)]
        # A close-up has other light and often one team, so it teaches only until a wide view has.
        self._has_seen_wide |= len(players) >= WIDE_VIEW_PLAYERS
        if len(players) >= (WIDE_VIEW_PLAYERS if self._has_seen_wide and self.teams.kits is not None else 2):
            self.teams.learn(players)
            self._usual_height = float(np.median(heights(players["box"])))

    def _vote(self, seen: np.ndarray, elapsed_s: float) -> None:
        if self.teams.kits is None:
            return
        first, second = self.teams.kits
        weights = np.where(np.arange(KIT_SIZE) < SHIRT_SIZE, 1, seen["legs"])
        middle, axes = (first + second) / 2, (second - first) * weights
        gap = np.linalg.norm(axes, axis=1) + 1e-6
        axes /= gap[:, None]
        towards_b = _logistic(8 * ((seen["latest_kit"] - middle) * weights * axes).sum(1) / gap)
        # Oddness is judged on the track's average, and a blend of the two kits is not odd.
        mean = (seen["kit"] - middle) * weights
        along = np.clip((mean * axes).sum(1), -0.75 * gap, 0.75 * gap)
        distance = np.linalg.norm(mean - along[:, None] * axes, axis=1)
        # A near camera sees purer colours than the distant one that the kits were learned from.
        distance /= np.clip(heights(seen["box"]) / self._usual_height, 1, 4) ** 0.75
        oddness = np.log(distance / (0.17 + 1.3 * max(self.teams.radius, 0.12)) + 1e-6)
        official = np.clip(seen["roles"][:, REFEREE_ROLE] + seen["roles"][:, KEEPER_ROLE], 0.03, 0.97)
        neither = _logistic(ODD_WEIGHT * oddness + ROLE_WEIGHT * np.log(official / (1 - official)) + ODD_BIAS)
        votes = np.c_[(1 - neither) * (1 - towards_b), (1 - neither) * towards_b, neither]
        seen["votes"] = seen["votes"] * np.exp(-elapsed_s / VOTE_MEMORY_S) + votes * seen["clarity"][:, None]

    def _name(self, seen: np.ndarray, goal: np.ndarray, elapsed_s: float) -> None:
        if self.teams.kits is None:
            seen["label"] = np.where(seen["roles"][:, REFEREE_ROLE] > 0.7, Label.REFEREE, Label.PERSON)
            return
        votes = seen["votes"] / (seen["votes"].sum(1, keepdims=True) + 0.02)
        was = seen["label"][:, None]
        votes += 0.15 * np.c_[was == TEAMS, (was == (Label.REFEREE, *KEEPERS)).any(1)]
        winners = np.where(votes.max(1) > 0.5, votes.argmax(1), -1)
        is_odd = winners == NEITHER
        seen["label"][~is_odd] = np.where(winners < 0, Label.PERSON, Label.TEAM_A + winners)[~is_odd]
        if is_odd.any():
            seen["label"][is_odd] = self._officials.labels(
                seen[is_odd], seen[~is_odd & (winners >= 0)], goal, elapsed_s
            )
