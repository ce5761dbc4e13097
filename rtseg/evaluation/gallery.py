"""Keeps small pictures of the worst frames, and of missed objects."""

import cv2
import numpy as np

from rtseg.datasets.labelled import UNLABELLED, area_of
from rtseg.evaluation.objects import Boxes
from rtseg.pipeline.result import Result

WORST_FRAMES, MISSED_OBJECTS = 6, 40
FRAME_WIDTH, TILE = 800, 128
WRONG, MISSED, FOUND = (255, 0, 255), (255, 40, 40), (0, 255, 255)


def _frame_box(image: np.ndarray, box: np.ndarray, colour: tuple[int, int, int]) -> None:
    cv2.rectangle(image, box[:2].round().astype(int).tolist(), box[2:].round().astype(int).tolist(), colour, 1)


class Gallery:
    def __init__(self) -> None:
        self.worst: list[tuple[float, str, np.ndarray]] = []
        self.missed: list[tuple[str, np.ndarray]] = []  # an even draw from all of them
        self.missed_count = 0
        self._rng = np.random.default_rng(0)

    def offer_frame(
        self, score: float, name: str, result: Result, missed: np.ndarray, masks: tuple[np.ndarray, np.ndarray] | None
    ) -> None:
        """`masks` are the labelled and predicted ones, and `missed` holds boxes."""
        if np.isnan(score) or (len(self.worst) == WORST_FRAMES and score >= self.worst[-1][0]):
            return
        scale = FRAME_WIDTH / max(result.picture.size)
        width, height = (max(1, round(side * scale)) for side in result.picture.size)
        image = result.picture.rgb((width, height))
        if masks:
            truth, predicted = (cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST) for mask in masks)
            is_wrong = (truth != predicted) & (truth != UNLABELLED)
            image[is_wrong] = 0.35 * image[is_wrong] + 0.65 * np.array(WRONG)
        for boxes, colour in (([o.box for o in result.objects], FOUND), (missed, MISSED)):
            for box in boxes:
                _frame_box(image, np.multiply(box, scale), colour)
        self.worst = sorted([*self.worst, (score, name, image)], key=lambda entry: entry[0])[:WORST_FRAMES]

    def offer_missed(self, name: str, result: Result, truth: Boxes, rows: list[int], classes: dict[int, str]) -> None:
        image = None
        for row in rows:
            self.missed_count += 1
            slot = len(self.missed) if len(self.missed) < MISSED_OBJECTS else int(self._rng.integers(self.missed_count))
            if slot >= MISSED_OBJECTS:
                continue
            image, box = result.rgb() if image is None else image, truth.boxes[row]
            side = 1.6 * max(*(box[2:] - box[:2]), 30)
            corner = ((box[:2] + box[2:] - side) / 2).clip(0, np.subtract(result.picture.size, 1))
            part = image[area_of(np.r_[corner, corner + side])]
            tile = (
                cv2.resize(part, None, fx=TILE / side, fy=TILE / side)
                if min(part.shape[:2]) > side / 8
                else part.copy()
            )
            _frame_box(tile, (box - np.tile(corner, 2)) * TILE / side, MISSED)
            self.missed[slot : slot + 1] = [(f"{classes[truth.classes[row]]}\n{name[-22:]}", tile)]
