"""Forks, and a lack of memory."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import SAMPLE, read_tracks

from rtseg.core.errors import UsageError, explain
from rtseg.outputs.overlay import Overlay

FORKS = """
import os, signal, sys, rtseg
def boxes():
    return [o.box for r in rtseg.segment(sys.argv[1], duration_s=0.2, input_size=(480, 288)) for o in r.objects]
def fork():
    if os.fork() == 0:
        signal.alarm(60)
        sys.exit(boxes() != expected or boxes() != expected)
    print(os.wait()[1], flush=True)
expected = boxes()
fork()
unfinished = rtseg.segment(sys.argv[1])
next(unfinished)
assert boxes() == expected
fork()
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux is a fork safe at all")
def test_a_forked_child_gets_its_parent_s_results():
    done = subprocess.run([sys.executable, "-c", FORKS, SAMPLE], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, ["0", "0"]), done.stderr


def exhaust_with_numpy():
    import numpy as np

    np.empty(2**60, np.uint8)


def exhaust_with_opencv():
    import cv2
    import numpy as np

    cv2.resize(np.zeros((2, 2, 4)), (2**28, 2**28))


def exhaust_with_openvino():
    import openvino

    try:
        openvino.Tensor(openvino.Type.u8, [2**60])
    except RuntimeError:
        raise UsageError("not a graph that OpenVINO can load") from None


def exhaust_with_torch():
    pytest.importorskip("torch").empty(2**58)


@pytest.mark.parametrize(
    "exhaust", [exhaust_with_numpy, exhaust_with_opencv, exhaust_with_openvino, exhaust_with_torch]
)
def test_each_library_s_lack_of_memory_is_one_line(cli, short_clip, monkeypatch, exhaust):
    monkeypatch.setattr("rtseg.cli.run.Run", lambda *_, **__: exhaust())
    status, _, err = cli("run", short_clip)
    assert (status != 0, err.count("\n"), "out of memory" in err, os.listdir()) == (True, 1, True, [])


def test_a_run_that_is_out_of_memory_part_way_can_be_continued(cli, short_clip, monkeypatch):
    paint = Overlay.paint
    monkeypatch.setattr(Overlay, "paint", lambda self, r: exhaust_with_numpy() if r.frame == 5 else paint(self, r))
    status, out, err = cli("run", short_clip, "-o", "o.mp4", "--tracks", "t.csv", "--report", "r.json")
    assert (status, err.count("\n"), "out of memory" in err, "--start 0.16" in out) == (1, 1, True, True)
    assert json.loads(Path("r.json").read_text())["frames"] == int(read_tracks("t.csv")[-1]["frame"]) + 1 == 5


@pytest.mark.parametrize("words", ["can't alloc", "Resource temporarily unavailable"])
def test_openvino_s_words_under_a_memory_limit_are_understood(words):
    assert "out of memory" in explain(RuntimeError(f"Exception from src/inference/src/dev/plugin.cpp:54:\n{words}\n"))


def test_a_file_s_name_is_not_taken_for_a_lack_of_memory():
    assert explain(UsageError("out of memory.mp4: no such file")) == "out of memory.mp4: no such file"
    assert "No such" in explain(FileNotFoundError(2, "No such file", "out of memory.mp4"))
    assert explain(KeyError("a bug")) is None
