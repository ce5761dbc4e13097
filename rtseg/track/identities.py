"""Decides whose id each track carries.

A track follows a body, and in a crowd it may slip to another. So an id remembers its person's look, and whenever
tracks have touched or been missed, their ids are dealt again by how they have looked since. A track that clearly
shows a known person takes that id. One that no longer shows its own gets a new id.
"""

import itertools

import numpy as np

from rtseg.core.classes import Label
from rtseg.core.geometry import areas, intersections, match
from rtseg.track.association import look_costs, reach_costs
from rtseg.track.looks import LOOK_SIZE, LookMetric

# These fields of a track belong to the person, and go wherever the id goes.
_PERSONAL = np.dtype(
    [
        ("id", np.int64),  # 0 until the track is confirmed
        ("look", np.float32, LOOK_SIZE),  # the long average
        ("look_weight", np.float32),  # the clear sightings that it is worth
        ("seen_s", np.float32),
        ("votes", np.float32, 3),  # for team A, team B and neither
        ("label", np.int8),
        ("role", np.int8),  # its last label other than `person`, or 0
        ("role_s", np.float32),  # for how long that has been seen
        ("keeper_lead", np.float32),  # the evidence for a keeper less that for a referee, summed over time
    ]
)
IDENTITY = np.dtype(
    [
        *_PERSONAL.descr,
        ("latest_look", np.float32, LOOK_SIZE),
        ("recent_look", np.float32, LOOK_SIZE),  # the short average
        ("recent_weight", np.float32),
        ("recent_visibility", np.float32),
        ("alone_s", np.float32),  # since it last touched another track or was missed
        ("doubt_s", np.float32),  # since it was last known to be the same person; 0 while it is
        ("new_s", np.float32),  # for how much longer its id may be given up for an older one that fits
        ("is_ended", np.bool_),  # it only keeps an id, for the person's return
    ]
)

LOOK_MEMORY_S, RECENT_MEMORY_S = 6.0, 0.3
SIGHTING_S = 0.04  # at a higher frame rate, each frame says less
TOUCHING_SHARE = 0.25  # of the smaller box
HIDDEN_S = 1.0  # a track missed for longer is not where its box is
SETTLING_S = 0.8  # alone for this long, a track is whoever it has been judged to be
NEWCOMER_S = 2.0  # for so long, a new id is given up for an older one that fits
YOUNG_S = 1.0  # until it has been seen for so long, a look is learned even in a crowd
# A sighting teaches the metric if it is this clear, and its person's look is worth so many.
CLEAR_VISIBILITY, TEACHING_WEIGHT = 0.9, 10

# The log-odds, before any evidence, that a track is still its own person and that a newcomer is somebody lost.
KEEPING_ODDS, RETURN_ODDS = 4.5, 3.0
CLEAR_LEAD = 1.0  # by which a change of id must beat the next best candidate
BRIEF_COST = 1.0  # for taking an id that was seen only for a moment, and may be a second box on somebody
HANDOVER_S = 0.2  # a return may begin so long before the old track ends


class Identities:
    def __init__(self) -> None:
        self.metric = LookMetric()
        self._ids = itertools.count(1)

    def new_id(self) -> int:
        return next(self._ids)

    def update(self, tracks: np.ndarray, is_proved: np.ndarray, elapsed_s: float, is_cut: bool) -> np.ndarray:
        """The tracks with their ids dealt. `is_proved` marks the new ones that are due an id."""
        is_seen = tracks["unseen_s"] == 0
        worth = min(elapsed_s / SIGHTING_S, 1) or 1  # no time has passed at the first frame
        weights = np.where(is_seen, worth * tracks["visibility"] ** 2, 0)
        _note_doubts(tracks, is_seen, elapsed_s)
        _note_recent_looks(tracks, weights, elapsed_s)
        self._learn_looks(tracks, weights, elapsed_s)
        tracks["new_s"] -= elapsed_s
        tracks = self._deal(tracks, is_seen, is_proved)
        if is_cut:  # nobody came before these
            tracks["new_s"] = 0
        return tracks

    def split(self, tracks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The tracks, with new ids for the new labels in these rows. The old ids wait for their people."""
        labels, votes = tracks["label"][rows], tracks["votes"][rows]
        ended = _ended(tracks[rows])
        ended["votes"], ended["label"] = 0, Label.PERSON
        self._renew(tracks, rows)
        tracks["label"][rows], tracks["role"][rows], tracks["votes"][rows] = labels, labels, votes
        tracks["new_s"][rows] = 0  # or it would take the old id straight back
        return np.concatenate([tracks, ended])

    def _learn_looks(self, tracks: np.ndarray, weights: np.ndarray, elapsed_s: float) -> None:
        changes = tracks["latest_look"] - tracks["look"]
        is_sure = tracks["doubt_s"] == 0
        is_clear = (weights > 0) & (tracks["visibility"] > CLEAR_VISIBILITY) & (tracks["look_weight"] > TEACHING_WEIGHT)
        self.metric.learn(changes[is_sure & is_clear])
        is_learning = is_sure | (tracks["seen_s"] < YOUNG_S)
        if len(doubted := np.flatnonzero(~is_learning & (weights > 0))):
            suspects = tracks.take(doubted)
            is_learning[doubted] = look_costs(suspects, suspects, self.metric).diagonal() <= 0
        weights = weights * is_learning
        tracks["look_weight"] = tracks["look_weight"] * np.exp(-weights * SIGHTING_S / LOOK_MEMORY_S) + weights
        tracks["look"] += (weights / np.maximum(tracks["look_weight"], 1e-9))[:, None] * changes

    def _deal(self, tracks: np.ndarray, is_seen: np.ndarray, is_proved: np.ndarray) -> np.ndarray:
        has_id, is_in_doubt = tracks["id"] > 0, tracks["doubt_s"] > 0
        is_newcomer = is_proved | (is_seen & (tracks["new_s"] > 0))
        known = np.flatnonzero(has_id & ~is_newcomer & is_in_doubt & (is_seen | (tracks["missed_s"] > 0)))
        asked = np.flatnonzero(is_newcomer | (has_id & is_seen & is_in_doubt))
        givers, takers = self._pairs(tracks, known, asked, is_newcomer[asked])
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
        return np.concatenate([tracks[is_seen | ~is_giver], ended])

    def _pairs(
        self, tracks: np.ndarray, known: np.ndarray, asked: np.ndarray, is_newcomer: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose ids are taken, and the rows that take them. Most take their own."""
        if not len(known) or not len(asked):
            return known[:0], asked[:0]
        people, candidates, is_own = tracks.take(known), tracks.take(asked), known[:, None] == asked
        is_return = is_newcomer & (people["unseen_s"][:, None] > np.maximum(candidates["seen_s"] - HANDOVER_S, 0))
        change = reach_costs(people, candidates) - np.where(is_return, RETURN_ODDS, 0)
        change += BRIEF_COST * np.maximum(1 - people["seen_s"] / NEWCOMER_S, 0)[:, None]
        costs = look_costs(people, candidates, self.metric) + np.where(is_own, -KEEPING_ODDS, change)
        rows, columns = _clear_deal(costs, is_own)
        return known[rows], asked[columns]

    def _renew(self, tracks: np.ndarray, rows: np.ndarray) -> None:
        for field in _PERSONAL.names or ():
            tracks[field][rows] = 0
        tracks["id"][rows], tracks["label"][rows] = [self.new_id() for _ in rows], Label.PERSON
        tracks["new_s"][rows] = NEWCOMER_S
        tracks["look"][rows], tracks["look_weight"][rows] = tracks["recent_look"][rows], tracks["recent_weight"][rows]
        _loosen_averages(tracks, rows)


def _loosen_averages(tracks: np.ndarray, rows: np.ndarray) -> None:
    """These tracks' kits and roles were partly somebody else's, so the next sightings soon replace them."""
    tracks["kit_weight"][rows] = np.minimum(tracks["kit_weight"][rows], tracks["recent_weight"][rows])


def _clear_deal(costs: np.ndarray, is_own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best pairs that cost less than 0. A change of id stands only if the best deal without it is clearly worse."""
    rows, columns = match(costs, 0)
    is_change = ~is_own[rows, columns]
    if not is_change.any():
        return rows, columns
    best, is_allowed = costs[rows, columns].sum(), is_own.copy()
    for pair in zip(rows[is_change], columns[is_change], strict=True):
        without = costs.copy()
        without[pair] = 1
        is_allowed[pair] = without[match(without, 0)].sum() >= best + CLEAR_LEAD
    return match(np.where(is_allowed, costs, 1), 0)


def _ended(tracks: np.ndarray) -> np.ndarray:
    tracks["is_ended"], tracks["unseen_s"], tracks["missed_s"] = True, SIGHTING_S, SIGHTING_S
    return tracks


def _note_doubts(tracks: np.ndarray, is_seen: np.ndarray, elapsed_s: float) -> None:
    near = np.flatnonzero((tracks["missed_s"] < HIDDEN_S) & ~tracks["is_ended"])
    boxes = tracks["box"][near]
    sizes = areas(boxes)
    is_touching = np.zeros(len(tracks), bool)
    is_touching[near] = (intersections(boxes, boxes) > TOUCHING_SHARE * np.minimum(sizes[:, None], sizes)).sum(1) > 1
    is_unsure = is_touching | (tracks["missed_s"] > 0)
    tracks["alone_s"] = np.where(is_unsure, 0, tracks["alone_s"] + elapsed_s)
    is_in_doubt = is_unsure | ((tracks["doubt_s"] > 0) & (tracks["alone_s"] < SETTLING_S))
    tracks["doubt_s"] = np.where(is_in_doubt, np.maximum(tracks["doubt_s"] + elapsed_s * is_seen, 1e-6), 0)


def _note_recent_looks(tracks: np.ndarray, weights: np.ndarray, elapsed_s: float) -> None:
    tracks["recent_weight"] = tracks["recent_weight"] * np.exp(-elapsed_s / RECENT_MEMORY_S) + weights
    share = weights / np.maximum(tracks["recent_weight"], 1e-9)
    tracks["recent_look"] += share[:, None] * (tracks["latest_look"] - tracks["recent_look"])
    tracks["recent_visibility"] += share * (tracks["visibility"] - tracks["recent_visibility"])
