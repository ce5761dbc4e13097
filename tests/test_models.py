"""Models' folders, heads by name, and networks for other tasks than segmentation."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from contract import through_torch_on_the_cpu
from helpers import ROOT, SAMPLE

import rtseg
from rtseg.backends.choice import Engines, open_engine
from rtseg.backends.engine import Shapes
from rtseg.network import heads
from rtseg.network.model import SHIPPED_MODELS, load_model, shipped_models
from rtseg.network.reduction import reduce

FIRST_RELEASE = "dfdd5e1"


def released_model(name):
    """The folder as the first release wrote it, in format 2."""
    command = ["git", "-C", ROOT, "archive", f"{FIRST_RELEASE}:rtseg/models/{name}", "-o", Path("m.tar").resolve()]
    if not shutil.which("git") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the repository's history")
    shutil.unpack_archive("m.tar", "released")
    return Path("released")


def rewrite(folder, **changes):
    path = Path(folder, "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(("name", "its_heads"), [("soccer", 6), ("supercup", 1)])
def test_a_released_model_opens_and_runs(name, its_heads):
    assert len(load_model(released_model(name)).heads) == its_heads
    result = next(rtseg.segment(SAMPLE, model="released", anomalies=True))
    assert (result.mask == rtseg.Label.GROUND).mean() > 0.4
    assert sum(found.class_name.startswith("team_") for found in result.objects) >= 8


def test_a_description_is_read_as_it_was_written_and_may_gain_classes():
    soccer = load_model("soccer")
    replace(soccer, folder=Path(), classes=(*soccer.classes, "steward", "flag")).describe()
    found = load_model(".")
    assert (found.heads, found.options, found.classes[-1]) == (soccer.heads, soccer.options, "flag")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"format_version": 99}, "newer"), ({"classes": ["ball"]}, "must begin"), ({"input_size": 3}, "damaged")],
)
def test_a_wrong_description_names_the_cause(changes, cause):
    shutil.copy(SHIPPED_MODELS / "soccer/model.json", ".")
    rewrite(".", **changes)
    with pytest.raises(rtseg.UsageError, match=cause):
        load_model(".")


def test_a_new_head_is_a_map_under_its_own_name_and_an_optional_one_is_left_out():
    model = replace(load_model("soccer"), heads=("logits", "detail", "new", "foreign"))
    assert model.usual_maps == ("background", "people", "ball", "ball_centres", "new")
    assert model.heads_for() == ("logits", "detail", "new")
    assert model.heads_for(["foreign", "ball"]) == ("detail", "foreign")


@pytest.mark.parametrize("reduction", heads.Reduction)
def test_the_cpu_and_the_gpu_s_steps_reduce_alike(reduction):
    torch = pytest.importorskip("torch")
    from rtseg.backends import device_steps

    batch = np.random.default_rng(0).normal(0, 4, (2, 5, 7, 9)).astype(np.float32)
    wanted = heads.Map("head", reduction, first=3, count=4)
    expected = device_steps.reduce(torch.from_numpy(batch), wanted).numpy()
    np.testing.assert_allclose([reduce(head, wanted) for head in batch], expected, atol=1e-6)


@pytest.mark.slow
def test_a_small_network_for_another_task_is_exported_and_runs_in_batches(monkeypatch):
    pytest.importorskip("nncf")
    import small_network

    from rtseg.backends.onnx_graphs import tensorrt_graph
    from rtseg.network.modules import ARCHITECTURES

    monkeypatch.setitem(ARCHITECTURES, "small", "small_network:SmallNetwork")
    pictures = small_network.PICTURES
    small_network.export_small_network()
    with pytest.raises(rtseg.UsageError, match="for reading"):
        load_model("m")
    model, shapes = load_model("m", "reading"), Shapes((16, 24), batch=4)
    expected = through_torch_on_the_cpu(model, shapes, [pictures[2:]])
    main = open_engine(model, shapes, "openvino", "int8")
    for engine, tolerance in (
        (main, 0.05),
        (Engines().open_beside(main, replace(model, has_int8=False), shapes), 1e-4),
    ):
        found = engine.run(pictures)
        assert [(each["cells"].shape, each["digits"].shape) for each in found] == [((12, 8, 2), (10,))] * 6
        for ours, theirs in zip(found[2:], expected, strict=True):
            assert all(np.allclose(ours[name], theirs[name], atol=tolerance) for name in theirs)
    assert main.run(pictures[:0]) == []
    for precision in ("fp32", "fp16", "int8"):
        graph = pytest.importorskip("onnx").load_from_string(tensorrt_graph(model, precision, shapes))
        pytest.importorskip("onnx.checker").check_model(graph, full_check=True)


def test_training_starts_from_a_model_that_lacks_a_head_or_has_one_more():
    pytest.importorskip("segmentation_models_pytorch")
    from rtseg.network.modules import load_network
    from rtseg.training.recipe import read_recipe
    from rtseg.training.start import starting_network

    for start, other in (("soccer", "supercup"), ("supercup", "soccer")):
        model, wanted = load_model(start), load_model(other)
        recipe = replace(read_recipe(ROOT / "engines/supercup/recipe.toml"), start_from=start, encoder=model.encoder)
        ours = starting_network(recipe, wanted.architecture, wanted.classes, True).state_dict()
        theirs = load_network(model).state_dict()
        assert all(ours[name].equal(theirs[name]) for name in ours if name.startswith("encoder."))
        assert ours["segmentation_head.0.bias"][:4].equal(theirs["segmentation_head.0.bias"][:4])


def test_only_segmentation_models_are_offered_as_models():
    assert shipped_models() == ["soccer", "supercup"]
