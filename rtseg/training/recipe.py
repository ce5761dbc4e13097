"""A recipe: everything that training needs, in one TOML file."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from rtseg.errors import UsageError


@dataclass(frozen=True)
class DataSet:
    folder: str
    format: str  # "colour_masks", "index_masks", "yolo_polygons" or "yolo_boxes"
    labels: dict[str, list[str]]  # the set's own label, and the network classes that it may mean
    share: float  # of the training crops
    zoom: tuple[float, float]  # of a crop, where 1 is the picture at the model's input width
    split: str | None = None  # a JSON file whose "train" lists the pictures to use


@dataclass(frozen=True)
class Recipe:
    name: str
    encoder: str
    input_size: tuple[int, int]
    steps: int
    learning_rate: float
    class_weights: list[float]
    seed: int
    sets: list[DataSet] = field(default_factory=list)


def read_recipe(path: Path) -> Recipe:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Recipe(**{**table, "sets": [DataSet(**entry) for entry in table.get("sets", [])]})
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"{path}: not a usable recipe ({error})") from None
