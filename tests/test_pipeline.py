import itertools
import json
import os
import pickle
import platform
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from helpers import COMMAND, SAMPLE, SAMPLE_CUT, SAMPLE_FRAMES, decode, our_threads, sample_pictures, write_video

import rtseg
from rtseg import Label
from rtseg.evaluation.clips import ClipScorer
from rtseg.evaluation.labels import read_clips
from rtseg.evaluation.metrics.masks import confusion, iou


def test_every_frame_has_a_result_and_the_cut_starts_a_shot(sample_results):
    assert [(r.frame, r.time_s) for r in sample_results] == [(n, n / 25) for n in range(SAMPLE_FRAMES)]
    assert [r.shot for r in sample_results] == [int(n >= SAMPLE_CUT) for n in range(SAMPLE_FRAMES)]
    before, after = ({o.track_id for r in sample_results if r.shot == shot for o in r.objects} for shot in (0, 1))
    assert not before & after


def test_objects_match_the_rendered_truth(sample_results):
    scorer = ClipScorer(read_clips(SAMPLE)[0], len(Label), with_stability=False)
    for result in sample_results:
        scorer.add(result)
        assert sum(found.label == Label.BALL for found in result.objects) <= 1
        assert len({found.track_id for found in result.objects}) == len(result.objects)
    scores = scorer.finish().flat()
    assert min(scores[name] for name in ("people_f1", "team_accuracy", "pitch_iou", "referee_f1")) > 0.93, scores
    assert min(scores["ball_f1"], scores["keeper_f1"]) > 0.8, scores


def test_masks_match_the_rendered_truth(sample_results):
    truth, _ = decode(SAMPLE.with_name("match.labels.mkv"), "gray")
    scores = iou(sum(confusion(mask, r.mask, len(Label)) for mask, r in zip(truth, sample_results, strict=True)))
    assert scores[[Label.GROUND, Label.AUDIENCE]].min() > 0.95
    assert scores[[Label.ADVERTISEMENT, Label.REFEREE, Label.TEAM_A, Label.TEAM_B]].min() > 0.65
    assert scores[[Label.BALL, Label.GOAL_BAR, Label.GOALKEEPER_B]].min() > 0.35


def test_results_do_not_depend_on_later_frames(sample_results):
    for early, whole in zip(rtseg.segment(SAMPLE, duration_s=0.4), sample_results, strict=False):
        assert early.objects == whole.objects
        assert np.array_equal(early.mask, whole.mask)


def test_smoothing_changes_neither_the_objects_nor_the_ball_s_pixels(sample_results):
    *_, raw = rtseg.segment(SAMPLE, duration_s=0.4, smoothing=False)
    smoothed = sample_results[raw.frame]
    assert raw.objects == smoothed.objects
    changed = raw.mask != smoothed.mask
    assert changed.any()
    assert (raw.mask == Label.BALL).any()
    assert Label.BALL not in {*raw.mask[changed], *smoothed.mask[changed]}


def test_a_picture_gives_its_mask_and_objects():
    cv2.imwrite("still.png", sample_pictures()[0][:719, :1279, ::-1])
    (result,) = rtseg.segment("still.png")
    assert result.mask.shape == (719, 1279)
    assert {"team_a", "team_b", "referee", "ball"} <= {found.class_name for found in result.objects}


@pytest.mark.parametrize("shape", [(16, 16), (720, 1280), (16, 2000)])
def test_a_blank_video_has_no_objects(shape):
    path = write_video(Path("blank.mp4"), [np.zeros((*shape, 3), np.uint8)] * 4)
    assert [(r.objects, r.shot) for r in rtseg.segment(path)] == [((), 0)] * 4


@pytest.mark.parametrize(("pins", "red"), [({"team_a": "X:red"}, "team_a"), ({"team_b": "X:#d01020"}, "team_b")])
def test_a_pinned_colour_picks_the_team(short_clip, pins, red):
    *_, last = rtseg.segment(short_clip, **pins)
    redness = np.subtract(*last.rgb()[..., :2].astype(int).transpose(2, 0, 1))
    assert redness[last.mask == Label[red.upper()]].mean() > 40
    assert last.teams[red == "team_b"].name == "X"


@pytest.mark.parametrize("tiles", [True, False])
def test_stopping_early_leaves_no_thread_and_no_open_file(tiles):
    for _ in rtseg.segment(SAMPLE, tiles=tiles):
        assert our_threads()
        break
    assert not our_threads()
    assert str(SAMPLE) not in [file.path for file in psutil.Process().open_files()]


def test_leaving_out_the_masks_changes_no_object(sample_results):
    for bare, whole in zip(rtseg.segment(SAMPLE, duration_s=0.4, masks=False), sample_results, strict=False):
        assert (bare.objects, bare.mask.size) == (whole.objects, 0)


def test_a_record_holds_all_but_the_pixels(sample_results):
    result = sample_results[20]
    record = pickle.loads(stored := pickle.dumps(result.record))
    assert type(record) is rtseg.FrameRecord
    assert (record.frame, record.objects, record.ball, record.teams) == (20, result.objects, result.ball, result.teams)
    assert np.array_equal(record.camera, result.camera)
    assert len(stored) < 4000


@pytest.mark.slow
def test_a_script_may_end_in_the_middle_of_a_video():
    script = f"import rtseg; results = rtseg.segment({json.dumps(str(SAMPLE))}); next(results)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "tiles"),
    [
        ("video.display.Display.planes", True),
        ("pipeline.stream.Pipeline._infer", True),
        ("pipeline.soccer.detect", False),
        ("pipeline.soccer.read_backs", False),
        ("pipeline.composing.paint_people", True),
    ],
)
def test_an_error_in_any_thread_reaches_the_caller(monkeypatch, stage, tiles):
    def fail(*_):
        raise ArithmeticError(stage)

    results = rtseg.segment(SAMPLE, tiles=tiles)
    list(itertools.islice(results, 2))
    monkeypatch.setattr(f"rtseg.{stage}", fail)
    with pytest.raises(ArithmeticError, match=stage):
        list(results)
    assert not our_threads()


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="limits an x86 instruction set")
def test_int8_does_not_saturate_on_a_cpu_without_vnni(sample_results):
    command = [*COMMAND, "run", SAMPLE, "--masks", "m.mkv", "--duration", "0.2", "--backend", "openvino"]
    subprocess.run([*command, "--precision", "int8"], env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}, check=True)
    scores = iou(confusion(sample_results[4].mask, decode("m.mkv", "gray")[0][4], len(Label)))
    assert scores[[Label.GROUND, Label.AUDIENCE, Label.TEAM_A, Label.TEAM_B]].min() > 0.93


def test_a_plain_model_s_objects_keep_their_numbers_and_smoothing_steadies_only_scenery():
    smoothed, raw = (list(rtseg.segment(SAMPLE, model="supercup", duration_s=0.6, smoothing=s)) for s in (True, False))
    first, last = ({o.track_id for o in result.objects} for result in (smoothed[3], smoothed[-1]))
    assert len(first & last) > 0.6 * len(first) > 0
    assert [result.objects for result in smoothed] == [result.objects for result in raw]
    changes = [sum((a.mask != b.mask).sum() for a, b in itertools.pairwise(run)) for run in (smoothed, raw)]
    assert changes[0] < changes[1]
