"""Reads COCO files: polygons, RLE in both forms, and boxes."""

import re
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from rtseg.core.errors import UsageError
from rtseg.datasets.labelled import (
    MAX_OVERHANG,
    Dataset,
    Labels,
    Picture,
    Shape,
    finite,
    paint_shapes,
    read_text,
    with_background,
)
from rtseg.datasets.text import read_json

_Entry = dict[str, Any]


def _key(value: object) -> str:
    """The same for 7, 7.0 and "7", as converters write all three."""
    return re.sub(r"^(\d+)\.0*$", r"\1", str(value).strip())


def _by_id(path: Path, document: _Entry, kind: str) -> dict[str, _Entry]:
    entries: dict[str, _Entry] = {}
    for entry in document[kind]:
        if entries.setdefault(_key(entry["id"]), entry) != entry:
            raise UsageError(f"{path}: two {kind} have the id {entry['id']}")
    return entries


def _coordinates(numbers: Any, size: tuple[int, int]) -> np.ndarray:
    """Pairs of x and y. pycocotools takes time and memory by a polygon's length, so a wild one must not reach it."""
    flat = finite(numbers).ravel()
    if len(flat) % 2:
        raise ValueError("it has an x without a y")
    if (np.abs(flat.reshape(-1, 2) / size - 0.5) > 0.5 + MAX_OVERHANG).any():
        raise ValueError(f"it reaches far outside the picture's {size[0]}x{size[1]}")
    return flat


def _pixels(outline: Any, size: tuple[int, int]) -> np.ndarray | None:
    from pycocotools import mask as rle

    width, height = size
    if isinstance(outline, list):
        parts = outline if isinstance(outline[0], list) else [outline]
        # pycocotools would take a polygon of two points for a box.
        if not (polygons := [_coordinates(part, size).tolist() for part in parts if len(part) > 4]):
            return None
        outline = rle.merge(rle.frPyObjects(polygons, height, width))
    elif finite(outline["size"]).tolist() != [height, width]:
        raise ValueError(f"its RLE is {outline['size'][1]}x{outline['size'][0]}, and the picture {width}x{height}")
    elif isinstance(outline["counts"], list):
        counts = finite(outline["counts"]).astype(np.int64)
        if counts.sum() != width * height or counts.min() < 0:
            raise ValueError("its RLE does not add up to the picture's size")
        outline = rle.frPyObjects({"size": [height, width], "counts": counts.tolist()}, height, width)
    else:
        outline = {"size": [height, width], "counts": outline["counts"]}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # its own, about NumPy 2
        return np.flatnonzero(rle.decode(outline))


def _shape(annotation: _Entry, index: int, size: tuple[int, int]) -> Shape:
    pixels = _pixels(annotation["segmentation"], size) if annotation.get("segmentation") else None
    if pixels is not None and len(pixels):
        rows, columns = np.divmod(pixels, size[0])
        box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], float)
    else:
        x, y, width, height = _coordinates(annotation["bbox"], size)
        if min(width, height) < 0:
            raise ValueError("its box has a negative size")
        box = np.array([x, y, x + width, y + height])
    # CVAT marks every mask as a crowd, and gives a real crowd no attributes.
    is_crowd = _key(annotation.get("iscrowd")).lower() in ("1", "true") and "attributes" not in annotation
    return Shape(index, box, pixels=pixels, is_crowd=is_crowd)


def _labels(path: Path, image: _Entry, objects: list[tuple[_Entry, int]], rest: int, size: tuple[int, int]) -> Labels:
    stated = _key(image.get("width") or size[0]), _key(image.get("height") or size[1])
    if stated != tuple(map(str, size)):
        raise UsageError(f"{path}: {image['file_name']} is {size[0]}x{size[1]}, not the stated {stated[0]}x{stated[1]}")
    shapes = []
    for annotation, index in objects:
        try:
            shapes.append(_shape(annotation, index, size))
        except (LookupError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise UsageError(f"{path}: annotation {annotation.get('id')} of {image['file_name']}: {cause}") from None
    return paint_shapes(shapes, size, rest)


def _find_picture(path: Path, name: str, by_name: dict[str, list[Path]]) -> Path:
    """Tools write paths of their own machines, so the name decides, and then the folders that fit best."""
    parts = re.split(r"[/\\]", name)
    clues = {*parts, *path.parent.parts, *re.split(r"[_.-]", path.name)}
    candidates = by_name.get(parts[-1]) or by_name.get(unquote(parts[-1]))
    if not candidates:
        raise UsageError(f"{path}: lists {name}, which is not in the folder")
    fits = [sum(1 if part in clues else -0.01 for part in candidate.parent.parts) for candidate in candidates]
    if fits.count(max(fits)) > 1:
        raise UsageError(f"{path}: {name} could be {candidates[0]} or {candidates[1]}")
    return candidates[fits.index(max(fits))]


def _documents(files: list[Path]) -> dict[Path, _Entry]:
    documents = {}
    for path in files:
        if path.suffix.lower() == ".json" and '"annotations"' in read_text(path):
            document = read_json(path)
            if isinstance(document, dict) and {"images", "categories"} <= document.keys():
                documents[path] = document
    return documents


def read_coco(folder: Path, files: list[Path]) -> tuple[Dataset, list[Path]] | None:
    """The dataset, and the file that lists each picture. Categories are matched between files by name."""
    if not (documents := _documents(files)):
        return None
    by_name: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        by_name[file.name].append(file)
    names: dict[str, None] = {}
    entries: dict[Path, tuple[Path, _Entry, list[tuple[_Entry, str]]]] = {}
    for path, document in documents.items():
        try:
            categories = {
                key: str(entry["name"]).strip() for key, entry in _by_id(path, document, "categories").items()
            }
            images = _by_id(path, document, "images")
            objects: dict[str, list[tuple[_Entry, str]]] = {key: [] for key in images}
            for annotation in document["annotations"]:
                for key, known in (("image_id", objects), ("category_id", categories)):
                    if _key(annotation[key]) not in known:
                        raise UsageError(f"{path}: annotation {annotation.get('id')} has an unlisted {key}")
                objects[_key(annotation["image_id"])].append((annotation, categories[_key(annotation["category_id"])]))
            for key, image in images.items():
                file = _find_picture(path, image["file_name"], by_name)
                if file in entries and sorted(n for _, n in entries[file][2]) != sorted(n for _, n in objects[key]):
                    raise UsageError(f"{path}: {file.name} also has other annotations, in {entries[file][0].name}")
                entries[file] = path, image, objects[key]
        except (KeyError, TypeError) as error:
            cause = f"an entry has no {error}" if isinstance(error, KeyError) else error
            raise UsageError(f"{path}: not COCO; {cause}") from None
        if not all(entry["name"] or entry["name"] == 0 for entry in document["categories"]):
            raise UsageError(f"{path}: a category has no name")
        # Roboflow lists the project itself as an unused parent of the other categories.
        used = {_key(annotation["category_id"]) for annotation in document["annotations"]}
        parents = [entry.get("supercategory") for entry in document["categories"]]
        names |= {name: None for key, name in categories.items() if key in used or name not in parents}
    entries = {
        file: entries[file] for file in files if file in entries
    }  # by name, as frames of a shot follow each other
    classes, rest = with_background(list(names))
    pictures = [
        Picture(file, partial(_labels, path, image, [(entry, classes.index(name)) for entry, name in found], rest))
        for file, (path, image, found) in entries.items()
    ]
    return Dataset(folder, "COCO", classes, pictures), [path for path, _, _ in entries.values()]
