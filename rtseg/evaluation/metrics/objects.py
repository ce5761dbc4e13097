"""Scores for people and the ball. Boxes are (n, 4) rows of x0, y0, x1, y1."""

import math
from dataclasses import dataclass

import numpy as np

from rtseg.core.geometry import areas, box_iou, intersections, match

MATCH_IOU = 0.5
BALL_RADIUS_AT_1080P = 20


@dataclass(frozen=True)
class Tally:
    hits: int = 0
    found: int = 0
    labelled: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.hits + other.hits, self.found + other.found, self.labelled + other.labelled)

    @property
    def f1(self) -> float:
        return 2 * self.hits / (self.found + self.labelled) if self.found + self.labelled else math.nan


def match_boxes(truth: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices into each of the most one-to-one matches at MATCH_IOU, ties going to the closer fit."""
    overlap = box_iou(truth, found)
    return match(np.where(overlap >= MATCH_IOU, -overlap, 1e6), 1e3)


def tally_boxes(truth: np.ndarray, found: np.ndarray, excused: np.ndarray | None = None) -> Tally:
    """A found box that is `excused` does not count unless it is matched."""
    _, matched = match_boxes(truth, found)
    left_out = 0 if excused is None else int(np.delete(excused, matched).sum())
    return Tally(len(matched), len(found) - left_out, len(truth))


def within_crowds(found: np.ndarray, crowds: np.ndarray) -> np.ndarray:
    """Which boxes lie mostly inside a labelled crowd, where COCO counts them as neither right nor wrong."""
    return (intersections(found, crowds) >= MATCH_IOU * areas(found)[:, None]).any(1)


def tally_ball(truth: np.ndarray, found: np.ndarray, frame_height: int) -> Tally:
    """Each has at most one box."""
    gaps = np.linalg.norm((truth[:, None, :2] + truth[:, None, 2:] - found[:, :2] - found[:, 2:]) / 2, axis=2)
    return Tally(int((gaps <= BALL_RADIUS_AT_1080P * frame_height / 1080).any()), len(found), len(truth))


def tally_teams(truth: np.ndarray, found: np.ndarray) -> Tally:
    """(n,) teams of a clip's matched players, 0 or 1, under the better naming. Any other value is wrong."""
    return Tally(int(max((found == truth).sum(), (found == 1 - truth).sum())), len(found), len(truth))
