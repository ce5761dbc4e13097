"""Checking GPU engines, and moving on from them. OpenVINO's engines, with faults put in, stand in for the GPU's."""

import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rtseg.backends import check, choice, nvidia, openvino
from rtseg.backends.engine import Shapes
from rtseg.core.errors import UsageError
from rtseg.network.model import load_model
from rtseg.video.frame import Frame
from rtseg.video.source import HeldFrames

MODEL = load_model("soccer")
SHAPES = Shapes((160, 96), frame_size=(320, 180))
BLACK = Frame.from_rgb(np.zeros((180, 320, 3), np.uint8))


class StandIn(openvino.OpenVinoEngine):
    fault = None

    def __init__(self, backend, model, shapes, precision, fault):
        super().__init__(model, shapes, "fp32")
        self.backend, self.precision, self.fault, self.calls = backend, precision, fault, 0
        self.identity, self.concurrency = f"{backend}-{model.name}-{shapes.input_size[0]}", 3

    def _run(self, batch):
        found = super()._run(batch)
        if self.fault is None:
            return found
        self.calls += 1
        return [outputs | self.fault(outputs, self.calls) for outputs in found]


@pytest.fixture
def faults(monkeypatch):
    """By backend: an error to raise on opening, or a function that gives the maps to replace."""
    faults = {}

    def opener(backend):
        def open_engine(model, shapes, precision):
            if isinstance(fault := faults.get(backend), Exception):
                raise fault
            return StandIn(backend, model, shapes, precision, fault)

        return SimpleNamespace(open_engine=open_engine)

    offers = dict.fromkeys(("tensorrt", "cuda"), choice.Offer(("fp16", "fp32"))) | {"openvino": choice.Offer(("fp32",))}
    monkeypatch.setattr(choice, "offer", offers.get)
    monkeypatch.setattr(check, "cache_folder", lambda: Path("cache"))
    for backend in ("tensorrt", "cuda"):
        monkeypatch.setitem(sys.modules, f"rtseg.backends.{backend}", opener(backend))
    return faults


def test_an_engine_is_checked_once_and_again_after_a_new_driver(faults, monkeypatch, caplog):
    faults["tensorrt"] = lambda outputs, call: {}
    calls = [choice.open_engine(MODEL, SHAPES, "auto", "auto").calls for _ in range(2)]
    monkeypatch.setattr(nvidia, "driver", lambda: nvidia.Driver(0, 99000))
    assert (calls, choice.open_engine(MODEL, SHAPES, "auto", "auto").calls, caplog.messages) == ([3, 0], 3, [])


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (TypeError("pybind11::init(): factory function returned nullptr\nmore"), "TypeError: pybind11"),
        (lambda outputs, call: {"people": outputs["people"] * np.nan}, "'people' map"),
        (lambda outputs, call: {"background": outputs["background"][::-1]} if call == 3 else {}, "'background' map"),
        (lambda outputs, call: {"picture": outputs["picture"][..., ::-1].copy()}, "resizes"),
    ],
)
def test_auto_moves_on_with_one_line_and_a_named_backend_fails_with_it(faults, caplog, fault, words):
    faults["tensorrt"] = fault
    assert choice.open_engine(MODEL, SHAPES, "auto", "auto").backend == "cuda"
    with pytest.raises(UsageError, match=words) as refusal:
        choice.open_engine(MODEL, SHAPES, "tensorrt", "auto")
    (line,) = caplog.messages
    assert (line.startswith(str(refusal.value)), "\n" in line) == (True, False)


def test_the_source_s_own_frame_is_checked_and_a_refusal_is_kept(faults):
    faults["cuda"] = lambda outputs, call: {} if outputs["picture"].any() else {"ball": -outputs["ball"]}
    choice.open_engine(MODEL, SHAPES, "cuda", "auto")
    for _ in range(2):
        with pytest.raises(UsageError, match="'ball' map") as refusal:
            choice.Engines().open(MODEL, SHAPES, "cuda", "auto", HeldFrames([BLACK] * 2, "black"))
        faults.clear()
    Path(str(refusal.value).partition("(delete ")[2].partition(" to check again")[0]).unlink()
    assert choice.Engines().open(MODEL, SHAPES, "cuda", "auto", HeldFrames([BLACK] * 2, "black")).backend == "cuda"


def test_engines_beside_the_main_one_move_on_only_under_auto(faults, caplog):
    engines, named = choice.Engines(), choice.Engines()
    main, named_main = engines.open(MODEL, SHAPES, "auto", "auto"), named.open(MODEL, SHAPES, "tensorrt", "auto")
    faults["tensorrt"] = RuntimeError("out of memory")
    assert [engines.open_beside(main, MODEL, Shapes((side, 64))).backend for side in (64, 96)] == ["cuda"] * 2
    assert len(caplog.messages) == 1
    with pytest.raises(UsageError, match="out of memory"):
        named.open_beside(named_main, MODEL, Shapes((64, 64)))


def test_no_plan_is_built_for_a_picture_unless_tensorrt_is_named(faults):
    picture, shapes = HeldFrames([BLACK], "picture"), replace(SHAPES, for_latency=True)
    used = [choice.Engines().open(MODEL, shapes, backend, "auto", picture).backend for backend in ("auto", "tensorrt")]
    assert used == ["cuda", "tensorrt"]


@pytest.mark.slow
def test_build_copies_the_plan_of_every_engine_that_a_run_opens(faults, cli, monkeypatch):
    def with_a_plan(model, shapes, precision):
        engine = StandIn("tensorrt", model, shapes, precision, None)
        Path(f"{engine.identity}.plan").touch()
        return engine

    sys.modules["rtseg.backends.tensorrt"].open_engine = with_a_plan
    monkeypatch.setenv("RTSEG_ENGINES", ".")
    assert cli("build", "--size", "640x360", "-o", "plans")[0] == 0
    built = {path.name for path in Path().glob("*.plan")}
    assert {name.split("-")[1] for name in built} == {"soccer", "pitch", "numbers"}
    assert {path.name for path in Path("plans").iterdir()} == built


@pytest.mark.parametrize(
    ("driver", "torch_cuda", "tensorrt_cuda", "words"),
    [
        (
            nvidia.Driver(0, 12080),
            "13.0",
            13,
            "the GPU is not used: torch is built for CUDA 13, which needs driver 580",
        ),
        (nvidia.Driver(0, 13000), None, 13, "the GPU is not used: this torch is built for the CPU only"),
        (nvidia.Driver(0, 12080), "12.6", 13, "the tensorrt backend cannot run: TensorRT is built for CUDA 13"),
        (nvidia.Driver(803, 13000), "13.0", 13, "CUDA error 803"),
        (nvidia.Driver(0, 13000), "12.6", 13, None),
        (None, "13.0", 13, None),
    ],
)
def test_auto_says_once_why_it_leaves_a_gpu_idle(monkeypatch, caplog, driver, torch_cuda, tensorrt_cuda, words):
    torch = SimpleNamespace(version=SimpleNamespace(cuda=torch_cuda), cuda=SimpleNamespace(is_available=lambda: True))
    monkeypatch.setattr(nvidia, "driver", lambda: driver)
    monkeypatch.setattr(nvidia, "find_spec", bool)
    monkeypatch.setattr(nvidia, "import_module", lambda _: torch)
    monkeypatch.setattr(nvidia, "_tensorrt_cuda", lambda: tensorrt_cuda)
    monkeypatch.setattr(choice, "offer", choice.offer.__wrapped__)
    monkeypatch.setattr(choice, "_open_one", lambda *_: "an engine")
    choice._say_once.cache_clear()
    for _ in range(2):
        choice.open_engine(MODEL, SHAPES, "auto", "auto")
    assert [words in line for line in caplog.messages] == ([True] if words else [])


def test_int8_is_not_offered_on_arm_where_it_is_simulated(monkeypatch):
    monkeypatch.setattr(openvino, "_core", lambda: SimpleNamespace(get_property=lambda *_: ["FP32", "FP16", "INT8"]))
    for machine, first in (("aarch64", "fp16"), ("arm64", "fp16"), ("x86_64", "int8")):
        monkeypatch.setattr("platform.machine", lambda machine=machine: machine)
        assert openvino.native_precisions()[0] == first
