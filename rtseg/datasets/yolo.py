"""Reads YOLO labels: a text file for each picture, with boxes or polygons."""

from functools import partial
from pathlib import Path

import numpy as np

from rtseg.core.errors import UsageError
from rtseg.core.names import IMAGE_SUFFIXES
from rtseg.datasets.labelled import (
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

# Tools let a shape hang a little over the edge. Further than this, the numbers are pixels.
MAX_OVERHANG = 0.5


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


def _shape(row: str, size: tuple[int, int]) -> Shape:
    number, *numbers = map(float, row.split())
    numbers = numbers[: len(numbers) // 2 * 2]  # a prediction saved as a label ends with its confidence
    points = np.array(numbers, np.float32).reshape(-1, 2)
    if len(points) < 2 or not number.is_integer() or number < 0:
        raise ValueError
    if not (np.abs(points - 0.5) <= 0.5 + MAX_OVERHANG).all():
        raise UsageError("coordinates must be shares of the picture, from 0 to 1")
    points *= size
    if len(points) > 2:
        return Shape(int(number), np.r_[points.min(0), points.max(0)], points)
    return Shape(int(number), np.r_[points[0] - points[1] / 2, points[0] + points[1] / 2])


def read_shapes(path: Path, width: int, height: int, classes: int | None = None) -> list[Shape]:
    """A picture with no label file has no objects, as YOLO tools export it."""
    shapes = []
    for line, row in enumerate(read_text(path).splitlines() if path.exists() else [], 1):
        if not row.strip():
            continue
        try:
            shapes.append(_shape(row, (width, height)))
        except (ValueError, UsageError) as error:
            cause = error if isinstance(error, UsageError) else "not a YOLO box or polygon"
            raise UsageError(f"{path}, line {line}: {cause}") from None
        if classes is not None and shapes[-1].class_index >= classes:
            raise UsageError(f"{path}, line {line}: class {shapes[-1].class_index}, but only {classes} are named")
    return shapes


def _labels(path: Path, named: int, rest: int, size: tuple[int, int]) -> Labels:
    return paint_shapes(read_shapes(path, *size, named), size, rest)


def read_yolo(folder: Path, images: list[Path], legend: Legend | None) -> Dataset | None:
    paths = [label_path(image) for image in images]
    if not any(path.exists() for path in paths):
        return None
    if legend is None:
        used = {shape.class_index for path in paths for shape in read_shapes(path, 1, 1)}
        legend = {index: f"class_{index}" for index in used | {0}}
    names = by_number(legend)
    classes, rest = with_background(names)
    pictures = [Picture(image, partial(_labels, label_path(image), len(names), rest)) for image in images]
    return Dataset(folder, "YOLO", classes, pictures)
