"""What the loop needs to train a plain network."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn

from rtseg.core.class_names import plain_name
from rtseg.core.classes import SCENERY
from rtseg.core.errors import UsageError
from rtseg.datasets.census import Census, take_census
from rtseg.datasets.labelled import UNLABELLED, Labels, Picture, paint_shapes, read_rgb
from rtseg.detect.leads import leads, weak_patches
from rtseg.evaluation.pixels import PixelScorer, softmax
from rtseg.masks.compose import paint_classes
from rtseg.network.model import fit_input
from rtseg.training.box_masks import box_instances
from rtseg.training.loop import Task
from rtseg.training.plain import losses
from rtseg.training.plain.crops import Crops
from rtseg.training.recipe import Recipe
from rtseg.video.frame import resize

MAX_OBJECT_SHARE = 0.08  # of the picture: a class whose usual patch is larger is scenery
MAX_VALIDATION_PICTURES = 100
LEADS, MIN_GAIN = (0.0, 2.0, 4.0, 6.0, 8.0), 0.02


def _outlined(picture: Picture, cache: Path, size: tuple[int, int]) -> Labels:
    labels = picture.labels_at(size)
    shapes = labels.shapes or []
    boxes = [shape for shape in shapes if shape.is_box]
    instances = box_instances(read_rgb(picture.path), boxes, cache)
    covered = np.flatnonzero(instances)
    masks = [replace(shape, pixels=covered[instances.flat[covered] == n]) for n, shape in enumerate(boxes, 1)]
    return paint_shapes([shape for shape in shapes if not shape.is_box] + masks, size, labels.rest)


def with_outlines(pictures: Sequence[Picture], classes: int, cache: Path) -> tuple[list[Picture], Census]:
    """The pictures with their bare boxes turned into model-labelled masks, and their census."""
    census, pictures = take_census(pictures, classes), list(pictures)
    if not len(boxed := np.flatnonzero(census.bare_boxes)):
        return pictures, census
    for row in track(boxed, "Masks from boxes"):
        pictures[row] = replace(pictures[row], labels_at=partial(_outlined, pictures[row], cache))
        pictures[row].read()
    return pictures, take_census(pictures, classes)


def as_input(image: np.ndarray, input_size: tuple[int, int]) -> np.ndarray:
    return resize(image, fit_input(input_size, (image.shape[1], image.shape[0])))


class PlainTask(Task):
    loss_names: tuple[str, ...] = ("cross_entropy", "dice")

    def __init__(
        self,
        recipe: Recipe,
        classes: tuple[str, ...],
        pictures: Sequence[Picture],
        census: Census,
        roles: Sequence[object],
    ) -> None:
        """`roles` says for each picture whether it is "train" or "val"."""
        self.architecture, self.classes, self._recipe = recipe.architecture, classes, recipe
        rows = [row for row, role in enumerate(roles) if role == "train"]
        self._train = [pictures[row] for row in rows]
        self._val = [picture for picture, role in zip(pictures, roles, strict=True) if role == "val"]
        areas, instances = census.areas[rows], census.instances[rows].sum(0)
        if (areas.sum(0) > 0).sum() < 2:
            raise UsageError("the training pictures must show at least two classes")
        is_small = (instances > 0) & (areas.sum(0) < MAX_OBJECT_SHARE * census.pixels.mean() * instances)
        objects = [index for index in np.flatnonzero(is_small).tolist() if plain_name(classes[index]) not in SCENERY]
        self.objects = tuple(classes[index] for index in objects)
        self._crops = Crops(recipe, self._train, areas, objects)
        self._weights = losses.class_weights(recipe.loss, areas.sum(0))
        # The lean network's logits are judged at twice their size, so that edges fall between cells.
        self._label_step = 2 if recipe.architecture == "lean" else 1

    def __getstate__(self) -> dict[str, object]:
        """A loader's worker only cuts crops, and must not need the GPU that the weights may be on."""
        return vars(self) | {"_weights": self._weights.cpu()}

    def prepare(self, network: nn.Module, is_new: bool) -> None:
        self._weights = self._weights.to(next(network.parameters()).device)

    def batch(self, step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng((self._recipe.seed, step))
        frames, masks = zip(*(self._crops.draw(self._label_step, rng) for _ in range(self._recipe.batch)), strict=True)
        return {"frames": torch.from_numpy(np.stack(frames)), "masks": torch.from_numpy(np.stack(masks))}

    def losses(self, outputs: tuple[Tensor, ...], batch: dict[str, Tensor]) -> Tensor:
        return losses.loss_terms(outputs[0], batch["masks"], self._weights, self._recipe.loss == "bce_dice")

    @torch.no_grad()
    def _predictions(self, network: nn.Module, in_full: bool) -> Iterator[tuple[Labels, np.ndarray]]:
        """For the validation pictures, or unless `in_full`, for some of them."""
        for picture in self._val[:: 1 if in_full else 1 + len(self._val) // MAX_VALIDATION_PICTURES]:
            image, labels = picture.read()
            frames = torch.from_numpy(as_input(image, self._recipe.input_size))[None].to(self._weights.device)
            yield labels, network(frames)[0][0].contiguous().cpu().numpy()

    def least_leads(self, network: nn.Module) -> dict[str, float]:
        """For each object class that gains by it on validation, the lead below which a patch is better dropped."""
        indices = np.flatnonzero(np.isin(self.classes, self.objects))
        shared, either = np.zeros((2, len(indices), len(LEADS)))
        for labels, logits in self._predictions(network, in_full=False):
            mask = cv2.resize(labels.mask, logits.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            for row, (index, lead) in enumerate(zip(indices, leads(logits, indices), strict=True)):
                kept = np.array([(lead > 0) & ~weak_patches(lead, least) for least in LEADS]) & (mask != UNLABELLED)
                shared[row] += (kept & (mask == index)).sum((1, 2))
                either[row] += (kept | (mask == index)).sum((1, 2))
        ious = zip(self.objects, shared / np.maximum(either, 1), strict=True)
        return {name: LEADS[iou.argmax()] for name, iou in ious if iou.max() > iou[0] + MIN_GAIN}

    def score(self, network: nn.Module, in_full: bool) -> PixelScorer:
        """Unless `in_full`, only the confusion matrix."""
        scorer = PixelScorer(self.classes) if in_full else PixelScorer(self.classes, ())
        for labels, logits in self._predictions(network, in_full):
            scorer.add(labels.mask, paint_classes(logits, *labels.mask.shape), softmax(logits) if in_full else None)
        return scorer

    def validate(self, network: nn.Module) -> dict[str, float]:
        if not self._val:
            return {}
        scorer = self.score(network, in_full=False)
        ious = zip(self.classes, scorer.by_class()["iou"].tolist(), strict=True)
        return {"val_miou": scorer.means()["iou"]} | {f"iou {name}": iou for name, iou in ious if not np.isnan(iou)}

    def training_images(self) -> Iterator[np.ndarray]:
        return (read_rgb(picture.path) for picture in self._train)

    def calibration_images(self, count: int) -> list[np.ndarray]:
        size = self._recipe.input_size
        return [cv2.resize(read_rgb(picture.path), size) for picture in self._train[:: 1 + len(self._train) // count]]
