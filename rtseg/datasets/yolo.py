"""Reads YOLO labels: a text file for each picture, with boxes, polygons or poses."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rtseg.core.classes import MAX_CLASSES
from rtseg.core.errors import UsageError
from rtseg.core.names import IMAGE_SUFFIXES
from rtseg.datasets.labelled import (
    MAX_OVERHANG,
    Dataset,
    Labels,
    Picture,
    Shape,
    files_under,
    paint_shapes,
    read_text,
    with_background,
)
from rtseg.datasets.legend import Legend, by_number
from rtseg.datasets.text import is_yaml, read_yaml

BOX_CELLS = 5  # the class, the centre and the size
KEYPOINT_REACH = 0.6  # from a box's centre, in its sizes


def list_images(folder: Path) -> list[Path]:
    images = sorted(files_under(folder / "images")) if (folder / "images").is_dir() else []
    if not (images := [path for path in images if path.suffix.lower() in IMAGE_SUFFIXES]):
        raise UsageError(f"{folder / 'images'}: no pictures found")
    return images


def label_path(image: Path, suffix: str = ".txt") -> Path:
    """Beside the picture, as Darknet has it, or under the `labels` that mirrors its `images`."""
    parts, beside = list(image.parts), image.with_suffix(suffix)
    if "images" not in parts[:-1] or (suffix == ".txt" and beside.exists()):
        return beside
    parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts).with_suffix(suffix)


def has_keypoints(legend_file: Path | None) -> bool:
    """Whether a row is a box and then a pose, which its numbers alone do not say."""
    return legend_file is not None and is_yaml(legend_file) and "kpt_shape" in read_yaml(legend_file)


def _looks_like_pose(numbers: np.ndarray) -> bool:
    """Read as a polygon, a pose has a second corner, really the box's size, far from the box that holds the rest."""
    centre, size, rest = numbers[:2], numbers[2:4], numbers[4:]
    for width in (2, 3):  # the third says whether the keypoint is visible
        if len(rest) >= 2 * width and len(rest) % width == 0:
            points = rest.reshape(-1, width)[:, :2]
            is_inside = (np.abs(points[points.any(1)] - centre) <= KEYPOINT_REACH * size).all(1)
            if size.all() and len(is_inside) and is_inside.all() and (np.abs(size - centre) > size).any():
                return True
    return False


def _shape(numbers: np.ndarray, size: tuple[int, int]) -> Shape:
    number, numbers = float(numbers[0]), numbers[1:]
    points = numbers[: len(numbers) // 2 * 2].reshape(-1, 2)  # a prediction saved as a label ends with its confidence
    if len(points) < 2 or not number.is_integer() or number < 0 or (len(points) == 2 and points[1].min() < 0):
        raise ValueError
    if not (np.abs(points - 0.5) <= 0.5 + MAX_OVERHANG).all():
        raise UsageError("coordinates must be shares of the picture, from 0 to 1")
    points *= size
    if len(points) > 2:
        return Shape(int(number), np.r_[points.min(0), points.max(0)], points)
    return Shape(int(number), np.r_[points[0] - points[1] / 2, points[0] + points[1] / 2])


def read_shapes(path: Path, width: int, height: int, classes: int | None = None, is_pose: bool = False) -> list[Shape]:
    """A picture with no label file has no objects, as YOLO tools export it. Of a pose, only the box is read."""
    lines = enumerate(read_text(path).splitlines() if path.exists() else [], 1)
    rows = {line: cells[:BOX_CELLS] if is_pose else cells for line, row in lines if (cells := row.split())}
    may_be_pose = len(set(map(len, rows.values()))) == 1  # polygons mostly differ in length
    shapes = []
    for line, cells in rows.items():
        try:
            numbers = np.array(cells, np.float32)
            if may_be_pose and _looks_like_pose(numbers[1:]):
                raise UsageError("holds keypoints; state kpt_shape in data.yaml, and their boxes will be read")
            shapes.append(_shape(numbers, (width, height)))
        except (ValueError, UsageError) as error:
            cause = error if isinstance(error, UsageError) else "not a YOLO box or polygon"
            raise UsageError(f"{path}, line {line}: {cause}") from None
        if classes is not None and shapes[-1].class_index >= classes:
            raise UsageError(f"{path}, line {line}: class {shapes[-1].class_index}, but only {classes} are named")
    return shapes


def _labels(path: Path, indices: list[int], rest: int, is_pose: bool, size: tuple[int, int]) -> Labels:
    shapes = read_shapes(path, *size, len(indices), is_pose)
    return paint_shapes([replace(shape, class_index=indices[shape.class_index]) for shape in shapes], size, rest)


def read_yolo(folder: Path, images: list[Path], legend: Legend | None, is_pose: bool = False) -> Dataset | None:
    """Numbers that share a name are one class."""
    paths = [label_path(image) for image in images]
    if not any(path.exists() for path in paths):
        return None
    if legend is None:
        used = {shape.class_index for path in paths for shape in read_shapes(path, 1, 1, MAX_CLASSES)}
        legend = {index: f"class_{index}" for index in used | {0}}
    names = by_number(legend)
    classes, rest = with_background(list(dict.fromkeys(names)))
    indices = [classes.index(name) for name in names]
    pictures = [Picture(image, partial(_labels, label_path(image), indices, rest, is_pose)) for image in images]
    return Dataset(folder, "YOLO", classes, pictures)
