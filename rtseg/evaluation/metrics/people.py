"""Scores over matched people. Each is a share, held as a `Tally` so that it pools over clips."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from rtseg.evaluation.metrics.objects import Tally, match_boxes
from rtseg.evaluation.metrics.reference import FrameBoxes

ERASED_COVERAGE = 0.15


def tally_purity(frames: Iterable[tuple[FrameBoxes, FrameBoxes]]) -> Tally:
    """The rows that show their track's commonest person. Each frame is the labelled people, and those found."""
    people_by_track: dict[int, Counter[int]] = defaultdict(Counter)
    for (people, labelled), (tracks, found) in frames:
        rows, columns = match_boxes(labelled, found)
        for person, track in zip(people[rows], tracks[columns], strict=True):
            people_by_track[track][person] += 1
    matched = sum(people.total() for people in people_by_track.values())
    return Tally(sum(max(people.values()) for people in people_by_track.values()), matched, matched)


def tally_erased(boxes: np.ndarray, mask: np.ndarray, person_labels: list[int]) -> Tally:
    """The boxes in which the mask shows next to nobody."""
    insides = [mask[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes.round().astype(int).clip(0)]
    erased = sum(int(np.isin(inside, person_labels).sum() < ERASED_COVERAGE * inside.size) for inside in insides)
    return Tally(erased, len(boxes), len(boxes))
