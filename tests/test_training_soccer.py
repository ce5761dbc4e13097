import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import SAMPLE, decode, sample_pictures

import rtseg
from rtseg.detect import boxes
from rtseg.network import heads

pytest.importorskip("segmentation_models_pytorch")
import torch

from rtseg.training import depthwise, loop
from rtseg.training.soccer import losses, targets
from rtseg.training.soccer.sample import GROUND, KEEPER, PLAYER, Sample

PRIORS = np.array([[[12, 28], [26, 48]], [[32, 80], [72, 118]], [[84, 194], [178, 240]]], np.float32)
RECIPE = """
name = "tiny"
encoder = "tu-mobilenetv4_conv_small.e2400_r224_in1k"
input_size = [960, 544]
steps = {steps}
foreign_steps = {foreign_steps}
learning_rate = 0.003
seed = 0
class_weights = [1, 1, 1, 1, 5, 3, 2, 3]
[[sets]]
folder = "set"
format = "yolo_boxes"
share = 1
zoom = [0.8, 1.5]
labels = {{ 0 = ["player", "referee", "goalkeeper"], 1 = ["ball"] }}
"""


def test_a_pixel_is_judged_only_by_its_set_of_classes():
    allowed = torch.tensor([0, 0, 0, 0, 0, 0, 1, 1.0]).expand(1, 2, 2, 8)
    loss = [
        losses.class_loss(20 * torch.eye(8)[n].expand(1, 2, 2, 8), allowed, torch.ones(8)).item() for n in (6, 7, 5)
    ]
    assert loss[:2] == pytest.approx([0, 0], abs=1e-4)
    assert loss[2] > 10


@pytest.mark.parametrize("seed", range(3))
def test_training_and_inference_read_the_box_head_alike(seed):
    raw = np.random.default_rng(seed).normal(0, 0.3, (6, 7, 16)).astype(np.float32)
    raw[..., heads.OBJECTNESS :: heads.BOX_CHANNELS] = 2
    taught = losses._decode(torch.from_numpy(raw)[None], 8, torch.from_numpy(PRIORS[0]))[0, :, :4].numpy()
    assert boxes.decode(raw, 8, PRIORS[0])[:, :4] == pytest.approx(taught.clip(0, (56, 48, 56, 48)), abs=1e-3)


def test_the_best_prior_is_positive_and_a_person_with_no_box_is_not_judged():
    allowed = np.full((128, 128), GROUND, np.uint8)
    allowed[20:48, 20:32] = allowed[80:110, 80:100] = PLAYER | KEEPER
    crop = Sample(
        np.zeros((128, 128, 3), np.uint8), allowed, np.array([[20, 20, 32, 48, PLAYER, 1.0]]), np.zeros((0, 4))
    )
    states = targets.make_targets(crop, PRIORS)["boxes"][: 16 * 16 * 2, targets.STATE].reshape(16, 16, 2)
    assert np.argwhere(states == targets.POSITIVE).tolist() == [[3, 3, 0], [4, 2, 0], [4, 3, 0]]
    assert (states[11, 11] == targets.IGNORED).all()
    assert (states[2, 12] == targets.NEGATIVE).all()


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (5, 2)])
def test_the_fast_depthwise_gradients_equal_torch_s(size, stride):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Conv2d(6, 6, size, stride, size // 2, groups=6, bias=False), torch.randn(2, 6, 9, 8)
    wanted = [inputs.requires_grad_(), layer.weight]
    plain = torch.autograd.grad(layer(inputs).square().sum(), wanted)
    depthwise.speed_up_on_cpu(layer)
    assert type(layer) is not torch.nn.Conv2d
    torch.testing.assert_close(torch.autograd.grad(layer(inputs).square().sum(), wanted), plain)


def test_boxes_become_masks_training_resumes_and_the_model_runs(cli, monkeypatch):
    for folder in ("set/images", "set/labels"):
        Path(folder).mkdir(parents=True)
    cv2.imwrite("set/images/a.png", sample_pictures()[0][..., ::-1])
    people = json.loads(SAMPLE.with_suffix(".json").read_text())[0]["people"]
    rows = [
        (p["class"] == "ball", (x + w / 2) / 1280, (y + h / 2) / 720, w / 1280, h / 720)
        for p in people
        for x, y, w, h in [p["box"]]
    ]
    np.savetxt("set/labels/a.txt", rows, "%d %f %f %f %f")
    assert cli("label", "set", "-o", "work/masks/set")[0] == 0
    found = cv2.imread("work/masks/set/a.png", cv2.IMREAD_UNCHANGED) > 0
    truth = decode(SAMPLE.with_name("match.labels.mkv"), "gray", 1)[0][0] >= rtseg.Label.BALL
    assert (found & truth).sum() / (found | truth).sum() > 0.6

    monkeypatch.setattr("rtseg.training.soccer.task.BATCH_SHAPES", ((2, 128, 128),))
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    monkeypatch.setattr("rtseg.training.export.CALIBRATION_PICTURES", 2)
    for steps, foreign_steps, reported in ((2, 0, ["step 2/2"]), (4, 1, ["step 4/4", "step 1/1"])):
        Path("recipe.toml").write_text(RECIPE.format(steps=steps, foreign_steps=foreign_steps))
        status, out, _ = cli("train", "recipe.toml", "--data", ".", "-o", "work", "--overwrite")
        assert status == 0
        assert [line.split(",")[0] for line in out.splitlines() if line.startswith("step")] == reported
    (result,) = rtseg.segment("set/images/a.png", model="work/model", anomalies=True)
    assert result.mask.shape == (720, 1280)
    frozen, with_head = (torch.load(f"work/{name}checkpoint.pt")[1][1] for name in ("", "foreign-4/"))
    assert all(torch.equal(tensor, with_head[name]) for name, tensor in frozen.items())
