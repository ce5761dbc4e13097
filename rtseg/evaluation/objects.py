"""Scores objects class by class, pooled over pictures or frames."""

from dataclasses import dataclass

import numpy as np

from rtseg.evaluation.metrics.objects import Tally, match_boxes, within_crowds
from rtseg.evaluation.metrics.reference import CocoScores, coco_scores


@dataclass(frozen=True)
class Boxes:
    boxes: np.ndarray  # (n, 4): x0, y0, x1, y1
    classes: np.ndarray
    scores: np.ndarray  # for labels, 0 marks a crowd, which need not be found

    @classmethod
    def from_rows(cls, rows: list[list[float]]) -> "Boxes":
        """Each row is a box, a class and a score."""
        table = np.reshape(rows, (-1, 6)).astype(float)
        return cls(table[:, :4], table[:, 4].astype(int), table[:, 5])


class ObjectScorer:
    def __init__(self, classes: dict[int, str]) -> None:
        self.classes, self.tallies = classes, dict.fromkeys(classes.values(), Tally())
        self._truth: list[Boxes] = []
        self._found: list[Boxes] = []

    def add(self, truth: Boxes, found: Boxes) -> list[int]:
        """Returns the rows of `truth` that were missed."""
        self._truth.append(truth)
        self._found.append(found)
        missed = []
        for index, name in self.classes.items():
            theirs, ours = np.flatnonzero((truth.classes == index) & (truth.scores > 0)), found.classes == index
            rows, columns = match_boxes(truth.boxes[theirs], found.boxes[ours])
            excused = within_crowds(found.boxes[ours], truth.boxes[(truth.classes == index) & (truth.scores == 0)])
            self.tallies[name] += Tally(len(rows), int(ours.sum() - np.delete(excused, columns).sum()), len(theirs))
            missed += np.delete(theirs, rows).tolist()
        return missed

    def coco(self, *indices: int) -> CocoScores:
        """For these classes taken as one."""
        truth, found = (
            [(frame.scores[kept], frame.boxes[kept]) for frame in frames for kept in [np.isin(frame.classes, indices)]]
            for frames in (self._truth, self._found)
        )
        return coco_scores(truth, found)
