"""Tells keepers from referees among the people in neither team's kit. Whoever fits neither stays `person`."""

from dataclasses import dataclass

import numpy as np

from rtseg.core.classes import KEEPER_ROLE, KEEPERS, REFEREE_ROLE, Label
from rtseg.track.people import centres, heights

SAME_KIT = 0.35
KIT_MEMORY_S = 2.0
NEAR_GOAL = 2.0  # body heights
STRAY_GOAL_POINTS = 3
CONVINCING = 0.6
REMEMBERED_KEEPERS = 4  # each looks different from near and far


@dataclass
class _KnownKeeper:
    kit: np.ndarray
    side: float = 0.0  # the evidence that he plays for team B rather than team A
    seen_s: float = 0.0


class Officials:
    def __init__(self) -> None:
        self._referee_kit: np.ndarray | None = None
        self._keepers: list[_KnownKeeper] = []

    def labels(self, odd: np.ndarray, players: np.ndarray, goal: np.ndarray, elapsed_s: float) -> np.ndarray:
        """`odd` and `players` are tracks, and `goal` holds the goal frame's (n, 2) points."""
        places, roles = centres(odd["box"]), odd["roles"]
        offsets = centres(players["box"])[:, 0] - places[:, :1]
        beyond = np.minimum((offsets < 0).sum(1), (offsets > 0).sum(1))
        is_among_players, is_last = beyond >= 2, (beyond == 0) & (len(players) >= 3)
        # A corner flag or a bit of line passes for a few points of goal, so the nearest few do not count.
        to_points = np.sort(np.linalg.norm(goal - places[:, None], axis=2), 1)[:, STRAY_GOAL_POINTS:]
        # Somebody far taller than the players is near the camera, whatever is behind them.
        is_in_scale = heights(odd["box"]) < 2 * np.median(heights(players["box"])) if len(players) else True
        to_goal = np.where(is_in_scale, to_points.min(1, initial=np.inf) / heights(odd["box"]), np.inf)
        near_goal = np.clip(2 - to_goal / NEAR_GOAL, 0, 1)

        referee = 3 * (roles[:, REFEREE_ROLE] - 0.25) + 1.0 * (odd["label"] == Label.REFEREE)
        if self._referee_kit is None:
            referee += 1.0 * is_among_players
        else:
            referee += np.clip(4 * (0.65 - np.linalg.norm(odd["kit"] - self._referee_kit, axis=1)), -0.7, 2)
        keeper = 2 * near_goal + 1.0 * is_last - 1.0 * is_among_players + 2 * roles[:, KEEPER_ROLE]
        keeper += 0.9 * np.isin(odd["label"], KEEPERS)
        keeper += [0.8 * any(known.seen_s > 1 for known in self._wearing(kit)) for kit in odd["kit"]]

        labels = np.where(referee > CONVINCING, Label.REFEREE, Label.PERSON)
        # A goal has one keeper. Of two candidates at the same end, the other is a steward or a referee.
        is_left = (offsets > 0).sum(1) * 2 > len(players)
        for at_this_end in (is_left, ~is_left):
            merit = (keeper - np.maximum(referee, CONVINCING)) * at_this_end
            if merit.max(initial=0) > 0:
                index = int((merit * odd["score"]).argmax())
                labels[index] = self._keeper_label(odd[index], np.abs(offsets[index]), players["label"], elapsed_s)
        for track in odd[(labels == Label.REFEREE) & is_among_players & (odd["clarity"] > 0.8) & (odd["score"] > 0.7)]:
            known = track["kit"] if self._referee_kit is None else self._referee_kit
            self._referee_kit = known + min(1, elapsed_s / KIT_MEMORY_S) * (track["kit"] - known)
        return labels

    def _wearing(self, kit: np.ndarray) -> list[_KnownKeeper]:
        return [known for known in self._keepers if np.linalg.norm(known.kit - kit) < SAME_KIT]

    def _keeper_label(self, track: np.ndarray, distances: np.ndarray, teams: np.ndarray, elapsed_s: float) -> Label:
        if not (matches := self._wearing(track["kit"])):
            lean = {Label.GOALKEEPER_A: -0.3, Label.GOALKEEPER_B: 0.3}.get(Label(int(track["label"])), 0.0)
            matches = [_KnownKeeper(track["kit"].copy(), lean)]
            self._keepers = sorted(self._keepers, key=lambda k: -k.seen_s)[: REMEMBERED_KEEPERS - 1] + matches
        known = matches[0]
        known.kit += min(1, elapsed_s / KIT_MEMORY_S) * (track["kit"] - known.kit)
        known.seen_s += elapsed_s
        # Offside keeps the defenders between the attackers and their keeper, so they are nearer to him.
        nearness = 0.7 ** distances.argsort().argsort()
        known.side += float(nearness @ np.where(teams == Label.TEAM_B, 1, -1)) * max(elapsed_s, 0.01)
        return KEEPERS[known.side > 0]
