"""Writes a trained network as a model folder."""

import shutil
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from safetensors.torch import save
from torch import nn

from rtseg.backends.choice import Engines, offer
from rtseg.backends.engine import Shapes
from rtseg.core.errors import UsageError
from rtseg.detect.sml import Statistics, measure_statistics
from rtseg.network import heads
from rtseg.network.model import SOCCER, WEIGHTS_FILE, Model, load_model
from rtseg.training.loop import Task
from rtseg.training.recipe import IMAGENET, NOTHING, Recipe
from rtseg.video.frame import Frame

OPSET = 17  # the newest that every JetPack's TensorRT reads
CALIBRATION_PICTURES = 100


def write_float_graph(network: nn.Module, model: Model) -> None:
    names, path = (heads.INPUT_NAME, *model.output_names(model.has_foreign_head)), model.graph("fp32")
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                network,
                (torch.zeros(1, 64, 96, 3, dtype=torch.uint8),),
                path,
                input_names=names[:1],
                output_names=names[1:],
                dynamic_axes={name: {1: f"{name}_height", 2: f"{name}_width"} for name in names},
                opset_version=OPSET,
                dynamo=False,
            )
    except (RuntimeError, AssertionError) as error:
        raise UsageError(f"{model.encoder}: cannot be exported to ONNX ({str(error).splitlines()[0]})") from None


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
    last = nncf.IgnoredScope(patterns=[".*(head|predict).*Conv"])
    return nncf.quantize(
        graph, dataset, subset_size=len(pictures), target_device=nncf.TargetDevice.CPU, ignored_scope=last
    )


def logit_statistics(model: Model, precision: str, images: Iterable[np.ndarray]) -> Statistics:
    """As this precision's engine sees the pictures."""
    engines = Engines()

    def logits(frame: Frame) -> np.ndarray:
        size = model.input_size_for(frame.size)
        # OpenVINO's engine takes frames of any size, so pictures of one aspect share it.
        shapes = Shapes(size, size, frame.luma_shares, with_logits=True, for_latency=True)
        return engines.open(model, shapes, "openvino", precision).infer(frame).logits

    return measure_statistics(map(logits, map(Frame.from_rgb, images)), len(model.classes))


def _options(recipe: Recipe) -> dict[str, Any]:
    if recipe.sets:
        return {"foreign": True} if recipe.foreign_steps else {}
    is_inherited = recipe.architecture != "lean" and recipe.start_from not in (IMAGENET, NOTHING)
    return load_model(recipe.start_from).options if is_inherited else {}


def export(network: nn.Module, recipe: Recipe, task: Task, folder: Path) -> None:
    """An earlier model in `folder` is replaced only once this one is whole."""
    unfinished = folder.with_name(f"{folder.name}.part")
    unfinished.mkdir(parents=True, exist_ok=True)
    least_leads = task.least_leads(network.eval())
    network = network.cpu()
    weights = {name: (t.half() if t.ndim == 4 else t).contiguous() for name, t in network.state_dict().items()}
    (unfinished / WEIGHTS_FILE).write_bytes(save(weights))
    network.load_state_dict(weights)
    model = Model(
        unfinished,
        recipe.name,
        recipe.encoder,
        task.classes,
        recipe.input_size,
        task.architecture,
        _options(recipe),
        task.objects,
        least_leads,
        network.get_buffer("priors").numpy() if task.architecture == SOCCER else np.empty(0),
    )
    model.describe()
    write_float_graph(network, model)
    pictures = task.calibration_images(CALIBRATION_PICTURES)
    onnx.save(_quantised(onnx.load(model.graph("fp32")), pictures), model.graph("int8"))
    graph = onnx.load(model.graph("fp32"))
    _store_weights_in_half(graph.graph)
    onnx.save(graph, model.graph("fp32"))
    statistics = {name: logit_statistics(model, name, task.training_images()) for name in offer("openvino").precisions}
    replace(model, logit_statistics=statistics).describe()
    folder.mkdir(exist_ok=True)
    for path in unfinished.iterdir():
        path.replace(folder / path.name)
    shutil.rmtree(unfinished)
