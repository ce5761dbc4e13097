"""A recipe: everything that training needs, in one TOML file."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rtseg.core.errors import UsageError
from rtseg.datasets.labelled import read_text
from rtseg.network.model import SIZE_MULTIPLE

LEAN_ENCODER = "tu-mobilenetv4_conv_small.e2400_r224_in1k"
LOSSES = ("bce_dice", "ce_dice", "weighted_ce_dice")
IMAGENET, NOTHING = "imagenet", "random"


@dataclass(frozen=True)
class DataSet:
    folder: str
    format: str  # docs/training.md lists them
    share: float  # of the training crops; with 0 the whole set is for validation
    zoom: tuple[float, float] = (1, 1)  # of a crop, where 1 is the picture at the model's input width
    labels: dict[str, list[str]] = field(default_factory=dict)  # each own label's possible network classes
    split: str | None = None  # a JSON file whose "train" and "val" list the pictures to use
    held_out: list[str] = field(default_factory=list)  # the stems of pictures that are only for validation
    projected_goals: bool = False  # label the goal frames from each picture's own camera, where that is found


@dataclass(frozen=True)
class PitchSources:
    frames: list[str]  # folders of pictures with homographies
    scenery: str  # a folder of index masks, which gives stands, people and close-ups
    held_out: list[str] = field(default_factory=list)  # matches that are only for validation, as FOLDER/MATCH


@dataclass(frozen=True)
class NumberSources:
    people: list[str]  # YOLO folders, whose people wear the made-up shirts
    crops: str  # a zip file of real numbers, cropped tightly, in a folder for each number
    font_folders: list[str]
    fonts: list[str]  # the names of files somewhere under those


@dataclass(frozen=True)
class Recipe:
    """It trains the soccer network on `sets`, the `pitch` or `numbers` network, or a plain one on `dataset`."""

    name: str
    encoder: str = LEAN_ENCODER
    start_from: str = IMAGENET  # or NOTHING, or a model
    input_size: tuple[int, int] = (960, 544)
    steps: int = 2000
    minutes: float = 0  # above 0, the rate falls and training ends by the clock if the steps take longer
    learning_rate: float = 0.003
    encoder_rate_share: float = 0.4  # of the learning rate
    seed: int = 0

    sets: list[DataSet] = field(default_factory=list)
    class_weights: list[float] = field(default_factory=list)
    teacher: str = ""  # the encoder of a larger network, trained first, which completes the sets' labels
    teacher_steps: int = 2000  # with 0, the teacher is a model that has been trained already
    foreign_steps: int = 0  # afterwards, for the head that marks foreign objects

    pitch: PitchSources | None = None
    numbers: NumberSources | None = None

    dataset: str = ""
    architecture: str = "lean"
    loss: str = "ce_dice"
    batch: int = 8
    crop: tuple[int, int] = (320, 320)
    balance: bool = True  # aim crops at rare classes, and paste rare objects

    def __post_init__(self) -> None:
        for name in ("input_size", "crop"):
            size = getattr(self, name)
            if len(size) != 2 or any(not isinstance(n, int) or n < 64 or n % SIZE_MULTIPLE for n in size):
                raise UsageError(f"{name} must be a width and a height from 64 up, in multiples of {SIZE_MULTIPLE}")
            object.__setattr__(self, name, tuple(size))
        for name, least in (("steps", 1), ("batch", 2), ("seed", 0), ("foreign_steps", 0), ("teacher_steps", 0)):
            if not isinstance(getattr(self, name), int) or getattr(self, name) < least:
                raise UsageError(f"{name} must be a whole number from {least} up")
        for name, allowed in (("loss", LOSSES), ("architecture", ("lean", "unetplusplus"))):
            if getattr(self, name) not in allowed:
                raise UsageError(f"{name} must be one of {', '.join(allowed)}, not {getattr(self, name)!r}")
        if not self.minutes >= 0:
            raise UsageError("minutes must be 0 or more")
        if not 0 < self.learning_rate < 1:
            raise UsageError("learning_rate must lie between 0 and 1")


def read_recipe(path: Path) -> Recipe:
    try:
        table: dict[str, Any] = {"name": path.stem} | tomllib.loads(read_text(path))
        if "numbers" in table:
            table["numbers"] = NumberSources(**table["numbers"])
        if "pitch" in table:
            table["pitch"] = PitchSources(**table["pitch"])
        recipe = Recipe(**{**table, "sets": [DataSet(**entry) for entry in table.get("sets", [])]})
        if sum(map(bool, (recipe.dataset, recipe.sets, recipe.pitch, recipe.numbers))) != 1:
            raise UsageError("it needs either a dataset, sets or a pitch or numbers table")
    except (OSError, ValueError, TypeError, UsageError) as error:
        raise UsageError(f"{path}: not a usable recipe ({error})") from None
    return recipe
