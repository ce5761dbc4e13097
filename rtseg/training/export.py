"""Writes a trained network as a model folder."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from safetensors.torch import save
from torch import nn

from rtseg.backends.choice import Engines, offer
from rtseg.backends.engine import Shapes
from rtseg.detect.sml import Statistics, measure_statistics
from rtseg.network.graphs import write_float_graph
from rtseg.network.heads import INPUT_NAME
from rtseg.network.model import WEIGHTS_FILE, Model, load_model, writing_model
from rtseg.network.modules import read_weights
from rtseg.network.weights import SCALE_SUFFIX, packed
from rtseg.training.loop import Task
from rtseg.training.recipe import IMAGENET, NOTHING, Recipe
from rtseg.video.frame import Frame

CALIBRATION_PICTURES = 100


def _store_weights_in_bytes(graph: onnx.GraphProto) -> None:
    for weight in list(graph.initializer):
        if pair := packed(numpy_helper.to_array(weight)):
            name, levels, scales = weight.name, f"{weight.name}.levels", weight.name + SCALE_SUFFIX
            weight.CopyFrom(numpy_helper.from_array(pair[0], f"{name}.bytes"))
            graph.initializer.append(numpy_helper.from_array(pair[1], scales))
            graph.node.insert(0, onnx.helper.make_node("Mul", [f"{levels}.whole", scales], [name]))
            # Rounding changes nothing, but makes OpenVINO unpack the weights on loading. It would otherwise compute
            # from the bytes, and 2026.4 then now and again gives garbage.
            graph.node.insert(0, onnx.helper.make_node("Round", [levels], [f"{levels}.whole"]))
            graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [levels], to=onnx.TensorProto.FLOAT))


def _store_weights_in_half(graph: onnx.GraphProto) -> None:
    """Halves the file. A runtime folds the casts away on loading, and still computes in FP32."""
    for weight in graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) == 4 and SCALE_SUFFIX not in weight.name:
            name = weight.name
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))


def _outside_the_layers(graph: onnx.GraphProto, is_after: bool) -> list[str]:
    """The names of the nodes that come before every layer with weights, or after every one."""
    reached: set[str] = set()
    names = []
    for node in graph.node[:: -1 if is_after else 1]:
        entering, leaving = (node.output, node.input) if is_after else (node.input, node.output)
        if node.op_type in ("Conv", "Gemm") or reached.intersection(entering):
            reached.update(leaving)
        elif node.op_type != "Constant":
            names.append(node.name)
    return names


def _quantised(graph: onnx.ModelProto, pictures: Sequence[np.ndarray]) -> onnx.ModelProto:
    import nncf

    nncf.set_log_level(logging.WARNING)  # it lists every node that it leaves alone
    dataset = nncf.Dataset([{INPUT_NAME: picture[None]} for picture in pictures])
    # Pixels are bytes already. The heads' outputs have so wide a range that a byte would put a box's edge a tenth off.
    ends = [name for is_after in (False, True) for name in _outside_the_layers(graph.graph, is_after)]
    in_float = nncf.Scope(names=ends, validate=False)
    return nncf.quantize(
        graph, dataset, subset_size=len(pictures), target_device=nncf.TargetDevice.CPU, ignored_scope=in_float
    )


def logit_statistics(model: Model, precision: str, images: Iterable[np.ndarray]) -> Statistics:
    """As this precision's engine sees the pictures."""
    engines = Engines()

    def logits(frame: Frame) -> np.ndarray:
        size = model.input_size_for(frame.size)
        engine = engines.open(model, Shapes(size, maps=("logits",), for_latency=True), "openvino", precision)
        return engine.run(frame.rgb(size)[None])[0]["logits"]

    return measure_statistics(map(logits, map(Frame.from_rgb, images)), len(model.classes))


def _options(recipe: Recipe) -> dict[str, Any]:
    if recipe.sets:
        return {"foreign": True} if recipe.foreign_steps else {}
    is_inherited = recipe.architecture != "lean" and recipe.start_from not in (IMAGENET, NOTHING)
    return load_model(recipe.start_from).options if is_inherited else {}


def export_network(
    network: nn.Module,
    model: Model,
    calibration_pictures: Sequence[np.ndarray] = (),
    *,
    training_images: Callable[[], Iterable[np.ndarray]] | None = None,
    is_compact: bool = False,
) -> None:
    """Write any network into `model.folder`. An earlier model there is replaced only once this one is whole.

    The heads are those that the network names. `calibration_pictures`, (height, width, 3) uint8 each, give it an
    INT8 graph, and `training_images` give it logit statistics. Unless it segments, it takes only pictures of its
    `input_size`. `is_compact` halves its files, by storing the weights in 8 bits.
    """
    network = network.eval().cpu()
    with writing_model(model.folder) as folder:
        heads = cast(tuple[str, ...], network.heads)
        model = replace(model, folder=folder, heads=heads, has_int8=len(calibration_pictures) > 0)
        model.describe()
        weights = {name: (t.half() if t.ndim == 4 else t).contiguous() for name, t in network.state_dict().items()}
        for name in list(weights) if is_compact else ():
            if pair := packed(weights[name].numpy()):
                weights[name], weights[name + SCALE_SUFFIX] = map(torch.from_numpy, pair)
        (folder / WEIGHTS_FILE).write_bytes(save(weights))
        network.load_state_dict(read_weights(model))  # so that the graphs hold the same rounded weights
        write_float_graph(network, model)
        if model.has_int8:
            onnx.save(_quantised(onnx.load(model.graph("fp32")), calibration_pictures), model.graph("int8"))
        graph = onnx.load(model.graph("fp32"))
        if is_compact:
            _store_weights_in_bytes(graph.graph)
        _store_weights_in_half(graph.graph)
        onnx.save(graph, model.graph("fp32"))
        if training_images:
            precisions = [name for name in offer("openvino").precisions if name != "int8" or model.has_int8]
            statistics = {name: logit_statistics(model, name, training_images()) for name in precisions}
            replace(model, logit_statistics=statistics).describe()


def export(network: nn.Module, recipe: Recipe, task: Task, folder: Path) -> None:
    """Write the segmentation network that a recipe trained."""
    model = Model(
        folder,
        recipe.name,
        architecture=task.architecture,
        input_size=recipe.input_size,
        encoder=recipe.encoder,
        classes=task.classes,
        options=_options(recipe),
        objects=task.objects,
        least_leads=task.least_leads(network.eval()),
        priors=dict(network.named_buffers()).get("priors", torch.empty(0)).cpu().numpy(),
    )
    export_network(network, model, task.calibration_images(CALIBRATION_PICTURES), training_images=task.training_images)
