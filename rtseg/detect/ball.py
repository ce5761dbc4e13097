"""Finds the places in one picture that may be the ball, and joins those of two looks at the same frame."""

import math

import numpy as np

from rtseg.core.jit import kernel
from rtseg.core.spaces import Space
from rtseg.network.heads import FINE_STRIDE, STRIDE, Outputs

# The position is x and y, and the size is width and height, in the input pixels of the look that found it.
CANDIDATE = np.dtype([("position", np.float64, 2), ("size", np.float64, 2), ("probability", np.float64)])
BALL_MAPS = ("ball", "ball_centres")

MIN_PROBABILITY = 0.03
MAX_CANDIDATES = 6
PEAK_RADIUS = 2  # cells. A peak is the highest this near, and lies at the mean of those cells.
PEAK_SHARPNESS = 2  # the power of each cell's odds in that mean
MIN_DIAMETER = 4.0
EDGE_LOGIT = -2.0  # the outline is timid at the ball's rim, which is blurred or in shade
LARGE_DIAMETER = 3 * STRIDE  # a larger ball's peak is broad, and its outline exact

# A closer look judges the candidates this near its centre, as a share of its side, if they are small enough to fit.
JUDGED_REACH, MAX_JUDGED_DIAMETER = 0.42, 16
SAME_BALL = 1.5 * STRIDE  # the distance within which both looks saw one thing
KEPT_CLEARANCE = 3 * STRIDE  # a closer look adds nothing this near to a candidate that it does not judge
SURER_LOOK = 0.75  # the weight of whichever look is surer: each misses balls that the other sees


@kernel
def _peak(logits: np.ndarray, y: int, x: int) -> tuple[bool, float, float]:
    """Whether this cell is the highest near it, and the x and y of its peak in input pixels."""
    logit, total, sum_x, sum_y = logits[y, x], 0.0, 0.0, 0.0
    for near_y in range(max(0, y - PEAK_RADIUS), min(len(logits), y + PEAK_RADIUS + 1)):
        for near_x in range(max(0, x - PEAK_RADIUS), min(logits.shape[1], x + PEAK_RADIUS + 1)):
            near = logits[near_y, near_x]
            if near > logit or (near == logit and (near_y < y or (near_y == y and near_x < x))):
                return False, 0.0, 0.0
            weight = math.exp(PEAK_SHARPNESS * (near - logit))
            total, sum_x, sum_y = total + weight, sum_x + weight * near_x, sum_y + weight * near_y
    return True, (sum_x / total + 0.5) * STRIDE, (sum_y / total + 0.5) * STRIDE


@kernel
def _any_set(outline: np.ndarray, left: int, top: int, right: int, bottom: int) -> bool:
    is_set = False
    for y in range(max(top, 0), min(bottom, len(outline))):
        for x in range(max(left, 0), min(right, outline.shape[1])):
            is_set |= outline[y, x] > EDGE_LOGIT
    return is_set


@kernel
def _measure(outline: np.ndarray, candidate: np.ndarray) -> None:
    """Grow a box from the candidate's own cell, for as long as the ball's outline goes on beside it."""
    position, size = candidate["position"], candidate["size"]
    left, top = int(position[0] / FINE_STRIDE), int(position[1] / FINE_STRIDE)
    right, bottom, girth = left + 1, top + 1, 0
    while girth < right - left + bottom - top:
        girth = right - left + bottom - top
        left -= _any_set(outline, left - 1, top, left, bottom)
        right += _any_set(outline, right, top, right + 1, bottom)
        top -= _any_set(outline, left, top - 1, right, top)
        bottom += _any_set(outline, left, bottom, right, bottom + 1)
    size[0], size[1] = max((right - left) * FINE_STRIDE, MIN_DIAMETER), max((bottom - top) * FINE_STRIDE, MIN_DIAMETER)
    if min(size[0], size[1]) > LARGE_DIAMETER:
        position[0], position[1] = (left + right) * FINE_STRIDE / 2, (top + bottom) * FINE_STRIDE / 2


@kernel
def _fill_candidates(centres: np.ndarray, outline: np.ndarray, candidates: np.ndarray) -> int:
    """`candidates` has one spare item. Returns how many were found."""
    lowest, count = math.log(MIN_PROBABILITY / (1 - MIN_PROBABILITY)), 0
    for y in range(len(centres)):
        for x in range(centres.shape[1]):
            if centres[y, x] < lowest:
                continue
            is_peak, across, down = _peak(centres, y, x)
            if is_peak:
                probability, rank = 1 / (1 + math.exp(-centres[y, x])), count
                while rank and candidates[rank - 1]["probability"] < probability:
                    candidates[rank], rank = candidates[rank - 1], rank - 1
                found, count = candidates[rank], min(count + 1, MAX_CANDIDATES)
                found["position"][0], found["position"][1], found["probability"] = across, down, probability
    for index in range(count):
        _measure(outline, candidates[index])
    return count


def find_candidates(outputs: Outputs) -> np.ndarray:
    """An array of `CANDIDATE`: the ball-centre logit's likeliest peaks, best first, each with its outline's size."""
    candidates = np.empty(MAX_CANDIDATES + 1, CANDIDATE)
    return candidates[: _fill_candidates(outputs["ball_centres"], outputs["ball"], candidates)]


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first["position"][:, None] - second["position"], axis=2)


def merge_looks(candidates: np.ndarray, space: Space, closer: np.ndarray, closer_space: Space) -> np.ndarray:
    """`candidates`, with those that a closer look covers judged again, and its new ones added. All are in `space`."""
    middle, transform = np.divide(closer_space.size, 2), closer_space.to(space)
    closer = closer[(np.abs(closer["position"] - middle) < middle - STRIDE).all(1)]  # its rim may show half a thing
    closer["position"], closer["size"] = transform.points(closer["position"]), transform.sizes(closer["size"])
    offsets = np.abs(candidates["position"] - transform.points(middle))
    is_judged = (offsets < JUDGED_REACH * transform.sizes(2 * middle)).all(1)
    is_judged &= candidates["size"].max(1) < MAX_JUDGED_DIAMETER
    judged, kept = candidates[is_judged], candidates[~is_judged]
    closer = closer[_distances(closer, kept).min(1, initial=np.inf) > KEPT_CLEARANCE]
    is_same = _distances(closer, judged) < SAME_BALL
    now, before = closer["probability"], np.where(is_same, judged["probability"], 0).max(1, initial=0)
    closer["probability"] = SURER_LOOK * np.maximum(now, before) + (1 - SURER_LOOK) * np.minimum(now, before)
    unconfirmed = judged[~is_same.any(0)]
    unconfirmed["probability"] *= SURER_LOOK
    return np.concatenate([kept, closer, unconfirmed], dtype=CANDIDATE)
