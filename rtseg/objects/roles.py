"""Names each track: a team, a keeper, a referee, or `person` while unsure."""

import numpy as np

from rtseg.classes import KEEPER_ROLE, KEEPERS, REFEREE_ROLE, TEAMS, Label
from rtseg.objects.team_kits import Colour, TeamKits
from rtseg.objects.tracker import centres, heights
from rtseg.temporal.camera import Motion

LEARNING_INTERVAL_S = 0.4
VOTE_MEMORY_S = 2.0
NEITHER = 2
SAME_KIT = 0.3


class Roles:
    def __init__(self, pinned: tuple[Colour | None, Colour | None]) -> None:
        self.teams = TeamKits(pinned)
        self._until_learning_s = 0.0
        self._referee_kit: np.ndarray | None = None

    def update(self, tracks: np.ndarray, goal: np.ndarray, motion: Motion) -> None:
        """Set the `label` of the tracks seen in this frame. `goal` holds the goal frame's (n, 2) points."""
        rows = np.flatnonzero((tracks["unseen_s"] == 0) & (tracks["id"] > 0))
        seen = tracks[rows]
        self._learn(seen, motion.elapsed_s)
        self._vote(seen, motion.elapsed_s)
        seen["label"] = self._labels(seen, goal)
        tracks[rows] = seen

    def _learn(self, seen: np.ndarray, elapsed_s: float) -> None:
        self._until_learning_s -= elapsed_s
        if self._until_learning_s > 0:
            return
        self._until_learning_s = LEARNING_INTERVAL_S / (4 if self.teams.kits is None else 1)
        is_clear = (seen["clarity"] > 0.5) & (seen["footing"] > 0.6)
        players = seen[is_clear & (seen["roles"][:, [REFEREE_ROLE, KEEPER_ROLE]].max(1) < 0.6)]
        # A close-up has other light and often one team, so it teaches only while nothing is known.
        if len(players) >= (2 if self.teams.kits is None else 5):
            self.teams.learn(players)

    def _vote(self, seen: np.ndarray, elapsed_s: float) -> None:
        if self.teams.kits is None:
            return
        first, second = self.teams.kits
        gap = np.linalg.norm(second - first)
        axis = (second - first) / gap
        offset = seen["latest_kit"] - (first + second) / 2
        towards_b = 1 / (1 + np.exp(-np.clip(8 * (offset @ axis) / gap, -20, 20)))
        # Oddness is judged on the track's average, and a blend of the two kits is not odd.
        mean = seen["kit"] - (first + second) / 2
        along = np.clip(mean @ axis, -0.75 * gap, 0.75 * gap)
        distance = np.linalg.norm(mean - along[:, None] * axis, axis=1)
        oddness = np.log(distance / (0.17 + 1.3 * self.teams.radius) + 1e-6)
        official = np.clip(seen["roles"][:, REFEREE_ROLE] + seen["roles"][:, KEEPER_ROLE], 0.03, 0.97)
        neither = 1 / (1 + np.exp(-(4 * oddness + 0.8 * np.log(official / (1 - official)) + 0.7)))
        votes = np.c_[(1 - neither) * (1 - towards_b), (1 - neither) * towards_b, neither]
        seen["votes"] = seen["votes"] * np.exp(-elapsed_s / VOTE_MEMORY_S) + votes * seen["clarity"][:, None]

    def _labels(self, seen: np.ndarray, goal: np.ndarray) -> np.ndarray:
        labels = np.full(len(seen), Label.PERSON)
        if self.teams.kits is None:
            labels[seen["roles"][:, REFEREE_ROLE] > 0.7] = Label.REFEREE
            return labels
        votes = seen["votes"] / (seen["votes"].sum(1, keepdims=True) + 0.02)
        was_player = seen["label"][:, None] == TEAMS
        votes += 0.15 * np.c_[was_player, np.isin(seen["label"], (Label.REFEREE, *KEEPERS))]
        winners = np.where(votes.max(1) > 0.5, votes.argmax(1), -1)
        for team, label in enumerate(TEAMS):
            labels[winners == team] = label
        players = np.isin(labels, TEAMS)
        for index in np.flatnonzero(winners == NEITHER):
            labels[index] = self._official(seen[index : index + 1], seen[players], labels[players], goal)
        return labels

    def _official(self, track: np.ndarray, players: np.ndarray, teams: np.ndarray, goal: np.ndarray) -> Label:
        """Keeper or referee, by the network's role, the place and the referee's known kit."""
        centre, height = centres(track["box"])[0], heights(track["box"])[0]
        roles, label = track["roles"][0], track["label"][0]
        keeper = np.log((roles[KEEPER_ROLE] + 0.1) / (roles[REFEREE_ROLE] + 0.1))
        keeper += (label in KEEPERS) - 1.0 * (label == Label.REFEREE)
        if len(goal) and np.linalg.norm(goal - centre, axis=1).min() < 3 * height:
            keeper += 1.5
        across = centres(players["box"])[:, 0]
        is_among_players = min((across < centre[0]).sum(), (across > centre[0]).sum()) >= 2
        keeper -= 1.5 * is_among_players
        if self._referee_kit is not None:
            keeper += -1.5 if np.linalg.norm(track["kit"][0] - self._referee_kit) < SAME_KIT else 1.0
        if keeper <= 0:
            if is_among_players and roles[REFEREE_ROLE] > 0.5:
                known = track["kit"][0] if self._referee_kit is None else self._referee_kit
                self._referee_kit = known + 0.02 * (track["kit"][0] - known)
            return Label.REFEREE
        # Defenders stay between the attackers and their own keeper, so on average they are nearer to him.
        if len(set(teams)) == 2:
            ranks = np.abs(across - centre[0]).argsort().argsort() / len(across)
            track["side"] += ranks[teams == Label.TEAM_A].mean() - ranks[teams == Label.TEAM_B].mean()
        elif len(teams):
            track["side"] += 0.05 if teams[0] == Label.TEAM_B else -0.05
        return KEEPERS[int(track["side"][0] > 0)]
