"""Follows people from frame to frame, by their motion with the camera's removed, size and kit."""

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.classes import Label
from rtseg.core.geometry import box_iou, match
from rtseg.detect.people import DETECTION, SURE_SCORE

# `box` and `score` are the latest; the other fields of a detection are averages over the track.
TRACK = np.dtype(
    [
        *DETECTION.descr,
        ("id", np.int64),  # 0 until the track is confirmed
        ("velocity", np.float32, 2),
        # Kalman variances of the centre, in body heights: position, position by velocity, velocity.
        ("spread", np.float32, 3),
        ("seen_s", np.float32),
        ("unseen_s", np.float32),
        ("evidence", np.float32),  # its scores, summed over time
        ("kit_weight", np.float32),
        ("latest_kit", DETECTION["kit"]),
        ("votes", np.float32, 3),  # for team A, team B and neither
        ("trust", np.float32),  # its recent scores, averaged
        ("label", np.int8),
    ]
)

CENTRE_NOISE = 0.06  # of a detection, in body heights
ACCELERATION = 1.2  # variance gained by the velocity each second
SIZE_NOISE = 0.12
KIT_NOISE = 0.16
MATCH_LIMIT, WEAK_MATCH_LIMIT = 11.0, 4.0
CONFIRMING_EVIDENCE, AT_ONCE_SCORE = 1.5, 0.7
EVIDENCE_S = 0.04  # being seen for this long earns a detection's score
COAST_S = 0.22  # a hidden person is reported as predicted for this long
FOLLOW_S = 1.2  # after this they are lost, and only a confirmed newcomer can be them
REMEMBER_S = 15.0
LOST_SPEED, RETURN_LIMIT = 1.3, 6.5  # body heights a second
# The pitch is foreshortened, so people move less up the picture than across it. Over one frame a
# box's own jitter hides most of that.
STEP_DEPTH_WEIGHT, RUN_DEPTH_WEIGHT = 2.0, 9.0
KIT_MEMORY_S = 1.5
MIN_FOOTING = 0.5
MIN_TRUST = 0.3


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def heights(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 3] - boxes[:, 1]


def _kit_costs(tracks: np.ndarray, people: np.ndarray) -> np.ndarray:
    return np.minimum(((tracks["kit"][:, None] - people["kit"]) ** 2).sum(2) / (2 * KIT_NOISE**2), 8)


def _squared_gaps(tracks: np.ndarray, people: np.ndarray, depth_weight: float) -> np.ndarray:
    """In body heights."""
    gaps = centres(tracks["box"])[:, None] - centres(people["box"])
    return (gaps[..., 0] ** 2 + depth_weight * gaps[..., 1] ** 2) / heights(tracks["box"])[:, None] ** 2


def _costs(tracks: np.ndarray, people: np.ndarray) -> np.ndarray:
    """About the negative log-likelihood of each pairing."""
    variance = (tracks["spread"][:, :1] + CENTRE_NOISE**2) * (1 + 2 * (1 - people["clarity"]))
    # Heavy-tailed, because a box jumps when a limb stretches or a neighbour covers it.
    place = 4 * np.log1p(_squared_gaps(tracks, people, STEP_DEPTH_WEIGHT) / variance / 6) + np.log(
        variance / CENTRE_NOISE**2
    )
    size = 2 * np.log1p((np.log(heights(tracks["box"])[:, None] / heights(people["box"])) / SIZE_NOISE) ** 2 / 4)
    kit = _kit_costs(tracks, people) * (0.25 + 0.4 * people["clarity"])
    return place + size + kit + 1.5 * (tracks["id"] == 0)[:, None]


class PeopleTracker:
    def __init__(self, size: tuple[int, int]) -> None:
        self.tracks = np.zeros(0, TRACK)
        self._size = np.array(size)
        self._last_id = 0

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def update(self, people: np.ndarray, motion: Motion) -> None:
        if motion.is_cut:
            self.tracks = self.tracks[:0]
        self._predict(motion)
        unmatched = np.ones(len(people), bool)
        is_sure = people["score"] > SURE_SCORE
        for candidates, within_s, limit in ((is_sure, FOLLOW_S, MATCH_LIMIT), (~is_sure, COAST_S, WEAK_MATCH_LIMIT)):
            waiting = np.flatnonzero((self.tracks["unseen_s"] > 0) & (self.tracks["unseen_s"] < within_s))
            offered = np.flatnonzero(candidates)
            rows, columns = match(_costs(self.tracks[waiting], people[offered]), limit)
            self._correct(waiting[rows], people[offered[columns]], motion.elapsed_s)
            unmatched[offered[columns]] = False
        self._start(people[unmatched & is_sure & (people["footing"] > MIN_FOOTING)])
        self._confirm(motion.is_cut)
        tracks = self.tracks
        self.tracks = tracks[tracks["unseen_s"] < np.where(tracks["id"] > 0, REMEMBER_S, 0.1)]

    def reported(self) -> np.ndarray:
        """Which tracks the user sees in this frame."""
        tracks = self.tracks
        centre = centres(tracks["box"])
        margin = (tracks["box"][:, 2:] - tracks["box"][:, :2]) / 2 + 2
        is_inside = ((centre > margin) & (centre < self._size - margin)).all(1)
        is_coasting = is_inside & (tracks["unseen_s"] < np.minimum(COAST_S, tracks["seen_s"] / 2))
        is_credible = (tracks["id"] > 0) & (tracks["footing"] > MIN_FOOTING) & (tracks["trust"] > MIN_TRUST)
        return is_credible & ((tracks["unseen_s"] == 0) | is_coasting)

    def _predict(self, motion: Motion) -> None:
        tracks, elapsed = self.tracks, motion.elapsed_s
        tracks["velocity"] *= motion.zoom * np.exp(-elapsed * np.where(tracks["unseen_s"] > 0, 0.8, 0))[:, None]
        centre = motion.move(centres(tracks["box"])) + tracks["velocity"] * elapsed
        half = (tracks["box"][:, 2:] - tracks["box"][:, :2]) * motion.zoom / 2
        tracks["box"] = np.hstack([centre - half, centre + half])
        step = np.array([[1, 2 * elapsed, elapsed**2], [0, 1, elapsed], [0, 0, 1]])
        tracks["spread"] = tracks["spread"] @ step.T + np.array([0.01, 0, ACCELERATION]) * elapsed
        tracks["unseen_s"] += max(elapsed, 1e-6)

    def _correct(self, rows: np.ndarray, people: np.ndarray, elapsed_s: float) -> None:
        tracks = self.tracks[rows]
        position, joint, speed = tracks["spread"].T
        total = position + CENTRE_NOISE**2 * (1 + 2 * (1 - people["clarity"]))
        gain, velocity_gain = position / total, joint / total
        tracks["velocity"] += velocity_gain[:, None] * (centres(people["box"]) - centres(tracks["box"]))
        tracks["spread"] = np.c_[position * (1 - gain), joint * (1 - gain), speed - joint * velocity_gain]
        tracks["box"] += np.maximum(gain, 0.55)[:, None] * (people["box"] - tracks["box"])
        tracks["kit_weight"] = tracks["kit_weight"] * np.exp(-elapsed_s / KIT_MEMORY_S) + people["clarity"]
        share = (people["clarity"] / tracks["kit_weight"])[:, None]
        for field in ("kit", "shirt", "roles", "legs"):
            tracks[field] += share * (people[field] - tracks[field])
        tracks["footing"] += min(1, 3 * elapsed_s) * (people["footing"] - tracks["footing"])
        tracks["score"], tracks["clarity"], tracks["latest_kit"] = people["score"], people["clarity"], people["kit"]
        tracks["trust"] += min(1, 3 * elapsed_s) * (people["score"] - tracks["trust"])
        tracks["evidence"] += people["score"] * min(elapsed_s / EVIDENCE_S, 2)
        tracks["seen_s"] += elapsed_s
        tracks["unseen_s"] = 0
        self.tracks[rows] = tracks

    def _start(self, people: np.ndarray) -> None:
        seen = self.tracks[self.tracks["unseen_s"] == 0]
        people = people[box_iou(people["box"], seen["box"]).max(1, initial=0) < 0.5]
        tracks = np.zeros(len(people), TRACK)
        tracks[list(DETECTION.names or ())] = people
        tracks["spread"] = CENTRE_NOISE**2, 0, 2.0
        tracks["evidence"], tracks["kit_weight"] = people["score"], people["clarity"]
        tracks["latest_kit"], tracks["trust"], tracks["label"] = people["kit"], people["score"], Label.PERSON
        self.tracks = np.concatenate([self.tracks, tracks])

    def _confirm(self, is_cut: bool) -> None:
        """Name the new tracks that have proved themselves, as somebody lost where that is likely."""
        tracks = self.tracks
        is_plain = (tracks["score"] > AT_ONCE_SCORE) & (tracks["clarity"] > 0.8)
        is_proved = (tracks["evidence"] > CONFIRMING_EVIDENCE) | is_plain | is_cut
        fresh = np.flatnonzero((tracks["id"] == 0) & (tracks["unseen_s"] == 0) & is_proved)
        if not len(fresh):
            return
        lost = np.flatnonzero((tracks["id"] > 0) & (tracks["unseen_s"] > 0))
        variance = ((0.3 + LOST_SPEED * tracks["unseen_s"][lost]) ** 2)[:, None]
        place = _squared_gaps(tracks[lost], tracks[fresh], RUN_DEPTH_WEIGHT) / variance / 2 + 0.5 * np.log1p(variance)
        rows, columns = match(place + 0.6 * _kit_costs(tracks[lost], tracks[fresh]), RETURN_LIMIT)
        for field in ("id", "kit", "kit_weight", "roles", "votes", "label", "seen_s"):
            tracks[field][fresh[columns]] = tracks[field][lost[rows]]
        for index in np.delete(fresh, columns):
            tracks["id"][index] = self.new_id()
        self.tracks = np.delete(tracks, lost[rows])
