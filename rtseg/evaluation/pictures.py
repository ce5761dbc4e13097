"""Scores the people found in a YOLO folder's pictures."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import yaml

from rtseg import yolo
from rtseg.classes import Label
from rtseg.errors import UsageError
from rtseg.evaluation.clips import Scores
from rtseg.metrics.objects import tally_ball, tally_boxes
from rtseg.metrics.reference import average_precision
from rtseg.results import Result


def _ball_classes(folder: Path) -> set[int]:
    path = folder.resolve().parent / "data.yaml"
    try:
        names = yaml.safe_load(path.read_bytes())["names"]
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        return {index for index, name in numbered if name.lower().endswith("ball")}
    except (OSError, yaml.YAMLError, KeyError, TypeError, AttributeError):
        raise UsageError(f"{path}: must list the class names under 'names'") from None


def score_pictures(folder: Path, segment: Callable[[Path], Result]) -> Scores:
    """Every class but the ball counts as a person."""
    balls, scores = _ball_classes(folder), Scores()
    truth, found = [], []
    for path in yolo.list_images(folder):
        result = segment(path)
        shapes = yolo.read_shapes(yolo.label_path(path), *result.picture.size)
        boxes = np.array([shape.box for shape in shapes]).reshape(-1, 4)
        theirs = np.array([shape.class_index not in balls for shape in shapes], bool)
        rows = np.array([[*o.box, o.confidence, o.label] for o in result.objects]).reshape(-1, 6)
        ours = rows[:, 5] != Label.BALL
        truth.append(boxes[theirs])
        found.append((rows[ours, 4], rows[ours, :4]))
        scores.tallies["people_f1"] += tally_boxes(boxes[theirs], rows[ours, :4])
        scores.tallies["ball_f1"] += tally_ball(boxes[~theirs], rows[~ours, :4], len(result.mask))
    scores.figures["people_ap50"] = average_precision(truth, found)
    return scores
