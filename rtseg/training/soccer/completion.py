"""Completes a picture's labels with the teacher's opinion. Where the two disagree, neither is taught."""

import cv2
import numpy as np

from rtseg.core.classes import FIRST_ROLE_CHANNEL, ROLES
from rtseg.core.geometry import box_iou, heights, match
from rtseg.datasets.labelled import area_of
from rtseg.network.heads import INSTANCE_ROLES, INSTANCE_SCORE
from rtseg.training.soccer.repair import blobs
from rtseg.training.soccer.sample import (
    BACKGROUND,
    BALL,
    GOAL_BAR,
    MAX_PEOPLE,
    PERSON,
    Sample,
    around,
    maybe,
    surely,
    without_objects,
)
from rtseg.training.soccer.teacher import Opinion

SURE_PERSON, SURE_BALL, POSSIBLE_BALL = 0.5, 0.5, 0.1
POSSIBLE_ROLE = 0.04
LOOSE_MATCH_IOU = 0.3
CLOSE_UP_HEIGHT = 0.28  # of the picture's. The teacher may take a taller person for several.
_ROLE_BITS = 1 << FIRST_ROLE_CHANNEL + np.arange(len(ROLES))


def _agreed(own: np.ndarray, seen: np.ndarray, own_prevails: np.ndarray | bool) -> np.ndarray:
    both = own & seen
    return np.where(both > 0, both, np.where(own_prevails, own, own | seen))


def _narrowed(roles: int, detection: np.ndarray) -> int:
    chances = detection[INSTANCE_ROLES] * (_ROLE_BITS & roles > 0)
    return int(_ROLE_BITS[chances > POSSIBLE_ROLE * chances.sum()].sum()) or roles


def _give_roles(sample: Sample) -> None:
    """Each person's pixels take his roles."""
    others = np.full(MAX_PEOPLE + 1, 0, sample.allowed.dtype)
    others[1 : len(sample.people) + 1] = PERSON ^ sample.people["roles"]
    narrowed = sample.allowed & ~others[sample.owners]
    np.copyto(sample.allowed, narrowed, where=maybe(narrowed, PERSON))


def _with_own_people(own: Sample, opinion: Opinion) -> Sample:
    allowed = _agreed(own.allowed, opinion.allowed, ~maybe(own.allowed, BACKGROUND))
    # Every ball is labelled, and whatever else the teacher takes for one is the best lesson there is.
    is_decoy = maybe(allowed, BALL) & ~maybe(own.allowed, BALL)
    allowed[is_decoy] = own.allowed[is_decoy]
    sample = Sample(own.image, allowed, own.owners * maybe(allowed, PERSON), own.people.copy(), own.balls)
    for row, column in zip(*match(1 - box_iou(own.people["box"], opinion.people[:, :4]), 0.5), strict=True):
        sample.people["roles"][row] = _narrowed(own.people["roles"][row], opinion.people[column])
    return sample


def _keep_outlined_people(sample: Sample, own: Sample) -> None:
    for row in np.flatnonzero(own.people["is_tight"]):
        box, roles, _ = own.people[row]
        area = around(box, 1)
        body = own.owners[area] == row + 1
        sample.allowed[area][body], sample.owners[area][body] = own.allowed[area][body], sample.add_person(box, roles)


def _add_teachers_people(sample: Sample, own: Sample, opinion: Opinion, is_careful: bool) -> None:
    """Those whom the set does not outline."""
    pairs = match(1 - box_iou(opinion.people[:, :4], own.people["box"]), 1 - LOOSE_MATCH_IOU)
    labelled = dict(zip(*pairs, strict=True))
    for row, detection in enumerate(opinion.people):
        if row in labelled and own.people["is_tight"][labelled[row]]:
            continue
        area = around(detection, 4 + 0.1 * (detection[3] - detection[1]))
        body = opinion.owners[area] == row + 1
        if is_careful:  # its outline is finer than the teacher's
            grown = cv2.dilate(body.view(np.uint8), np.ones((9, 9), np.uint8)) > 0
            body = (body | (grown & (opinion.owners[area] == 0))) & surely(own.allowed[area], PERSON)
        body &= sample.owners[area] == 0
        if (detection[INSTANCE_SCORE] < SURE_PERSON and row not in labelled) or body.sum() < 12:
            continue
        roles = int(own.people["roles"][labelled[row]]) if row in labelled else PERSON
        if is_careful:
            roles = int(np.bincount(own.allowed[area][body]).argmax())
        else:
            sample.allowed[area][body] = opinion.allowed[area][body]
        sample.owners[area][body] = sample.add_person(detection[:4], _narrowed(roles, detection))
    if not is_careful:
        for box, _, is_tight in np.delete(own.people, pairs[1]):  # labelled, but not found
            sample.allowed[area_of(box)] |= 0 if is_tight else PERSON


def _add_teachers_balls(sample: Sample, own: Sample, opinion: Opinion) -> None:
    """In a picture whose own ball is not labelled."""
    numbers, stats = blobs(opinion.allowed == BALL)
    for x, y, probability in opinion.ball_peaks[opinion.ball_peaks[:, 2] > POSSIBLE_BALL]:
        area = around(np.array([x, y, x, y]), len(own.image) / 100)
        number = numbers[area].max(initial=0)
        if probability > SURE_BALL and probability == opinion.ball_peaks[:, 2].max() and number:
            sample.allowed[numbers == number] = BALL
            sample.balls = stats[number - 1, None, :4]
        elif maybe(own.allowed[area], BALL).any():
            sample.allowed[area] |= BALL


def complete(own: Sample, opinion: Opinion, labels_format: str) -> Sample:
    tallest = heights(np.vstack([own.people["box"], opinion.people[:, :4]])).max(initial=0)
    if labels_format in ("yolo_polygons", "yolo_boxes") or tallest > CLOSE_UP_HEIGHT * len(own.image):
        sample = _with_own_people(own, opinion)
    else:
        is_careful = labels_format == "colour_masks"
        prevails = is_careful or (own.allowed == BALL) | ((own.allowed == GOAL_BAR) & (labels_format == "goal_corners"))
        sample = without_objects(own.image, _agreed(own.allowed, opinion.allowed, prevails))
        sample.balls = own.balls
        _keep_outlined_people(sample, own)
        _add_teachers_people(sample, own, opinion, is_careful)
        if not is_careful and not len(own.balls):
            _add_teachers_balls(sample, own, opinion)
    _give_roles(sample)
    return sample
