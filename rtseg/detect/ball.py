"""Finds the places in one picture that may be the ball, and joins those of two looks at the same frame."""

import numpy as np

from rtseg.core.geometry import centres, sides
from rtseg.core.jit import kernel
from rtseg.core.spaces import Space
from rtseg.detect.blobs import find_blobs
from rtseg.network.heads import FINE_STRIDE, STRIDE, Outputs

# The position is x and y, and the size is width and height, in the input pixels of the look that found it.
CANDIDATE = np.dtype([("position", np.float64, 2), ("size", np.float64, 2), ("probability", np.float64)])
BALL_MAPS = ("ball", "ball_centres")

MIN_PROBABILITY = 0.03
MAX_CANDIDATES = 6
PEAK_RADIUS = 2  # cells. A peak is the highest this near, and lies at the mean of those cells.
PEAK_SHARPNESS = 2  # the power of each cell's odds in that mean
MIN_DIAMETER = 4.0
LARGE_DIAMETER = 3 * STRIDE  # a larger ball's peak is broad, and its outline exact

# A closer look judges the candidates this near its centre, as a share of its side, if they are small enough to fit.
JUDGED_REACH, MAX_JUDGED_DIAMETER = 0.42, 16
SAME_BALL = 1.5 * STRIDE  # the distance within which both looks saw one thing
KEPT_CLEARANCE = 3 * STRIDE  # a closer look adds nothing this near to a candidate that it does not judge
SURER_LOOK = 0.75  # the weight of whichever look is surer: each misses balls that the other sees


@kernel
def find_peaks(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 2) positions and the probabilities of the local maxima of the ball-centre logit."""
    height, width = logits.shape
    lowest = np.float32(np.log(MIN_PROBABILITY / (1 - MIN_PROBABILITY)))
    likely = np.argwhere(logits >= lowest)
    positions, probabilities = np.empty((len(likely), 2), np.float32), np.empty(len(likely), np.float32)
    count = 0
    for y, x in likely:
        logit = logits[y, x]
        is_peak, total, sum_x, sum_y = True, 0.0, 0.0, 0.0
        for near_y in range(max(0, y - PEAK_RADIUS), min(height, y + PEAK_RADIUS + 1)):
            for near_x in range(max(0, x - PEAK_RADIUS), min(width, x + PEAK_RADIUS + 1)):
                near = logits[near_y, near_x]
                if near > logit or (near == logit and (near_y, near_x) < (y, x)):
                    is_peak = False
                weight = np.exp(PEAK_SHARPNESS * min(near - logit, 0))
                total, sum_x, sum_y = total + weight, sum_x + weight * near_x, sum_y + weight * near_y
        if is_peak:
            positions[count] = (sum_x / total + 0.5) * STRIDE, (sum_y / total + 0.5) * STRIDE
            probabilities[count] = 1 / (1 + np.exp(-logit))
            count += 1
    return positions[:count], probabilities[:count]


def find_candidates(outputs: Outputs) -> np.ndarray:
    """An array of `CANDIDATE`: the likeliest peaks, best first, each with the size of the ball blob under it."""
    positions, probabilities = find_peaks(outputs["ball_centres"])
    best = np.argsort(-probabilities, kind="stable")[:MAX_CANDIDATES]
    candidates = np.empty(len(best), CANDIDATE)
    candidates["position"], candidates["probability"] = positions[best], probabilities[best]
    candidates["size"] = MIN_DIAMETER
    blobs = find_blobs(outputs["ball"], 1)["box"] * FINE_STRIDE
    for position, size in zip(candidates["position"], candidates["size"], strict=True):
        under = blobs[((blobs[:, :2] <= position) & (position <= blobs[:, 2:])).all(1)]
        if len(under):
            size[:] = np.maximum(sides(under[0]), MIN_DIAMETER)
            if size.min() > LARGE_DIAMETER:
                position[:] = centres(under[0])
    return candidates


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
