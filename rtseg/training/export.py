"""Writes a trained network as a model folder."""

import json
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from safetensors.torch import save

from rtseg import heads
from rtseg.classes import NETWORK_CLASSES
from rtseg.model import DESCRIPTION_FILE, FORMAT_VERSION, WEIGHTS_FILE, load_model
from rtseg.training.augment import Crops
from rtseg.training.network import LeanUnetPlusPlus
from rtseg.training.recipe import Recipe

OPSET = 17  # the newest that every JetPack's TensorRT reads
CALIBRATION_CROPS, CALIBRATION_SIZE = 100, (512, 384)


def _float_graph(network: LeanUnetPlusPlus, path: Path) -> onnx.ModelProto:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (torch.zeros(1, 64, 96, 3, dtype=torch.uint8),),
            path,
            input_names=[heads.INPUT_NAME],
            output_names=list(heads.OUTPUT_NAMES),
            dynamic_axes={
                name: {1: f"{name}_height", 2: f"{name}_width"} for name in (heads.INPUT_NAME, *heads.OUTPUT_NAMES)
            },
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load(path)


def _store_weights_in_half(graph: onnx.GraphProto) -> None:
    """Halves the file. A runtime folds the casts away on loading, and still computes in FP32."""
    for weight in graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) == 4:
            name = weight.name
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))


def _quantised(graph: onnx.ModelProto, pictures: list[np.ndarray]) -> onnx.ModelProto:
    import nncf

    dataset = nncf.Dataset([{heads.INPUT_NAME: picture[None]} for picture in pictures])
    # The last convolutions cost little, and in floating point they keep the scores closest to FP32's.
    last = nncf.IgnoredScope(patterns=[".*head.*Conv", ".*predict.*Conv"])
    return nncf.quantize(
        graph, dataset, subset_size=len(pictures), target_device=nncf.TargetDevice.CPU, ignored_scope=last
    )


def export(network: LeanUnetPlusPlus, recipe: Recipe, crops: Crops, folder: Path) -> None:
    network = network.cpu().eval()
    folder.mkdir(parents=True, exist_ok=True)
    weights = {name: (t.half() if t.ndim == 4 else t).contiguous() for name, t in network.state_dict().items()}
    (folder / WEIGHTS_FILE).write_bytes(save(weights))
    network.load_state_dict(weights)
    description = {
        "format_version": FORMAT_VERSION,
        "name": recipe.name,
        "encoder": recipe.encoder,
        "classes": NETWORK_CLASSES,
        "input_size": recipe.input_size,
        "priors": network.priors.double().round(decimals=4).tolist(),
    }
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description, indent=1) + "\n")
    model = load_model(folder.resolve())
    graph = _float_graph(network, model.graph("fp32"))
    rng = np.random.default_rng(recipe.seed)
    pictures = [crops.draw(CALIBRATION_SIZE, rng).image for _ in range(CALIBRATION_CROPS)]
    onnx.save(_quantised(onnx.load(model.graph("fp32")), pictures), model.graph("int8"))
    _store_weights_in_half(graph.graph)
    onnx.save(graph, model.graph("fp32"))
