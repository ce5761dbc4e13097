"""Tells keepers from referees among the people in neither team's kit. Whoever fits neither stays `person`."""

from dataclasses import dataclass

import numpy as np

from rtseg.core.classes import KEEPER_ROLE, KEEPERS, REFEREE_ROLE, Label
from rtseg.core.geometry import centres, heights
from rtseg.track.ends import Ends


class RefereeWeights:
    """What adds to the evidence that somebody is a referee."""

    ROLE, EVEN_ROLE = 3, 0.25  # for the network's probability, above this even one
    AMONG_PLAYERS = 1.0  # only until the referee's kit is known
    KIT, EVEN_KIT_DISTANCE = 4, 0.65  # for being nearer than this to that kit
    KIT_RANGE = (-0.7, 2)  # little against, since assistants and the fourth official may dress otherwise


class KeeperWeights:
    """What adds to the evidence that somebody is a keeper."""

    NEAR_GOAL = 2
    BEYOND_PLAYERS = 0.5  # nobody is between him and one side of the picture. Alone, it names nobody.
    AMONG_PLAYERS = -1.0
    ROLE = 2  # for the network's probability
    KNOWN_KIT = 0.8  # he wears what a keeper has been seen in for KNOWN_AFTER_S


CONVINCING = 0.6  # the evidence that names either
INCUMBENT = 1.0  # the evidence for the role that somebody has been given
LEAD_MEMORY_S, ROLE_CHANGE = 4.0, 0.7  # the other role must lead by this much evidence times seconds
BETWEEN_KEEPERS = 15  # body heights, at least
PLAYERS_EACH_SIDE = 2  # somebody with this many to the left and to the right is among the players
MIN_PLAYERS = 3  # being beyond fewer says nothing
NEAR_GOAL = 2.0  # body heights. The evidence is whole within this, and gone at twice this.
STRAY_GOAL_POINTS = 3  # a corner flag or a bit of line passes for a few points of goal
MAX_HEIGHT_RATIO = 2  # somebody so much taller than the players is near the camera, whatever is behind them

SAME_KIT = 0.35
KIT_MEMORY_S, KNOWN_AFTER_S = 2.0, 1
TEACHING_VISIBILITY, TEACHING_SCORE = 0.8, 0.7  # only so clear a view teaches the referee's kit
REMEMBERED_KEEPERS = 4  # each looks different from near and far
NEARNESS_DECAY = 0.7  # each player, from the nearest to a keeper, counts this much of the one before
FORESHORTENING = 3  # a step up the picture covers about so many times the ground of a step across it
END_WEIGHT = 2.0  # a team's end, once it is plain, outweighs whoever happens to be near
HELD_SIDE = {Label.GOALKEEPER_A: -0.2, Label.GOALKEEPER_B: 0.2}  # so that a narrow lead does not pass to and fro
MIN_VOTE_S = 0.01  # so that a lone picture votes too


@dataclass
class _KnownKeeper:
    kit: np.ndarray
    side: float = 0.0  # the evidence that he plays for team B rather than team A
    seen_s: float = 0.0


def _nearness_to_goal(odd: np.ndarray, players: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    tall = heights(odd["box"])
    to_points = np.sort(np.linalg.norm(goal - centres(odd["box"])[:, None], axis=2), 1)[:, STRAY_GOAL_POINTS:]
    is_in_scale = tall < MAX_HEIGHT_RATIO * np.median(heights(players["box"])) if len(players) else True
    to_goal = np.where(is_in_scale, to_points.min(1, initial=np.inf) / tall, np.inf)
    return np.clip(2 - to_goal / NEAR_GOAL, 0, 1)


def _towards_b(keeper: np.ndarray, players: np.ndarray) -> float:
    """Above 0 if he seems to be team B's. Defenders stay nearer to their keeper, and outnumber the attackers."""
    offsets = (centres(players["box"]) - centres(keeper["box"])) * (1, FORESHORTENING)
    ranks, signs = (
        np.linalg.norm(offsets, axis=1).argsort().argsort(),
        np.where(players["label"] == Label.TEAM_B, 1, -1),
    )
    return float((1 - NEARNESS_DECAY) * NEARNESS_DECAY**ranks @ signs + signs.sum() / max(len(signs), 1))


class Officials:
    """Remembers the referee's and the keepers' kits for the whole match."""

    def __init__(self) -> None:
        self.ends = Ends()
        self._referee_kit: np.ndarray | None = None
        self._keepers: list[_KnownKeeper] = []

    def labels(self, odd: np.ndarray, players: np.ndarray, goal: np.ndarray, elapsed_s: float) -> np.ndarray:
        """A label for each of `odd`. They and `players` are tracks, and `goal` holds the goal frame's (n, 2) points.

        It adds to the `keeper_lead` of `odd`.
        """
        offsets = centres(players["box"])[:, 0] - centres(odd["box"])[:, :1]
        to_left, to_right = (offsets < 0).sum(1), (offsets > 0).sum(1)
        on_emptier_side = np.minimum(to_left, to_right)
        is_among_players = on_emptier_side >= PLAYERS_EACH_SIDE
        is_beyond_players = (on_emptier_side == 0) & (len(players) >= MIN_PLAYERS)
        referee = self._referee_evidence(odd, is_among_players)
        keeper = self._keeper_evidence(odd, _nearness_to_goal(odd, players, goal), is_among_players, is_beyond_players)

        odd["keeper_lead"] *= np.exp(-elapsed_s / LEAD_MEMORY_S)
        odd["keeper_lead"] += (np.maximum(keeper, 0) - np.maximum(referee, 0)) * max(elapsed_s, MIN_VOTE_S)
        was_keeper, was_referee = np.isin(odd["role"], KEEPERS), odd["role"] == Label.REFEREE
        leans_to_keeper = odd["keeper_lead"] > ROLE_CHANGE * (was_referee.astype(int) - was_keeper)
        referee, keeper = referee + INCUMBENT * was_referee, keeper + INCUMBENT * was_keeper

        labels = np.where((referee > CONVINCING) & ~(was_keeper & leans_to_keeper), Label.REFEREE, Label.PERSON)
        # A goal has one keeper. Of two candidates at the same end, the other is a steward or a referee.
        merit = (keeper - CONVINCING) * odd["score"] * leans_to_keeper
        places, tall = centres(odd["box"]), heights(odd["box"])
        while merit.max(initial=0) > 0:
            index = int(merit.argmax())
            labels[index] = self._keeper_label(odd[index], players, elapsed_s)
            merit[np.linalg.norm(places - places[index], axis=1) < BETWEEN_KEEPERS * (tall + tall[index]) / 2] = 0

        is_clear = (odd["visibility"] > TEACHING_VISIBILITY) & (odd["score"] > TEACHING_SCORE)
        for kit in odd["kit"][(labels == Label.REFEREE) & is_among_players & is_clear]:
            known = kit if self._referee_kit is None else self._referee_kit
            self._referee_kit = known + min(1, elapsed_s / KIT_MEMORY_S) * (kit - known)
        return labels

    def _referee_evidence(self, odd: np.ndarray, is_among_players: np.ndarray) -> np.ndarray:
        weights = RefereeWeights
        evidence = weights.ROLE * (odd["roles"][:, REFEREE_ROLE] - weights.EVEN_ROLE)
        if self._referee_kit is None:
            return evidence + np.where(is_among_players, weights.AMONG_PLAYERS, 0)
        distances = np.linalg.norm(odd["kit"] - self._referee_kit, axis=1)
        return evidence + np.clip(weights.KIT * (weights.EVEN_KIT_DISTANCE - distances), *weights.KIT_RANGE)

    def _keeper_evidence(
        self, odd: np.ndarray, near_goal: np.ndarray, is_among_players: np.ndarray, is_beyond_players: np.ndarray
    ) -> np.ndarray:
        weights = KeeperWeights
        has_known_kit = [any(known.seen_s > KNOWN_AFTER_S for known in self._wearing(kit)) for kit in odd["kit"]]
        return (
            weights.NEAR_GOAL * near_goal
            + np.where(is_beyond_players, weights.BEYOND_PLAYERS, 0)
            + np.where(is_among_players, weights.AMONG_PLAYERS, 0)
            + weights.ROLE * odd["roles"][:, KEEPER_ROLE]
            + np.where(has_known_kit, weights.KNOWN_KIT, 0)
        )

    def _wearing(self, kit: np.ndarray) -> list[_KnownKeeper]:
        return [known for known in self._keepers if np.linalg.norm(known.kit - kit) < SAME_KIT]

    def _keeper_label(self, track: np.ndarray, players: np.ndarray, elapsed_s: float) -> Label:
        held = HELD_SIDE.get(Label(int(track["role"])), 0.0)
        if not (matches := self._wearing(track["kit"])):
            matches = [_KnownKeeper(track["kit"].copy())]
            self._keepers = sorted(self._keepers, key=lambda k: -k.seen_s)[: REMEMBERED_KEEPERS - 1] + matches
        known = matches[0]
        known.kit += min(1, elapsed_s / KIT_MEMORY_S) * (track["kit"] - known.kit)
        known.seen_s += elapsed_s
        towards_b = _towards_b(track, players) + END_WEIGHT * self.ends.towards_b(track)
        known.side += towards_b * max(elapsed_s, MIN_VOTE_S)
        return Label.GOALKEEPER_B if known.side + held > 0 else Label.GOALKEEPER_A
