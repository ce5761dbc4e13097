"""Follows people from frame to frame, by their motion with the camera's removed, size and look."""

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.classes import Label
from rtseg.core.geometry import box_iou, centres, match, sides
from rtseg.detect.boxes import SURE_SCORE
from rtseg.detect.people import DETECTION
from rtseg.detect.searched import EVERYWHERE, Searched
from rtseg.track.association import CENTRE_NOISE, noise_factors, step_costs
from rtseg.track.identities import IDENTITY, Identities
from rtseg.track.looks import looks_of

# `box`, `score` and `visibility` are the latest; the other fields of a detection are averages over the track.
# `take`, `put` and `compress` move whole rows, where indexing copies them field by field, several times slower.
TRACK = np.dtype(
    [
        *DETECTION.descr,
        *IDENTITY.descr,
        ("velocity", np.float32, 2),  # input pixels a second, over the pitch
        # The Kalman filter's, for the centre, in body heights and seconds. Both axes share them.
        ("position_variance", np.float32),
        ("covariance", np.float32),
        ("velocity_variance", np.float32),
        ("unseen_s", np.float32),  # since its last sighting
        ("missed_s", np.float32),  # the part of that in which it was looked for
        ("evidence", np.float32),  # its scores, summed over time
        ("kit_weight", np.float32),  # the visibility summed in its averages
        ("latest_kit", DETECTION["kit"]),
        ("mean_score", np.float32),
    ]
)
_AVERAGED = ("kit", "shirt", "pattern", "roles", "shows_legs", "off_pitch_m")

POSITION_DRIFT, ACCELERATION = 0.01, 1.2  # the variance that the position and the velocity gain each second
FIRST_VELOCITY_VARIANCE = 2.0
MISSED_DRAG = 0.8  # a second
MIN_BOX_GAIN = 0.55  # a box follows its detection at least this closely, or it would lag behind a turn
KIT_MEMORY_S = 1.5
AVERAGING_RATE = 3  # a second, for `mean_score` and `on_ground`

MATCH_LIMIT, WEAK_MATCH_LIMIT = 9.0, 4.0  # the highest costs that make a pair
SAME_PERSON_IOU = 0.5  # no track starts on top of one just seen
# A track is confirmed by its evidence, or at once by a plain sighting.
CONFIRMING_EVIDENCE, AT_ONCE_SCORE, AT_ONCE_VISIBILITY = 1.5, 0.7, 0.8
EVIDENCE_S, MAX_EVIDENCE = 0.04, 2  # being seen for this long earns a detection's score, up to so many times a frame

# How long somebody may be missed.
UNCONFIRMED_S = 0.1  # before a track without an id ends
COAST_S = 0.22  # and still be reported, as predicted
SOUGHT_S = 0.4  # and still be looked for between whole frames
REMEMBER_S = 15.0  # and still be known again
# Unseen for longer, looked for or not, they could be anywhere near, and only a confirmed newcomer can be them.
FOLLOW_S = 1.2

MIN_ON_GROUND, MIN_MEAN_SCORE = 0.5, 0.3
EDGE_MARGIN = 2  # input pixels. Somebody missed this near the edge has left.


class PeopleTracker:
    """`tracks` is an array of `TRACK`, in input pixels. It holds the lost and the unconfirmed too."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.tracks = np.zeros(0, TRACK)
        self._size = np.array(size)
        self._identities = Identities()

    def new_id(self) -> int:
        return self._identities.new_id()

    def split(self, rows: np.ndarray) -> None:
        """These tracks have passed to somebody else."""
        if len(rows):
            self.tracks = self._identities.split(self.tracks, rows)

    def update(self, people: np.ndarray, motion: Motion, searched: Searched = EVERYWHERE) -> None:
        """After `predict`. `people` is the frame's array of `DETECTION`."""
        self.tracks["missed_s"][searched.covers(centres(self.tracks["box"]))] += max(motion.elapsed_s, 1e-6)
        unmatched = np.ones(len(people), bool)
        is_sure = people["score"] > SURE_SCORE
        for candidates, within_s, limit in ((is_sure, FOLLOW_S, MATCH_LIMIT), (~is_sure, COAST_S, WEAK_MATCH_LIMIT)):
            is_followed = (
                (self.tracks["unseen_s"] > 0) & (self.tracks["unseen_s"] < FOLLOW_S) & ~self.tracks["is_ended"]
            )
            waiting = np.flatnonzero(is_followed & (self.tracks["missed_s"] < within_s))
            offered = np.flatnonzero(candidates)
            if not len(waiting) or not len(offered):
                continue
            rows, columns = match(
                step_costs(self.tracks.take(waiting), people.take(offered), self._identities.metric), limit
            )
            self._correct(waiting[rows], people.take(offered[columns]), motion.elapsed_s)
            unmatched[offered[columns]] = False
        self._start(people[unmatched & is_sure & (people["on_ground"] > MIN_ON_GROUND)])
        tracks = self._identities.update(self.tracks, self._proved(motion.is_cut), motion.elapsed_s, motion.is_cut)
        self.tracks = tracks.compress(tracks["missed_s"] < np.where(tracks["id"] > 0, REMEMBER_S, UNCONFIRMED_S))

    def reported(self) -> np.ndarray:
        """Which tracks the user sees in this frame."""
        tracks = self.tracks
        centre, margin = centres(tracks["box"]), sides(tracks["box"]) / 2 + EDGE_MARGIN
        is_inside = ((centre > margin) & (centre < self._size - margin)).all(1)
        is_coasting = is_inside & (tracks["missed_s"] < np.minimum(COAST_S, tracks["seen_s"] / 2))
        is_credible = (tracks["on_ground"] > MIN_ON_GROUND) & (tracks["mean_score"] > MIN_MEAN_SCORE)
        return (tracks["id"] > 0) & ~tracks["is_ended"] & is_credible & ((tracks["missed_s"] == 0) | is_coasting)

    def predict(self, motion: Motion) -> np.ndarray:
        """Move on by a frame, and return the boxes of those who are worth looking for."""
        if motion.is_cut:
            self.tracks = self.tracks[:0]
        tracks, elapsed = self.tracks, motion.elapsed_s
        tracks["velocity"] *= motion.zoom * np.exp(-elapsed * np.where(tracks["missed_s"] > 0, MISSED_DRAG, 0))[:, None]
        centre = motion.move(centres(tracks["box"])) + tracks["velocity"] * elapsed
        half = sides(tracks["box"]) * motion.zoom / 2
        tracks["box"] = np.hstack([centre - half, centre + half])
        covariance, of_velocity = tracks["covariance"].astype(float), tracks["velocity_variance"].astype(float)
        tracks["position_variance"] += (2 * covariance + of_velocity * elapsed + POSITION_DRIFT) * elapsed
        tracks["covariance"] = covariance + of_velocity * elapsed
        tracks["velocity_variance"] = of_velocity + ACCELERATION * elapsed
        tracks["unseen_s"] += max(elapsed, 1e-6)  # above 0, which marks those seen in this frame
        return tracks["box"][(tracks["missed_s"] < SOUGHT_S) & ~tracks["is_ended"]]

    def _correct(self, rows: np.ndarray, people: np.ndarray, elapsed_s: float) -> None:
        tracks = self.tracks.take(rows)
        total_variance = tracks["position_variance"] + CENTRE_NOISE**2 * noise_factors(people)
        gain, velocity_gain = tracks["position_variance"] / total_variance, tracks["covariance"] / total_variance
        tracks["velocity"] += velocity_gain[:, None] * (centres(people["box"]) - centres(tracks["box"]))
        tracks["velocity_variance"] -= tracks["covariance"] * velocity_gain
        tracks["position_variance"] *= 1 - gain
        tracks["covariance"] *= 1 - gain
        tracks["box"] += np.maximum(gain, MIN_BOX_GAIN)[:, None] * (people["box"] - tracks["box"])
        tracks["kit_weight"] = tracks["kit_weight"] * np.exp(-elapsed_s / KIT_MEMORY_S) + people["visibility"]
        share = (people["visibility"] / tracks["kit_weight"])[:, None]
        for field in _AVERAGED:
            tracks[field] += share * (people[field] - tracks[field])
        rate = min(1, AVERAGING_RATE * elapsed_s)
        tracks["on_ground"] += rate * (people["on_ground"] - tracks["on_ground"])
        tracks["mean_score"] += rate * (people["score"] - tracks["mean_score"])
        tracks["score"], tracks["visibility"] = people["score"], people["visibility"]
        tracks["latest_kit"], tracks["latest_look"] = people["kit"], looks_of(people)
        tracks["evidence"] += people["score"] * min(elapsed_s / EVIDENCE_S, MAX_EVIDENCE)
        tracks["seen_s"] += elapsed_s
        tracks["unseen_s"] = tracks["missed_s"] = 0
        self.tracks.put(rows, tracks)

    def _start(self, people: np.ndarray) -> None:
        if not len(people):
            return
        seen = self.tracks[self.tracks["unseen_s"] == 0]
        people = people[box_iou(people["box"], seen["box"]).max(1, initial=0) < SAME_PERSON_IOU]
        tracks = np.zeros(len(people), TRACK)
        tracks[list(DETECTION.names or ())] = people
        tracks["position_variance"], tracks["velocity_variance"] = CENTRE_NOISE**2, FIRST_VELOCITY_VARIANCE
        tracks["evidence"], tracks["kit_weight"] = people["score"], people["visibility"]
        tracks["latest_kit"], tracks["mean_score"], tracks["label"] = people["kit"], people["score"], Label.PERSON
        tracks["latest_look"] = looks_of(people)
        self.tracks = np.concatenate([self.tracks, tracks])

    def _proved(self, is_cut: bool) -> np.ndarray:
        """Which of the new tracks are to be given an id."""
        tracks = self.tracks
        is_plain = (tracks["score"] > AT_ONCE_SCORE) & (tracks["visibility"] > AT_ONCE_VISIBILITY)
        is_proved = (tracks["evidence"] > CONFIRMING_EVIDENCE) | is_plain | is_cut
        return (tracks["id"] == 0) & (tracks["unseen_s"] == 0) & is_proved
