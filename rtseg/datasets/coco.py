"""Reads COCO files: polygons, RLE in both forms, and boxes."""

import json
import re
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from rtseg.core.errors import UsageError
from rtseg.datasets.labelled import Dataset, Labels, Picture, Shape, paint_shapes, read_text, with_background

_Entry = dict[str, Any]


def _pixels(outline: Any, size: tuple[int, int]) -> np.ndarray | None:
    from pycocotools import mask as rle

    width, height = size
    if isinstance(outline, list):
        # pycocotools would take a polygon of two points for a box.
        polygons = [polygon for polygon in (outline if isinstance(outline[0], list) else [outline]) if len(polygon) > 4]
        if not polygons:
            return None
        outline = rle.merge(rle.frPyObjects(polygons, height, width))
    elif list(outline["size"]) != [height, width]:
        raise ValueError(f"its RLE is {outline['size'][1]}x{outline['size'][0]}, and the picture {width}x{height}")
    elif isinstance(outline["counts"], list):
        if sum(outline["counts"]) != width * height:
            raise ValueError("its RLE does not add up to the picture's size")
        outline = rle.frPyObjects(outline, height, width)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # its own, about NumPy 2
        return np.flatnonzero(rle.decode(outline))


def _shape(annotation: _Entry, index: int, size: tuple[int, int]) -> Shape:
    pixels = _pixels(annotation["segmentation"], size) if annotation.get("segmentation") else None
    if pixels is not None and len(pixels):
        rows, columns = np.divmod(pixels, size[0])
        box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], float)
    else:
        x, y, width, height = map(float, annotation["bbox"])
        box = np.array([x, y, x + width, y + height])
    # CVAT marks every mask as a crowd, and gives a real crowd no attributes.
    is_crowd = bool(annotation.get("iscrowd")) and "attributes" not in annotation
    return Shape(index, box, pixels=pixels, is_crowd=is_crowd)


def _labels(path: Path, image: _Entry, objects: list[tuple[_Entry, int]], rest: int, size: tuple[int, int]) -> Labels:
    stated = image.get("width") or size[0], image.get("height") or size[1]
    if stated != size:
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
        if path.suffix.lower() == ".json" and '"annotations"' in (text := read_text(path)):
            try:
                document = json.loads(text)
            except ValueError as error:
                raise UsageError(f"{path}: not valid JSON ({error})") from None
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
            categories = {entry["id"]: str(entry["name"]) for entry in document["categories"]}
            objects: dict[object, list[tuple[_Entry, str]]] = {image["id"]: [] for image in document["images"]}
            for annotation in document["annotations"]:
                for key, known in (("image_id", objects), ("category_id", categories)):
                    if annotation[key] not in known:
                        raise UsageError(f"{path}: annotation {annotation.get('id')} has an unlisted {key}")
                objects[annotation["image_id"]].append((annotation, categories[annotation["category_id"]]))
            for image in document["images"]:
                entries[_find_picture(path, image["file_name"], by_name)] = path, image, objects[image["id"]]
        except (KeyError, TypeError) as error:
            raise UsageError(f"{path}: not COCO; an entry has no {error}") from None
        # Roboflow lists the project itself as an unused parent of the other categories.
        used = {annotation["category_id"] for annotation in document["annotations"]}
        parents = {entry.get("supercategory") for entry in document["categories"]}
        names |= {name: None for key, name in categories.items() if key in used or name not in parents}
    classes, rest = with_background(list(names))
    pictures = [
        Picture(file, partial(_labels, path, image, [(entry, classes.index(name)) for entry, name in found], rest))
        for file, (path, image, found) in entries.items()
    ]
    return Dataset(folder, "COCO", classes, pictures), [path for path, _, _ in entries.values()]
