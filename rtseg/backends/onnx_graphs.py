"""Derives the graphs that TensorRT needs: a strongly typed network takes its precision from the graph."""

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from rtseg.backends.engine import Shapes
from rtseg.core.errors import UsageError
from rtseg.network.model import Model


def _constants(graph: onnx.GraphProto) -> dict[str, TensorProto]:
    inline = {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    return inline | {tensor.name: tensor for tensor in graph.initializer}


def _assign(tensor: TensorProto, values: np.ndarray) -> None:
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(values), tensor.name))


def _fold_weight_casts(graph: onnx.GraphProto) -> None:
    """The stored graph keeps its weights in half precision or in bytes, behind casts and scales."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    for node in list(graph.node):
        if node.op_type not in ("Cast", "Round", "Mul") or not set(node.input) <= weights.keys():
            continue
        weight = weights[node.output[0]] = weights.pop(node.input[0])
        weight.name, values = node.output[0], numpy_helper.to_array(weight)
        if node.op_type == "Cast":
            values = values.astype(helper.tensor_dtype_to_np_dtype(node.attribute[0].i))
        elif node.op_type == "Mul":
            values = values * numpy_helper.to_array(weights[node.input[1]])
        _assign(weight, values.round() if node.op_type == "Round" else values)
        graph.node.remove(node)


def _to_half(graph: onnx.GraphProto) -> None:
    """Everything in FP16 but the outputs and Resize's scales, which must stay FP32."""
    scales = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
    for name, tensor in _constants(graph).items():
        if tensor.data_type == TensorProto.FLOAT and name not in scales:
            _assign(tensor, numpy_helper.to_array(tensor).astype(np.float16))
    outputs = {output.name for output in graph.output}
    for node in list(graph.node):
        if node.op_type == "Cast" and node.attribute[0].i == TensorProto.FLOAT:
            node.attribute[0].i = TensorProto.FLOAT16
        if (name := node.output[0]) in outputs:
            node.output[0] = f"{name}.half"
            graph.node.append(helper.make_node("Cast", [node.output[0]], [name], to=TensorProto.FLOAT))


def _to_symmetric(graph: onnx.GraphProto) -> None:
    """Signed activations with a zero point of 0, over the same range. The weights already are."""
    constants, done = _constants(graph), set()
    for node in graph.node:
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear") or node.input[1] in done:
            continue
        done.add(node.input[1])
        scale, zero = (numpy_helper.to_array(constants[name]) for name in node.input[1:])
        if zero.dtype == np.int8 and not zero.any():
            continue
        limits, offset = np.iinfo(zero.dtype), zero.astype(np.float32)
        reach = scale * np.maximum(limits.max - offset, offset - limits.min)
        # TensorRT has one scale for a whole activation, where OpenVINO may have one for each channel.
        _assign(constants[node.input[1]], np.array(reach.max() / 127, np.float32))
        _assign(constants[node.input[2]], np.array(0, np.int8))


def tensorrt_graph(model: Model, precision: str, shapes: Shapes) -> bytes:
    """The ONNX graph for `precision`, fixed to `shapes`."""
    path = model.graph(precision)
    try:
        stored = onnx.load(path)
    except (OSError, DecodeError):
        raise UsageError(f"{path}: missing, or not an ONNX graph") from None
    graph = stored.graph
    for unwanted in [output for output in graph.output if output.name not in model.heads_for(shapes.maps)]:
        graph.output.remove(unwanted)  # TensorRT drops the layers that lead to no output
    _fold_weight_casts(graph)
    del graph.value_info[:]
    if precision == "fp16":
        _to_half(graph)
    elif precision == "int8":
        _to_symmetric(graph)
    input_shape = shapes.batch, *shapes.input_size[::-1], 3
    for dimension, length in zip(graph.input[0].type.tensor_type.shape.dim, input_shape, strict=True):
        dimension.dim_value = length
    return bytes(stored.SerializeToString())
