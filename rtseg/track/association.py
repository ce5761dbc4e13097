"""The cost of taking a detection, or a track, for a known person: about its negative log-likelihood.

Distances are in the known person's body heights.
"""

import math

import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.track.looks import unlikeness

IMPOSSIBLE = 100.0  # a cost that makes no pair
CENTRE_NOISE = 0.06  # the deviation of a clear detection's centre
HIDDEN_NOISE = 4.5  # its variance grows by this many times itself, for somebody wholly hidden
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
STEP_DEPTH_WEIGHT, RUN_DEPTH_WEIGHT = 4.0, 9.0
BODY_M = 1.8
# Somebody lost is about this far from the prediction, and this much further for each second.
LOST_NOISE, LOST_SPEED = 0.3, 1.3
STRAIGHT_RUN_S = 1.5  # after this he has turned, and the distance grows as a random walk's does
MAX_DOUBT_S = 1.0  # of a track's time in a crowd counts as time lost
# A track this unlike a known person is as likely to be a team-mate. The log-odds fall with the logarithm, to a limit.
EVEN_UNLIKENESS, ODDS_PER_UNLIKENESS, MAX_LOOK_ODDS = 2.4, 4.0, 5.0
HIDDEN_RECENT_SHARE = 0.5  # by which that unlikeness is greater, for a track that has been wholly hidden
# The clear sightings that give half of that certainty: of the track lately, and of the known person.
HALF_SURE_RECENT, HALF_SURE_KNOWN = 1.5, 3.0


@kernel
def noise_factor(visibility: float) -> float:
    """For the variance of a detection's centre."""
    return 1 + HIDDEN_NOISE * (1 - visibility)


@kernel
def _squared_gap(known: np.ndarray, box: np.ndarray, depth_weight: float) -> float:
    """Between the centres of two boxes."""
    across, down = (known[X0] + known[X1] - box[X0] - box[X1]) / 2, (known[Y0] + known[Y1] - box[Y0] - box[Y1]) / 2
    height = known[Y1] - known[Y0]
    return (across * across + depth_weight * down * down) / (height * height)


@kernel
def step_costs(tracks: np.ndarray, people: np.ndarray, whitening: np.ndarray, limit: float) -> np.ndarray:
    """A row for each followed track, and a column for each detection. A cost above `limit` may be `IMPOSSIBLE`."""
    costs = np.empty((len(tracks), len(people)))
    best_look = math.log(MIN_UNLIKENESS) * (LOOK_WEIGHT + VISIBLE_LOOK_WEIGHT)
    for row in range(len(tracks)):
        for column in range(len(people)):
            track, person = tracks[row], people[column]
            known, box, visibility = track["box"], person["box"], person["visibility"]
            variance = (track["position_variance"] + CENTRE_NOISE**2) * noise_factor(visibility)
            cost = PLACE_WEIGHT * math.log(1 + _squared_gap(known, box, STEP_DEPTH_WEIGHT) / variance / PLACE_DEGREES)
            if cost + best_look > limit:
                costs[row, column] = IMPOSSIBLE
                continue
            cost += math.log(variance / CENTRE_NOISE**2)  # a vague prediction fits anybody
            resized = math.log((known[Y1] - known[Y0]) / (box[Y1] - box[Y0])) / SIZE_NOISE
            cost += SIZE_WEIGHT * math.log(1 + resized * resized / SIZE_DEGREES)
            expected = 1 + HIDDEN_UNLIKENESS * (1 - visibility)
            look = max(unlikeness(track["usual_look"], person["look"], whitening) / expected, MIN_UNLIKENESS)
            cost += math.log(look) * (LOOK_WEIGHT + VISIBLE_LOOK_WEIGHT * visibility)
            costs[row, column] = cost if track["id"] else cost + UNCONFIRMED_COST
    return costs


@kernel
def reach_cost(known: np.void, track: np.void) -> float:
    """For having come to the track's place, in the time for which the known person has been in doubt."""
    if known["is_placed"] and track["is_placed"]:
        along, across = known["place"][0] - track["place"][0], known["place"][1] - track["place"][1]
        squared_gap = (along * along + across * across) / BODY_M**2
    else:
        squared_gap = _squared_gap(known["box"], track["box"], RUN_DEPTH_WEIGHT)
    lost_s = known["unseen_s"] + min(known["doubt_s"], MAX_DOUBT_S)
    deviation = LOST_NOISE + LOST_SPEED * min(lost_s, math.sqrt(STRAIGHT_RUN_S * lost_s))
    variance = deviation * deviation
    return squared_gap / variance / 2 + math.log(1 + variance) / 2


@kernel
def look_cost(known: np.void, track: np.void, whitening: np.ndarray) -> float:
    """The log-odds against the track being the known person, by how it has looked lately."""
    expected = EVEN_UNLIKENESS * (1 + HIDDEN_RECENT_SHARE * (1 - track["recent_visibility"]))
    odds = ODDS_PER_UNLIKENESS * math.log(unlikeness(known["usual_look"], track["recent_look"], whitening) / expected)
    sure_of_known = known["usual_weight"] / (known["usual_weight"] + HALF_SURE_KNOWN)
    sure_of_track = track["recent_weight"] / (track["recent_weight"] + HALF_SURE_RECENT)
    return max(odds, -MAX_LOOK_ODDS) * sure_of_known * sure_of_track
