"""Calibration as users get it, with the shipped network."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ROOT, SAMPLE, SAMPLE_CUT, read_tracks, sample_homographies, sample_pictures, write_video

import rtseg
from rtseg.backends.choice import Engines, offer
from rtseg.backends.engine import Shapes
from rtseg.core.homography import facing_forward, transform
from rtseg.network.model import load_model
from rtseg.network.pitch_heads import CALIBRATION, ON_PITCH, PITCH

PLACES = transform(np.linalg.inv(sample_homographies()[0]), [[150, 260], [900, 240], [1150, 620], [120, 650]])


def error_m(homography, truth, frame_size=(1280, 720), pitch=(105, 68)):
    grid = (np.mgrid[:8, :8].reshape(2, -1).T + 0.5) / 8 * frame_size
    places = transform(np.linalg.inv(facing_forward(np.array(truth))), grid)
    on_pitch = (np.abs(places) < np.divide(pitch, 2)).all(1)
    return np.hypot(*(transform(np.linalg.inv(homography), grid) - places)[on_pitch].T).mean()


def cameras(path="c.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def save(picture, name="p.png"):
    cv2.imwrite(name, picture[..., ::-1])
    return name


def test_the_sample_is_placed_through_its_cut(sample_results):
    pairs = zip(sample_results, sample_homographies(), strict=True)
    errors = np.array([np.inf if r.homography is None else error_m(r.homography, truth) for r, truth in pairs])
    assert np.median(errors) < 0.3 and (errors < 1).mean() > 0.95 and errors[SAMPLE_CUT + 7] < 1
    assert not (np.isfinite(errors) & (errors > 3)).any()


def test_the_sample_s_people_and_ball_are_where_its_script_has_them(sample_results):
    script = json.loads((ROOT / "samples" / "match.script.json").read_text())
    paths = np.array([person["path_m"] for person in script["people"]])
    speeds = np.linalg.norm(np.gradient(paths, axis=1), axis=2) * 25
    misses, speed_misses, ball_misses = [], [], []
    for result in sample_results:
        for found in (found for found in result.objects if found.pitch_x is not None):
            if found is result.ball:
                ball_misses.append(
                    np.hypot(*np.subtract(script["ball_m"][result.frame][:2], (found.pitch_x, found.pitch_y)))
                )
                continue
            distances = np.hypot(*(paths[:, result.frame] - (found.pitch_x, found.pitch_y)).T)
            misses.append(distances.min())
            if found.speed_m_s is not None:
                speed_misses.append(abs(found.speed_m_s - speeds[distances.argmin(), result.frame]))
    assert len(misses) > 1000 and np.median(misses) < 0.35 and np.mean(speed_misses) < 0.45
    assert len(ball_misses) > 50 and np.median(ball_misses) < 0.4


def test_pixels_go_to_metres_and_back(sample_results):
    record = sample_results[5].record
    assert record.to_pitch(record.to_pixels(PLACES)) == pytest.approx(PLACES)
    assert record.to_pixels((41.5, 0)).shape == (2,) and np.isnan(record.to_pitch((640, -5000))).all()


@pytest.mark.parametrize("crop", [np.s_[:, :], np.s_[:, 160:1120], np.s_[90:630]], ids=["16:9", "4:3", "wide"])
def test_a_single_picture_gets_its_camera(cli, crop):
    picture = sample_pictures()[0][crop]
    assert cli("run", save(picture), "--cameras", "c.jsonl", "--tracks", "t.csv", "--pitch", "105x68")[0] == 0
    (line,) = cameras()
    rows, columns = crop if isinstance(crop, tuple) else (crop, slice(None))
    truth = np.array([[1, 0, -(columns.start or 0)], [0, 1, -(rows.start or 0)], [0, 0, 1]]) @ sample_homographies()[0]
    assert (line["frame"], line["shot"], line["pitch_m"]) == (0, 0, [105, 68])
    assert error_m(np.array(line["homography"]), truth, picture.shape[1::-1]) < 0.5
    assert any(row["pitch_x"] and not row["speed_m_s"] and row["view"] == line["view"] for row in read_tracks("t.csv"))


def test_a_picture_without_a_pitch_gets_no_camera():
    noise = cv2.resize(np.random.default_rng(0).integers(0, 255, (18, 32, 3), np.uint8), (640, 360))
    grass = np.full((360, 640, 3), (70, 125, 50), np.uint8)
    for picture in (noise, grass, np.zeros_like(grass), sample_pictures()[0][::-1]):
        (result,) = rtseg.segment(save(picture))
        assert result.homography is None and result.view != "main" and np.isnan(result.to_pitch([[1, 2]])).all()


def test_landmarks_place_a_pitch_that_the_network_is_not_asked_about(cli, short_clip):
    truth = [facing_forward(np.array(homography)) for homography in sample_homographies()]
    small = (PLACES - PLACES.mean(0)) / 3
    Path("p.json").write_text(json.dumps(np.hstack([small, transform(truth[0], PLACES)]).tolist()))
    assert cli("run", short_clip, "--cameras", "c.jsonl", "--landmarks", "p.json", "--pitch", "40x22")[0] == 0
    for line, homography in zip(cameras(), truth, strict=False):
        assert line["view"] == "main"
        assert transform(np.array(line["homography"]), small) == pytest.approx(transform(homography, PLACES), abs=4)


def test_rough_landmarks_are_refined_on_the_lines(short_clip):
    truth = sample_homographies()
    pixels = transform(facing_forward(np.array(truth[0])), PLACES) + np.array([[2, -2], [-2, 2], [2, 2], [-2, -2]])
    results = list(rtseg.segment(short_clip, pitch=(105, 68), landmarks=np.hstack([PLACES, pixels])))
    assert max(error_m(result.homography, truth[result.frame]) for result in results) < 0.25


def test_without_calibration_nothing_is_placed(short_clip):
    *_, result = rtseg.segment(short_clip, calibration=False)
    assert result.objects and all(found.pitch_x is None for found in result.objects) and result.view is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--pitch", "68x105"], "length first"),
        (["--landmarks", "missing.json"], "cannot be read"),
        (["--landmarks", "outside.json"], "outside the 1280x720 frame"),
        (["--cameras", "c.csv"], ".jsonl"),
        (["--no-calibration", "--pitch", "105x68"], "without calibration"),
        (["--pitch-model", "soccer"], "not a model"),
    ],
)
def test_a_bad_option_is_one_line_and_writes_nothing(cli, options, cause):
    Path("outside.json").write_text("[[-9, -9, 900, 600], [9, -9, 1800, 600], [9, 9, 1900, 1000], [-9, 9, 800, 1000]]")
    status, _, error = cli("run", SAMPLE, "--tracks", "t.csv", *options)
    assert status == 2 and cause in error and error.count("\n") == 1 and not Path("t.csv").exists()


@pytest.mark.slow
def test_every_backend_s_graph_gives_the_same_answer():
    onnxruntime = pytest.importorskip("onnxruntime")
    from contract import through_torch_on_the_cpu

    from rtseg.backends.onnx_graphs import tensorrt_graph

    model = load_model(PITCH, CALIBRATION)
    shapes, batch = Shapes(model.input_size), cv2.resize(sample_pictures()[0], model.input_size)[None]
    wanted = through_torch_on_the_cpu(model, shapes, [batch])[0]["places"]
    answers = [onnxruntime.InferenceSession(tensorrt_graph(model, "fp32", shapes)).run(None, {"frames": batch})[0][0]]
    for precision in set(offer("openvino").precisions) - {"int8"}:
        answers.append(Engines().open(model, shapes, "openvino", precision).run(batch)[0]["places"])
    assert (wanted[..., ON_PITCH] > 0).mean() > 0.5
    assert all(np.abs(answer - wanted).mean() < 0.05 for answer in answers)


@pytest.mark.slow
def test_the_recipe_trains_a_model_that_a_run_can_use(cli):
    pytest.importorskip("torch")
    for folder in ("frames", "scenery/images", "scenery/labels"):
        Path(folder).mkdir(parents=True)
    labels = []
    for index, picture in enumerate(sample_pictures()[:2]):
        save(picture, f"frames/{index}.png")
        labels.append(
            {"file": f"{index}.png", "match": index, "homography": np.array(sample_homographies()[index]).tolist()}
        )
        mask = np.full((720, 1280), 3, np.uint8)
        mask[:200], mask[250 : 320 + 350 * index, 600 : 630 + 150 * index] = 1, 5
        save(picture[..., ::-1], f"scenery/images/{index}.png")
        cv2.imwrite(f"scenery/labels/{index}.png", mask)
    Path("frames/labels.json").write_text(json.dumps(labels))
    sources = '[pitch]\nframes = ["frames"]\nscenery = "scenery"\nheld_out = ["frames/1"]'
    Path("r.toml").write_text(
        f'start_from = "pitch"\ninput_size = [512, 288]\nsteps = 2\nbatch = 2\nlearning_rate = 1e-5\n{sources}'
    )
    assert cli("train", "r.toml", "-o", "work", "--device", "cpu")[0] == 0
    write_video("v.mp4", sample_pictures()[:2])
    *_, result = rtseg.segment("v.mp4", pitch_model="work")
    assert error_m(result.homography, sample_homographies()[1]) < 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["chelsea-milan", "psg-angers", "germany-italy", "liverpool-benfica", "sevilla-mancity"]
)
def test_real_main_cameras_are_placed(data, name):
    labels = json.loads((data / "cameras" / f"{name}.json").read_text())
    results = rtseg.segment(data / "teams" / f"{name}.mp4", pitch=labels["pitch_m"], masks=False)
    errors = [
        np.inf if r.homography is None else error_m(r.homography, truth, (1920, 1080), labels["pitch_m"])
        for r, truth in zip(results, labels["homographies"], strict=True)
    ]
    assert np.median(errors) < 0.5 and np.mean(np.less(errors, 1)) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["futsal", "no-football", "barcelona", "amateur-indoor", "amateur_1280", "tsukuba", "amateur-night_referee"]
)
def test_close_ups_other_games_and_a_fisheye_get_no_camera(data, name):
    (clip,) = (data / "clips").glob(f"{name}*")
    assert all(r.homography is None and r.view != "main" for r in rtseg.segment(clip, masks=False, duration_s=5))
