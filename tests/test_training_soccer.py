import json
import pickle
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_CUT, decode, sample_pictures

import rtseg
from rtseg.core.geometry import box_iou
from rtseg.datasets.labelled import Shape
from rtseg.detect.instances import assign_pixels, decode_people
from rtseg.network import heads

pytest.importorskip("segmentation_models_pytorch")
import torch

from rtseg.training import depthwise, loop
from rtseg.training.soccer import cutouts, duels, losses, outlining, paste, repair, scenery, targets
from rtseg.training.soccer.completion import complete
from rtseg.training.soccer.goals import mark_projected_goals
from rtseg.training.soccer.kits import Kit
from rtseg.training.soccer.sample import (
    ADVERTISEMENT,
    AUDIENCE,
    BACKGROUND,
    GOAL_BAR,
    GROUND,
    KEEPER,
    PERSON,
    PLAYER,
    without_objects,
)
from rtseg.training.soccer.sheets import pack_sheet
from rtseg.training.soccer.store import Store
from rtseg.training.soccer.teacher import Opinion

RECIPE = """
name = "tiny"
encoder = "tu-mobilenetv4_conv_small.e2400_r224_in1k"
input_size = [960, 544]
steps = {steps}
batch = 2
teacher = "tu-mobilenetv4_conv_small.e2400_r224_in1k"
teacher_steps = 1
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


def scene(*boxes, size=(128, 160)):
    """Grass with a rectangle for each person. Later ones stand in front, and each one's red is his number."""
    crop = without_objects(np.zeros((*size, 3), np.uint8), GROUND)
    for x0, y0, x1, y1 in boxes:
        number = crop.add_person(np.array([x0, y0, x1, y1]), PLAYER)
        crop.allowed[y0:y1, x0:x1], crop.owners[y0:y1, x0:x1], crop.image[y0:y1, x0:x1, 0] = PLAYER, number, number
    return crop


def test_a_pixel_is_judged_only_by_its_set_of_classes():
    allowed = torch.tensor([0, 0, 0, 0, 0, 0, 1, 1.0])[:, None, None].expand(1, 8, 2, 2)
    logits = [20 * torch.eye(8)[n, :, None, None].expand(1, 8, 2, 2) for n in (6, 7, 5)]
    loss = [losses.class_loss(each, allowed, torch.ones(8)).item() for each in logits]
    assert loss[:2] == pytest.approx([0, 0], abs=1e-4)
    assert loss[2] > 10


@pytest.mark.parametrize("seed", range(2))
def test_a_head_fitted_to_the_losses_decodes_to_two_overlapping_people_and_their_pixels(seed):
    x, y = 4 * np.random.default_rng(seed).integers(4, 12, 2)
    boxes = np.array([[x, y, x + 24, y + 56], [x + 12, y + 16, x + 40, y + 76]])
    crop = scene(*boxes)
    batch = torch.utils.data.default_collate([targets.make_targets(crop)])
    head = torch.zeros(1, heads.INSTANCE_CHANNELS, 32, 40, requires_grad=True)
    optimiser = torch.optim.Adam([head], 0.15)
    for step in range(150):
        optimiser.param_groups[0]["lr"] = 0.15 * (1 - step / 150)
        optimiser.zero_grad()
        sum(losses.instance_losses(head, batch)).backward()
        optimiser.step()
    cells = head[0].detach().permute(1, 2, 0).contiguous().numpy()
    people = decode_people(cells)
    people = people[people[:, heads.INSTANCE_SCORE] > 0.5]
    people = people[np.argsort(people[:, 0])]
    assert people[:, :4] == pytest.approx(boxes, abs=1)
    assert (people[:, heads.INSTANCE_ROLES].argmax(1) == 1).all()
    truth = crop.owners[::2, ::2]
    owners = assign_pixels(
        cells, np.where(truth, np.float32(5), np.float32(-5)), people[:, :4].copy(), people[:, 5:].copy()
    )
    assert np.array_equal(owners + 1, truth)


def test_somebody_with_no_box_is_not_judged():
    crop = scene((20, 20, 32, 48))
    crop.allowed[80:112, 80:100] = PLAYER | KEEPER
    centrality, score_weight, box_weight = np.moveaxis(targets.make_targets(crop)["cell_weights"], -1, 0)
    assert centrality.max() == centrality[8, 6] == 1
    assert score_weight[22, 22] == box_weight[22, 22] == 0
    assert (centrality[2, 30], score_weight[2, 30]) == (0, 1)


def test_a_pasted_person_is_hidden_by_whoever_stands_nearer():
    cutout = cutouts.Cutout(np.full((50, 24, 4), 255, np.uint8), KEEPER)
    for feet_row, wins in ((70, False), (90, True)):
        crop = scene((60, 30, 84, 80))
        number = paste.paste_person(crop, cutout, np.array([80.0, feet_row]), 50, np.random.default_rng(0))
        assert crop.owners[55, 79] == (number if wins else 1)
        assert crop.allowed[55, 79] == (KEEPER if wins else PLAYER)
        assert crop.owners[55, 87] == number


def test_a_stooping_player_keeps_his_legs_and_lowers_his_head():
    upright = cutouts.Cutout(np.full((100, 20, 4), 255, np.uint8), PLAYER)
    solid = duels.stooped(upright, 45).pixels[..., 3] > 0
    head_x, feet_x = (np.flatnonzero(row).mean() for row in solid[[0, -1]])
    assert solid[-40:].sum(1).tolist() == [20] * 40
    assert len(solid) == pytest.approx(50 + 60 * np.sqrt(0.5), abs=2)
    assert abs(head_x - feet_x) == pytest.approx(40 * np.sqrt(0.5), abs=3)
    assert cv2.connectedComponents(solid.view(np.uint8))[0] == 2


def test_most_duels_put_a_head_in_the_opponent_s_box():
    bank, heads_inside = cutouts.Bank([cutouts.Cutout(np.full((100, 24, 4), 255, np.uint8), PLAYER)]), 0
    for rng in map(np.random.default_rng, range(20)):
        crop = scene(size=(200, 240))
        duels.paste_duel(crop, bank, (Kit(rng), Kit(rng)), np.array([120.0, 170]), 100, rng)
        y, x = np.argwhere(crop.owners == 1)[:200].mean(0)
        x0, y0, x1, y1 = crop.people["box"][1]
        heads_inside += x0 < x < x1 and y0 < y < y1
        assert np.array_equal(crop.owners > 0, crop.allowed == PLAYER)
    assert heads_inside >= 10


@pytest.mark.parametrize("seed", range(6))
def test_drawn_scenery_is_never_a_goal_and_hides_nobody(seed):
    crop, rng = scene((60, 20, 80, 100)), np.random.default_rng(seed)
    crop.allowed[:60][crop.owners[:60] == 0] = AUDIENCE | ADVERTISEMENT
    scenery.draw_sky(crop, rng)
    assert (crop.allowed[60:][crop.owners[60:] == 0] == GROUND).all()
    scenery.draw_benches(crop, 40, rng)
    scenery.draw_near_line(crop, rng)
    assert crop.image[crop.owners == 0].any()
    assert not (crop.allowed & GOAL_BAR).any()
    assert (crop.allowed[20:100, 60:80] == PLAYER).all()
    assert (crop.image[21:100, 61:80] == (1, 0, 0)).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_sheet_keeps_each_box_and_label_with_its_pixels(seed):
    crop = scene(*((x, 20 + x // 2, x + 12, 50 + x // 2) for x in range(10, 300, 40)), size=(256, 320))
    sheet = pack_sheet(lambda: crop, 256, np.random.default_rng(seed))
    assert len(sheet.people) > len(crop.people)
    assert np.array_equal(sheet.allowed == PLAYER, sheet.image[..., 0] > 0)
    for number, box in enumerate(sheet.people["box"], 1):
        x, y, width, height = cv2.boundingRect((sheet.owners == number).view(np.uint8))
        assert box.tolist() == [x, y, x + width, y + height]


def sample_truth(frame):
    return decode(SAMPLE.with_name("match.labels.mkv"), "gray", frame + 1)[0][frame]


def test_a_goal_is_labelled_from_the_pitch_s_lines_and_ruled_out_elsewhere():
    frame = SAMPLE_CUT + 10
    sample = without_objects(sample_pictures(frame + 1)[frame], BACKGROUND)
    assert mark_projected_goals(sample)
    is_goal = sample_truth(frame) == rtseg.Label.GOAL_BAR
    assert cv2.dilate(is_goal.view(np.uint8), np.ones((3, 3), np.uint8))[sample.allowed == GOAL_BAR].mean() > 0.9
    assert (sample.allowed[is_goal] & GOAL_BAR > 0).mean() > 0.9
    assert (sample.allowed & GOAL_BAR > 0).sum() < 3 * is_goal.sum()


def test_a_picture_with_no_pitch_keeps_its_labels():
    sample = without_objects(np.random.default_rng(0).integers(0, 256, (360, 640, 3), np.uint8), BACKGROUND)
    assert not mark_projected_goals(sample)
    assert (sample.allowed == BACKGROUND).all()


def test_a_person_painted_as_a_board_is_doubted_and_the_boards_are_not():
    allowed = np.full((200, 300), GROUND, np.uint16)
    allowed[:30], allowed[80:120, 100:115] = ADVERTISEMENT, ADVERTISEMENT
    repair.doubt_islands(allowed)
    assert (allowed[:30] == ADVERTISEMENT).all()
    assert (allowed[80:120, 100:115] & PERSON == PERSON).all()


@pytest.mark.slow
def test_loose_boxes_become_outlines_with_tight_boxes():
    people = [p for p in json.loads(SAMPLE.with_suffix(".json").read_text())[0]["people"] if p["class"] != "ball"]
    tight = np.array([(x, y, x + w, y + h) for x, y, w, h in (person["box"] for person in people)])
    sample, shapes = without_objects(sample_pictures()[0], GROUND), [Shape(0, box + (-4, -4, 4, 4)) for box in tight]
    is_outlined = outlining.outline_loose_boxes(sample, shapes, [PLAYER] * len(shapes), Path("cache"))
    assert is_outlined.mean() > 0.7
    assert np.median(box_iou(sample.people["box"], tight[is_outlined]).diagonal()) > 0.75


def test_the_teacher_fills_in_what_a_set_leaves_out_and_a_disagreement_is_not_taught():
    own, seen = scene((20, 60, 40, 110)), scene((20, 60, 40, 110))
    own.allowed[:40], own.people["roles"] = BACKGROUND, PLAYER | KEEPER
    own.allowed[own.owners == 1] = PLAYER | KEEPER
    seen.allowed[:20], seen.allowed[20:50], seen.allowed[seen.owners == 1] = AUDIENCE, ADVERTISEMENT, PERSON
    detection = np.array([[20, 60, 40, 110, 0.9, 0, 0.01, 0.99]])
    done = complete(own, Opinion(seen.allowed, seen.owners, detection, np.zeros((0, 3))), "yolo_polygons")
    assert done.allowed[[10, 30, 45, 55, 80], 30].tolist() == [
        AUDIENCE,
        ADVERTISEMENT,
        ADVERTISEMENT | GROUND,
        GROUND,
        KEEPER,
    ]


@pytest.mark.parametrize(("height", "count"), [(30, 2), (90, 1)])
def test_the_teacher_adds_people_to_a_wide_view_only_and_never_redraws_the_set_s_own(height, count):
    own, seen = scene((20, 20, 30, 20 + height)), scene((22, 20, 34, 20 + height), (80, 20, 90, 50))
    own.allowed[:, 70:] |= PERSON
    seen.allowed[seen.owners > 0] = PERSON
    detections = np.c_[seen.people["box"], np.tile([0.9, 0, 1, 0], (2, 1))]
    done = complete(own, Opinion(seen.allowed, seen.owners, detections, np.zeros((0, 3))), "yolo_loose_boxes")
    assert done.people["box"].tolist() == [[20, 20, 30, 20 + height], [80, 20, 90, 50]][:count]
    assert np.array_equal(done.owners == 1, own.owners == 1)


def test_a_store_reaches_a_spawned_worker_without_its_pixels():
    crop = scene((20, 20, 32, 48))
    store = Store(Path("samples"), [scene, lambda: crop])
    assert len(store[0].people) == 0
    packed = pickle.dumps(store)
    assert len(packed) < 2000
    for name, array in vars(pickle.loads(packed)[1]).items():
        assert np.array_equal(array, getattr(crop, name))


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (5, 2)])
def test_the_fast_depthwise_gradients_equal_torch_s(size, stride):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Conv2d(6, 6, size, stride, size // 2, groups=6, bias=False), torch.randn(2, 6, 9, 8)
    wanted = [inputs.requires_grad_(), layer.weight]
    plain = torch.autograd.grad(layer(inputs).square().sum(), wanted)
    depthwise.speed_up_on_cpu(layer)
    assert type(layer) is not torch.nn.Conv2d
    torch.testing.assert_close(torch.autograd.grad(layer(inputs).square().sum(), wanted), plain)


@pytest.mark.slow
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

    monkeypatch.setattr("rtseg.training.soccer.task.CROP_SIZES", ((128, 128),))
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    monkeypatch.setattr("rtseg.training.export.CALIBRATION_PICTURES", 2)
    for steps, foreign_steps, reported in ((2, 0, ["step 1/1", "step 2/2"]), (4, 1, ["step 4/4", "step 1/1"])):
        Path("recipe.toml").write_text(RECIPE.format(steps=steps, foreign_steps=foreign_steps))
        status, out, _ = cli("train", "recipe.toml", "--data", ".", "-o", "work", "--overwrite")
        assert status == 0
        assert [line.split(",")[0] for line in out.splitlines() if line.startswith("step")] == reported
    (result,) = rtseg.segment("set/images/a.png", model="work/model", anomalies=True)
    assert result.mask.shape == (720, 1280)
    frozen, with_head = (torch.load(f"work/{name}checkpoint.pt")[1][1] for name in ("", "foreign-4/"))
    assert all(torch.equal(tensor, with_head[name]) for name, tensor in frozen.items())

    for teacher, status in (("soccer", 0), ("supercup", 2)):
        taught = RECIPE.format(steps=1, foreign_steps=0).replace("teacher_steps = 1", "teacher_steps = 0")
        Path("taught.toml").write_text(re.sub('teacher = ".*"', f'teacher = "{teacher}"', taught))
        assert cli("train", "taught.toml", "--data", ".", "-o", teacher + "-taught")[0] == status

    status, _, error = cli("eval", "set", "--model", "work")
    assert (status, "was trained on these pictures" in error) == (2, True)

    np.savetxt("set/labels/a.txt", rows[1:], "%d %f %f %f %f")
    status, _, error = cli("train", "recipe.toml", "--data", ".", "-o", "work", "--overwrite")
    assert (status, "holds a run with another dataset" in error) == (2, True)
