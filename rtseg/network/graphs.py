"""Writes a torch module as a model's ONNX graph."""

import warnings

import torch
from torch import nn

from rtseg.core.errors import UsageError
from rtseg.network.heads import INPUT_NAME
from rtseg.network.model import SEGMENTATION, Model

OPSET = 17  # the newest that every JetPack's TensorRT reads
_TRACED_SIZE = (96, 64)  # small, for a graph that takes any size


def write_float_graph(network: nn.Module, model: Model) -> None:
    """The graph takes a batch of any length, and a segmentation model's takes pictures of any size too."""
    any_size = model.task == SEGMENTATION
    width, height = _TRACED_SIZE if any_size else model.input_size
    free_axes = {0: "batch", 1: "height", 2: "width"} if any_size else {0: "batch"}
    example = torch.zeros(2, height, width, 3, dtype=torch.uint8)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            axes = {
                name: {axis: f"{name}_{title}" for axis, title in free_axes.items() if axis < tensor.ndim - 1}
                for name, tensor in zip((INPUT_NAME, *model.heads), (example, *network(example)), strict=True)
            }
            torch.onnx.export(
                network,
                (example,),
                model.graph("fp32"),
                input_names=[INPUT_NAME],
                output_names=list(model.heads),
                dynamic_axes=axes,
                opset_version=OPSET,
                dynamo=False,
            )
    except (RuntimeError, AssertionError) as error:
        subject = model.encoder or model.architecture
        raise UsageError(f"{subject}: cannot be exported to ONNX ({str(error).splitlines()[0]})") from None
