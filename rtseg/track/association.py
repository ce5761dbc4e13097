"""The cost of taking a detection, or a track, for a known person: about its negative log-likelihood.

Each function gives a row for each known person, and a column for each candidate.
Distances are in the track's body heights.
"""

import numpy as np

from rtseg.core.geometry import centres, heights
from rtseg.track.looks import LookMetric, looks_of

CENTRE_NOISE = 0.06  # the deviation of a clear detection's centre
HIDDEN_NOISE = 2  # its variance grows by this many times itself, for somebody wholly hidden
SIZE_NOISE = 0.12  # of the height's logarithm
# Student's t, because a box jumps when a limb stretches or a neighbour covers it. The more degrees of freedom, the
# lighter the tails.
PLACE_WEIGHT, PLACE_DEGREES = 4, 6
SIZE_WEIGHT, SIZE_DEGREES = 2, 4
# For the logarithm of a detection's unlikeness. The second is added, in proportion to its visibility.
LOOK_WEIGHT, VISIBLE_LOOK_WEIGHT = 1.5, 1.0
HIDDEN_UNLIKENESS = 2.0  # is to be expected of somebody wholly hidden, beyond the usual 1
MIN_UNLIKENESS = 0.5  # a closer likeness is luck
UNCONFIRMED_COST = 1.5  # so that a track with an id has the first claim
# The pitch is foreshortened, so people move less up the picture than across it. Over one frame a
# box's own jitter hides most of that.
STEP_DEPTH_WEIGHT, RUN_DEPTH_WEIGHT = 2.0, 9.0
# Somebody lost is about this far from the prediction, and this much further for each second.
LOST_NOISE, LOST_SPEED = 0.3, 1.3
MAX_DOUBT_S = 1.0  # of a track's time in a crowd counts as time lost
# A track this unlike a known person is as likely to be a team-mate. The log-odds fall with the logarithm, to a limit.
EVEN_UNLIKENESS, ODDS_PER_UNLIKENESS, MAX_LOOK_ODDS = 2.4, 4.0, 5.0
HIDDEN_RECENT_SHARE = 0.5  # by which that unlikeness is greater, for a track that has been wholly hidden
# The clear sightings that give half of that certainty: of the track lately, and of the known person.
HALF_SURE_RECENT, HALF_SURE_KNOWN = 1.5, 3.0


def noise_factors(people: np.ndarray) -> np.ndarray:
    """For the variance of each detection's centre."""
    return 1 + HIDDEN_NOISE * (1 - people["visibility"])


def _squared_gaps(tracks: np.ndarray, people: np.ndarray, depth_weight: float) -> np.ndarray:
    gaps = centres(tracks["box"])[:, None] - centres(people["box"])
    return (gaps[..., 0] ** 2 + depth_weight * gaps[..., 1] ** 2) / heights(tracks["box"])[:, None] ** 2


def step_costs(tracks: np.ndarray, people: np.ndarray, metric: LookMetric) -> np.ndarray:
    """For tracks that are being followed, and this frame's detections."""
    variance = (tracks["position_variance"][:, None] + CENTRE_NOISE**2) * noise_factors(people)
    place = PLACE_WEIGHT * np.log1p(_squared_gaps(tracks, people, STEP_DEPTH_WEIGHT) / variance / PLACE_DEGREES)
    vagueness = np.log(variance / CENTRE_NOISE**2)
    resized = np.log(heights(tracks["box"])[:, None] / heights(people["box"])) / SIZE_NOISE
    size = SIZE_WEIGHT * np.log1p(resized**2 / SIZE_DEGREES)
    expected = 1 + HIDDEN_UNLIKENESS * (1 - people["visibility"])
    look = np.log(np.maximum(metric.unlikeness(tracks["look"], looks_of(people)) / expected, MIN_UNLIKENESS))
    look *= LOOK_WEIGHT + VISIBLE_LOOK_WEIGHT * people["visibility"]
    return place + vagueness + size + look + np.where(tracks["id"] == 0, UNCONFIRMED_COST, 0)[:, None]


def reach_costs(known: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    """For having come to each track's place, in the time for which the known person has been in doubt."""
    lost_s = known["unseen_s"] + np.minimum(known["doubt_s"], MAX_DOUBT_S)
    variance = ((LOST_NOISE + LOST_SPEED * lost_s) ** 2)[:, None]
    return _squared_gaps(known, tracks, RUN_DEPTH_WEIGHT) / variance / 2 + 0.5 * np.log1p(variance)


def look_costs(known: np.ndarray, tracks: np.ndarray, metric: LookMetric) -> np.ndarray:
    """The log-odds against each track being the known person, by how it has looked lately."""
    expected = EVEN_UNLIKENESS * (1 + HIDDEN_RECENT_SHARE * (1 - tracks["recent_visibility"]))
    odds = ODDS_PER_UNLIKENESS * np.log(metric.unlikeness(known["look"], tracks["recent_look"]) / expected)
    sure_of_known = known["look_weight"] / (known["look_weight"] + HALF_SURE_KNOWN)
    sure_of_track = tracks["recent_weight"] / (tracks["recent_weight"] + HALF_SURE_RECENT)
    return np.maximum(odds, -MAX_LOOK_ODDS) * sure_of_known[:, None] * sure_of_track
