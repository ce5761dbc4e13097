import json
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from rtseg.backends.choice import Offer, choices, offer
from rtseg.evaluation.bench.quality import Agreement, Quality, Steady
from rtseg.evaluation.bench.recording import Recorded
from rtseg.evaluation.bench.speed import Speed
from rtseg.evaluation.bench.verdict import Measured, answer


@pytest.mark.slow
def test_bench_compares_every_precision_and_writes_its_files(cli, short_clip):
    status, out, _ = cli("bench", short_clip, "--min-fps", "0.1", "--report", "b.json", "--plot", "b.png")
    report = json.loads(Path("b.json").read_text())
    assert status == 0
    verdict, advice, *_ = out[out.index("Yes.") :].splitlines()
    assert (out.index("Yes.") < out.index("speed"), "reached 0.1 FPS" in verdict) == (True, True)
    assert "--backend {backend} --precision {precision}".format(**report["recommended"]) in advice
    engines = {engine["precision"]: engine for engine in report["engines"]}
    assert tuple(engines) == offer(choices("auto", "auto")[0][0]).precisions
    assert engines["fp32"]["agreement_with_fp32"]["pixels"] == 1
    for engine in engines.values():
        assert engine["frames"] == 12
        assert engine["inference_fps"] > 0 < engine["end_to_end_fps"]
        assert engine["latency_ms"]["p50"] <= engine["latency_ms"]["p95"] <= engine["latency_ms"]["p99"]
        assert 0.7 < engine["stability"] <= 1
        assert engine["smoothed"]["flicker"] < engine["raw"]["flicker"]
        assert engine["agreement_with_fp32"]["iou_by_class"]["ball"] > 0.6
        assert {"decode", "inference", "tracking"} <= engine["stage_ms"].keys()
    assert report["versions"]["numba"]
    assert report["hardware"]["cpu_cores"]
    assert cv2.imread("b.png").std() > 20


@pytest.mark.slow
def test_missing_the_required_rate_is_exit_1(cli, short_clip):
    status, out, _ = cli("bench", short_clip, "--precision", "int8", "--duration", "0.04", "--min-fps", "1e6")
    assert status == 1
    assert "No engine reached" in out


@pytest.mark.slow
def test_a_cpu_that_lacks_fp16_says_so_and_shows_its_own_half_precision(cli, short_clip):
    native = offer("openvino").precisions
    if "fp16" in native:
        pytest.skip("this CPU computes in FP16")
    options = ["--backend", "openvino", "--precision", "fp32,fp16", "--duration", "0.08", "--min-fps", "0"]
    status, out, _ = cli("bench", short_clip, *options, "--report", "b.json")
    report = json.loads(Path("b.json").read_text())
    assert (status, "fp16 was not timed: openvino does not compute in fp16" in out) == (0, True)
    assert [engine["precision"] for engine in report["engines"]] == ["fp32", *({"bf16"} & set(native))]
    assert list(report["not_run"]) == ["fp16"]


def test_it_is_exit_2_when_nothing_can_run(cli, short_clip, monkeypatch):
    monkeypatch.setattr("rtseg.backends.choice.offer", lambda _: Offer(("fp32",)))
    monkeypatch.setattr("rtseg.cli.bench.offer", lambda _: Offer(("fp32",)))
    status, out, err = cli("bench", short_clip, "--backend", "openvino", "--precision", "fp16,int8")
    assert (status, out, err.count("\n"), "in fp16" in err, "in int8" in err) == (2, "", 1, True, True)


def measured(precision, fps, pixels):
    steady = Steady(0.8, 0.001, {"ground": 0.99}, {})
    speed = Speed("openvino", "CPU", 10, fps, fps, {}, {}, 1, None)
    return Measured(precision, speed, Quality(steady, steady, Agreement(pixels, None, {})))


@pytest.mark.parametrize(
    ("int8_pixels", "min_fps", "verdict", "advice"),
    [
        (0.998, 30, "Yes.", "int8: 60.0 FPS, 3.0 times FP32's"),
        (0.9, 30, "Yes.", "bf16: 40.0 FPS"),
        (0.9, 50, "Yes.", "int8: 60.0 FPS"),
        (0.998, 70, "No.", "int8: 60.0 FPS"),
    ],
)
def test_the_advice_is_the_fastest_that_agrees_with_fp32(int8_pixels, min_fps, verdict, advice):
    engines = [measured("int8", 60, int8_pixels), measured("bf16", 40, 0.999), measured("fp32", 20, 1)]
    first, second, *costs = answer(engines, engines[-1].quality.smoothed, min_fps)
    assert (first.startswith(verdict), advice in second) == (True, True)
    assert f"{1 - int8_pixels:.2%} of pixels differ" in costs[-1]


def test_a_recorded_mask_comes_back_whole():
    rng = np.random.default_rng(0)
    for classes in (1, 2, 12):
        mask = rng.integers(0, classes, rng.integers(1, 40, 2), np.uint8)
        assert np.array_equal(Recorded.of(SimpleNamespace(mask=mask, shot=0, ball=None)).mask(), mask)


def test_doctor_names_the_engine_and_each_obstacle(cli):
    status, out, _ = cli("doctor")
    assert status == 0
    assert "will use {} {}".format(*choices("auto", "auto")[0]) in out
    assert offer("tensorrt").obstacle in out


def test_build_writes_plans_or_says_why_it_cannot(cli):
    status, _, err = cli("build", "-o", "plans")
    if obstacle := offer("tensorrt").obstacle:
        assert (status, obstacle in err, Path("plans").exists()) == (2, True, False)
    else:
        assert (status, len(list(Path("plans").glob("*.plan"))) >= 4) == (0, True)
