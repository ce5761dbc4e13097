"""Scores a model on a dataset's pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from rtseg.backends.choice import Engines
from rtseg.core.class_names import is_ball, is_person, plain_name
from rtseg.core.classes import ROLE_OF, SCENERY
from rtseg.core.errors import UsageError
from rtseg.core.threads import run_ahead
from rtseg.datasets.census import instances_of
from rtseg.datasets.labelled import UNLABELLED, Dataset, Labels, Picture
from rtseg.evaluation.classes import nearest_class
from rtseg.evaluation.metrics.objects import tally_ball, tally_boxes, within_crowds
from rtseg.evaluation.objects import Boxes, ObjectScorer
from rtseg.evaluation.pixels import PixelScorer, softmax
from rtseg.evaluation.scores import Scores
from rtseg.network.model import Model, load_model
from rtseg.pipeline.result import Result
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.frame import Frame
from rtseg.video.source import HeldFrames


def _table(indices: Sequence[int]) -> np.ndarray:
    return np.array([*indices, *[UNLABELLED] * (256 - len(indices))], np.uint8)


class PictureScorer:
    """Scores in the dataset's classes. With `as_roles`, or a model that has no fixed teams, teams are merged."""

    def __init__(self, classes: Sequence[str], model: Model, as_roles: bool = False) -> None:
        known = {plain_name(name) for name in model.classes}
        as_roles = as_roles or not model.is_plain or ("player" in known and not known & ROLE_OF.keys())
        theirs = [plain_name(name, as_roles) for name in classes]
        scored = list(dict.fromkeys(theirs))
        self._from_labels = _table([scored.index(name) for name in theirs])
        # Imported weights often come with no names, and were then trained on these very indices.
        is_nameless = all(name == f"class_{index}" for index, name in enumerate(model.classes))
        is_by_index = model.is_plain and (is_nameless or theirs[0] == "class_0") and len(classes) == len(model.classes)
        names = (theirs, theirs) if is_by_index else (model.mask_classes, model.classes)
        in_mask, in_logits = ([nearest_class(name, scored) for name in part] for part in names)
        if not any(index < len(scored) and scored[index] != "background" for index in in_mask):
            ours, labelled = ", ".join(model.classes), ", ".join(classes)
            raise UsageError(f"the model knows {ours}, and the labels are {labelled}; name them with --classes")
        self._from_mask = _table(in_mask)
        self._from_logits = np.eye(len(scored) + 1, dtype=np.float32)[in_logits, :-1]
        tracked = [name in model.objects if model.is_plain else name not in SCENERY for name in model.mask_classes]
        things = {index for index, is_object in zip(in_mask, tracked, strict=True) if is_object and index < len(scored)}
        self._things = {index: scored[index] for index in sorted(things) if scored[index] not in SCENERY}
        self.pixels, self._objects = PixelScorer(tuple(scored)), ObjectScorer(self._things)
        self._people = [index for index, name in self._things.items() if is_person(name)]
        self._balls = [index for index, name in self._things.items() if is_ball(name)]
        self.scores = Scores()

    def add_pixels(self, result: Result, mask: np.ndarray) -> tuple[float, tuple[np.ndarray, np.ndarray]]:
        """The picture's mean IoU, and both masks in the scored classes."""
        masks = cv2.LUT(mask, self._from_labels), cv2.LUT(result.mask, self._from_mask)
        probabilities = None if result.logits is None else softmax(result.logits) @ self._from_logits
        return self.pixels.add(*masks, probabilities), masks

    def add(self, name: str, result: Result, labels: Labels) -> None:
        shapes = instances_of(labels, np.flatnonzero(np.isin(self._from_labels, list(self._things))).tolist())
        truth = Boxes.from_rows([[*s.box, self._from_labels[s.class_index], not s.is_crowd] for s in shapes])
        found = Boxes.from_rows([[*o.box, self._from_mask[o.label], o.confidence] for o in result.objects])
        missed = self._objects.add(truth, found)
        if self._people:
            theirs, ours = np.isin(truth.classes, self._people), found.boxes[np.isin(found.classes, self._people)]
            crowds = truth.boxes[theirs & (truth.scores == 0)]
            people = truth.boxes[theirs & (truth.scores > 0)]
            self.scores.tallies["people_f1"] += tally_boxes(people, ours, within_crowds(ours, crowds))
        if self._balls:
            balls = (b.boxes[np.isin(b.classes, self._balls)] for b in (truth, found))
            self.scores.tallies["ball_f1"] += tally_ball(next(balls), next(balls), len(result.mask))
        score, masks = 1 - len(missed) / len(shapes) if shapes else np.nan, None
        if labels.shapes is None or not all(shape.is_box for shape in labels.shapes):
            score, masks = self.add_pixels(result, labels.mask)
        self.scores.gallery.offer_frame(score, name, result, truth.boxes[missed], masks)
        self.scores.gallery.offer_missed(name, result, truth, missed, self._things)

    def finish(self) -> Scores:
        self.scores.take_pixels(self.pixels)
        self.scores.take_objects(self._objects)
        if self._people:
            self.scores.figures["people_ap50"] = self._objects.coco(*self._people).ap50
        return self.scores


def score_pictures(dataset: Dataset, pictures: list[Picture], settings: Settings, as_roles: bool = False) -> Scores:
    scorer, engines = PictureScorer(dataset.classes, load_model(settings.model), as_roles), Engines()

    def segment(picture: Picture) -> tuple[str, Result, Labels]:
        (image, labels), name = picture.read(), dataset.name_of(picture)
        (result,) = Pipeline(HeldFrames([Frame.from_rgb(image)], name), settings, engines, with_logits=True).results()
        return name, result, labels

    for segmented in run_ahead((segment(picture) for picture in pictures), 2, "pictures"):
        scorer.add(*segmented)
    return scorer.finish()
