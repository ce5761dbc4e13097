"""Reads each set through the labels that it really has."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rtseg.core.errors import UsageError
from rtseg.datasets import yolo
from rtseg.datasets.labelled import read_rgb
from rtseg.training.box_masks import write_box_masks
from rtseg.training.recipe import DataSet
from rtseg.training.soccer import repair
from rtseg.training.soccer.sample import (
    ANYTHING,
    BACKGROUND,
    BALL,
    PERSON,
    TIGHT,
    Sample,
    bits,
    maybe,
    surely,
    window,
)


@dataclass(frozen=True)
class Cutout:
    pixels: np.ndarray  # (height, width, 4) RGBA
    classes: int


def _ball_boxes(allowed: np.ndarray) -> np.ndarray:
    stats = repair.blobs(allowed == BALL)[1]
    return stats[stats[:, 4] >= 9, :4]


def _from_colour_masks(path: Path, labels: dict[str, int]) -> Sample:
    colours = read_rgb(path.with_name(path.name + "___fuse.png")).astype(np.int32)
    packed = colours[..., 0] << 16 | colours[..., 1] << 8 | colours[..., 2]
    allowed = np.full(packed.shape, ANYTHING, np.uint8)
    for colour, classes in labels.items():
        allowed[packed == int(colour.removeprefix("#"), 16)] = classes
    return Sample(read_rgb(path), allowed, repair.lone_people(allowed, True), _ball_boxes(allowed))


def _from_index_masks(path: Path, labels: dict[str, int]) -> Sample:
    image = read_rgb(path)
    table = np.array([labels.get(str(index), ANYTHING) for index in range(256)], np.uint8)
    allowed = table[read_rgb(yolo.label_path(path, ".png"))[..., 0]]
    balls = _ball_boxes(allowed)
    repair.separate_frame_from_net(image, allowed)
    repair.doubt_loose_brushwork(image, allowed, ball_is_labelled=len(balls) > 0)
    return Sample(image, allowed, repair.lone_people(allowed, False), balls)


def _from_yolo(path: Path, labels: dict[str, int], mask_folder: Path | None) -> Sample:
    image = read_rgb(path)
    height, width = image.shape[:2]
    shapes = yolo.read_shapes(yolo.label_path(path), width, height)
    instances = mask_folder and cv2.imread(str(mask_folder / f"{path.stem}.png"), cv2.IMREAD_UNCHANGED)
    allowed = np.full((height, width), BACKGROUND, np.uint8)
    people, balls = [], []
    for row, shape in sorted(enumerate(shapes, 1), key=lambda item: item[1].box[3]):
        classes = labels[str(shape.class_index)]
        area = window(shape.box)
        if classes == BALL:
            balls.append(shape.box)
            continue
        people.append([*shape.box, classes, 1])
        if shape.polygon is not None:
            cv2.fillPoly(allowed, [np.round((shape.polygon - 0.5) * 16).astype(np.int32)], classes, shift=4)
        elif isinstance(instances, np.ndarray):
            mask = (instances[area] == row).astype(np.uint8)
            # The teacher's outline of a small person is about a pixel too wide.
            allowed[area][mask > 0] |= classes
            allowed[area][cv2.erode(mask, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0] = classes
        else:
            allowed[area] |= classes
    for x0, y0, x1, y1 in balls:
        cv2.ellipse(allowed, (((x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2), (x1 - x0 - 1, y1 - y0 - 1), 0), BALL, -1)
    repair.find_pitch(image, allowed)
    return Sample(image, allowed, np.array(people, np.float32).reshape(-1, 6), np.reshape(balls, (-1, 4)))


def _read_one(path: Path, dataset: DataSet, mask_folder: Path) -> Sample:
    labels = {label: bits(*names) for label, names in dataset.labels.items()}
    match dataset.format:
        case "colour_masks":
            return _from_colour_masks(path, labels)
        case "index_masks":
            return _from_index_masks(path, labels)
        case "yolo_polygons":
            return _from_yolo(path, labels, None)
        case "yolo_boxes":
            return _from_yolo(path, labels, mask_folder)
    raise UsageError(f"{dataset.folder}: unknown format {dataset.format!r}")


def read_samples(dataset: DataSet, data: Path, work: Path) -> list[Sample]:
    folder, mask_folder = data / dataset.folder, work / "masks" / dataset.folder
    paths = [path for path in yolo.list_images(folder) if not path.name.endswith("___fuse.png")]
    if dataset.split:
        chosen = set(json.loads((folder / dataset.split).read_bytes())["train"])
        paths = [path for path in paths if path.name in chosen]
    if dataset.format == "yolo_boxes":
        write_box_masks(folder, mask_folder)
    return [_read_one(path, dataset, mask_folder) for path in paths]


def cutouts(sample: Sample) -> Iterator[Cutout]:
    """Whole, unhidden people and balls, for pasting into other pictures."""
    height, width = sample.allowed.shape
    for person in sample.people[sample.people[:, TIGHT] > 0]:
        others = sample.people[:, :4]
        touching = ((others[:, :2] < person[2:4]) & (others[:, 2:] > person[:2])).all(1).sum()
        inside = person[:2].min() > 2 and person[2] < width - 2 and person[3] < height - 2
        area = window(person)
        allowed = sample.allowed[area]
        alpha = (maybe(allowed, PERSON) * 100 + surely(allowed, PERSON) * 155).astype(np.uint8)
        if touching == 1 and inside and len(alpha) >= 36 and 0.2 < (alpha == 255).mean() < 0.7:
            yield Cutout(np.dstack([sample.image[area], alpha]), int(person[4]))
    for ball in sample.balls:
        area = window(ball)
        alpha = (sample.allowed[area] == BALL).astype(np.uint8) * 255
        if min(alpha.shape) >= max(14, 0.8 * max(alpha.shape)) and 0.68 < (alpha > 0).mean() < 0.86:
            pixels = sample.image[area]
            red, green, blue = pixels[alpha > 0].mean(0)
            if green < 1.12 * max(red, blue):  # otherwise the label is mostly grass
                yield Cutout(np.dstack([pixels, alpha]), BALL)
