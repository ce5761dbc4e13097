"""The cost of taking a detection, or a new track, for a known person: about its negative log-likelihood.

Each function gives a row for each track, and a column for each newcomer. Distances are in the track's body heights.
"""

import numpy as np

from rtseg.core.geometry import centres, heights

CENTRE_NOISE = 0.06  # the deviation of a clear detection's centre
HIDDEN_NOISE = 2  # its variance grows by this many times itself, for somebody wholly hidden
SIZE_NOISE = 0.12  # of the height's logarithm
# Student's t, because a box jumps when a limb stretches or a neighbour covers it. The more degrees of freedom, the
# lighter the tails.
PLACE_WEIGHT, PLACE_DEGREES = 4, 6
SIZE_WEIGHT, SIZE_DEGREES = 2, 4
KIT_NOISE, MAX_KIT_COST = 0.16, 8
KIT_WEIGHT, VISIBLE_KIT_WEIGHT = 0.25, 0.4  # the second is added, in proportion to the detection's visibility
UNCONFIRMED_COST = 1.5  # so that a track with an id has the first claim
# The pitch is foreshortened, so people move less up the picture than across it. Over one frame a
# box's own jitter hides most of that.
STEP_DEPTH_WEIGHT, RUN_DEPTH_WEIGHT = 2.0, 9.0
# Somebody lost is about this far from the prediction, and this much further for each second.
LOST_NOISE, LOST_SPEED = 0.3, 1.3
RETURN_KIT_WEIGHT = 0.6


def noise_factors(people: np.ndarray) -> np.ndarray:
    """For the variance of each detection's centre."""
    return 1 + HIDDEN_NOISE * (1 - people["visibility"])


def _kit_costs(tracks: np.ndarray, people: np.ndarray) -> np.ndarray:
    return np.minimum(((tracks["kit"][:, None] - people["kit"]) ** 2).sum(2) / (2 * KIT_NOISE**2), MAX_KIT_COST)


def _squared_gaps(tracks: np.ndarray, people: np.ndarray, depth_weight: float) -> np.ndarray:
    gaps = centres(tracks["box"])[:, None] - centres(people["box"])
    return (gaps[..., 0] ** 2 + depth_weight * gaps[..., 1] ** 2) / heights(tracks["box"])[:, None] ** 2


def step_costs(tracks: np.ndarray, people: np.ndarray) -> np.ndarray:
    """For tracks that are being followed, and this frame's detections."""
    variance = (tracks["position_variance"][:, None] + CENTRE_NOISE**2) * noise_factors(people)
    place = PLACE_WEIGHT * np.log1p(_squared_gaps(tracks, people, STEP_DEPTH_WEIGHT) / variance / PLACE_DEGREES)
    vagueness = np.log(variance / CENTRE_NOISE**2)
    resized = np.log(heights(tracks["box"])[:, None] / heights(people["box"])) / SIZE_NOISE
    size = SIZE_WEIGHT * np.log1p(resized**2 / SIZE_DEGREES)
    kit = _kit_costs(tracks, people) * (KIT_WEIGHT + VISIBLE_KIT_WEIGHT * people["visibility"])
    return place + vagueness + size + kit + np.where(tracks["id"] == 0, UNCONFIRMED_COST, 0)[:, None]


def return_costs(lost: np.ndarray, newcomers: np.ndarray) -> np.ndarray:
    """For tracks that were lost, and new ones that have just proved themselves."""
    variance = ((LOST_NOISE + LOST_SPEED * lost["unseen_s"]) ** 2)[:, None]
    place = _squared_gaps(lost, newcomers, RUN_DEPTH_WEIGHT) / variance / 2 + 0.5 * np.log1p(variance)
    return place + RETURN_KIT_WEIGHT * _kit_costs(lost, newcomers)
