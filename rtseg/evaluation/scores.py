"""What scoring one dataset or clip gives."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rtseg.evaluation.calibration import calibration_scores
from rtseg.evaluation.gallery import Gallery
from rtseg.evaluation.metrics.objects import Tally
from rtseg.evaluation.objects import ObjectScorer
from rtseg.evaluation.pixels import PixelScorer

_MEANS = {"iou": "miou", "dice": "mdice"}


@dataclass
class Scores:
    tallies: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))  # these pool over clips
    figures: dict[str, float] = field(default_factory=dict)
    position_errors_m: list[float] = field(default_factory=list)  # by frame; these pool too
    pixels: PixelScorer | None = None
    objects: dict[str, dict[str, float]] = field(default_factory=dict)  # by class, then by score
    precision_curves: dict[str, list[float]] = field(default_factory=dict)  # at recalls of 0, 0.01, ... 1
    gallery: Gallery = field(default_factory=Gallery)

    def take_pixels(self, pixels: PixelScorer) -> None:
        if pixels.confusion.any():
            self.pixels = pixels
            self.figures |= {_MEANS.get(name, name): value for name, value in pixels.means().items()}

    def take_objects(self, objects: ObjectScorer) -> None:
        for index, name in objects.classes.items():
            if (tally := objects.tallies[name]).labelled:
                coco = objects.coco(index)
                counted = {"precision": tally.hits / max(tally.found, 1), "recall": tally.hits / tally.labelled}
                self.objects[name] = {
                    "labelled": tally.labelled,
                    **counted,
                    "f1": tally.f1,
                    "ap50": coco.ap50,
                    "ap": coco.ap,
                }
                self.precision_curves[name] = coco.precisions
        for mean, score in (("map50", "ap50"), ("map", "ap")) if self.objects else ():
            self.figures[mean] = float(np.mean([row[score] for row in self.objects.values()]))

    def flat(self) -> dict[str, float]:
        scores = {name: tally.f1 for name, tally in self.tallies.items()} | self.figures
        scores |= calibration_scores(self.position_errors_m)
        return {name: value for name, value in scores.items() if not np.isnan(value)}

    def details(self) -> dict[str, Any]:
        details: dict[str, Any] = {"objects": self.objects, "precision_curves": self.precision_curves}
        if self.pixels:
            matrix = {"classes": [*self.pixels.classes, "other"], "counts": self.pixels.confusion.tolist()}
            details |= {"pixels": self.pixels.table(), "confusion": matrix, "lost_classes": self.pixels.lost_classes()}
        return details | {"worst": [{"name": name, "score": score} for score, name, _ in self.gallery.worst]}


def pool(parts: Iterable[Scores]) -> Scores:
    """Counts are summed, and other figures averaged."""
    pooled, figures = Scores(), defaultdict(list)
    for part in parts:
        pooled.position_errors_m += part.position_errors_m
        for name, tally in part.tallies.items():
            pooled.tallies[name] += tally
        for name in (name for name in part.flat() if name in part.figures):
            figures[name].append(part.figures[name])
    pooled.figures = {name: float(np.mean(values)) for name, values in figures.items()}
    return pooled
