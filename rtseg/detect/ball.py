"""Finds the places in one frame that may be the ball. A row is x, y, width, height, probability."""

import numpy as np

from rtseg.backends.engine import Engine, Shapes
from rtseg.core.jit import kernel
from rtseg.detect.blobs import find_blobs
from rtseg.network.heads import FINE_STRIDE, STRIDE, Outputs
from rtseg.video.frame import Frame

PROBABILITY = 4
MIN_PROBABILITY = 0.03
MAX_CANDIDATES = 6
# The second look: the network runs again on a small square, enlarged from the frame's own pixels.
LOOK_SIZE, LOOK_ZOOM = 96, 2
SURER_LOOK = 0.75  # the weight of whichever look is surer: each misses balls that the other sees
SURE_PROBABILITY = 0.4
MIN_DIAMETER = 4.0


@kernel
def find_peaks(logits: np.ndarray) -> np.ndarray:
    """(n, 3): x, y and probability of each local maximum of the ball-centre logit."""
    height, width = logits.shape
    lowest = np.float32(np.log(MIN_PROBABILITY / (1 - MIN_PROBABILITY)))
    likely = np.argwhere(logits >= lowest)
    peaks = np.empty((len(likely), 3), np.float32)
    count = 0
    for y, x in likely:
        logit = logits[y, x]
        is_peak, total, sum_x, sum_y = True, 0.0, 0.0, 0.0
        for near_y in range(max(0, y - 2), min(height, y + 3)):
            for near_x in range(max(0, x - 2), min(width, x + 3)):
                near = logits[near_y, near_x]
                is_peak &= near < logit or (near == logit and (near_y, near_x) >= (y, x))
                weight = np.exp(2 * min(near - logit, 0))
                total, sum_x, sum_y = total + weight, sum_x + weight * near_x, sum_y + weight * near_y
        if is_peak:
            peaks[count, 0], peaks[count, 1] = (sum_x / total + 0.5) * STRIDE, (sum_y / total + 0.5) * STRIDE
            peaks[count, 2] = 1 / (1 + np.exp(-logit))
            count += 1
    return peaks[:count].copy()


def find_candidates(outputs: Outputs) -> np.ndarray:
    """The likeliest peaks, best first, each with the size of the ball blob under it."""
    peaks = find_peaks(outputs["ball_centres"])
    peaks = peaks[np.argsort(-peaks[:, 2], kind="stable")[:MAX_CANDIDATES]]
    candidates = np.c_[peaks[:, :2], np.full((len(peaks), 2), MIN_DIAMETER), peaks[:, 2]]
    blobs = find_blobs(outputs["ball"], 1)[:, :4] * FINE_STRIDE
    for candidate in candidates:
        under = np.flatnonzero(((blobs[:, :2] <= candidate[:2]) & (candidate[:2] <= blobs[:, 2:])).all(1))
        if len(under):
            blob = blobs[under[0]]
            candidate[2:4] = np.maximum(blob[2:] - blob[:2], MIN_DIAMETER)
            if candidate[2:4].min() > 3 * STRIDE:  # a large ball's peak is broad, and its outline exact
                candidate[:2] = (blob[:2] + blob[2:]) / 2
    return candidates


def look_shapes(whole: Shapes) -> Shapes:
    """What the engine for the second look is made for."""
    width, height = (
        min(max(2, 2 * round(LOOK_SIZE / LOOK_ZOOM * side / input_side / 2)), side // 2 * 2)
        for side, input_side in zip(whole.frame_size, whole.input_size, strict=True)
    )
    return Shapes((LOOK_SIZE, LOOK_SIZE), frame_size=(width, height), luma_shares=whole.luma_shares)


def places_in_doubt(candidates: np.ndarray, expected: np.ndarray | None) -> list[np.ndarray]:
    """Where a second look could change the outcome: at the expected place, and at a rival that outscores it."""
    if expected is None:
        return list(candidates[:1, :2])
    is_near = np.abs(candidates[:, :2] - expected).max(1) <= LOOK_SIZE / 5
    holder, rivals = candidates[is_near, PROBABILITY].max(initial=0), candidates[~is_near]
    places = [] if holder > SURE_PROBABILITY else [expected]
    return places + [rival[:2] for rival in rivals[:1] if rival[PROBABILITY] > holder]


def look_closer(engine: Engine, frame: Frame, whole: Shapes, place: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The candidates, with those near `place` judged again and any new ones there added."""
    to_frame, span = np.divide(whole.frame_size, whole.input_size), np.array(look_shapes(whole).frame_size)
    corner = (place * to_frame - span / 2).clip(0, frame.size - span).astype(int) // 2 * 2
    close = find_candidates(engine.infer(frame.crop(*corner, *span)))
    scale = span / LOOK_SIZE / to_frame
    close = close[(np.abs(close[:, :2] - LOOK_SIZE / 2) < LOOK_SIZE / 2 - STRIDE).all(1)]
    close[:, :2] = close[:, :2] * scale + corner / to_frame
    close[:, 2:4] *= scale
    within = (np.abs(candidates[:, :2] - (corner + span / 2) / to_frame) < 0.42 * span / to_frame).all(1)
    within &= candidates[:, 2:4].max(1) < LOOK_SIZE / LOOK_ZOOM / 3  # a near ball would not fit in the square
    first_look, kept = candidates[within], candidates[~within]
    close = close[np.linalg.norm(close[:, None, :2] - kept[:, :2], axis=2).min(1, initial=np.inf) > 3 * STRIDE]
    same = np.linalg.norm(close[:, None, :2] - first_look[:, :2], axis=2) < 1.5 * STRIDE
    both = np.c_[close[:, PROBABILITY], (same * first_look[:, PROBABILITY]).max(1, initial=0)]
    close[:, PROBABILITY] = SURER_LOOK * both.max(1) + (1 - SURER_LOOK) * both.min(1)
    unconfirmed = first_look[~same.any(0)] * (1, 1, 1, 1, SURER_LOOK)
    return np.vstack([kept, close, unconfirmed])
