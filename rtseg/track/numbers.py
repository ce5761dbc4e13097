"""Votes on each track's shirt number, and says whose back to read next. It sees readings, never pixels."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from rtseg.core.classes import KEEPERS, TEAMS, Label
from rtseg.core.geometry import box_iou
from rtseg.network.number_heads import CLASSES, UNREADABLE

PROMISING, SURE = 0.15, 0.75  # a reading's probability that earns another look soon, and that earns a vote
KEPT_PER_READING = 0.9  # of the earlier votes, so that old ones never outweigh new ones for long
# Votes that show a number. One digit needs more, as it may be all that is in view of two.
VOTES_FOR_TWO_DIGITS, VOTES_FOR_ONE = 2.0, 3.0
MAX_RIVAL_SHARE = 0.25  # of the leader's votes
CONTRADICTIONS_TO_FORGET = 2  # sure ones in a row: the track has passed to somebody else

# Either may have exchanged two people's ids, so the number waits until it is read again.
CROSSING_IOU, ABSENCE_S = 0.4, 0.5
FORGET_S = 30.0
STALE_S = 1.0  # of two team-mates with one number, he keeps it whose last reading is newer by this much

# The time between looks at one person.
BACK_SHOWN_S, BACK_AWAY_S, KNOWN_S = 0.03, 0.25, 0.5

_TEAM_OF: dict[int, int] = {label: team for labels in (TEAMS, KEEPERS) for team, label in enumerate(labels)}


def _may_be_team_mates(first_label: int, second_label: int) -> bool:
    return len({_TEAM_OF.get(first_label), _TEAM_OF.get(second_label)} - {None}) < 2


def digits_alone(number: int) -> set[int]:
    """What a two-digit number reads as when half of it is out of view."""
    return set(divmod(number, 10)) if number > 9 else set()


@dataclass
class _Ballot:
    """One track's readings. Times are the source's, in seconds."""

    seen_s: float
    label: int
    team: int | None = None
    votes: np.ndarray = field(default_factory=lambda: np.zeros(CLASSES))
    elected: int | None = None
    is_in_doubt: bool = False
    contradictions: int = 0
    agreed_s: float = -np.inf  # when the elected number was last read
    looked_s: float = -np.inf
    shows_back: bool = True

    @property
    def number(self) -> int | None:
        return None if self.is_in_doubt else self.elected

    @property
    def wait_s(self) -> float:
        return KNOWN_S if self.number else BACK_SHOWN_S if self.shows_back else BACK_AWAY_S

    def forget(self) -> None:
        self.votes[:], self.elected, self.contradictions = 0, None, 0

    def add(self, reading: np.ndarray, time_s: float) -> None:
        read = UNREADABLE + 1 + int(reading[UNREADABLE + 1 :].argmax())
        self.looked_s, self.shows_back = time_s, reading[read] > PROMISING
        if reading[read] < SURE:
            return
        if self.elected and read in digits_alone(self.elected):
            self.is_in_doubt = True
            return
        if self.elected and read != self.elected:
            self.is_in_doubt = True
            self.contradictions += 1
            if self.contradictions >= CONTRADICTIONS_TO_FORGET:
                self.forget()
        self.votes *= KEPT_PER_READING
        self.votes[read] += reading[read] ** 2
        self.elected = self._winner()
        if read == self.elected:
            self.agreed_s, self.is_in_doubt, self.contradictions = time_s, False, 0

    def _winner(self) -> int | None:
        leader = int(self.votes.argmax())
        rivals = self.votes.sum() - self.votes[[leader, *digits_alone(leader)]].sum()
        is_enough = self.votes[leader] >= (VOTES_FOR_TWO_DIGITS if leader > 9 else VOTES_FOR_ONE)
        return leader if is_enough and rivals < MAX_RIVAL_SHARE * self.votes[leader] else None


class NumberVotes:
    """For each frame, call `follow`, then `numbers`, and then `add` for those who are `due`."""

    def __init__(self) -> None:
        self._ballots: dict[int, _Ballot] = {}
        self._in_view: dict[int, _Ballot] = {}
        self._time_s = 0.0

    def follow(self, people: np.ndarray, elapsed_s: float) -> None:
        """`people` are the tracks that the user sees in this frame."""
        self._in_view, self._time_s = {}, self._time_s + elapsed_s
        time_s, labels = self._time_s, people["label"].tolist()
        for track_id, label in zip(people["id"].tolist(), labels, strict=True):
            if track_id not in self._ballots:
                self._ballots = {key: kept for key, kept in self._ballots.items() if time_s - kept.seen_s < FORGET_S}
                self._ballots[track_id] = _Ballot(time_s, label)
            ballot = self._in_view[track_id] = self._ballots[track_id]
            team = _TEAM_OF.get(label, ballot.team)
            if label == Label.REFEREE or ballot.team not in (None, team):
                ballot.forget()
            ballot.is_in_doubt |= time_s - ballot.seen_s > ABSENCE_S
            ballot.label, ballot.team, ballot.seen_s = label, team, time_s
        ballots = list(self._in_view.values())
        if rows := [row for row, ballot in enumerate(ballots) if ballot.number]:
            numbered, others = (box_iou(people["box"][rows], people["box"]) > CROSSING_IOU).nonzero()
            for index, other in zip(numbered.tolist(), others.tolist(), strict=True):
                if rows[index] != other and _may_be_team_mates(labels[rows[index]], labels[other]):
                    ballots[rows[index]].is_in_doubt = True

    def numbers(self) -> dict[int, int]:
        """The sure ones in this frame, by track id."""
        claims = [ballot for ballot in self._in_view.values() if ballot.number]
        for ballot, rival in itertools.permutations(claims, 2):
            is_shared = ballot.elected == rival.elected and _may_be_team_mates(ballot.label, rival.label)
            if is_shared and ballot.agreed_s < rival.agreed_s + STALE_S:
                ballot.is_in_doubt = True
        return {track_id: number for track_id, ballot in self._in_view.items() if (number := ballot.number)}

    def rename(self, old_id: int, new_id: int) -> None:
        """The body that was read has been given another id."""
        self._ballots[new_id] = self._in_view[new_id] = self._in_view.pop(old_id)
        del self._ballots[old_id]

    def due(self, heights: dict[int, float]) -> list[int]:
        """Of these track ids, those that it is time to look at, the most overdue and the tallest first."""
        urgencies = {}
        for track_id, height in heights.items():
            ballot = self._in_view[track_id]
            if ballot.label != Label.REFEREE and (lateness := (self._time_s - ballot.looked_s) / ballot.wait_s) >= 1:
                urgencies[track_id] = lateness * height
        return sorted(urgencies, key=urgencies.__getitem__, reverse=True)

    def add(self, track_id: int, reading: np.ndarray) -> None:
        """`reading` is the probability of each of the network's classes."""
        self._in_view[track_id].add(reading, self._time_s)
