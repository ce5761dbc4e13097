"""Which pictures a model was trained on, so that it is not scored on them."""

from collections.abc import Mapping
from pathlib import Path

from rtseg.datasets.folder import SPLIT_FILE, read_split, write_split
from rtseg.datasets.labelled import Dataset, file_digest

# In a model's folder. It lists digests, which outlast a renaming and tell nothing about a shared model's data.
SEEN_FILE = "pictures.json"
MODEL_FOLDER = "model"  # in a training's working folder, beside the split that it searched for

Splits = list[tuple[str, str | None]]  # each picture's digest and split


def read_seen(model: Path) -> dict[str, str]:
    """The split that each picture had in the model's training, by its file's digest."""
    return dict(read_split(model / SEEN_FILE)) if (model / SEEN_FILE).is_file() else {}


def write_seen(model: Path, splits: Mapping[str, str | None]) -> None:
    write_split(model / SEEN_FILE, list(splits), list(splits.values()))


def splits_in_training(dataset: Dataset, model: Path) -> list[str | None]:
    """Each picture's split when the model was trained, or None for one that was not there.

    A picture is known by its content. One that was saved again is known by its name in the training's searched
    split, provided that this is the same dataset: another may well have a 1.jpg too.
    """
    by_digest, names = read_seen(model), [dataset.name_of(picture) for picture in dataset.pictures]
    splits = [by_digest.get(file_digest(picture.path)) if by_digest else None for picture in dataset.pictures]
    searched = model.parent / SPLIT_FILE
    by_name = dict(read_split(searched)) if model.name == MODEL_FOLDER and searched.is_file() else {}
    is_same = 2 * len(by_name.keys() & names) > len(by_name)
    return [split or (by_name.get(name) if is_same else None) for split, name in zip(splits, names, strict=True)]
