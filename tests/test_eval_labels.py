"""A score is right or it is refused, whatever is the matter with the labels."""

import json
import shutil
from pathlib import Path

import cv2
import exports
import numpy as np
import pytest
from exports import save
from helpers import SAMPLE, sample_pictures, write_video

import rtseg
from rtseg import Label
from rtseg.core.errors import UsageError
from rtseg.datasets.folder import write_split
from rtseg.datasets.labelled import file_digest
from rtseg.datasets.seen import write_seen
from rtseg.evaluation.labels import read_clips
from rtseg.evaluation.objects import Boxes, ObjectScorer
from rtseg.network.model import load_model

TRUTH = json.loads(SAMPLE.with_suffix(".json").read_text())


@pytest.mark.parametrize(
    ("size", "frames", "cause"),
    [
        ((1280, 720), 3, "has 3 frames, and lacks 3 that a.json labels"),
        ((640, 360), 6, "is 640x360, and the boxes in a.json reach"),
        ((1120, 630), 6, "is 1120x630, and "),
        ((1920, 1080), 6, "is 1920x1080, and a.json fits a video of about 12"),
    ],
)
def test_another_video_than_the_labelled_one_is_refused(cli, size, frames, cause):
    write_video("a.mp4", [cv2.resize(picture, size) for picture in sample_pictures()[:frames]])
    save("a.json", json.dumps(TRUTH[:6]))
    status, _, err = cli("eval", "a.mp4", "--report", "r.json")
    assert (status, cause in err, Path("r.json").exists()) == (2, True, False), err


def test_labels_with_no_frame_are_refused(cli, short_clip):
    shutil.copy(short_clip, "a.mp4")
    save("a.json", "[]")
    assert cli("eval", "a.mp4")[::2] == (2, "rtseg: a.json: labels no frame\n")


def test_masks_that_end_early_are_refused(cli, short_clip):
    shutil.copy(short_clip, "a.mp4")
    save("a.json", json.dumps(TRUTH[:3]))
    assert cli("run", "a.mp4", "--masks", "a.labels.mkv", "--duration", 0.08)[0] == 0
    assert "ends before the last labelled frame" in cli("eval", "a.mp4")[2]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({}, "must be a list"),
        ([TRUTH[0], TRUTH[0]], "entry 2: frame 0 is listed twice"),
        ([{"frame": 0}], "entry 1: it has no 'people'"),
        ([{"frame": 0, "people": [{"class": "coach", "box": [0, 0, 9, 9]}]}], "'coach' is none of"),
        ([{"frame": 0, "people": [{"class": "Ball", "box": [0, 0, 9, np.nan]}]}], "NaN"),
    ],
)
def test_wrong_json_labels_are_named_with_their_cause(entries, cause):
    save("a.json", json.dumps(entries))
    with pytest.raises(UsageError, match=cause):
        read_clips(Path("a.mp4"))


@pytest.fixture(scope="module")
def own_people(short_clip):
    """rtseg's own tracks as gt.txt's first six columns, which must score 100."""
    found = [(r.frame, o) for r in rtseg.segment(short_clip) for o in r.objects if o.label != Label.BALL]
    return [(frame + 1, o.track_id, o.x, o.y, o.w, o.h) for frame, o in found]


def score_sequence(cli, video, rows):
    pytest.importorskip("trackeval")
    save("seq/gt/gt.txt", "\n".join(",".join(map(str, row)) for row in rows))
    shutil.copy(video, "seq/video.mp4")
    status, _, err = cli("eval", "seq", "--report", "r.json")
    return err if status else json.loads(Path("r.json").read_text())["sets"]["seq"]["seq"]


@pytest.mark.parametrize(("flag", "kind", "is_excused"), [(0, 8, True), (1, 7, True), (0, 1, False), (1, 3, False)])
def test_mot_s_flag_and_class_count_as_in_trackeval(cli, short_clip, own_people, flag, kind, is_excused):
    scores = score_sequence(cli, short_clip, [(*r, *((flag, kind) if r[1] <= 5 else (1, 1)), 1) for r in own_people])
    counted = sum(row[1] > 5 for row in own_people)
    assert 0 < counted < len(own_people)
    assert scores["deta"] == pytest.approx(100 if is_excused else 100 * counted / len(own_people), abs=0.01)
    assert (scores["people_f1"] == 1) == is_excused


def test_frames_counted_from_0_score_the_same(cli, short_clip, own_people):
    assert score_sequence(cli, short_clip, [(row[0] - 1, *row[1:]) for row in own_people])["hota"] == 100


@pytest.mark.parametrize(
    ("stated", "cause"), [("imwidth=1920\nimHeight = 1080", "says 1920x1080"), ("seqLength=6", "says 6")]
)
def test_a_video_unlike_its_seqinfo_is_refused(cli, short_clip, own_people, stated, cause):
    save("seq/seqinfo.ini", f"[Sequence]\n; imWidth=1280\n{stated}")
    assert cause in score_sequence(cli, short_clip, own_people[:9])


def labels_of(rows):
    save("seq/gt/gt.txt", rows)
    return read_clips(Path("seq"))[0].frames[0].labels.tolist()


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", " "])
def test_gameinfo_gives_roles_in_any_case(separator):
    lines = (
        "[sequence]",
        "trackletid_1=Goalkeepers team left;1",
        " TRACKLETID_2 = 'ball;1'",
        "#trackletID_3=ball",
    )
    save("seq/gameinfo.ini", "\n".join(lines))
    rows = "\n".join(f"1 {identity} 5 5 9 9 1 -1 -1 -1".replace(" ", separator) for identity in (1, 2, 3))
    assert labels_of(rows) == [Label.GOALKEEPER_A, Label.BALL, Label.PERSON]


def test_cvat_s_classes_are_those_of_its_labels_file():
    save("seq/gt/labels.txt", "Football\nplayer\ncorner flag\nReferee")
    rows = "\n".join(f"1,{kind},5,5,9,9,1,{kind},1" for kind in (1, 2, 3, 4))
    assert labels_of(rows) == [Label.BALL, Label.PERSON, Label.REFEREE]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "no row to score"),
        ("1,1,5,5,9,9,0,1,1", "no row to score"),
        ("1,1,5,5,9,9\n\n1,1,6,6,9,9", "line 3: id 1 appears twice"),
        ("1;1;5,5;5;9;9", "line 1: must begin"),
        ("1,1,5,,9,9,1,1,1", "line 1: must begin"),
        ("1,1,5,5,9,9,1,0,1\n1,2,5,5,9,9,1,1,1", "not MOTChallenge's"),
    ],
)
def test_a_wrong_gt_txt_is_named_with_its_cause(rows, cause):
    with pytest.raises(UsageError, match=cause):
        labels_of(rows)


def test_whoever_is_found_in_a_labelled_crowd_is_no_error():
    scorer = ObjectScorer({0: "player"})
    truth = Boxes.from_rows([[0, 0, 100, 50, 0, 0], [200, 0, 210, 30, 0, 1]])
    scorer.add(truth, Boxes.from_rows([[10, 10, 20, 40, 0, 0.9], [200, 0, 210, 30, 0, 0.8]]))
    assert (scorer.tallies["player"].f1, scorer.coco(0).ap50) == pytest.approx((1, 1))


@pytest.fixture
def trained():
    """A working folder whose model learned from the first twelve of fourteen pictures."""
    exports.palette_masks("set")
    save("set/classes.txt", "ground\nball\nreferee")
    shutil.copytree(load_model("supercup").folder, "work/model")
    names, splits = [f"images/{n}.png" for n in range(14)], ["train"] * 12 + ["test"] * 2
    write_split(Path("work/split.json"), names, splits)
    write_seen(Path("work/model"), {file_digest(Path("set", n)): s for n, s in zip(names, splits, strict=True)})


def scored(cli, *options):
    status, out, err = cli("eval", "set", "--model", "work", "--input-size", "160x128", "--report", "r.json", *options)
    return err if status else out


@pytest.mark.parametrize("has_digests", [True, False], ids=["today's", "the first release's"])
def test_renaming_or_saving_a_picture_again_does_not_get_it_scored(cli, trained, has_digests):
    if not has_digests:
        Path("work/model/pictures.json").unlink()
    for folder in ("images", "masks"):
        Path(f"set/{folder}/0.png").rename(f"set/{folder}/renamed.png")
    save("set/images/1.png", exports.scenes()[1][0] + 1)
    assert "scoring 2 pictures (test)" in scored(cli)


def test_training_pictures_are_scored_only_on_request(cli, trained):
    save("mixed.json", '{"train": ["0.png"], "test": ["1.png", "13.png"]}')
    assert "scoring 1 pictures" in scored(cli, "--split-file", "mixed.json")
    for n in (12, 13):
        Path(f"set/images/{n}.png").unlink()
    assert "was trained on these pictures" in scored(cli, "--overwrite")
    assert "scoring 12 pictures" in scored(cli, "--overwrite", "--split", "all")
