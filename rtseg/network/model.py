"""A model: a folder of weights, ONNX graphs and `model.json`."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from rtseg.core.classes import BACKGROUND_COUNT, NETWORK_CLASSES, Label
from rtseg.core.errors import UsageError
from rtseg.network.heads import (
    BOX_HEADS,
    PLAIN_HEADS,
    PRIOR_BOX_HEADS,
    PRIORS_PER_SCALE,
    Map,
    find_map,
    usual_maps,
)

FORMAT_VERSION = 3
SHIPPED_MODELS = Path(__file__).parent.parent / "models"
DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"
SIZE_MULTIPLE = 32
SEGMENTATION = "segmentation"  # the task of the models that `--model` takes
SOCCER = "soccer"  # the architecture with prior boxes
INSTANCES = "instances"  # the soccer architecture in which each cell gives its person's box
_SAVED_BY_TORCH = (".safetensors", ".pt", ".pth", ".ckpt", ".bin")


@dataclass(frozen=True)
class Model:
    """What `model.json` says. docs/models.md explains each key."""

    folder: Path
    name: str
    _: KW_ONLY
    architecture: str  # a key of `modules.ARCHITECTURES`
    input_size: tuple[int, int]  # width and height
    task: str = SEGMENTATION
    heads: tuple[str, ...] = PLAIN_HEADS  # the graph's outputs
    encoder: str = ""
    classes: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)  # for the architecture's constructor
    objects: tuple[str, ...] = ()  # the classes whose patches a plain model tracks
    least_leads: dict[str, float] = field(default_factory=dict)  # a weaker patch of such a class is dropped
    priors: np.ndarray = field(default_factory=lambda: np.empty(0))  # (scales, priors, 2): box sizes in input pixels
    has_int8: bool = True
    # For each precision, the top logit's "mean" and "variance" by predicted class, over the training pictures.
    logit_statistics: dict[str, dict[str, list[float]]] = field(default_factory=dict)

    @property
    def is_plain(self) -> bool:
        """Whether it gives only a class for each pixel, with no heads for people and the ball."""
        return self.heads == PLAIN_HEADS

    @property
    def mask_classes(self) -> tuple[str, ...]:
        """What each mask index means, without `--anomalies`."""
        return self.classes if self.is_plain else tuple(str(label) for label in Label if label != Label.UNKNOWN)

    @property
    def has_foreign_head(self) -> bool:
        return "foreign" in self.heads

    @property
    def usual_maps(self) -> tuple[str, ...]:
        """What an engine gives unless it is asked for other maps."""
        return usual_maps(self.heads) if self.task == SEGMENTATION and not self.is_plain else self.heads

    def maps(self, names: Iterable[str] = ()) -> dict[str, Map]:
        """How each of these maps, or of the usual ones, comes from the heads."""
        return {name: find_map(name, self.heads) for name in names or self.usual_maps}

    def heads_for(self, names: Iterable[str] = ()) -> tuple[str, ...]:
        """The heads that these maps need. A backend may leave the others out."""
        needed = {source.head for source in self.maps(names).values()}
        return tuple(head for head in self.heads if head in needed)

    def graph(self, precision: str) -> Path:
        """The stored graph that `precision` starts from."""
        return self.folder / ("int8.onnx" if precision == "int8" else "fp32.onnx")

    def input_size_for(self, frame_size: tuple[int, int]) -> tuple[int, int]:
        return fit_input(self.input_size, frame_size)

    def statistics_for(self, precision: str) -> dict[str, list[float]]:
        """FP32's stand in for a 16-bit precision that the exporting machine could not compute in."""
        if not self.logit_statistics:
            raise UsageError(
                f"{self.name}: has no logit statistics for --anomalies; rtseg train stores them with a model"
            )
        return self.logit_statistics.get(precision, self.logit_statistics["fp32"])

    def describe(self) -> None:
        """Write `model.json`."""
        fields = asdict(self) | {"priors": self.priors.astype(float).round(4).tolist()}
        del fields["folder"]
        description = {"format_version": FORMAT_VERSION} | fields
        lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in description.items()]
        (self.folder / DESCRIPTION_FILE).write_text("{\n" + ",\n".join(lines) + "\n}\n")


@contextmanager
def writing_model(folder: Path) -> Iterator[Path]:
    """Give a folder to write a model in. Its files move into `folder` only if the block ends well."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".part", f"{folder.name}.", folder.parent) as unfinished:
        yield Path(unfinished)
        folder.mkdir(exist_ok=True)
        # The description comes last, because it is what makes a folder a model.
        for path in sorted(Path(unfinished).iterdir(), key=lambda path: path.name == DESCRIPTION_FILE):
            path.replace(folder / path.name)


def fit_input(input_size: tuple[int, int], frame_size: tuple[int, int]) -> tuple[int, int]:
    """The frame's aspect at about the pixel count of `input_size`."""
    scale = math.sqrt(math.prod(input_size) / math.prod(frame_size))
    width, height = (max(2, round(side * scale / SIZE_MULTIPLE)) * SIZE_MULTIPLE for side in frame_size)
    return width, height


def shipped_models(task: str = SEGMENTATION) -> list[str]:
    descriptions = SHIPPED_MODELS.glob(f"*/{DESCRIPTION_FILE}")
    return sorted(path.parent.name for path in descriptions if _read(path).task == task)


def _folder(name_or_path: str | Path, task: str) -> Path:
    shipped = shipped_models(task)
    path = SHIPPED_MODELS / name_or_path if name_or_path in shipped else Path(name_or_path)
    for folder in (path, path / "model"):  # the second is where `rtseg train -o` puts it
        if (folder / DESCRIPTION_FILE).is_file():
            return folder
    weights = path / "model.safetensors" if path.is_dir() else path
    if not weights.is_file() or weights.suffix.lower() not in _SAVED_BY_TORCH:
        kinds = f"{', '.join(shipped)}, a folder with {DESCRIPTION_FILE}, or a U-Net++'s weights"
        raise UsageError(f"{name_or_path}: not a model; name {kinds}")
    return _converted(weights)


def _converted(weights: Path) -> Path:
    try:
        from rtseg.network.imported import import_model
    except ModuleNotFoundError:
        raise UsageError(f'{weights}: converting it needs the train extra: pip install ".[train]"') from None
    return import_model(weights)


def _heads_in_format_2(fields: dict[str, Any]) -> tuple[str, ...]:
    """That format does not list them."""
    if fields["architecture"] != SOCCER:
        return PLAIN_HEADS
    return (*PRIOR_BOX_HEADS, "foreign") if fields["options"].get("foreign") else PRIOR_BOX_HEADS


def _read(path: Path) -> Model:
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise UsageError(f"{path}: written by a newer rtseg; upgrade to use it")
        if version == 2:
            fields["heads"] = _heads_in_format_2(fields)
        width, height = map(int, fields["input_size"])
        fields |= {name: tuple(fields[name]) for name in ("heads", "classes", "objects")}
        fields |= {"input_size": (width, height), "priors": np.array(fields["priors"], np.float32)}
        model = Model(path.parent, **{name: fields[name] for name in fields.keys() & Model.__annotations__.keys()})
        if BOX_HEADS[0] in model.heads:
            model.priors.reshape(len(BOX_HEADS), PRIORS_PER_SCALE, 2)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path}: damaged ({error!r})") from None
    return model


def load_model(name_or_path: str | Path, task: str = SEGMENTATION) -> Model:
    """A shipped model for this task, a model's folder, or a U-Net++'s weights."""
    path = _folder(name_or_path, task) / DESCRIPTION_FILE
    model = _read(path)
    if model.task != task:
        raise UsageError(f"{path}: a model for {model.task}, not for {task}")
    # Only these are read from a soccer model's logits, so the classes after them are free to change.
    background = NETWORK_CLASSES[:BACKGROUND_COUNT]
    if task == SEGMENTATION and not model.is_plain and model.classes[:BACKGROUND_COUNT] != background:
        raise UsageError(f"{path}: the classes must begin with {', '.join(background)}")
    return model
