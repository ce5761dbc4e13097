"""The scores of calibration, purity and erased people."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLE, sample_homographies

from rtseg.core.results import FrameRecord
from rtseg.datasets.cameras import read_camera
from rtseg.evaluation.calibration import CalibrationScorer
from rtseg.evaluation.metrics.people import tally_erased, tally_purity
from rtseg.evaluation.scores import Scores, pool

CAMERA = read_camera(SAMPLE.with_suffix(".cameras.json"))


def scored(homographies):
    scorer = CalibrationScorer(CAMERA, (1280, 720))
    for n, homography in enumerate(homographies):
        record = {"time_s": 0, "shot": 0, "objects": (), "teams": (), "camera": None, "classes": {}}
        scorer.add(FrameRecord(frame=n, homography=homography, **record))
    return Scores(position_errors_m=scorer.errors_m)


def off_by(*metres):
    shifts = (m if m is None else np.c_[np.eye(3, 2), (0.6 * m, 0.8 * m, 1)] for m in metres)
    return scored(s if s is None else truth @ s for truth, s in zip(sample_homographies(), shifts, strict=False))


def test_a_frame_with_no_homography_is_neither_placed_nor_misplaced():
    assert off_by(0, 0.9, 2, 3.1, None).flat() == pytest.approx(
        {"position_error_m": 1.45, "placed": 0.4, "misplaced": 0.2}
    )
    assert off_by(None).flat() == {"placed": 0, "misplaced": 0}


def test_clips_pool_by_frame():
    assert pool([off_by(0.1, 0.2, 0.3, 0.4), off_by(5)]).flat() == pytest.approx(
        {"position_error_m": 0.3, "placed": 0.8, "misplaced": 0.2}
    )


def test_ground_put_above_the_horizon_is_misplaced():
    lowered = np.c_[np.eye(3, 2), (0, 600, 1)] @ sample_homographies()[0]
    assert scored([lowered]).flat() == {"placed": 0, "misplaced": 1}


def test_purity_counts_a_swap_but_not_a_break():
    boxes = np.array([(0, 0, 10, 20), (50, 0, 60, 20)], float)

    def purity(*ids):
        return tally_purity(((np.array([1, 2]), boxes), (np.array(found), boxes)) for found in ids).f1

    assert purity((7, 8), (7, 8), (7, 8), (8, 7)) == 0.75
    assert purity((7, 8), (7, 8), (3, 4), (5, 6)) == 1


def test_a_box_with_few_person_pixels_is_erased():
    mask = np.zeros((20, 40), np.uint8)
    mask[:3, :10], mask[:2, 10:20], mask[:, 20:30], mask[:, 30:] = 5, 5, 1, 6
    boxes = np.array([(left, -2, left + 10, 20) for left in range(0, 40, 10)], float)
    assert [tally_erased(box[None], mask, [5, 6]).hits for box in boxes] == [0, 1, 1, 0]


@pytest.fixture
def labelled(short_clip):
    """Gives a way to write the clip's camera."""
    Path("a.mp4").write_bytes(short_clip.read_bytes())
    Path("a.json").write_text(json.dumps(json.loads(SAMPLE.with_suffix(".json").read_text())[:12]))
    Path("cameras").mkdir()
    truth = {"pitch_m": [105, 68], "homographies": sample_homographies()[:12].tolist()}
    return lambda name="cameras/a.json", **changes: Path(name).write_text(json.dumps(truth | changes))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "cameras/b.json"}, "NAME.json"),
        ({"pitch_m": [68, 105]}, "length first"),
        ({"homographies": 3}, "a list of homographies"),
        ({"homographies": [[[1, 0], [0, 1]]]}, "3x3"),
        ({"homographies": [[[0, 0, 0]] * 3]}, "inverse"),
        pytest.param({"homographies": [None] * 5}, "5 homographies", marks=pytest.mark.slow),
    ],
)
def test_a_camera_that_cannot_be_scored_is_refused(cli, labelled, changes, cause):
    labelled(**changes)
    status, _, error = cli("eval", "a.mp4", "--cameras", "cameras")
    assert status == 2 and cause in " ".join(error.split())


@pytest.mark.slow
def test_eval_scores_the_camera_and_tells_it_the_pitch_s_size(cli, labelled):
    def scores(*options):
        assert cli("eval", "a.mp4", "--report", "r.json", "--overwrite", *options)[0] == 0
        return json.loads(Path("r.json").read_text())["sets"]["a.mp4"]["a"]

    labelled("a.cameras.json")
    found = scores()
    assert found["position_error_m"] < 0.5 < found["placed"] and found["misplaced"] == 0
    labelled(pitch_m=[95, 68])  # which puts the goal line 5 m from where the homographies have it
    assert scores("--cameras", "cameras")["placed"] < 0.5 < scores("--cameras", "cameras", "--estimate-pitch")["placed"]
