"""A model: a folder of weights, ONNX graphs and `model.json`."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rtseg.classes import NETWORK_CLASSES
from rtseg.errors import UsageError
from rtseg.heads import BOX_STRIDES, PRIORS_PER_SCALE

FORMAT_VERSION = 1
SHIPPED_MODELS = Path(__file__).parent / "models"
DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"
SIZE_MULTIPLE = 32


@dataclass(frozen=True)
class Model:
    folder: Path
    name: str
    encoder: str
    input_size: tuple[int, int]
    priors: np.ndarray  # (scales, priors, 2): box width and height in input pixels

    def graph(self, precision: str) -> Path:
        """The stored graph that `precision` starts from."""
        return self.folder / ("int8.onnx" if precision == "int8" else "fp32.onnx")

    def input_size_for(self, frame_size: tuple[int, int]) -> tuple[int, int]:
        """The frame's aspect at about the model's pixel count."""
        scale = math.sqrt(math.prod(self.input_size) / math.prod(frame_size))
        width, height = (max(2, round(side * scale / SIZE_MULTIPLE)) * SIZE_MULTIPLE for side in frame_size)
        return width, height


def load_model(name_or_path: str | Path) -> Model:
    shipped = sorted(folder.name for folder in SHIPPED_MODELS.glob("*"))
    folder = SHIPPED_MODELS / name_or_path if name_or_path in shipped else Path(name_or_path)
    path = folder / DESCRIPTION_FILE
    if not path.is_file():
        raise UsageError(f"{name_or_path}: not a model; name {', '.join(shipped)} or a folder with {DESCRIPTION_FILE}")
    try:
        description = json.loads(path.read_bytes())
        if description["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{path}: written by a newer rtseg; upgrade to use it")
        if tuple(description["classes"]) != NETWORK_CLASSES:
            raise UsageError(f"{path}: the classes must be {', '.join(NETWORK_CLASSES)}")
        width, height = description["input_size"]
        priors = np.array(description["priors"], np.float32).reshape(len(BOX_STRIDES), PRIORS_PER_SCALE, 2)
        return Model(folder, description["name"], description["encoder"], (width, height), priors)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path}: damaged ({error!r})") from None
