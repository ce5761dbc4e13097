"""One contract for every backend present. It needs neither PyAV nor OpenVINO, so it runs on a bare GPU machine."""

from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from contract import SHAPES, assert_agrees, sample_frames, through_torch_on_the_cpu

from rtseg.backends import choice
from rtseg.backends.choice import open_engine
from rtseg.backends.engine import Shapes
from rtseg.core.errors import UsageError
from rtseg.network.heads import MAX_LEAD
from rtseg.network.model import load_model

MODEL = load_model("soccer")
ENGINES = [("openvino", precision) for precision in ("fp32", "bf16", "fp16", "int8")] + [
    pytest.param(backend, precision, marks=pytest.mark.gpu)
    for backend, precisions in (("cuda", ("fp32", "fp16")), ("tensorrt", ("fp32", "fp16", "int8")))
    for precision in precisions
]


@pytest.fixture(scope="module")
def reference():
    if not find_spec("openvino"):
        return through_torch_on_the_cpu(MODEL, SHAPES, sample_frames()[0].planes)[0]
    return choice.open_engine(MODEL, SHAPES, "openvino", "fp32").infer(sample_frames()[0])


@pytest.mark.parametrize(("backend", "precision"), ENGINES)
def test_the_engine_contract(reference, backend, precision):
    if precision not in choice.offer(backend).precisions:
        pytest.skip(f"{backend} {precision} is not on this machine")
    engine = choice.open_engine(MODEL, SHAPES, backend, precision)
    assert (engine.backend, engine.precision) == (backend, precision)
    alone = [engine.infer(frame) for frame in sample_frames()]
    first = alone[0]
    assert first["picture"].shape == (544, 960, 3)
    assert (first["background"].shape, first["people"].shape, first["ball"].shape) == (
        (136, 240, 4),
        (272, 480),
        (272, 480),
    )
    assert set(first) == {"picture", *MODEL.usual_maps}
    assert (first["background"].max(2) == 0).all()
    assert first["background"].min() >= -MAX_LEAD
    assert_agrees(first, reference, precision)
    with ThreadPoolExecutor(engine.concurrency + 1) as pool:
        together = list(pool.map(engine.infer, sample_frames() * 4))
    for expected, found in zip(alone * 4, together, strict=True):
        assert all(np.allclose(found[name], expected[name], atol=1e-3) for name in expected)


def test_the_gpu_backends_steps_agree_with_openvino_when_run_on_the_cpu(reference):
    pytest.importorskip("segmentation_models_pytorch")
    assert_agrees(through_torch_on_the_cpu(MODEL, SHAPES, sample_frames()[0].planes)[0], reference, "fp32")


@pytest.fixture
def machine(monkeypatch):
    offers = {
        "tensorrt": choice.Offer(obstacle="install the gpu extra"),
        "cuda": choice.Offer(("fp16", "fp32")),
        "openvino": choice.Offer(("int8", "fp32")),
    }
    monkeypatch.setattr(choice, "offer", offers.get)


def test_auto_takes_the_fastest_backend_that_has_the_precision(machine):
    assert choice.choices("auto", "auto") == [("cuda", "fp16"), ("openvino", "int8")]
    assert choice.choices("auto", "int8") == [("openvino", "int8")]


@pytest.mark.parametrize(
    ("backend", "precision", "remedy"),
    [("tensorrt", "auto", "gpu extra"), ("openvino", "fp16", "one of int8, fp32"), ("auto", "bf16", "--precision")],
)
def test_what_cannot_be_had_is_an_error_that_names_the_remedy(machine, backend, precision, remedy):
    with pytest.raises(UsageError, match=remedy):
        choice.open_engine(MODEL, SHAPES, backend, precision)


def test_a_compiled_graph_is_kept_and_a_damaged_one_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr("rtseg.backends.compiled.user_cache_path", lambda _: tmp_path)
    picture = np.random.default_rng(0).integers(0, 256, (1, 64, 64, 3), np.uint8)

    def people():
        return open_engine(load_model("soccer"), Shapes((64, 64)), "openvino", "auto").run(picture)[0]["people"]

    first = people()
    (kept,) = (tmp_path / "compiled").iterdir()
    whole, written_ns = kept.read_bytes(), kept.stat().st_mtime_ns
    assert np.array_equal(people(), first)
    assert kept.stat().st_mtime_ns == written_ns
    kept.write_bytes(whole[:100_000] + bytes(500_000) + whole[600_000:])
    assert np.array_equal(people(), first)
