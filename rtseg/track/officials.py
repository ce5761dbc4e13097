"""Tells keepers from referees among the people in neither team's kit. Whoever fits neither stays `person`."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np

from rtseg.core.classes import KEEPER_ROLE, KEEPERS, REFEREE_ROLE, Label
from rtseg.detect.instances import NEAR_HEIGHT
from rtseg.track.ends import Ends
from rtseg.track.surrounds import ASSISTANT_REACH_M


class RefereeWeights:
    """What adds to the evidence that somebody is a referee."""

    ROLE, EVEN_ROLE = 3, 0.25  # for the network's probability, above this even one
    IN_PLAY = 1.0  # he is among the players, or in midfield. It counts only until the referee's kit is known
    ON_TOUCHLINE = 0.8  # he runs the line. The boards behind him often spoil his kit's colour.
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
SAME_BODY = 1.2  # body heights, at most
SURE_OFFICIAL = 0.7  # the network's probability that names a referee or a keeper with no other evidence
PLAYERS_EACH_SIDE = 2  # somebody with this many to the left and to the right is among the players
# From the centre spot: midfield ends at the penalty areas, and assistants stay further across than this.
MIDFIELD_M, ASSISTANT_M = 36.0, 28.0
TOUCHLINE_M = 31.5  # on any pitch, the line lies further across than this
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
    kit: list[float]
    side: float = 0.0  # the evidence that he plays for team B rather than team A
    seen_s: float = 0.0


class _Spot(NamedTuple):
    """Where a box is, in input pixels. With so few people, plain numbers are several times faster than arrays."""

    x: float
    y: float
    height: float


def _spots(tracks: np.ndarray) -> list[_Spot]:
    return [_Spot((x0 + x1) / 2, (y0 + y1) / 2, y1 - y0) for x0, y0, x1, y1 in tracks["box"].tolist()]


def _gap(first: _Spot, second: _Spot) -> float:
    """In body heights."""
    return 2 * math.hypot(first.x - second.x, first.y - second.y) / (first.height + second.height)


def _drawn_towards(known: list[float], kit: list[float], elapsed_s: float) -> list[float]:
    share = min(1, elapsed_s / KIT_MEMORY_S)
    return [old + share * (new - old) for old, new in zip(known, kit, strict=True)]


def _nearness_to_goal(spot: _Spot, players_height: float, goal: np.ndarray) -> float:
    """From 0 to 1."""
    if len(goal) <= STRAY_GOAL_POINTS or spot.height >= MAX_HEIGHT_RATIO * players_height:
        return 0.0
    to_goal = np.sort(np.hypot(goal[:, 0] - spot.x, goal[:, 1] - spot.y)).item(STRAY_GOAL_POINTS) / spot.height
    return min(max(2 - float(to_goal) / NEAR_GOAL, 0), 1)


def _is_in_play(track: np.void, is_among_players: bool, near_goal: float) -> bool:
    """Whether he is where only the referee goes. A far assistant seems to be among the players, unless he is placed."""
    if not track["is_placed"]:
        return is_among_players
    along, across = track["place"].tolist()
    return abs(across) < ASSISTANT_M and (is_among_players or (abs(along) < MIDFIELD_M and not near_goal))


def _towards_b(keeper: _Spot, players: list[_Spot], labels: list[int]) -> float:
    """Above 0 if he seems to be team B's. Defenders stay nearer to their keeper, and outnumber the attackers."""
    distances = [math.hypot(x - keeper.x, (y - keeper.y) * FORESHORTENING) for x, y, _ in players]
    signs = [1 if label == Label.TEAM_B else -1 for _, label in sorted(zip(distances, labels, strict=True))]
    return sum(sign * ((1 - NEARNESS_DECAY) * NEARNESS_DECAY**rank + 1 / len(signs)) for rank, sign in enumerate(signs))


class Officials:
    """Remembers the referee's and the keepers' kits for the whole match."""

    def __init__(self) -> None:
        self.ends = Ends()
        self._referee_kit: list[float] | None = None
        self._keepers: list[_KnownKeeper] = []

    def labels(self, odd: np.ndarray, players: np.ndarray, goal: np.ndarray, elapsed_s: float) -> list[Label]:
        """A label for each of `odd`. They and `players` are tracks, and `goal` holds the goal frame's (n, 2) points.

        It adds to the `keeper_lead` of `odd`.
        """
        spots, player_spots = _spots(odd), _spots(players)
        across = sorted(spot.x for spot in player_spots)
        players_height = median([spot.height for spot in player_spots] or [math.inf])
        labels, merits, teachers = [], {}, []
        for index, (track, spot) in enumerate(zip(odd, spots, strict=True)):
            on_emptier_side = min(bisect_left(across, spot.x), len(across) - bisect_right(across, spot.x))
            is_among = on_emptier_side >= PLAYERS_EACH_SIDE
            # A close-up shows so few that somebody is always beyond the rest.
            is_beyond = on_emptier_side == 0 and len(across) >= MIN_PLAYERS and players_height < NEAR_HEIGHT
            near_goal = _nearness_to_goal(spot, players_height, goal)
            is_in_play = _is_in_play(track, is_among, near_goal)
            referee = self._referee_evidence(track, is_in_play)
            keeper = self._keeper_evidence(track, near_goal, is_among, is_beyond)

            lead = float(track["keeper_lead"]) * math.exp(-elapsed_s / LEAD_MEMORY_S)
            track["keeper_lead"] = lead = lead + (max(keeper, 0) - max(referee, 0)) * max(elapsed_s, MIN_VOTE_S)
            was_keeper, was_referee = int(track["role"]) in KEEPERS, int(track["role"]) == Label.REFEREE
            leans_to_keeper = lead > ROLE_CHANGE * (was_referee - was_keeper)
            referee, keeper = referee + INCUMBENT * was_referee, keeper + INCUMBENT * was_keeper

            is_referee = referee > CONVINCING and not (was_keeper and leans_to_keeper)
            labels.append(Label.REFEREE if is_referee else Label.PERSON)
            if leans_to_keeper and keeper > CONVINCING:
                merits[index] = (keeper - CONVINCING) * float(track["score"])
            if is_in_play and track["visibility"] > TEACHING_VISIBILITY and track["score"] > TEACHING_SCORE:
                teachers.append(index)

        # A goal has one keeper. Of two candidates at the same end, the other is a steward or a referee, unless he is a
        # second box on the same man, as a close-up often has.
        keepers: list[int] = []
        for index in sorted(merits, key=merits.__getitem__, reverse=True):
            gap, keeper_index = min(((_gap(spots[index], spots[k]), k) for k in keepers), default=(math.inf, index))
            if gap >= BETWEEN_KEEPERS:
                keepers.append(index)
                towards_b = _towards_b(spots[index], player_spots, players["label"].tolist())
                labels[index] = self._keeper_label(odd[index], towards_b, elapsed_s)
            elif gap < SAME_BODY and odd["roles"][index, KEEPER_ROLE] > SURE_OFFICIAL:
                labels[index] = labels[keeper_index]

        for kit in (odd["kit"][index].tolist() for index in teachers if labels[index] == Label.REFEREE):
            self._referee_kit = _drawn_towards(self._referee_kit or kit, kit, elapsed_s)
        return labels

    def _referee_evidence(self, track: np.void, is_in_play: bool) -> float:
        weights = RefereeWeights
        evidence = weights.ROLE * (float(track["roles"][REFEREE_ROLE]) - weights.EVEN_ROLE)
        if track["is_placed"] and abs(track["place"][1]) > TOUCHLINE_M and track["off_pitch_m"] < ASSISTANT_REACH_M:
            evidence += weights.ON_TOUCHLINE
        if self._referee_kit is None:
            return evidence + weights.IN_PLAY * is_in_play
        by_kit = weights.KIT * (weights.EVEN_KIT_DISTANCE - math.dist(track["kit"].tolist(), self._referee_kit))
        return evidence + min(max(by_kit, weights.KIT_RANGE[0]), weights.KIT_RANGE[1])

    def _keeper_evidence(
        self, track: np.void, near_goal: float, is_among_players: bool, is_beyond_players: bool
    ) -> float:
        weights = KeeperWeights
        has_known_kit = any(known.seen_s > KNOWN_AFTER_S for known in self._wearing(track["kit"].tolist()))
        return (
            weights.NEAR_GOAL * near_goal
            + weights.BEYOND_PLAYERS * is_beyond_players
            + weights.AMONG_PLAYERS * is_among_players
            + weights.ROLE * float(track["roles"][KEEPER_ROLE])
            + weights.KNOWN_KIT * has_known_kit
        )

    def _wearing(self, kit: list[float]) -> list[_KnownKeeper]:
        return [known for known in self._keepers if math.dist(known.kit, kit) < SAME_KIT]

    def _keeper_label(self, track: np.void, towards_b: float, elapsed_s: float) -> Label:
        """`towards_b` is what the players near him say."""
        held, kit = HELD_SIDE.get(Label(int(track["role"])), 0.0), track["kit"].tolist()
        if not (matches := self._wearing(kit)):
            matches = [_KnownKeeper(kit)]
            self._keepers = sorted(self._keepers, key=lambda k: -k.seen_s)[: REMEMBERED_KEEPERS - 1] + matches
        known = matches[0]
        known.kit, known.seen_s = _drawn_towards(known.kit, kit, elapsed_s), known.seen_s + elapsed_s
        known.side += (towards_b + END_WEIGHT * self.ends.towards_b(track)) * max(elapsed_s, MIN_VOTE_S)
        return Label.GOALKEEPER_B if known.side + held > 0 else Label.GOALKEEPER_A
