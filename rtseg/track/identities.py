"""Decides whose id each track carries.

A track follows a body, and in a crowd it may slip to another. So an id remembers its person's look, and whenever
tracks have touched or been missed, their ids are dealt again by how they have looked since. A track that clearly
shows a known person takes that id. One that no longer shows its own gets a new id. A sure shirt number overrules
the look.
"""

import itertools
import math

import numpy as np

from rtseg.core.box_kernels import area, intersection
from rtseg.core.classes import Label
from rtseg.core.geometry import match
from rtseg.core.jit import kernel
from rtseg.detect.kits import LOOK_SIZE
from rtseg.track.association import IMPOSSIBLE, MAX_LOOK_ODDS, look_cost, reach_cost
from rtseg.track.looks import LookMetric
from rtseg.track.numbers import digits_alone

# These fields of a track belong to the person, and go wherever the id goes.
_PERSONAL = np.dtype(
    [
        ("id", np.int64),  # 0 until the track is confirmed
        ("usual_look", np.float32, LOOK_SIZE),  # the long average
        ("usual_weight", np.float32),  # the clear sightings that it is worth
        ("seen_s", np.float32),
        ("votes", np.float32, 3),  # for team A, team B and neither
        ("label", np.int8),
        ("role", np.int8),  # its last label other than `person`, or 0
        ("role_s", np.float32),  # for how long that has been seen
        ("number", np.int8),  # the shirt's, or 0. It is remembered here while the vote is in doubt.
        ("keeper_lead", np.float32),  # the evidence for a keeper less that for a referee, summed over time
    ]
)
IDENTITY = np.dtype(
    [
        *_PERSONAL.descr,
        ("recent_look", np.float32, LOOK_SIZE),  # the short average
        ("recent_weight", np.float32),
        ("recent_visibility", np.float32),
        ("alone_s", np.float32),  # since it last touched another track or was missed
        ("doubt_s", np.float32),  # since it was last known to be the same person; 0 while it is
        ("crossed", np.int64),  # the id of the team-mate that it overlapped most since it was last judged, or 0
        ("crossed_iou", np.float32),
        ("new_s", np.float32),  # for how much longer its id may be given up for an older one that fits
        ("is_ended", np.bool_),  # it only keeps an id, for the person's return
    ]
)

LOOK_MEMORY_S, RECENT_MEMORY_S = 15.0, 0.3
SIGHTING_S = 0.04  # at a higher frame rate, each frame says less
TOUCHING_SHARE = 0.25  # of the smaller box
HIDDEN_S = 1.0  # a track missed for longer is not where its box is
SETTLING_S = 1.2  # alone for this long, a track is whoever it has been judged to be
NEWCOMER_S = 2.0  # for so long, a new id is given up for an older one that fits
YOUNG_S = 1.0  # until it has been seen for so long, a look is learned even in a crowd
# A sighting teaches the metric if it is this clear, and its person's look is worth so many.
CLEAR_VISIBILITY, TEACHING_WEIGHT = 0.9, 10

# The log-odds, before any evidence, that a track is still its own person and that a newcomer is somebody lost.
KEEPING_ODDS, RETURN_ODDS = 4.5, 3.0
# By which a change of id must beat the next best candidate. The second is added over so long an absence, in which
# team-mates who were never seen may have come by.
CLEAR_LEAD, ABSENT_LEAD, ABSENT_S = 1.0, 1.0, 4.0
# A track that has overlapped a team-mate's by this much is judged once it has been alone for so long. It is given up
# if it looks more like him than like its own person, by these log-odds: too few for a swap, but a new id is harmless.
CROSSED_IOU, JUDGED_AFTER_S, MISTAKEN_ODDS = 0.5, 0.4, 0.25
BRIEF_COST = 1.0  # for taking an id that was seen only for a moment, and may be a second box on somebody
# For so long can somebody who is missed be known again: by his look, and by his team and number.
REMEMBER_S, REMEMBER_NUMBERED_S = 15.0, 120.0
HANDOVER_S = 0.2  # a return may begin so long before the old track ends


class Identities:
    def __init__(self) -> None:
        self.metric = LookMetric()
        self._ids = itertools.count(1)

    def new_id(self) -> int:
        return next(self._ids)

    def update(self, tracks: np.ndarray, is_proved: np.ndarray, elapsed_s: float, is_cut: bool) -> np.ndarray:
        """The tracks with their ids dealt. `is_proved` marks the new ones that are due an id."""
        _note_doubts(tracks, elapsed_s)
        self.metric.learn(_note_looks(tracks, elapsed_s, self.metric.whitening))
        tracks["new_s"] -= elapsed_s
        tracks = self._judge_crossings(self._deal(tracks, is_proved))
        if is_cut:  # nobody came before these
            tracks["new_s"] = 0
        return tracks.compress(tracks["missed_s"] < np.where(tracks["number"], REMEMBER_NUMBERED_S, REMEMBER_S))

    def split(self, tracks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The tracks, with new ids in these rows, which keep their labels. The old ids wait for their people."""
        labels, votes = tracks["label"][rows], tracks["votes"][rows]
        ended = _ended(tracks[rows])
        ended["votes"], ended["label"] = 0, Label.PERSON
        self._renew(tracks, rows)
        tracks["label"][rows], tracks["votes"][rows] = labels, votes
        tracks["role"][rows] = np.where(labels == Label.PERSON, 0, labels)
        tracks["new_s"][rows] = 0  # or it would take the old id straight back
        return np.concatenate([tracks, ended], dtype=tracks.dtype)

    def recognise(self, tracks: np.ndarray, row: int, number: int) -> np.ndarray:
        """The tracks, now that the one in this row surely shows this shirt number, which its id does not have."""
        worn = int(tracks["number"][row])
        if number in digits_alone(worn):
            return tracks
        if worn and worn not in digits_alone(number):
            tracks = self.split(tracks, np.array([row]))
        track = tracks[row]
        if not track["role"]:  # without a team, a number names nobody
            return tracks
        for owner in np.flatnonzero((tracks["number"] == number) & (tracks["role"] == track["role"])):
            if tracks["missed_s"][owner] < HANDOVER_S and not tracks["is_ended"][owner]:
                return tracks  # one of the two is wrong, and further readings will tell which
            if tracks["seen_s"][owner] > track["seen_s"]:  # the id that has more of his play goes on
                for field in ("id", "seen_s"):
                    track[field] = tracks[field][owner]
                track["new_s"] = 0
            tracks["id"][owner], tracks["number"][owner], tracks["is_ended"][owner] = 0, 0, True
        track["number"] = number
        return tracks

    def _deal(self, tracks: np.ndarray, is_proved: np.ndarray) -> np.ndarray:
        is_seen = tracks["unseen_s"] == 0
        has_id, is_in_doubt = tracks["id"] > 0, tracks["doubt_s"] > 0
        is_newcomer = is_proved | (is_seen & (tracks["new_s"] > 0))
        known = np.flatnonzero(has_id & ~is_newcomer & is_in_doubt & (is_seen | (tracks["missed_s"] > 0)))
        asked = np.flatnonzero(is_newcomer | (has_id & is_seen & is_in_doubt))
        costs = _deal_costs(tracks, known, asked, is_newcomer, self.metric.whitening)
        leads = CLEAR_LEAD + ABSENT_LEAD * np.minimum(tracks["unseen_s"][known] / ABSENT_S, 1)
        rows, columns = _clear_deal(costs, known[:, None] == asked, leads)
        givers, takers = known[rows], asked[columns]
        is_taker, is_giver = np.zeros((2, len(tracks)), bool)
        is_taker[takers] = is_giver[givers] = True
        is_unnamed = is_proved.copy()
        is_unnamed[known] = is_seen[known]
        is_unnamed &= ~is_taker
        if not is_unnamed.any() and (givers == takers).all():
            return tracks
        ended = _ended(tracks[known[is_seen[known] & ~is_giver[known]]])
        for field in _PERSONAL.names or ():
            tracks[field][takers] = tracks[field][givers]
        changed = takers[givers != takers]
        tracks["new_s"][changed] = 0
        _loosen_averages(tracks, changed)
        self._renew(tracks, np.flatnonzero(is_unnamed))
        return np.concatenate([tracks.compress(is_seen | ~is_giver), ended], dtype=tracks.dtype)

    def _judge_crossings(self, tracks: np.ndarray) -> np.ndarray:
        mistaken = []
        for row in ((tracks["crossed"] > 0) & (tracks["alone_s"] > JUDGED_AFTER_S)).nonzero()[0]:
            track, whitening = tracks[row], self.metric.whitening
            for mate in tracks.compress(tracks["id"] == track["crossed"]):
                if look_cost(track, track, whitening) - look_cost(mate, track, whitening) > MISTAKEN_ODDS:
                    mistaken.append(row)
            track["crossed"] = track["crossed_iou"] = 0
        return self.split(tracks, np.array(mistaken)) if mistaken else tracks

    def _renew(self, tracks: np.ndarray, rows: np.ndarray) -> None:
        for field in _PERSONAL.names or ():
            tracks[field][rows] = 0
        tracks["id"][rows], tracks["label"][rows] = [self.new_id() for _ in rows], Label.PERSON
        tracks["new_s"][rows] = NEWCOMER_S
        tracks["usual_look"][rows] = tracks["recent_look"][rows]
        tracks["usual_weight"][rows] = tracks["recent_weight"][rows]
        _loosen_averages(tracks, rows)


def _loosen_averages(tracks: np.ndarray, rows: np.ndarray) -> None:
    """These tracks' kits and roles were partly somebody else's, so the next sightings soon replace them."""
    tracks["kit_weight"][rows] = np.minimum(tracks["kit_weight"][rows], tracks["recent_weight"][rows])


@kernel
def _deal_costs(
    tracks: np.ndarray, known: np.ndarray, asked: np.ndarray, is_newcomer: np.ndarray, whitening: np.ndarray
) -> np.ndarray:
    """The log-odds against the id in each `known` row going to each `asked` row."""
    costs = np.empty((len(known), len(asked)))
    for row in range(len(known)):
        for column in range(len(asked)):
            person, track, cost = tracks[known[row]], tracks[asked[column]], -KEEPING_ODDS
            if known[row] != asked[column]:
                cost = reach_cost(person, track) + BRIEF_COST * max(1 - person["seen_s"] / NEWCOMER_S, 0.0)
                if is_newcomer[asked[column]] and person["unseen_s"] > max(track["seen_s"] - HANDOVER_S, 0.0):
                    cost -= RETURN_ODDS
                is_both_numbered = person["number"] > 0 and track["number"] > 0
                if person["missed_s"] > REMEMBER_S or (is_newcomer[asked[column]] and is_both_numbered):
                    cost = IMPOSSIBLE
            costs[row, column] = cost + look_cost(person, track, whitening) if cost < MAX_LOOK_ODDS else IMPOSSIBLE
    return costs


def _clear_deal(costs: np.ndarray, is_own: np.ndarray, leads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best pairs that cost less than 0. A change of id stands only if it is worth its row's lead to the deal."""
    rows, columns = match(costs, 0)
    is_change = ~is_own[rows, columns]
    if not is_change.any():
        return rows, columns
    best, is_allowed = costs[rows, columns].sum(), is_own.copy()
    for pair in zip(rows[is_change], columns[is_change], strict=True):
        without = costs.copy()
        without[pair] = 1
        is_allowed[pair] = without[match(without, 0)].sum() >= best + leads[pair[0]]
    return match(np.where(is_allowed, costs, 1), 0)


def _ended(tracks: np.ndarray) -> np.ndarray:
    tracks["is_ended"], tracks["unseen_s"], tracks["missed_s"] = True, SIGHTING_S, SIGHTING_S
    return tracks


@kernel
def _note_doubts(tracks: np.ndarray, elapsed_s: float) -> None:
    for row in range(len(tracks)):
        track, is_unsure = tracks[row], tracks[row]["missed_s"] > 0
        for other_row in range(len(tracks)):
            other = tracks[other_row]
            if other_row != row and other["missed_s"] < HIDDEN_S and not other["is_ended"]:
                shared, own, others = intersection(track["box"], other["box"]), area(track["box"]), area(other["box"])
                is_unsure |= shared > TOUCHING_SHARE * min(own, others)
                iou, is_mate = shared / (own + others - shared), other["id"] > 0 and other["label"] == track["label"]
                if is_mate and track["id"] > 0 and iou > max(track["crossed_iou"], CROSSED_IOU):
                    track["crossed"], track["crossed_iou"] = other["id"], iou
        track["alone_s"] = 0.0 if is_unsure else track["alone_s"] + elapsed_s
        if is_unsure or (track["doubt_s"] > 0 and track["alone_s"] < SETTLING_S):
            track["doubt_s"] = max(track["doubt_s"] + (0.0 if track["unseen_s"] else elapsed_s), 1e-6)
        else:
            track["doubt_s"] = 0


@kernel
def _note_looks(tracks: np.ndarray, elapsed_s: float, whitening: np.ndarray) -> np.ndarray:
    """Add this frame's looks to both averages. Returns the clear ones, each less its person's average."""
    changes, count = np.empty((len(tracks), LOOK_SIZE)), 0
    worth = min(elapsed_s / SIGHTING_S, 1.0) if elapsed_s else 1.0  # no time has passed at the first frame
    for track in tracks:
        track["recent_weight"] *= math.exp(-elapsed_s / RECENT_MEMORY_S)
        if track["unseen_s"]:
            continue
        look, recent, usual, visibility = track["look"], track["recent_look"], track["usual_look"], track["visibility"]
        weight = worth * visibility * visibility
        track["recent_weight"] += weight
        share = weight / track["recent_weight"]
        track["recent_visibility"] += share * (visibility - track["recent_visibility"])
        for index in range(LOOK_SIZE):
            recent[index] += share * (look[index] - recent[index])
            changes[count, index] = look[index] - usual[index]
        is_sure = track["doubt_s"] == 0
        count += is_sure and visibility > CLEAR_VISIBILITY and track["usual_weight"] > TEACHING_WEIGHT
        if is_sure or track["seen_s"] < YOUNG_S or look_cost(track, track, whitening) <= 0:
            track["usual_weight"] = track["usual_weight"] * math.exp(-weight * SIGHTING_S / LOOK_MEMORY_S) + weight
            for index in range(LOOK_SIZE):
                usual[index] += weight / track["usual_weight"] * (look[index] - usual[index])
    return changes[:count]
