import csv
import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ROOT, SAMPLE, decode, sample_pictures

import rtseg
from rtseg import Label
from rtseg.masks.edges import HALF, soft_coverage
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.frame import Frame
from rtseg.video.source import HeldFrames


@pytest.mark.parametrize("seed", range(4))
def test_an_edge_that_the_network_misplaces_moves_to_where_the_colour_changes(seed):
    rng = np.random.default_rng(seed)
    centre, truth = rng.integers(50, 78, 2), np.zeros((128, 128), np.uint8)
    cv2.circle(truth, centre.tolist(), 30, 1, -1)
    picture = np.where(truth[..., None], (200, 30, 40), (70, 130, 50)) + rng.integers(-6, 7, (128, 128, 3))
    y, x = (np.mgrid[:32, :32] + 0.5) * 4 - 0.5
    logits = (0.6 * (32 - np.hypot(x - centre[0], y - centre[1]))).astype(np.float32)  # two pixels too wide
    coverage = soft_coverage(logits, *Frame.from_rgb(picture.astype(np.uint8)).planes)
    unrefined = cv2.resize(logits, (128, 128)) > 0
    assert ((coverage >= HALF) != truth).sum() < 0.4 * (unrefined != truth).sum()
    assert (coverage[centre[1], centre[0]], coverage[0, 0]) == (255, 0)


def test_a_close_up_s_mask_and_instances_are_refined_alike_and_only_at_the_edges():
    picture, truth = sample_pictures()[0], decode(SAMPLE.with_name("match.labels.mkv"), "gray", 1)[0][0]
    boxes = [person["box"] for person in json.loads(SAMPLE.with_suffix(".json").read_text())[0]["people"]]
    x, y, w, h = max(boxes, key=lambda box: box[3])
    zoom = 360 / h
    closer = np.array([[zoom, 0, 640 - zoom * (x + w / 2)], [0, zoom, 360 - zoom * (y + h / 2)]])
    source = HeldFrames([Frame.from_rgb(cv2.warpAffine(picture, closer, (1280, 720)))], "close-up")
    people = cv2.warpAffine((truth > Label.BALL).astype(np.float32), closer, (1280, 720)) > 0.5
    found = []
    for refines_edges in (False, True):
        (result,) = Pipeline(source, Settings(), with_instances=True, refines_edges=refines_edges).results()
        found.append(result.mask > Label.BALL)
        assert (found[-1] != people).sum() < 0.3 * people.sum()
        assert np.array_equal(result.instances > 0, result.mask >= Label.BALL)
    assert 0 < (found[0] != found[1]).sum() < 0.1 * people.sum()


@pytest.mark.parametrize("model", ["soccer", "supercup"])
def test_each_instance_is_its_row_of_the_tracks(cli, model):
    arguments = "--tracks", "t.csv", "--masks", "masks", "--instances", "instances", "--model", model
    assert cli("run", SAMPLE, "--duration", "0.4", *arguments)[0] == 0
    with open("t.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["frame"] == "9"]
    instances, mask = (cv2.imread(f"{name}/000009.png", cv2.IMREAD_UNCHANGED) for name in ("instances", "masks"))
    assert len(rows) >= instances.max() > 0
    assert len(np.unique(instances)) > 0.9 * sum(row["state"] == "seen" for row in rows)
    for number in np.unique(instances)[1:]:
        x, y, w, h = (float(rows[number - 1][name]) for name in "xywh")
        down, across = np.nonzero(instances == number)
        assert x - 2 < across.mean() < x + w + 2
        assert y - 2 < down.mean() < y + h + 2
        assert len(set(mask[down, across])) == 1


def test_the_matte_is_the_ground_with_soft_edges_and_those_of_all_classes_add_up(cli):
    assert cli("run", SAMPLE, "--duration", "0.2", "--matte", "ground.mkv")[0] == 0
    others = ",".join(str(label) for label in Label if label not in (Label.GROUND, Label.UNKNOWN))
    assert cli("run", SAMPLE, "--duration", "0.2", "--matte", "rest.mkv", "--matte-of", others)[0] == 0
    ground, rest = (decode(name, "gray")[0][4].astype(int) for name in ("ground.mkv", "rest.mkv"))
    truth = decode(SAMPLE.with_name("match.labels.mkv"), "gray", 5)[0][4]
    assert ((ground >= HALF) == (truth == Label.GROUND)).mean() > 0.98
    assert ground[truth >= Label.BALL].mean() < 50
    assert 0.001 < ((ground > 0) & (ground < 255)).mean() < 0.05
    assert np.abs(ground + rest - 255).max() <= 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--matte", "m", "--matte-of", "grass"), "'grass'; the classes are ground,"),
        (("--matte-of", "ground"), "needs --matte"),
        (("--instances", "i.mov"), "--instances writes a folder"),
    ],
)
def test_a_wrong_option_is_one_line_and_writes_nothing(cli, arguments, cause):
    status, _, error = cli("run", SAMPLE, *arguments)
    assert (status, cause in error, len(error.splitlines()), list(Path().iterdir())) == (2, True, 1, [])


def test_the_manual_s_graphic_lies_under_the_players():
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "graphics.md").read_text(), re.DOTALL)[1]
    names = {}
    exec(example.replace("samples/match.mp4", SAMPLE.as_posix()), names)
    changed = np.abs(names["keyed"].astype(int) - names["frame"]).max(2) > 40
    mask, under_graphic = names["result"].mask, names["graphic"] == 150
    assert changed[under_graphic & (mask == rtseg.Label.GROUND)].mean() > 0.9
    assert changed[under_graphic & (mask > Label.BALL)].mean() < 0.2
