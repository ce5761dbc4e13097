"""Reads a YOLO folder: `images/` beside `labels/`, with boxes or polygons."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rtseg.errors import UsageError

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp"}


@dataclass(frozen=True)
class Shape:
    class_index: int
    box: np.ndarray  # x0, y0, x1, y1 in pixels
    polygon: np.ndarray | None  # (points, 2) in pixels


def list_images(folder: Path) -> list[Path]:
    images = sorted(p for p in (folder / "images").glob("*") if p.suffix.lower() in IMAGE_SUFFIXES)
    if not images:
        raise UsageError(f"{folder / 'images'}: no pictures found")
    return images


def read_rgb(path: Path) -> np.ndarray:
    image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise UsageError(f"{path}: not a readable picture")
    return image


def label_path(image: Path, suffix: str = ".txt") -> Path:
    return image.parent.parent / "labels" / (image.stem + suffix)


def read_shapes(path: Path, width: int, height: int) -> list[Shape]:
    """A picture with no label file has no objects, as YOLO tools export it."""
    rows = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    shapes = []
    for line, row in enumerate(rows, 1):
        if not row.strip():
            continue
        try:
            class_index, *numbers = row.split()
            points = np.array(numbers, np.float32).reshape(-1, 2) * (width, height)
            if len(points) > 2:
                shapes.append(Shape(int(class_index), np.r_[points.min(0), points.max(0)], points))
            else:
                centre, size = points
                shapes.append(Shape(int(class_index), np.r_[centre - size / 2, centre + size / 2], None))
        except ValueError:
            raise UsageError(f"{path}, line {line}: not a YOLO box or polygon") from None
    return shapes
