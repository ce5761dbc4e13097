"""Converts a U-Net++ that segmentation-models-pytorch saved into a model folder, once."""

import hashlib
import json
import logging
import pickle
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import timm
import torch
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from segmentation_models_pytorch.encoders import encoders, get_encoder
from torch import Tensor

from rtseg.core.classes import MAX_CLASSES, SCENERY
from rtseg.core.errors import UsageError
from rtseg.network.graphs import write_float_graph
from rtseg.network.model import DESCRIPTION_FILE, FORMAT_VERSION, WEIGHTS_FILE, Model, writing_model
from rtseg.network.modules import build_network

_HEAD = "segmentation_head.0.weight"
_PARTS = ("encoder.", "decoder.", "segmentation_head.")
_DEFAULT_SIZE = (960, 544)

Weights = dict[str, Tensor]


def _read_weights(path: Path) -> Weights:
    """Without the prefix of whatever wrapped the network: DataParallel, torch.compile or Lightning."""
    try:
        saved = load_file(path) if path.suffix.lower() == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, ValueError):
        raise UsageError(
            f"{path}: not plain weights; save model.state_dict(), since a whole pickle can run code"
        ) from None
    for state in (saved, *saved.values()) if isinstance(saved, dict) else ():
        if isinstance(state, dict) and (head := next((str(k) for k in state if str(k).endswith(_HEAD)), None)):
            prefix = head.removesuffix(_HEAD)
            weights = {k.removeprefix(prefix): v for k, v in state.items() if k.removeprefix(prefix).startswith(_PARTS)}
            if "decoder.blocks.x_0_0.conv1.0.weight" in weights:
                return weights
    raise UsageError(f"{path}: not the weights of a segmentation-models-pytorch UnetPlusPlus")


def _shapes(weights: Weights, prefix: str) -> dict[str, torch.Size]:
    kept = (name for name in weights if name.startswith(prefix) and "num_batches" not in name)
    return {name.removeprefix(prefix): weights[name].shape for name in kept}


def _encoder_names(shapes: dict[str, torch.Size]) -> Iterator[str]:
    if not all(name.startswith("model.") for name in shapes):
        yield from encoders
        return
    for name in timm.list_models():  # only those whose first layer is there: there are over a thousand
        first = getattr(timm.get_pretrained_cfg(name), "first_conv", None)
        if (
            isinstance(first, str)
            and {f"model.{n}.weight" for n in (first, first.replace(".", "_", 1))} & shapes.keys()
        ):
            yield f"tu-{name}"


def _recognise_encoder(path: Path, weights: Weights) -> str:
    shapes, fitting = _shapes(weights, "encoder."), []
    for name in _encoder_names(shapes):
        with suppress(Exception), torch.device("meta"):  # an encoder that cannot be built is not the one
            if _shapes(get_encoder(name).state_dict(), "") == shapes:
                fitting.append(name)
    if len(fitting) != 1:
        found = f"could be {' or '.join(fitting[:4])}" if fitting else "is not recognised"
        raise UsageError(f'{path}: its encoder {found}; write {{"encoder_name": "..."}} in {path.stem}.json beside it')
    return fitting[0]


def _options(weights: Weights, settings: dict[str, Any]) -> dict[str, Any]:
    blocks = [f"decoder.blocks.x_0_{column}.conv1.0.weight" for column in range(5)]
    channels = [len(weights[name]) for name in blocks if name in weights]
    return {
        "encoder_depth": len(channels),
        "decoder_channels": channels,
        "decoder_attention_type": "scse" if any("cSE" in name for name in weights) else None,
        "decoder_use_norm": "decoder.blocks.x_0_0.conv1.1.running_mean" in weights,
        "is_binary": len(weights[_HEAD]) == 1,
    } | {name: settings[name] for name in ("mean", "std", "decoder_interpolation") if name in settings}


def _convert(path: Path, settings: dict[str, Any], folder: Path) -> None:
    weights = _read_weights(path)
    count = max(2, len(weights[_HEAD]))
    classes = tuple(map(str, settings.get("class_names") or (f"class_{index}" for index in range(count))))
    if len(classes) != count or count > MAX_CLASSES:
        raise UsageError(f"{path}: has {count} classes; class_names must list them all, and at most {MAX_CLASSES}")
    encoder, options = settings.get("encoder_name") or _recognise_encoder(path, weights), _options(weights, settings)
    network = build_network("unetplusplus", encoder, count, **options).eval()
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise UsageError(f"{path}: does not fit a U-Net++ for RGB pictures on {encoder}") from None
    usual_objects = [name for name in classes if name.lower() not in (*SCENERY, "class_0")]
    width, height = settings.get("input_size", _DEFAULT_SIZE)
    name, objects = path.resolve().parent.name if path.stem == "model" else path.stem, settings.get("objects")
    model = Model(
        folder,
        name,
        architecture="unetplusplus",
        input_size=(width, height),
        encoder=encoder,
        classes=classes,
        options=options,
        objects=tuple(objects or usual_objects),
        has_int8=False,
    )
    (folder / WEIGHTS_FILE).write_bytes(save({k: v.contiguous() for k, v in network.state_dict().items()}))
    write_float_graph(network, model)
    model.describe()


def import_model(path: Path) -> Path:
    """The model folder for these weights, and for the settings in `config.json` and `NAME.json` beside them."""
    settings: dict[str, Any] = {}
    saved_with_it = [path.with_name("config.json")] if path.stem == "model" else []
    for described in (*saved_with_it, path.with_suffix(".json")):
        try:
            settings |= json.loads(described.read_bytes()) if described.is_file() else {}
        except (ValueError, TypeError) as error:
            raise UsageError(f"{described}: not a JSON object ({error})") from None
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps([path.name, settings, FORMAT_VERSION]).encode())
    folder = user_cache_path("rtseg") / "models" / digest.hexdigest()[:20]
    if not (folder / DESCRIPTION_FILE).exists():
        logging.getLogger("rtseg").info("converting %s, once", path)
        with writing_model(folder) as unfinished:
            _convert(path, settings, unfinished)
    return folder
