import json
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import SAMPLE, decode, motion, read_tracks, sample_pictures, write_video
from numpy.lib.stride_tricks import sliding_window_view

import rtseg
from rtseg import Label, TrackedObject
from rtseg.backends.choice import offer
from rtseg.camera.pitch import STANDARD_SIZE
from rtseg.core.spaces import FrameSpaces, Region
from rtseg.detect import sml
from rtseg.evaluation.foreign import blend_in, draw_foreign
from rtseg.network.model import load_model, shipped_models
from rtseg.pipeline.unknown import UnknownAnalyser, is_mistaken

PLACE, ARRIVAL = np.array([420.0, 600.0]), 5


def windows(values, reach, mode="edge"):
    return sliding_window_view(np.pad(values, reach, mode), (2 * reach + 1,) * 2)


def diamond(radius):
    return np.abs(np.mgrid[-radius : radius + 1, -radius : radius + 1]).sum(0) <= radius


def plain_sml(logits, means, variances, radii, dilation):
    labels = logits.argmax(2)
    standard = scores = -(logits.max(2) - means[labels]) / np.sqrt(variances[labels])
    near = windows(labels, 1)[..., diamond(1)]
    boundary = near.max(2) != near.min(2)
    for radius in radii:
        outside = ~windows(boundary, radius, "constant")[..., diamond(radius)].any(2)
        total, count = windows(scores * outside, 1).sum((2, 3)), windows(outside, 1).sum((2, 3))
        scores = np.where(outside | (count == 0), scores, total / np.maximum(count, 1))
    gaussian = np.exp(-np.square(np.mgrid[-3:4, -3:4]).sum(0) / 2)
    taps = windows(scores, 3 * dilation)[..., ::dilation, ::dilation]
    return standard, scores, (taps * gaussian).sum((2, 3)) / gaussian.sum()


@pytest.mark.parametrize(("seed", "shape"), [(0, (1024, 1030)), (1, (136, 240)), (2, (544, 600)), (3, (16, 16))])
def test_sml_equals_a_plain_numpy_version(seed, shape):
    rng = np.random.default_rng(seed)
    logits = cv2.resize(rng.normal(0, 3, (9, 11, 4)), shape[::-1]) + rng.normal(0, 0.02, (*shape, 4))
    means, variances = rng.normal(3, 1, 4), rng.uniform(1, 9, 4)
    _, steps = sml.sml_steps(logits.astype(np.float32), {"mean": means, "variance": variances})
    expected = plain_sml(logits.astype(np.float32), means, variances, *sml.scaled_sizes(shape))
    np.testing.assert_allclose(steps, expected, atol=1e-4)


def test_the_sizes_are_the_authors_at_their_resolution():
    radii, dilation = sml.scaled_sizes((1024, 2048))
    assert (radii.tolist(), dilation) == ([3, 2, 1, 0], 6)


def test_statistics_follow_the_predicted_class_and_are_sane_for_one_never_predicted():
    logits = np.random.default_rng(0).normal([2, 3, -99], [1, 2, 1], (3, 30, 30, 3)).astype(np.float32)
    found, tops = sml.measure_statistics(logits, 3), logits.max(-1)
    groups = tops[logits.argmax(-1) == 0], tops[logits.argmax(-1) == 1], tops
    assert found["mean"] == pytest.approx([group.mean() for group in groups], abs=1e-3)
    assert found["variance"] == pytest.approx([group.var() for group in groups], abs=1e-3)


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_models_have_statistics_for_each_precision(name):
    model = load_model(name)
    assert model.statistics_for("int8") != model.statistics_for("fp32") == model.statistics_for("fp16")


@pytest.fixture(scope="module")
def intruded(tmp_path_factory, sample_results):
    """A bag lands on the pitch, and a score graphic covers the grass throughout."""
    pictures, place = [picture.copy() for picture in sample_pictures(22)], PLACE
    for number, picture in enumerate(pictures):
        cv2.rectangle(picture, (800, 640), (1200, 690), (200, 20, 120), -1)
        cv2.putText(picture, "AJA 2-1 INT", (830, 678), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 3)
        if number >= ARRIVAL:
            place = sample_results[number].camera @ (*place, 1)
            blend_in(picture, draw_foreign(6, np.random.default_rng(3)), place, 60)
    return write_video(tmp_path_factory.mktemp("intruded") / "a.mp4", pictures), place


def test_an_object_is_tracked_and_reported_and_a_graphic_is_not(cli, intruded):
    path, place = intruded
    status, out, _ = cli("run", path, "--anomalies", "--tracks", "t.csv", "--masks", "m.mkv", "--report", "r.json")
    (entry,) = json.loads(Path("r.json").read_text())["anomalies"]
    assert (status, f"{entry['time_s']:.1f} s" in out) == (0, True)
    assert 0 < entry["time_s"] - ARRIVAL / 25 <= 0.5
    rows = [row for row in read_tracks("t.csv") if row["class"] == "unknown"]
    assert [int(row["frame"]) for row in rows] == list(range(entry["frame"], 22))
    flagged = np.argwhere(decode("m.mkv", "gray")[0][-1] == Label.UNKNOWN)[:, ::-1]
    assert len(flagged) > 500
    assert np.abs(flagged - place).max() < 50


@pytest.mark.slow
@pytest.mark.parametrize("precision", offer("openvino").precisions)
def test_nothing_changes_outside_flagged_regions(intruded, precision):
    path, place = intruded
    for off, on in zip(*(rtseg.segment(path, anomalies=a, precision=precision) for a in (False, True)), strict=True):
        assert (on.mask[on.mask != off.mask] == Label.UNKNOWN).all()
        assert all(np.abs(found.centre - place).max() < 150 for found in set(on.objects) ^ set(off.objects))
    assert on.objects[-1].label == Label.UNKNOWN


@pytest.mark.parametrize(("frame_size", "input_size"), [((1440, 1080), (832, 640)), ((1920, 1080), (960, 544))])
def test_an_object_is_taken_for_the_unknown_one_by_the_scores_under_its_own_box(frame_size, input_size):
    spaces = FrameSpaces.of(frame_size, Region(0, 0, *frame_size), frame_size, input_size)
    ball, bag = (TrackedObject(1, Label.BALL, 1400 - side / 2, 500, side, side, 1, "seen") for side in (14, 40))
    under_ball = np.zeros(frame_size[::-1], np.float32)
    under_ball[498:516, 1391:1409] = 2
    scores = cv2.resize(under_ball, (input_size[0] // 4, input_size[1] // 4), interpolation=cv2.INTER_AREA)
    assert is_mistaken(ball, bag, scores, spaces)
    assert not is_mistaken(ball, bag, np.roll(scores, 4, axis=1), spaces)


@pytest.mark.parametrize(
    ("beyond_line_m", "was_player", "delay_s"), [(-5, False, 0.3), (-5, True, 2), (1, False, 0.3), (3, False, None)]
)
def test_a_fallen_player_is_given_time_and_what_stands_beside_the_pitch_is_let_be(beyond_line_m, was_player, delay_s):
    size, scores = (960, 544), np.zeros((136, 240), np.float32)
    scorer = SimpleNamespace(score=lambda *_: (scores, np.ones(scores.shape, bool)))
    to_pitch = np.array([[0.05, 0, -24], [0, 0.05, 34 + beyond_line_m - 0.05 * 280], [0, 0, 1]])
    seen = SimpleNamespace(
        spaces=FrameSpaces.of(size, Region(0, 0, *size), size, size),
        calibration=SimpleNamespace(to_pitch=to_pitch, pitch_size=STANDARD_SIZE),
        outputs={"picture": np.zeros((544, 960, 3), np.uint8)},
        picture=None,
        motion=motion(),
    )
    analyser, flagged_s = UnknownAnalyser(scorer, Label.UNKNOWN, is_still=False), []
    for step in range(-75, 75):
        scores[64:70, 115:125] = 3 * (step >= 0)
        player = TrackedObject(1, Label.TEAM_A, 420, 230, 20, 50, 1, "seen")
        scene = SimpleNamespace(objects=[player] * (was_player and step < 0))
        analyser.flag(scene, None, seen)
        flagged_s += [step / 25 for found in scene.objects if found.label == Label.UNKNOWN]
    assert flagged_s[:1] == ([pytest.approx(delay_s, abs=0.1)] if delay_s else [])


@pytest.mark.slow
def test_lines_and_a_cut_raise_no_alarm():
    assert not [
        o for r in rtseg.segment(SAMPLE, anomalies=True, masks=False) for o in r.objects if o.label == Label.UNKNOWN
    ]


@pytest.mark.slow
def test_a_low_sensitivity_flags_less_and_the_heat_map_shows_the_object(cli, intruded):
    path, _ = intruded
    for name, option in (("heat.mp4", "--heatmap"), ("quiet.mp4", "--anomalies --sensitivity 0.1")):
        assert cli("run", path, "-o", name, "--tracks", f"{name}.csv", *option.split())[0] == 0
    assert "unknown" not in Path("quiet.mp4.csv").read_text()
    heat, quiet = (
        decode(name)[0][ARRIVAL][int(PLACE[1]), int(PLACE[0])].astype(int) for name in ("heat.mp4", "quiet.mp4")
    )
    assert np.abs(heat - quiet).max() > 40


def test_eval_compares_the_methods(cli, short_clip):
    Path("a.mp4").write_bytes(short_clip.read_bytes())
    Path("a.json").write_text("[]")
    assert cli("eval", "a.mp4", "--anomalies", "--report", "r.json")[0] == 0
    scores = json.loads(Path("r.json").read_text())["anomalies"]["a.mp4"]
    assert len(scores) == 6
    assert scores["rtseg"]["ap"] > max(0.7, 2 * scores["max softmax"]["ap"])
    assert scores["SML + both steps"]["auroc"] > 0.6


@pytest.mark.slow
def test_a_fine_tuned_model_finds_the_object_with_the_default_model_s_head(intruded):
    path, place = intruded
    *_, last = rtseg.segment(path, model="supercup", anomalies=True)
    (found,) = [found for found in last.objects if found.class_name == "unknown"]
    assert np.abs(found.centre - place).max() < 30
