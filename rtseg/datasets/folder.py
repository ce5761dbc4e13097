"""Opens a folder of labelled pictures: finds its format, its classes and its split."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from rtseg.core.classes import MAX_CLASSES
from rtseg.core.errors import UsageError
from rtseg.core.files import replacing
from rtseg.core.names import IMAGE_SUFFIXES
from rtseg.datasets.coco import read_coco
from rtseg.datasets.labelled import SPLITS, Dataset, files_under
from rtseg.datasets.legend import find_legend_file, read_legend
from rtseg.datasets.masks import read_masks
from rtseg.datasets.text import read_json
from rtseg.datasets.yolo import has_keypoints, read_yolo

SPLIT_FILE = "split.json"
_SPLIT_WORD = re.compile(r"(?:^|[_.-])(train|val|test)(?:ing|id|idation)?\d*(?:$|[_.-])")


def _split_named_in(parts: tuple[str, ...]) -> str | None:
    return next((found[1] for part in parts if (found := _SPLIT_WORD.search(part.lower()))), None)


def write_split(path: Path, names: Sequence[str], splits: Sequence[str | None]) -> None:
    lists = {split: [name for name, its in zip(names, splits, strict=True) if its == split] for split in SPLITS}
    with replacing(path) as unfinished:
        unfinished.write_text(json.dumps(lists, indent=1) + "\n")


def read_split(path: Path) -> list[tuple[str, str]]:
    """Each listed picture's name, and its split."""
    try:
        lists = [(_split_named_in((key,)), names) for key, names in read_json(path).items() if isinstance(names, list)]
        entries = [(name.replace("\\", "/"), split) for split, names in lists if split for name in names]
    except (OSError, AttributeError, TypeError):
        entries = []
    if not entries:
        raise UsageError(f"{path}: must be JSON with lists of pictures under train, val and test")
    return entries


def with_split_file(dataset: Dataset, path: Path) -> Dataset:
    """Pictures that the file does not list are left out."""
    listed = dict(entries := read_split(path))
    known = {name for picture in dataset.pictures for name in (dataset.name_of(picture), picture.path.name)}
    for name, split in entries:
        if name not in known or listed[name] != split:
            raise UsageError(f"{path}: {name} is {'in two splits' if name in known else 'not in the dataset'}")
    return dataset.with_splits([listed.get(dataset.name_of(p), listed.get(p.path.name)) for p in dataset.pictures])


def open_dataset(folder: Path, classes: Path | None = None, split_file: Path | None = None) -> Dataset:
    if not folder.is_dir():
        raise UsageError(f"{folder}: no such folder")
    files = files_under(folder)
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    # Beside folders of pictures, a loose one is a preview or a plot.
    if any("images" in path.parent.relative_to(folder).as_posix().lower() for path in images):
        images = [path for path in images if path.parent != folder]
    if not images:
        raise UsageError(f"{folder}: no pictures found")
    own_legend = find_legend_file(folder, files)
    legend_file = classes or own_legend
    legend = read_legend(legend_file) if legend_file else None
    # Where a publisher gives both, the masks are the finer labels.
    dataset, lists = read_masks(folder, images, legend), None
    if not dataset and (coco := read_coco(folder, files)):
        dataset, lists = coco
    if not (dataset := dataset or read_yolo(folder, images, legend, any(map(has_keypoints, {classes, own_legend})))):
        raise UsageError(f"{folder}: found pictures, but no masks, COCO file or YOLO labels for them")
    if len(dataset.classes) > MAX_CLASSES:
        raise UsageError(f"{folder}: has {len(dataset.classes)} classes, and the limit is {MAX_CLASSES}")
    if split_file or (folder / SPLIT_FILE).is_file():
        return with_split_file(dataset, split_file or folder / SPLIT_FILE)
    places = [picture.path.relative_to(folder).parts[:-1] for picture in dataset.pictures]
    if lists:
        places = [(*place, path.name) for place, path in zip(places, lists, strict=True)]
    return dataset.with_splits(list(map(_split_named_in, places)))
