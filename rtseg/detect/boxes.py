"""Decodes the prior-box heads, and keeps one box for each person. A row holds the fields of `PERSON` in order."""

from typing import NamedTuple

import numpy as np

from rtseg.core.box_kernels import area, intersection
from rtseg.core.classes import ROLES
from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.network.heads import BOX_CHANNELS, OBJECTNESS

# The box is in input pixels, and `roles` holds a probability for each of ROLES.
PERSON = np.dtype([("box", np.float32, 4), ("score", np.float32), ("roles", np.float32, len(ROLES))])
SCORE, _ROLES = OBJECTNESS, OBJECTNESS + 1
MIN_SCORE, SURE_SCORE = 0.1, 0.5
MAX_LOG_SIZE = 3  # against the prior's
MAX_CANDIDATES = 3000


class Suppression(NamedTuple):
    """When a box is the same person's as a better one."""

    same_iou: float
    voting_iou: float  # above this, it also helps to place that box
    # Somebody behind shows a head above the box. One that lies inside by this share of the smaller is a part of the
    # same body, if it has at most this share of the score.
    part_share: float
    part_score: float
    # Two whose roles are less likely than this to be the same are two people, unless they have the IoU that follows:
    # a shirt may look like a referee's, and the legs below it like a player's.
    same_role: float = 0.0
    any_role_iou: float = 0.0


PRIOR_BOX_SUPPRESSION = Suppression(same_iou=0.5, voting_iou=0.6, part_share=0.8, part_score=1.0)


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
def overlap(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Of two boxes: their IoU, and the share of the smaller that lies in the other."""
    shared = intersection(first, second)
    if shared == 0:
        return 0.0, 0.0
    return shared / (area(first) + area(second) - shared), shared / min(area(first), area(second))


@kernel
def same_role(first: np.ndarray, second: np.ndarray) -> float:
    """Its probability, from that of each role."""
    total = 0.0
    for role in range(len(first)):
        total += first[role] * second[role]
    return total


@kernel
def _merge(rows: np.ndarray, rules: Suppression) -> np.ndarray:
    merged, taken, count = np.zeros(rows.shape, np.float32), np.zeros(len(rows), np.bool_), 0
    for best in range(len(rows)):
        if taken[best]:
            continue
        votes = 0.0
        for other in range(best, len(rows)):
            if taken[other]:
                continue
            iou, share = overlap(rows[best], rows[other])
            if not iou:
                continue
            if iou < rules.any_role_iou and same_role(rows[best, _ROLES:], rows[other, _ROLES:]) < rules.same_role:
                continue
            is_part = share > rules.part_share and rows[other, SCORE] <= rules.part_score * rows[best, SCORE]
            taken[other] = iou > rules.same_iou or is_part
            if iou > rules.voting_iou:
                vote = (rows[other, SCORE] * iou) ** 2
                votes += vote
                for channel in range(rows.shape[1]):
                    merged[count, channel] += vote * rows[other, channel]
        for channel in range(rows.shape[1]):
            merged[count, channel] /= votes
        merged[count, SCORE] = rows[best, SCORE]
        count += 1
    return merged[:count]


def suppress(rows: np.ndarray, rules: Suppression = PRIOR_BOX_SUPPRESSION) -> np.ndarray:
    """One row for each person, best first. The suppressed rows vote on its box, which steadies it."""
    return _merge(rows[np.argsort(-rows[:, SCORE], kind="stable")[:MAX_CANDIDATES]], rules)


def as_people(rows: np.ndarray) -> np.ndarray:
    """Float32 rows as an array of `PERSON`."""
    return rows.view(PERSON)[:, 0]
