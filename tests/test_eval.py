import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from exports import save
from helpers import SAMPLE, decode, sample_pictures

import rtseg
from rtseg import Label
from rtseg.evaluation.pixels import PixelScorer, softmax
from rtseg.network.model import load_model

TRUTH = json.loads(SAMPLE.with_suffix(".json").read_text())


def test_eval_scores_a_labelled_clip(cli, short_clip):
    Path("a.mp4").write_bytes(short_clip.read_bytes())
    Path("a.json").write_text(json.dumps(TRUTH[:12]))
    status, out, _ = cli("eval", "a.mp4", "--stability", "--report", "r.json")
    scores = json.loads(Path("r.json").read_text())["sets"]["a.mp4"]["a"]
    assert status == 0
    assert "people_f1" in out
    assert scores["people_f1"] > 0.9 > 0.01 > scores["flicker"]


def test_eval_scores_a_yolo_folder(cli):
    for folder in ("val/images", "val/labels"):
        Path(folder).mkdir(parents=True)
    Path("data.yaml").write_text("names: [player, ball]")
    cv2.imwrite("val/images/a.png", sample_pictures()[0][..., ::-1])
    rows = [
        (found["class"] == "ball", (x + w / 2) / 1280, (y + h / 2) / 720, w / 1280, h / 720)
        for found in TRUTH[0]["people"]
        for x, y, w, h in [found["box"]]
    ]
    np.savetxt("val/labels/a.txt", rows, "%d %f %f %f %f")
    assert cli("eval", "val", "--report", "r.json")[0] == 0
    scores = json.loads(Path("r.json").read_text())["sets"]["val"]["val"]
    assert scores["people_ap50"] > 0.85
    assert scores["ball_f1"] == 1


@pytest.fixture
def masked():
    save("set/classes.txt", "\n".join(map(str, tuple(Label)[: Label.PERSON])))
    for n, mask in enumerate(decode(SAMPLE.with_name("match.labels.mkv"), "gray", 2)[0]):
        save(f"set/images/{n}.png", sample_pictures()[n])
        save(f"set/masks/{n}.png", mask)


def test_eval_scores_and_draws_a_dataset_with_masks(cli, masked):
    assert cli("eval", "set", "--report", "r.json", "--figures", "figures")[0] == 0
    details = json.loads(Path("r.json").read_text())["details"]["set"]["set"]
    assert min(details["pixels"][score]["ground"] for score in ("iou", "dice", "pixel_ap")) > 0.95
    assert details["pixels"]["iou"]["player"] > 0.65
    assert details["pixels"]["boundary_iou_0.5"]["ground"] < details["pixels"]["boundary_iou_2"]["ground"]
    assert np.sum(details["confusion"]["counts"]) == 2 * 1280 * 720
    assert details["objects"]["player"]["ap50"] > details["objects"]["player"]["ap"] > 0.2
    assert all(cv2.imread(f"figures/set.{kind}.png").std() > 10 for kind in ("confusion", "pr", "worst"))
    assert "--overwrite" in cli("eval", "set", "--figures", "figures")[2]


def test_labels_with_other_classes_are_refused(cli, masked):
    save("other.txt", "\n".join("abcdefghij"))
    status, _, err = cli("eval", "set", "--classes", "other.txt")
    assert (status, "the model knows" in err) == (2, True)


@pytest.mark.slow
def test_accuracy_is_plotted_against_fps_for_each_model_and_size(cli, masked, short_clip):
    options = "--plot p.png --sizes 256x160,960x544 --report r.json"
    assert cli("eval", "set", *options.split(), "--clip", short_clip)[0] == 0
    points = json.loads(Path("r.json").read_text())["tradeoff"]
    assert [point["model"] for point in points] == ["soccer", "soccer", "supercup", "supercup"]
    assert points[1]["accuracy"] > points[0]["accuracy"]
    assert cv2.imread("p.png").std() > 10


def test_eval_scores_a_motchallenge_folder_of_frames(cli):
    pytest.importorskip("trackeval")
    rows = ["1,99,0,0,50,50,0,1,1"]
    for n, picture in enumerate(sample_pictures()):
        save(f"seq/img1/{n + 1:06d}.jpg", picture)
        people = [found["box"] for found in TRUTH[n]["people"] if found["class"] != "ball"]
        rows += [",".join(map(str, [n + 1, number, *box, 1, 1, 1])) for number, box in enumerate(people)]
    save("seq/gt/gt.txt", "\n".join(rows))
    assert cli("eval", "seq", "--report", "r.json")[0] == 0
    scores = json.loads(Path("r.json").read_text())["sets"]["seq"]["seq"]
    assert scores["idf1"] > 80 and scores["hota"] > 55


@pytest.mark.parametrize("name", ["Ball", "football", "Soccer Ball"])
def test_a_user_s_class_is_the_ball_however_it_is_spelled(name):
    """The model's class for a team stands in, because the sample shows many of them and only one may be the ball."""
    shutil.copytree(load_model("supercup").folder, "mine")
    text = Path("mine/model.json").read_text()
    Path("mine/model.json").write_text(text.replace('"ball"', '"spare"').replace('"team_a"', json.dumps(name)))
    results = list(rtseg.segment(SAMPLE, model="mine", duration_s=0.2))
    named = [found for result in results for found in result.objects if found.class_name == name]
    assert named == [result.ball for result in results if result.ball] != []


def test_a_class_that_ranks_well_and_loses_the_argmax_is_flagged():
    truth = np.zeros((40, 40), np.uint8)
    truth[10:14, 10:14] = 1
    logits = np.dstack([np.full(truth.shape, 3.0), 5.0 * truth - 4]).astype(np.float32)
    scorer = PixelScorer(("ground", "ball"))
    scorer.add(truth, logits.argmax(2).astype(np.uint8), softmax(logits))
    assert (scorer.table()["pixel_ap"]["ball"], scorer.table()["iou"]["ball"], scorer.lost_classes()) == (
        1,
        0,
        ["ball"],
    )
