"""Follows people from frame to frame, by their motion with the camera's removed, size and look."""

import math

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.box_kernels import area, intersection
from rtseg.core.classes import ROLES, Label
from rtseg.core.geometry import X0, X1, Y0, Y1, areas, box_iou, centres, heights, intersections, match
from rtseg.core.jit import kernel
from rtseg.detect.boxes import SURE_SCORE
from rtseg.detect.instances import DUEL_HEIGHT, NEAR_HEIGHT
from rtseg.detect.kits import KIT_SIZE, LOOK_SIZE, PATTERN
from rtseg.detect.people import DETECTION
from rtseg.detect.searched import EVERYWHERE, Searched
from rtseg.track import motion_filter
from rtseg.track.association import CENTRE_NOISE, step_costs
from rtseg.track.identities import IDENTITY, Identities
from rtseg.track.surrounds import SPECTATOR_M

# `score`, `look` and `visibility` are the latest; the other fields of a detection are averages over the track.
# `take`, `put` and `compress` move whole rows, where indexing copies them field by field, several times slower.
TRACK = np.dtype(
    [
        *DETECTION.descr,
        *IDENTITY.descr,
        *motion_filter.MOTION.descr,
        ("unseen_s", np.float32),  # since its last sighting
        ("missed_s", np.float32),  # the part of that in which it was looked for
        ("evidence", np.float32),  # its scores, summed over time
        ("kit", np.float32, KIT_SIZE),  # this and the pattern are averages of those in its looks
        ("pattern", np.float32),
        ("kit_weight", np.float32),  # the visibility summed in its averages
        ("mean_score", np.float32),
    ],
    align=True,
)
_ROLE_COUNT, _PERSON = len(ROLES), int(Label.PERSON)

KIT_MEMORY_S = 1.5
AVERAGING_RATE = 3  # a second, for `mean_score` and `on_ground`

MATCH_LIMIT, WEAK_MATCH_LIMIT = 9.0, 4.0  # the highest costs that make a pair
SAME_PERSON_IOU = 0.5  # no track starts on top of one just seen
SAME_SHIRT_LEVELS = 70  # nor mostly within a near one whose shirt is this like its own, in RGB
# A track is confirmed by its evidence, or at once by a plain sighting.
CONFIRMING_EVIDENCE, AT_ONCE_SCORE, AT_ONCE_VISIBILITY = 1.5, 0.7, 0.8
EVIDENCE_S, MAX_EVIDENCE = 0.04, 2  # being seen for this long earns a detection's score, up to so many times a frame

# How long somebody may be missed.
UNCONFIRMED_S = 0.1  # before a track without an id ends
COAST_S = 0.22  # and still be reported, as predicted
SOUGHT_S = 0.4  # and still be looked for between whole frames
# Unseen for longer, looked for or not, they could be anywhere near, and only a confirmed newcomer can be them.
FOLLOW_S = 1.2
HIDDEN_SHARE = 0.5  # of a near person's box. With so much of it in an opponent's, he is reported for that long.

MIN_ON_GROUND, MIN_MEAN_SCORE = 0.5, 0.3
EDGE_MARGIN = 2  # input pixels. Somebody missed this near the edge has left.


@kernel
def _note_sightings(tracks: np.ndarray, rows: np.ndarray, people: np.ndarray, elapsed_s: float) -> None:
    """The tracks in these rows take in all that their detections show but the box."""
    rate = min(1.0, AVERAGING_RATE * elapsed_s)
    for index in range(len(rows)):
        track, person = tracks[rows[index]], people[index]
        track["score"], track["visibility"] = person["score"], person["visibility"]
        for value in range(LOOK_SIZE):
            track["look"][value] = person["look"][value]
        track["kit_weight"] = track["kit_weight"] * math.exp(-elapsed_s / KIT_MEMORY_S) + person["visibility"]
        share = person["visibility"] / track["kit_weight"]
        for value in range(KIT_SIZE):
            track["kit"][value] += share * (person["look"][value] - track["kit"][value])
        for channel in range(3):
            track["shirt"][channel] += share * (person["shirt"][channel] - track["shirt"][channel])
        for role in range(_ROLE_COUNT):
            track["roles"][role] += share * (person["roles"][role] - track["roles"][role])
        track["pattern"] += share * (person["look"][PATTERN] - track["pattern"])
        track["shows_legs"] += share * (person["shows_legs"] - track["shows_legs"])
        track["off_pitch_m"] += share * (person["off_pitch_m"] - track["off_pitch_m"])
        track["on_ground"] += rate * (person["on_ground"] - track["on_ground"])
        track["mean_score"] += rate * (person["score"] - track["mean_score"])
        track["evidence"] += person["score"] * min(elapsed_s / EVIDENCE_S, MAX_EVIDENCE)
        track["seen_s"] += elapsed_s
        track["unseen_s"] = track["missed_s"] = 0


@kernel
def _is_behind_an_opponent(tracks: np.ndarray, row: int) -> bool:
    """The network gives two people in a close duel one box, which is no sign that either has gone."""
    track, box = tracks[row], tracks[row]["box"]
    if box[Y1] - box[Y0] < DUEL_HEIGHT or track["label"] == _PERSON or track["unseen_s"] > FOLLOW_S:
        return False
    for other in tracks:
        is_opponent = other["unseen_s"] == 0 and other["label"] != track["label"] and other["label"] != _PERSON
        if is_opponent and intersection(box, other["box"]) > HIDDEN_SHARE * area(box):
            return True
    return False


@kernel
def _reported(tracks: np.ndarray, width: int, height: int) -> np.ndarray:
    is_reported = np.empty(len(tracks), np.bool_)
    for row in range(len(tracks)):
        track, box = tracks[row], tracks[row]["box"]
        is_inside = min(box[X0], box[Y0], width - box[X1], height - box[Y1]) > EDGE_MARGIN
        is_there = track["missed_s"] == 0 or (is_inside and track["missed_s"] < min(COAST_S, track["seen_s"] / 2))
        is_there = is_there or (is_inside and _is_behind_an_opponent(tracks, row))
        is_credible = track["on_ground"] > MIN_ON_GROUND and track["mean_score"] > MIN_MEAN_SCORE
        is_credible &= track["off_pitch_m"] < SPECTATOR_M
        is_reported[row] = track["id"] > 0 and not track["is_ended"] and is_there and is_credible
    return is_reported


def _are_second_boxes(people: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Of tracks that were `seen`. The network is apt to box the head and chest of a near player who leans."""
    boxes = people["box"]
    is_part = intersections(boxes, seen["box"]) > HIDDEN_SHARE * areas(boxes)[:, None]
    is_part &= np.linalg.norm(people["shirt"][:, None] - seen["shirt"], axis=2) < SAME_SHIRT_LEVELS
    is_part &= heights(seen["box"]) > NEAR_HEIGHT
    return np.asarray((is_part | (box_iou(boxes, seen["box"]) >= SAME_PERSON_IOU)).any(1))


class PeopleTracker:
    """`tracks` is an array of `TRACK`, in input pixels. It holds the lost and the unconfirmed too."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.tracks = np.zeros(0, TRACK)
        self._size = size
        self._identities = Identities()

    def new_id(self) -> int:
        return self._identities.new_id()

    def split(self, rows: np.ndarray) -> None:
        """These tracks have passed to somebody else."""
        if len(rows):
            self.tracks = self._identities.split(self.tracks, rows)

    def recognise(self, track_id: int, number: int) -> int:
        """This track surely shows this shirt number. Returns the id that it has now."""
        (row,) = np.flatnonzero(self.tracks["id"] == track_id)
        self.tracks = self._identities.recognise(self.tracks, int(row), number)
        return int(self.tracks["id"][row])

    def predict(self, motion: Motion) -> np.ndarray:
        """Move on by a frame, and return the boxes of those who are worth looking for."""
        if motion.is_cut:
            self.tracks = self.tracks[:0]
        tracks = self.tracks
        motion_filter.move_on(tracks, np.ascontiguousarray(motion.matrix, float), motion.zoom, motion.elapsed_s)
        tracks["unseen_s"] += max(motion.elapsed_s, 1e-6)  # above 0, which marks those seen in this frame
        return tracks["box"][(tracks["missed_s"] < SOUGHT_S) & ~tracks["is_ended"]]

    def update(
        self, people: np.ndarray, motion: Motion, searched: Searched = EVERYWHERE, to_pitch: np.ndarray | None = None
    ) -> None:
        """After `predict`. `people` is the frame's array of `DETECTION`, and `to_pitch` takes its pixels to metres."""
        self.tracks["missed_s"][searched.covers(centres(self.tracks["box"]))] += max(motion.elapsed_s, 1e-6)
        is_sure = people["score"] > SURE_SCORE
        strangers = self._follow(people.compress(is_sure), FOLLOW_S, MATCH_LIMIT, motion.elapsed_s)
        self._follow(people.compress(~is_sure), COAST_S, WEAK_MATCH_LIMIT, motion.elapsed_s)
        is_near_play = (strangers["on_ground"] > MIN_ON_GROUND) & (strangers["off_pitch_m"] < SPECTATOR_M)
        self._start(strangers.compress(is_near_play))
        motion_filter.place(self.tracks, motion_filter.NO_PITCH if to_pitch is None else to_pitch)
        tracks = self._identities.update(self.tracks, self._proved(motion.is_cut), motion.elapsed_s, motion.is_cut)
        self.tracks = tracks.compress((tracks["id"] > 0) | (tracks["missed_s"] < UNCONFIRMED_S))

    def reported(self) -> np.ndarray:
        """Which tracks the user sees in this frame."""
        return _reported(self.tracks, *self._size)

    def _follow(self, people: np.ndarray, within_s: float, limit: float, elapsed_s: float) -> np.ndarray:
        """Give these detections to the tracks that still lack one. Returns those that fit none."""
        tracks, unseen_s = self.tracks, self.tracks["unseen_s"]
        is_waiting = (unseen_s > 0) & (unseen_s < FOLLOW_S) & (tracks["missed_s"] < within_s) & ~tracks["is_ended"]
        (waiting,) = is_waiting.nonzero()
        if not len(waiting) or not len(people):
            return people
        rows, columns = match(step_costs(tracks.take(waiting), people, self._identities.metric.whitening, limit), limit)
        rows, paired, is_left = waiting[rows], people.take(columns), np.ones(len(people), bool)
        motion_filter.correct(tracks, rows, paired)
        _note_sightings(tracks, rows, paired, elapsed_s)
        is_left[columns] = False
        return people.compress(is_left)

    def _start(self, people: np.ndarray) -> None:
        if not len(people):
            return
        people = people.compress(~_are_second_boxes(people, self.tracks.compress(self.tracks["unseen_s"] == 0)))
        tracks = np.zeros(len(people), TRACK)
        tracks["box"], tracks["on_ground"], tracks["label"] = people["box"], people["on_ground"], Label.PERSON
        tracks["position_variance"] = CENTRE_NOISE**2
        tracks["velocity_variance"] = motion_filter.FIRST_VELOCITY_VARIANCE
        tracks["evidence"] = tracks["mean_score"] = people["score"]
        _note_sightings(tracks, np.arange(len(tracks)), people, 0.0)
        self.tracks = np.concatenate([self.tracks, tracks], dtype=TRACK)

    def _proved(self, is_cut: bool) -> np.ndarray:
        """Which of the new tracks are to be given an id."""
        tracks = self.tracks
        is_plain = (tracks["score"] > AT_ONCE_SCORE) & (tracks["visibility"] > AT_ONCE_VISIBILITY)
        is_proved = (tracks["evidence"] > CONFIRMING_EVIDENCE) | is_plain | is_cut
        return (tracks["id"] == 0) & (tracks["unseen_s"] == 0) & is_proved
