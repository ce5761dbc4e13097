"""All of the TensorRT path that can be checked without a GPU. TensorRT-RTX stands in as the builder."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from contract import SHAPES, assert_agrees, sample_frames, through_torch_on_the_cpu
from helpers import ROOT

from rtseg.backends.choice import open_engine
from rtseg.backends.engine import Shapes
from rtseg.core.errors import UsageError
from rtseg.network.heads import INPUT_NAME
from rtseg.network.model import load_model
from rtseg.network.number_heads import NUMBERS
from rtseg.pipeline.numbers import NUMBER_SHAPES
from rtseg.pipeline.second_look import LOOK_SHAPES

onnx = pytest.importorskip("onnx")
from rtseg.backends.onnx_graphs import tensorrt_graph  # noqa: E402
from rtseg.backends.plans import PlanStore, build_plan  # noqa: E402

MODEL = load_model("soccer")
PRECISIONS = ("fp32", "fp16", "int8")
SMALL = Shapes((96, 96))


@pytest.fixture
def trt():
    return pytest.importorskip("tensorrt_rtx_bindings")


@pytest.mark.parametrize("precision", PRECISIONS)
def test_each_graph_agrees_with_fp32_on_the_cpu(precision):
    torch, runtime = pytest.importorskip("torch"), pytest.importorskip("onnxruntime")

    graph = onnx.load_from_string(tensorrt_graph(MODEL, precision, SHAPES))
    onnx.checker.check_model(graph, full_check=True)
    if precision == "fp16":
        # The CPU computes FP16 as FP32, so every convolution's result is rounded as a GPU would round it.
        nodes = []
        for node in graph.graph.node:
            nodes.append(node)
            if node.op_type == "Conv":
                name, node.output[0] = node.output[0], f"{node.output[0]}.exact"
                nodes.append(onnx.helper.make_node("Cast", [node.output[0]], [name], to=onnx.TensorProto.FLOAT16))
        graph.graph.CopyFrom(
            onnx.helper.make_graph(nodes, "g", graph.graph.input, graph.graph.output, graph.graph.initializer)
        )
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = runtime.InferenceSession(graph.SerializeToString(), options)

    def network(frames):
        heads = session.run(MODEL.heads_for(), {INPUT_NAME: frames.numpy()})
        return dict(zip(MODEL.heads_for(), map(torch.from_numpy, heads), strict=True))

    frame = sample_frames()[0]
    (found,) = through_torch_on_the_cpu(MODEL, SHAPES, frame.planes, network)
    assert_agrees(found, open_engine(MODEL, SHAPES, "openvino", "fp32").infer(frame), precision)


def test_the_graphs_really_have_their_precision():
    fp32, fp16, int8 = (onnx.load_from_string(tensorrt_graph(MODEL, p, SMALL)).graph for p in PRECISIONS)
    assert {weight.data_type for weight in fp32.initializer} == {onnx.TensorProto.FLOAT}
    assert {weight.data_type for weight in fp16.initializer if len(weight.dims) == 4} == {onnx.TensorProto.FLOAT16}
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in int8.initializer}
    zeros = [constants[node.input[2]] for node in int8.node if node.op_type.endswith("uantizeLinear")]
    assert len(zeros) > 100
    assert all(zero.dtype == "int8" and not zero.any() for zero in zeros)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_real_plan_is_built(trt, precision):
    assert len(build_plan(trt, tensorrt_graph(MODEL, precision, SHAPES))) > 1_000_000


@pytest.mark.parametrize("name", ["soccer", "supercup"])
@pytest.mark.parametrize("precision", PRECISIONS)
def test_plans_are_built_with_the_anomaly_head_and_for_a_plain_model(trt, name, precision):
    model = load_model(name)
    graph = tensorrt_graph(model, precision, Shapes(SMALL.input_size, maps=model.heads))
    assert tuple(output.name for output in onnx.load_from_string(graph).graph.output) == model.heads
    assert len(build_plan(trt, graph)) > 1_000_000


def test_an_imported_model_s_plan_is_built(trt, monkeypatch):
    smp = pytest.importorskip("segmentation_models_pytorch")
    monkeypatch.setattr("rtseg.network.imported.user_cache_path", lambda _: Path("cache"))
    smp.UnetPlusPlus("mobilenet_v2", encoder_weights=None, classes=3).save_pretrained("net")
    assert len(build_plan(trt, tensorrt_graph(load_model("net"), "fp16", SMALL))) > 1_000_000


@pytest.mark.parametrize("precision", PRECISIONS)
def test_plans_are_built_for_the_second_look(trt, precision):
    assert len(build_plan(trt, tensorrt_graph(MODEL, precision, LOOK_SHAPES))) > 500_000


@pytest.mark.parametrize("precision", PRECISIONS)
def test_plans_are_built_for_shirt_numbers(trt, precision):
    assert len(build_plan(trt, tensorrt_graph(load_model(NUMBERS, NUMBERS), precision, NUMBER_SHAPES))) > 300_000


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_plans_are_built_for_the_pitch_network(trt, precision):
    model = load_model("pitch", "calibration")
    assert len(build_plan(trt, tensorrt_graph(model, precision, Shapes(model.input_size)))) > 1_000_000


def test_plans_are_built_for_a_small_network_that_takes_batches(trt):
    pytest.importorskip("nncf")
    from small_network import export_small_network

    model = load_model(export_small_network(), "reading")
    for precision in PRECISIONS:
        assert len(build_plan(trt, tensorrt_graph(model, precision, Shapes(model.input_size, batch=4)))) > 10_000


def test_a_graph_that_does_not_parse_is_a_clear_error(trt):
    with pytest.raises(UsageError, match="cannot read"):
        build_plan(trt, b"junk")


def test_plans_are_reused_and_rebuilt_when_damaged_stale_or_for_another_gpu(trt, caplog):
    caplog.set_level("INFO", "rtseg")

    def obtain(gpu="A", folders=("cache",), load=len):
        caplog.clear()
        path = PlanStore(trt, gpu, [Path(name) for name in folders]).obtain(MODEL, "fp16", SMALL, load)[1]
        return path, "building" in caplog.text

    path, was_built = obtain()
    assert was_built
    assert obtain() == obtain(folders=("cache", "other")) == (path, False)
    plan = bytearray(path.read_bytes())
    plan[len(plan) // 2] ^= 1
    path.write_bytes(plan)
    assert obtain()[1]
    path.with_suffix(".machine.verdict").touch()
    loaded = iter([None, None, "loaded"])  # it looks again once no other process is building
    assert obtain(load=lambda plan: next(loaded))[1]
    assert [file.suffix for file in Path("cache").glob("[!.]*")] == [".plan"]
    assert obtain(gpu="B")[1]
    assert not obtain()[1]


CLASSES = {
    "trt": "",
    "builder": "Builder.",
    "parser": "OnnxParser.",
    "config": "IBuilderConfig.",
    "runtime": "Runtime.",
    "engine": "ICudaEngine.",
    "context": "IExecutionContext.",
}
CHECK_NAMES = """
import operator, re, sys, tensorrt_bindings as trt
for use in sys.argv[1:]:
    name, count = use.split("/")
    found = operator.attrgetter(name)(trt)
    if count:
        text = (found.__init__ if isinstance(found, type) else found).__doc__
        forms = [re.sub(r"\\[.*?\\]", "", s).split(", ")[1:] for s in re.findall(r"\\w\\((self: .*)\\) ->", text)]
        assert any(sum("=" not in a for a in form) <= int(count) <= len(form) for form in forms), (use, text)
print(trt.__version__)
"""


def names_used():
    """`Class.member/arguments` for every use of TensorRT in the package."""
    for module in ("plans", "tensorrt"):
        tree = ast.parse((ROOT / "rtseg" / "backends" / f"{module}.py").read_text())
        counts = {node.func: len(node.args) for node in ast.walk(tree) if isinstance(node, ast.Call)}
        for node in ast.walk(tree):
            owner, _, member = ast.unparse(node).partition(".") if isinstance(node, ast.Attribute) else ("", "", "")
            if owner in CLASSES and re.fullmatch(r"[\w.]+", member) and "__." not in member:
                yield f"{CLASSES[owner]}{member}/{counts.get(node, '')}"


def test_every_call_exists_in_the_real_bindings():
    """The bindings import over empty stand-ins for TensorRT's libraries, and show their real signatures."""
    if "RTSEG_TENSORRT_BINDINGS" not in os.environ:
        pytest.skip("RTSEG_TENSORRT_BINDINGS does not name the folder that .ci/run prepares")
    folder = Path(os.environ["RTSEG_TENSORRT_BINDINGS"])
    needed = subprocess.check_output(["nm", "-D", "-u", folder / "tensorrt_bindings" / "tensorrt.so"], text=True)
    symbols = re.findall(r" U (\w*(?:Infer|NvOnnx|Plugin|getLogger|nvinfer)\w*)$", needed, re.MULTILINE)
    Path("empty.c").write_text("".join(f"void *{symbol}(void) {{ return 0; }}\n" for symbol in symbols))
    for library in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        subprocess.run(["cc", "-shared", "-fPIC", "empty.c", "-o", f"lib{library}.so.11"], check=True)
    environment = os.environ | {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": os.getcwd()}

    def check(*uses):
        return subprocess.run(
            [sys.executable, "-c", CHECK_NAMES, *uses], env=environment, capture_output=True, text=True
        )

    uses = set(names_used())
    assert {"IExecutionContext.execute_async_v3/1", "BuilderFlag.TF32/"} <= uses
    done = check(*uses)
    assert done.stdout.startswith("11."), done.stderr
    assert check("IExecutionContext.set_tensor_address/1").returncode
