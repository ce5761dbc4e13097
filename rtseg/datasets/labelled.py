"""What every reader gives, whatever the format."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from rtseg.core.errors import UsageError
from rtseg.core.names import natural_order

UNLABELLED = 255
MAX_OVERHANG = 0.5  # tools let a shape hang a little over the edge, but not by this share of the picture
BACKGROUND = "background"
SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Shape:
    """One object. With neither a polygon nor pixels it is only a box."""

    class_index: int
    box: np.ndarray  # x0, y0, x1, y1 in pixels
    polygon: np.ndarray | None = None  # (points, 2) in pixels
    pixels: np.ndarray | None = None  # (n,) flat indices into the picture
    is_crowd: bool = False

    @property
    def is_box(self) -> bool:
        return self.polygon is None and self.pixels is None


@dataclass(frozen=True)
class Labels:
    mask: np.ndarray  # (height, width) uint8 class indices, or UNLABELLED
    shapes: list[Shape] | None  # None where the format has no objects
    rest: int = UNLABELLED  # the class of whatever no shape covers


@dataclass(frozen=True)
class Picture:
    path: Path
    labels_at: Callable[[tuple[int, int]], Labels]  # takes the picture's width and height
    split: str | None = None

    def read(self) -> tuple[np.ndarray, Labels]:
        image = read_rgb(self.path)
        return image, self.labels_at((image.shape[1], image.shape[0]))


@dataclass(frozen=True)
class Dataset:
    folder: Path
    format: str
    classes: tuple[str, ...]
    pictures: list[Picture]

    def part(self, *splits: str | None) -> list[Picture]:
        return [picture for picture in self.pictures if picture.split in splits]

    def name_of(self, picture: Picture) -> str:
        return picture.path.relative_to(self.folder).as_posix()

    def with_splits(self, splits: list[str | None]) -> "Dataset":
        return replace(self, pictures=[replace(p, split=split) for p, split in zip(self.pictures, splits, strict=True)])


def files_under(folder: Path) -> list[Path]:
    """In natural order, without hidden files, archive debris, or the plots that training tools leave in `runs`."""
    found = []
    for entry in sorted(folder.iterdir(), key=natural_order):
        if not entry.name.startswith((".", "__MACOSX")) and entry.name != "runs":
            found += files_under(entry) if entry.is_dir() else [entry]
    return found


def file_digest(path: Path) -> str:
    return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()


def read_rgb(path: Path) -> np.ndarray:
    """Turned as its EXIF says, which is how labelling tools show it."""
    packed = np.fromfile(path, np.uint8) if path.is_file() else np.empty(0)
    image = cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB) if packed.size else None
    if image is None:
        raise UsageError(f"{path}: not a readable picture")
    return image


def read_text(path: Path) -> str:
    """UTF-8, or the UTF-16 that PowerShell and Notepad write."""
    raw = path.read_bytes()
    try:
        return raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text; save it again as UTF-8") from None


def finite(numbers: object) -> np.ndarray:
    """Numbers from JSON, where they may be text, or null."""
    array = np.array(numbers, float)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing or NaN")
    return array


def area_of(box: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of a box, cut off at the picture's top and left."""
    x0, y0, x1, y1 = (max(0, round(float(edge))) for edge in box[:4])
    return slice(y0, y1), slice(x0, x1)


def paint_shapes(shapes: list[Shape], size: tuple[int, int], rest: int) -> Labels:
    """Smaller shapes lie on top. A bare box does not say which of its pixels are the object, so none is labelled."""
    mask = np.full(size[::-1], rest, np.uint8)
    for shape in sorted(shapes, key=lambda shape: (not shape.is_box, -np.prod(shape.box[2:] - shape.box[:2]))):
        if shape.polygon is not None:
            cv2.fillPoly(mask, [np.round((shape.polygon - 0.5) * 16).astype(np.int32)], shape.class_index, shift=4)
        elif shape.pixels is not None:
            mask.flat[shape.pixels] = shape.class_index
        else:
            mask[area_of(shape.box)] = UNLABELLED
    return Labels(mask, shapes, rest)


def with_background(names: list[str]) -> tuple[tuple[str, ...], int]:
    """The classes with one for whatever no shape covers, and its index. It comes last, so the others keep theirs."""
    lowered = [name.lower().strip("_") for name in names]
    return (tuple(names), lowered.index(BACKGROUND)) if BACKGROUND in lowered else ((*names, BACKGROUND), len(names))


def class_areas(mask: np.ndarray, classes: int) -> np.ndarray:
    return cv2.calcHist([mask], [0], None, [classes], [0, classes]).ravel().astype(np.int64)
