"""Training plain models, and running those that users saved themselves."""

import json
import os
import pickle
import shutil
from pathlib import Path
from unittest.mock import Mock, patch

import cv2
import exports
import numpy as np
import pytest
from contract import through_torch_on_the_cpu
from exports import save, scenes
from helpers import ROOT, read_tracks

import rtseg
from rtseg.backends.choice import offer, open_engine
from rtseg.backends.engine import Shapes
from rtseg.core.files import locking
from rtseg.network.model import load_model
from rtseg.video.frame import Frame

pytest.importorskip("segmentation_models_pytorch")
import segmentation_models_pytorch as smp
import torch
from safetensors.torch import save_file

from rtseg.datasets.folder import open_dataset
from rtseg.training.plain import losses
from rtseg.training.plain.task import PlainTask, with_outlines
from rtseg.training.recipe import read_recipe

RECIPE = 'dataset = "set"\ninput_size = [160, 128]\ncrop = [96, 96]\nbatch = 4\nlearning_rate = 0.01\n'
SHAPES = Shapes((160, 128), frame_size=(160, 128))


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("rtseg.network.imported.user_cache_path", lambda _: tmp_path / "cache")


def logits_on_every_backend(model):
    """The GPU backends' own graph and network, computed on the CPU."""
    frame = Frame.from_rgb(scenes()[0][0])
    yield open_engine(model, SHAPES, "openvino", "fp32").infer(frame)
    yield from through_torch_on_the_cpu(model, SHAPES, frame.planes)


@pytest.mark.parametrize("seed", range(3))
def test_the_losses_equal_the_libraries(seed):
    torch.manual_seed(seed)
    logits, masks = torch.randn(2, 4, 8, 8), torch.randint(3, (2, 8, 8))
    wanted = torch.nn.functional.one_hot(masks, 4).permute(0, 3, 1, 2).float()
    expected = [torch.nn.BCEWithLogitsLoss()(logits, wanted), smp.losses.DiceLoss("multilabel")(logits, wanted)]
    torch.testing.assert_close(
        list(losses.loss_terms(logits.permute(0, 2, 3, 1), masks, torch.ones(4), True)), expected
    )
    masks[0, :3] = 255
    weights = losses.class_weights("weighted_ce_dice", np.array([90, 9, 1, 0]))
    assert weights.tolist() == pytest.approx([100 / 90, 100 / 9, 100, 0])
    dice = smp.losses.DiceLoss("multiclass", ignore_index=255)(logits, masks)
    expected = [torch.nn.CrossEntropyLoss(weights, ignore_index=255)(logits, masks), dice]
    torch.testing.assert_close(list(losses.loss_terms(logits.permute(0, 2, 3, 1), masks, weights, False)), expected)


@pytest.mark.slow
def test_a_model_is_fine_tuned_resumed_scored_and_run(cli, monkeypatch):
    monkeypatch.setattr("rtseg.training.loop.CHECKPOINT_STEPS", 40)
    exports.coco("set")
    Path("r.toml").write_text(RECIPE)
    with monkeypatch.context() as patched:
        patched.setattr("rtseg.cli.train.write_curves", Mock(side_effect=KeyboardInterrupt))
        assert cli("train", "r.toml", "--from", "soccer", "--steps", 80, "-o", "work")[0] == 130
    status, _, err = cli("train", "r.toml", "--from", "soccer", "--steps", 80, "-o", "work", "--loss", "bce_dice")
    assert (status, "another loss" in err) == (2, True)
    status, out, _ = cli("train", "r.toml", "--from", "soccer", "--steps", 80, "-o", "work")
    assert (status, "step 40/" in out, "step 80/" in out) == (0, False, True)
    assert [row["step"] for row in read_tracks("work/history.csv")] == ["40", "80"]
    assert cv2.imread("work/curves.png").std() > 10

    status, out, _ = cli("eval", "set", "--model", "work/model", "--report", "e.json")
    scores = json.loads(Path("e.json").read_text())["sets"]["set"]["set"]
    assert (status, "2 pictures (test)" in out) == (0, True)
    assert min(scores["miou"], scores["map50"]) > 0.75
    exported = Path("work/model/model.json").stat().st_mtime_ns
    assert "--overwrite" in cli("train", "r.toml", "--from", "soccer", "--steps", 90, "-o", "work")[2]
    assert Path("work/model/model.json").stat().st_mtime_ns == exported
    for precision in offer("openvino").precisions:
        arguments = "--model", "work", "--precision", precision, "--anomalies", "--overwrite"
        assert cli("run", "set/pictures/0.png", *arguments)[0] == 0
        assert {"cone", "'=bib, red"} <= {row["class"] for row in read_tracks("0.tracks.csv")}
    first, second = logits_on_every_backend(load_model("work"))
    assert (first["logits"].argmax(2) == second["logits"].argmax(2)).mean() > 0.99


@pytest.mark.slow
def test_a_bare_folder_trains_the_full_network_on_any_encoder(cli, monkeypatch):
    monkeypatch.setattr("rtseg.training.export.CALIBRATION_PICTURES", 2)
    exports.cvat("set/train")
    options = "--architecture unetplusplus --encoder tu-tf_mobilenetv3_small_minimal_100 --input-size 160x128"
    assert cli("train", "set", *options.split(), "--from", "random", "--steps", 1)[0] == 0
    (result,) = rtseg.segment("set/train/JPEGImages/0.png", model="runs/set/model")
    shutil.copytree("runs/set/model", "copy")
    for path in [*Path("set/train").glob("*/*.png")]:
        path.rename(path.with_stem(f"renamed{path.stem}"))
    assert "2 pictures (test)" in cli("eval", "set", "--model", "copy")[1]
    assert (result.mask.shape, tuple(result.classes.values())) == ((128, 160), exports.CLASSES)


@pytest.mark.slow
def test_a_run_does_not_resume_on_labels_that_moved(cli):
    exports.palette_masks("set")
    Path("r.toml").write_text(RECIPE + 'steps = 1\nstart_from = "random"')
    with patch("rtseg.cli.train.export", side_effect=KeyboardInterrupt):
        assert cli("train", "r.toml")[0] == 130
    save("set/masks/3.png", scenes()[3][1][::-1])
    status, _, err = cli("train", "r.toml")
    assert (status, "another labelling" in err) == (2, True)


@pytest.mark.parametrize("command", ["train", "crossval"])
def test_two_runs_cannot_share_a_working_folder(cli, command):
    exports.yolo("set")
    with locking(Path("work"), is_folder=True):
        assert cli(command, "set", "-o", "work")[::2] == (2, "rtseg: work: another run is writing it\n")


@pytest.mark.slow
def test_boxes_become_model_labelled_masks():
    exports.yolo("set", as_boxes=True)
    (picture,), census = with_outlines(open_dataset(Path("set")).pictures[:1], 3, Path("masks"))
    assert not census.bare_boxes.any()
    assert (picture.read()[1].mask == np.array([2, 0, 1])[scenes()[0][1]]).mean() > 0.97


@pytest.mark.slow
def test_label_follows_edited_labels_and_keeps_a_retouched_mask(cli):
    for part in ("train", "val"):
        save(f"set/images/{part}/a.png", scenes()[0][0])
        save(f"set/labels/{part}/a.txt", "")
    for _, x0, y0, x1, y1 in scenes()[0][2]:
        save("set/labels/train/a.txt", f"0 {(x0 + x1) / 320} {(y0 + y1) / 256} {30 / 160} {36 / 128}")
        assert cli("label", "set", "-o", "masks")[0] == 0
        mask = cv2.imread("masks/train/a.png", cv2.IMREAD_UNCHANGED)
        assert mask.sum() == mask[y0:y1, x0:x1].sum() > 0.9 * 30 * 36
    assert not cv2.imread("masks/val/a.png", cv2.IMREAD_UNCHANGED).any()
    save("masks/train/a.png", 2 * mask)
    status, _, err = cli("label", "set", "-o", "masks")
    assert (status, "retouched" in err, cv2.imread("masks/train/a.png", cv2.IMREAD_UNCHANGED).max()) == (2, True, 2)
    assert cli("label", "set", "-o", "masks", "--overwrite")[0] == 0
    assert np.array_equal(cv2.imread("masks/train/a.png", cv2.IMREAD_UNCHANGED), mask)


@pytest.mark.parametrize("tool", ["cvat", "yolo", "coco"])
def test_a_task_gives_the_same_batch_once_pickled_for_a_spawned_worker(tool):
    getattr(exports, tool)("set")
    Path("r.toml").write_text(RECIPE)
    dataset = open_dataset(Path("set"))
    pictures, census = with_outlines(dataset.pictures, 3, Path("masks"))
    task = PlainTask(read_recipe(Path("r.toml")), dataset.classes, pictures, census, ["train"] * len(pictures))
    torch.testing.assert_close(pickle.loads(pickle.dumps(task)).batch(3), task.batch(3))


@pytest.mark.slow
def test_crossval_resumes_and_a_seed_repeats(cli):
    exports.yolo("set")
    Path("r.toml").write_text(RECIPE + 'steps = 3\nstart_from = "random"')
    arguments = (
        "crossval",
        "r.toml",
        "--folds",
        2,
        "--losses",
        "ce_dice",
        "--seeds",
        "0,1",
        "--seed-folds",
        1,
        "-o",
        "cv",
    )
    assert cli(*arguments)[0] == 0
    report, kept = json.loads(Path("cv/crossval.json").read_text()), Path("cv/ce_dice.fold1.seed0.json").stat()
    means = [run["scores"]["iou"]["mean"] for run in report["runs"]]
    expected = {"mean": np.mean(means[:2]), "deviation": np.std(means[:2], ddof=1), "runs": 2}
    assert report["across_folds"]["ce_dice"]["iou"]["mean"] == pytest.approx(expected)
    assert report["runs"][0]["scores"] != report["runs"][2]["scores"]
    Path("cv/ce_dice.fold0.seed1.json").unlink()
    assert cli(*arguments)[0] == 0
    assert json.loads(Path("cv/crossval.json").read_text()) == report
    assert Path("cv/ce_dice.fold1.seed0.json").stat().st_mtime_ns == kept.st_mtime_ns


@pytest.mark.parametrize(("form", "classes"), [("safetensors", 3), ("checkpoint", 1), ("pretrained", 3)])
def test_a_user_s_own_unet_plus_plus_gives_its_own_logits(cli, form, classes):
    torch.manual_seed(0)
    encoder = "tu-resnet10t" if form == "pretrained" else "resnet18"
    network = smp.UnetPlusPlus(
        encoder, encoder_weights=None, decoder_channels=(24, 16, 8, 8, 8), classes=classes
    ).eval()
    path = {"safetensors": "net.safetensors", "checkpoint": "net.pth", "pretrained": "net"}[form]
    if form == "safetensors":
        save_file(network.state_dict(), path)
        save("net.json", json.dumps({"class_names": exports.CLASSES}))
    elif form == "checkpoint":
        torch.save({"epoch": 3, "state_dict": {f"module.{k}": v for k, v in network.state_dict().items()}}, path)
    else:
        network.save_pretrained(path)
    for outputs in logits_on_every_backend(load_model(path)):
        pixels = (outputs["picture"] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        expected = network(torch.from_numpy(pixels).float().permute(2, 0, 1)[None])[0].permute(1, 2, 0).detach().numpy()
        assert (outputs["logits"] if classes > 1 else np.diff(outputs["logits"])) == pytest.approx(expected, abs=2e-3)
    save("a.png", scenes()[0][0])
    assert cli("run", "a.png", "--model", path, "--input-size", "160x128")[0] == 0
    assert "no INT8 graph" in cli("run", "a.png", "--model", path, "--precision", "int8", "--overwrite")[2]


def test_a_pickled_network_is_refused_and_not_run(cli):
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save({"model": Trap()}, "net.pt")
    save("a.png", scenes()[0][0])
    status, _, err = cli("run", "a.png", "--model", "net.pt")
    assert (status, "state_dict" in err, Path("ran").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("line", "cause"), [("stepz = 3", "stepz"), ('loss = "l2"', "loss must be"), ('encoder = "nope"', "nope")]
)
def test_a_wrong_recipe_is_one_line(cli, line, cause):
    exports.yolo("set")
    Path("r.toml").write_text(RECIPE + line)
    status, _, err = cli("train", "r.toml")
    assert (status, err.count("\n"), cause in err) == (2, 1, True)


def test_the_study_s_recipe_is_its_exact_network():
    from rtseg.network.modules import build_network

    recipe = read_recipe(ROOT / "engines/supercup/resnet34.toml")
    networks = (
        build_network(recipe.architecture, recipe.encoder, 10),
        smp.UnetPlusPlus(encoder_weights=None, classes=10),
    )
    ours, theirs = ([weight.shape for weight in network.parameters()] for network in networks)
    assert ours == theirs
