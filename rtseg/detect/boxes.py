"""Decodes the box head. A row is x0, y0, x1, y1, score, then a probability for each role."""

import numpy as np

from rtseg.core.jit import kernel
from rtseg.network.heads import BOX_CHANNELS, OBJECTNESS

SCORE = OBJECTNESS
MIN_SCORE = 0.1
MAX_CANDIDATES = 1500
SAME_PERSON_IOU, VOTING_IOU = 0.5, 0.6
PART_SHARE = 0.8


@kernel
def decode(raw: np.ndarray, stride: int, priors: np.ndarray) -> np.ndarray:
    height, width = raw.shape[:2]
    rows = np.empty((height * width * len(priors), BOX_CHANNELS), np.float32)
    lowest_logit = np.log(MIN_SCORE / (1 - MIN_SCORE))
    count = 0
    for y, x, prior in np.ndindex(height, width, len(priors)):
        first = prior * BOX_CHANNELS
        if raw[y, x, first + OBJECTNESS] < lowest_logit:
            continue
        for axis, (cell, cells) in enumerate(((x, width), (y, height))):
            centre = (cell + 0.5 + raw[y, x, first + axis]) * stride
            half = priors[prior, axis] * np.exp(min(raw[y, x, first + 2 + axis], 3)) / 2
            rows[count, axis] = max(centre - half, 0)
            rows[count, axis + 2] = min(centre + half, cells * stride)
        for channel in range(OBJECTNESS, BOX_CHANNELS):
            rows[count, channel] = 1 / (1 + np.exp(-raw[y, x, first + channel]))
        count += rows[count, 2] - rows[count, 0] >= 1 and rows[count, 3] - rows[count, 1] >= 1
    return rows[:count].copy()


@kernel
def _merge(rows: np.ndarray) -> np.ndarray:
    merged = np.zeros_like(rows)
    taken = np.zeros(len(rows), np.bool_)
    count = 0
    for best in range(len(rows)):
        if taken[best]:
            continue
        votes = 0.0
        area = (rows[best, 2] - rows[best, 0]) * (rows[best, 3] - rows[best, 1])
        for other in range(best, len(rows)):
            across = min(rows[best, 2], rows[other, 2]) - max(rows[best, 0], rows[other, 0])
            down = min(rows[best, 3], rows[other, 3]) - max(rows[best, 1], rows[other, 1])
            if taken[other] or across <= 0 or down <= 0:
                continue
            shared, other_area = across * down, (rows[other, 2] - rows[other, 0]) * (rows[other, 3] - rows[other, 1])
            iou = shared / (area + other_area - shared)
            # Somebody behind shows a head above the box. A box inside it is mostly a part of the same body.
            is_part = shared > PART_SHARE * min(area, other_area)
            taken[other] = iou > SAME_PERSON_IOU or is_part
            if iou > VOTING_IOU:
                vote = (rows[other, SCORE] * iou) ** 2
                votes += vote
                for channel in range(rows.shape[1]):
                    merged[count, channel] += vote * rows[other, channel]
        for channel in range(rows.shape[1]):
            merged[count, channel] /= votes
        merged[count, SCORE] = rows[best, SCORE]
        count += 1
    return merged[:count]


def suppress(rows: np.ndarray) -> np.ndarray:
    """One row for each person, best first. The suppressed rows vote on its box, which steadies it."""
    return _merge(rows[np.argsort(-rows[:, SCORE], kind="stable")[:MAX_CANDIDATES]])
