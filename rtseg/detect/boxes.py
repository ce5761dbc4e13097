"""Decodes the prior-box heads. Its kernels work on rows that hold the fields of `PERSON` in order."""

import numpy as np

from rtseg.core.classes import ROLES
from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.network.heads import BOX_CHANNELS, OBJECTNESS

# The box is in input pixels, and `roles` holds a probability for each of ROLES.
PERSON = np.dtype([("box", np.float32, 4), ("score", np.float32), ("roles", np.float32, len(ROLES))])
SCORE = OBJECTNESS
MIN_SCORE, SURE_SCORE = 0.1, 0.5
MAX_LOG_SIZE = 3  # against the prior's
MAX_CANDIDATES = 1500
SAME_PERSON_IOU, VOTING_IOU = 0.5, 0.6
PART_SHARE = 0.8  # of the smaller box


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
            half = priors[prior, axis] * np.exp(min(raw[y, x, first + 2 + axis], MAX_LOG_SIZE)) / 2
            rows[count, axis] = max(centre - half, 0)
            rows[count, axis + 2] = min(centre + half, cells * stride)
        for channel in range(OBJECTNESS, BOX_CHANNELS):
            rows[count, channel] = 1 / (1 + np.exp(-raw[y, x, first + channel]))
        if rows[count, X1] - rows[count, X0] >= 1 and rows[count, Y1] - rows[count, Y0] >= 1:
            count += 1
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
        area = (rows[best, X1] - rows[best, X0]) * (rows[best, Y1] - rows[best, Y0])
        for other in range(best, len(rows)):
            across = min(rows[best, X1], rows[other, X1]) - max(rows[best, X0], rows[other, X0])
            down = min(rows[best, Y1], rows[other, Y1]) - max(rows[best, Y0], rows[other, Y0])
            if taken[other] or across <= 0 or down <= 0:
                continue
            shared = across * down
            other_area = (rows[other, X1] - rows[other, X0]) * (rows[other, Y1] - rows[other, Y0])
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


def as_people(rows: np.ndarray) -> np.ndarray:
    """Float32 rows as an array of `PERSON`."""
    return rows.view(PERSON)[:, 0]
