"""Reads each set through the labels that it really has."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from rtseg.core.errors import UsageError
from rtseg.datasets import yolo
from rtseg.datasets.labelled import UNLABELLED, Picture, Shape, area_of, read_rgb, read_text
from rtseg.datasets.masks import read_masks
from rtseg.training.box_masks import box_instances
from rtseg.training.recipe import DataSet
from rtseg.training.soccer import outlining, repair
from rtseg.training.soccer.goals import mark_goal, mark_projected_goals
from rtseg.training.soccer.sample import (
    ANYTHING,
    BACKGROUND,
    BALL,
    CLASS_SET,
    GOAL_BAR,
    GROUND,
    MAX_PEOPLE,
    PERSON,
    Sample,
    around,
    bits,
    surely,
    without_objects,
)

# The part of a loose box that is surely its person's trunk: x0, y0, x1, y1 as shares of it.
TRUNK = np.array([0.38, 0.22, 0.62, 0.52])
_POLYGON_BITS = 4


@dataclass(frozen=True)
class Entry:
    """One picture of a set, not yet read."""

    path: Path
    label_file: Path
    read: Callable[[], Sample]


def _ball_boxes(allowed: np.ndarray) -> np.ndarray:
    stats = repair.blobs(allowed == BALL)[1]
    return stats[stats[:, 4] >= 9, :4]


def _from_masks(picture: Picture, meanings: np.ndarray, is_careful: bool, mask_cache: Path | None) -> Sample:
    image, labels = picture.read()
    sample = without_objects(image, meanings[labels.mask])
    sample.balls = _ball_boxes(sample.allowed)
    if not is_careful:
        repair.doubt_islands(sample.allowed)
        repair.separate_frame_from_net(image, sample.allowed)
        repair.doubt_loose_brushwork(image, sample.allowed, ball_is_labelled=len(sample.balls) > 0)
    if mask_cache:
        outlining.outline_near_people(sample, mask_cache, is_careful)
    beside_known = repair.morph(sample.owners > 0, cv2.MORPH_DILATE, 9)
    repair.add_lone_people(sample, surely(sample.allowed, PERSON) & ~beside_known, is_tight=is_careful)
    return sample


def _far_to_near(shapes: list[Shape]) -> list[tuple[int, Shape]]:
    return sorted(enumerate(shapes, 1), key=lambda item: item[1].box[3])[-MAX_PEOPLE:]


def _from_yolo(path: Path, labels: dict[str, int], mask_cache: Path | None) -> Sample:
    sample = without_objects(read_rgb(path), BACKGROUND)
    shapes = yolo.read_shapes(yolo.label_path(path), *sample.image.shape[1::-1])
    instances = mask_cache and box_instances(sample.image, shapes, mask_cache)
    for row, shape in _far_to_near(shapes):
        roles, area = labels[str(shape.class_index)], area_of(shape.box)
        if roles == BALL:
            sample.balls = np.vstack([sample.balls, shape.box])
        elif shape.polygon is not None:
            outline = [np.round((shape.polygon - 0.5) * 2**_POLYGON_BITS).astype(np.int32)]
            cv2.fillPoly(sample.allowed, outline, roles, shift=_POLYGON_BITS)
            cv2.fillPoly(sample.owners, outline, sample.add_person(shape.box, roles), shift=_POLYGON_BITS)
        elif isinstance(instances, np.ndarray):
            outlining.add_outlined(sample, area, instances[area] == row, shape.box, roles)
        else:
            sample.allowed[area] |= roles
            _mark_trunk(sample, shape.box, roles)
    for x0, y0, x1, y1 in sample.balls:
        ellipse = ((x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2), (x1 - x0 - 1, y1 - y0 - 1), 0
        cv2.ellipse(sample.allowed, ellipse, BALL, -1)
        cv2.ellipse(sample.owners, ellipse, 0, -1)
    repair.find_pitch(sample.image, sample.allowed)
    return sample


def _mark_trunk(sample: Sample, box: np.ndarray, roles: int) -> None:
    trunk = area_of(np.tile(box[:2], 2) + TRUNK * np.tile(box[2:] - box[:2], 2))
    sample.owners[trunk] = sample.add_person(box, roles, is_tight=False)


def _with_objects_unknown(image: np.ndarray) -> Sample:
    """Plain grass is ground. Anything else may be a person or the ball."""
    sample = without_objects(image, BACKGROUND)
    repair.find_pitch(image, sample.allowed)
    is_beyond_grass = sample.allowed != GROUND
    repair.doubt_loose_brushwork(image, sample.allowed, ball_is_labelled=False)
    sample.allowed[is_beyond_grass] |= PERSON | BALL
    return sample


def _from_loose_boxes(path: Path, labels: dict[str, int], mask_cache: Path | None) -> Sample:
    sample = _with_objects_unknown(read_rgb(path))
    shapes = [shape for _, shape in _far_to_near(yolo.read_shapes(yolo.label_path(path), *sample.image.shape[1::-1]))]
    roles = [labels[str(shape.class_index)] for shape in shapes]
    for shape in shapes:
        sample.allowed[around(shape.box, 0.2 * (shape.box[3] - shape.box[1]))] |= PERSON
    is_outlined = np.zeros(len(shapes), bool)
    if mask_cache:
        is_outlined = outlining.outline_loose_boxes(sample, shapes, roles, mask_cache)
    for row in np.flatnonzero(~is_outlined):
        _mark_trunk(sample, shapes[row].box, roles[row])
    return sample


def _from_goals(path: Path, goals: list[list[list[float]]]) -> Sample:
    sample = _with_objects_unknown(read_rgb(path))
    if goals:  # a goal that is partly in view has no label
        sample.allowed &= ANYTHING ^ GOAL_BAR
    for corners in goals:
        mark_goal(sample, np.array(corners))
    return sample


def _mask_entries(folder: Path, labels: dict[str, int], is_careful: bool, mask_cache: Path | None) -> list[Entry]:
    images = yolo.list_images(folder) + sorted((folder / "labels").glob("*.png"))
    masks = read_masks(folder, images, {int(label) if label.isdigit() else label: label for label in labels})
    if masks is None:
        raise UsageError(f"{folder}: no masks found")
    meanings = np.full(UNLABELLED + 1, ANYTHING, CLASS_SET)
    meanings[: len(masks.classes)] = [labels.get(name, ANYTHING) for name in masks.classes]

    def label_file(path: Path) -> Path:
        return path.with_name(f"{path.name}___fuse.png") if is_careful else yolo.label_path(path, ".png")

    read = partial(_from_masks, meanings=meanings, is_careful=is_careful, mask_cache=mask_cache)
    return [Entry(picture.path, label_file(picture.path), partial(read, picture)) for picture in masks.pictures]


def list_entries(dataset: DataSet, data: Path, mask_cache: Path | None) -> list[Entry]:
    """With no `mask_cache`, no person is given a model-labelled outline."""
    folder, labels = data / dataset.folder, {label: bits(*names) for label, names in dataset.labels.items()}
    read: Callable[[Path], Sample]
    match dataset.format:
        case "colour_masks" | "index_masks":
            return _mask_entries(folder, labels, dataset.format == "colour_masks", mask_cache)
        case "goal_corners":
            listing = folder / "labels.json"
            pictures = [(folder / row["file"], row["goals"]) for row in json.loads(read_text(listing))]
            return [Entry(path, listing, partial(_from_goals, path, goals)) for path, goals in pictures]
        case "yolo_polygons":
            read = partial(_from_yolo, labels=labels, mask_cache=None)
        case "yolo_boxes":
            read = partial(_from_yolo, labels=labels, mask_cache=mask_cache)
        case "yolo_loose_boxes":
            read = partial(_from_loose_boxes, labels=labels, mask_cache=mask_cache)
        case _:
            raise UsageError(f"{dataset.folder}: unknown format {dataset.format!r}")
    return [Entry(path, yolo.label_path(path), partial(read, path)) for path in yolo.list_images(folder)]


def with_projected_goals(entry: Entry) -> Entry:
    def read() -> Sample:
        mark_projected_goals(sample := entry.read())
        return sample

    return Entry(entry.path, entry.label_file, read)


def split_entries(dataset: DataSet, data: Path, entries: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Those to train on, and those to validate on."""
    if dataset.split:
        parts = json.loads(read_text(data / dataset.folder / dataset.split))
        train, val = ([e for e in entries if e.path.name in parts.get(part, ())] for part in ("train", "val"))
        return train, val
    if missing := set(dataset.held_out) - {entry.path.stem for entry in entries}:
        raise UsageError(f"{dataset.folder}: has no picture {min(missing)} to hold out")
    train = [entry for entry in entries if dataset.share and entry.path.stem not in dataset.held_out]
    held_out = [entry for entry in entries if entry not in train]
    return list(map(with_projected_goals, train)) if dataset.projected_goals else train, held_out
