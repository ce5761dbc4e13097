import json
from pathlib import Path

import cv2
import pytest

from rtseg.backends.choice import choices, offer


@pytest.mark.slow
def test_bench_compares_every_precision_and_writes_its_files(cli, short_clip):
    status, out, _ = cli("bench", short_clip, "--min-fps", "0.1", "--report", "b.json", "--plot", "b.png")
    report = json.loads(Path("b.json").read_text())
    assert status == 0
    assert "reached 0.1 FPS" in out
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


def test_a_cpu_that_lacks_fp16_does_not_report_it(cli, short_clip):
    if "fp16" in offer("openvino").precisions:
        pytest.skip("this CPU computes in FP16")
    status, _, err = cli("bench", short_clip, "--backend", "openvino", "--precision", "fp32,fp16")
    assert status == 2
    assert "does not compute in fp16" in err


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
        assert (status, len(list(Path("plans").glob("*.plan")))) == (0, 4)
