"""A model: a folder of weights, ONNX graphs and `model.json`."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rtseg.core.classes import NETWORK_CLASSES, Label
from rtseg.core.errors import UsageError
from rtseg.network import heads

FORMAT_VERSION = 2
SHIPPED_MODELS = Path(__file__).parent.parent / "models"
DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"
SIZE_MULTIPLE = 32
SOCCER = "soccer"  # the architecture with people and ball heads. The others are plain: they give only logits.
_SAVED_BY_TORCH = (".safetensors", ".pt", ".pth", ".ckpt", ".bin")


@dataclass(frozen=True)
class Model:
    """The defaults describe a model of format 1."""

    folder: Path
    name: str
    encoder: str
    classes: tuple[str, ...]
    input_size: tuple[int, int]
    architecture: str = SOCCER
    options: dict[str, Any] = field(default_factory=dict)  # for the architecture's constructor
    objects: tuple[str, ...] = ()  # the classes whose patches a plain model tracks
    least_leads: dict[str, float] = field(default_factory=dict)  # a weaker patch of such a class is dropped
    priors: np.ndarray = field(default_factory=lambda: np.empty(0))  # (scales, priors, 2): box sizes in input pixels
    has_int8: bool = True
    # For each precision, the top logit's "mean" and "variance" by predicted class, over the training pictures.
    logit_statistics: dict[str, dict[str, list[float]]] = field(default_factory=dict)

    @property
    def is_plain(self) -> bool:
        return self.architecture != SOCCER

    @property
    def mask_classes(self) -> tuple[str, ...]:
        """What each mask index means, without `--anomalies`."""
        return self.classes if self.is_plain else tuple(str(label) for label in Label if label != Label.UNKNOWN)

    @property
    def has_foreign_head(self) -> bool:
        return bool(self.options.get("foreign"))

    def output_names(self, with_foreign: bool) -> tuple[str, ...]:
        return heads.OUTPUT_NAMES[:1] if self.is_plain else heads.OUTPUT_NAMES + (heads.FOREIGN_NAME,) * with_foreign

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


def fit_input(input_size: tuple[int, int], frame_size: tuple[int, int]) -> tuple[int, int]:
    """The frame's aspect at about the pixel count of `input_size`."""
    scale = math.sqrt(math.prod(input_size) / math.prod(frame_size))
    width, height = (max(2, round(side * scale / SIZE_MULTIPLE)) * SIZE_MULTIPLE for side in frame_size)
    return width, height


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED_MODELS.glob(f"*/{DESCRIPTION_FILE}"))


def _folder(name_or_path: str | Path) -> Path:
    path = SHIPPED_MODELS / name_or_path if name_or_path in shipped_models() else Path(name_or_path)
    for folder in (path, path / "model"):  # the second is where `rtseg train -o` puts it
        if (folder / DESCRIPTION_FILE).is_file():
            return folder
    weights = path / "model.safetensors" if path.is_dir() else path
    if not weights.is_file() or weights.suffix.lower() not in _SAVED_BY_TORCH:
        kinds = f"{', '.join(shipped_models())}, a folder with {DESCRIPTION_FILE}, or a U-Net++'s weights"
        raise UsageError(f"{name_or_path}: not a model; name {kinds}")
    try:
        from rtseg.training.imported import import_model
    except ModuleNotFoundError:
        raise UsageError(f'{weights}: converting it needs the train extra: pip install ".[train]"') from None
    return import_model(weights)


def load_model(name_or_path: str | Path) -> Model:
    path = _folder(name_or_path) / DESCRIPTION_FILE
    try:
        fields = json.loads(path.read_bytes())
        if fields.pop("format_version") > FORMAT_VERSION:
            raise UsageError(f"{path}: written by a newer rtseg; upgrade to use it")
        width, height = map(int, fields["input_size"])
        fields |= {name: tuple(fields.get(name, ())) for name in ("classes", "objects")}
        fields |= {"input_size": (width, height), "priors": np.array(fields.get("priors", ()), np.float32)}
        model = Model(path.parent, **{name: fields[name] for name in fields.keys() & Model.__annotations__.keys()})
        if not model.is_plain:
            model.priors.reshape(len(heads.BOX_STRIDES), heads.PRIORS_PER_SCALE, 2)
            if model.classes != NETWORK_CLASSES:
                raise UsageError(f"{path}: the classes must be {', '.join(NETWORK_CLASSES)}")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path}: damaged ({error!r})") from None
    return model
