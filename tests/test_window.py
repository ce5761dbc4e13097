"""The real window, on a virtual screen."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import COMMAND, SAMPLE, SAMPLE_FRAMES, read_tracks, wait_for

from rtseg.video.file import FileSource

WITHOUT_DISPLAY = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")}


class Viewer:
    def __init__(self, display, *arguments):
        self._environment = WITHOUT_DISPLAY | {"DISPLAY": display}
        command = [*COMMAND, "run", SAMPLE, "--show", *arguments]
        self.process = subprocess.Popen(command, env=self._environment, stdout=subprocess.PIPE, text=True)
        self._window = wait_for(lambda: self._xdotool("search", "--onlyvisible", "--pid", str(self.process.pid)))
        wait_for(lambda: "rtseg: match.mp4" in self.title())
        self._xdotool("windowfocus", "--sync", self._window)

    def _xdotool(self, *arguments):
        return subprocess.run(
            ["xdotool", *arguments], env=self._environment, capture_output=True, text=True
        ).stdout.strip()

    def title(self):
        return self._xdotool("getwindowname", self._window)

    def press(self, *keys):
        self._xdotool("key", *keys)

    def paused_frame(self, other_than=None):
        def read():
            found = re.search(r"paused at frame (\d+)", self.title())
            return found and int(found[1]) != other_than and found

        return int(wait_for(read)[1])


@pytest.fixture
def watch(tmp_path):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x900x24", "-nolisten", "tcp", "-fbdir", tmp_path]
    # Left to itself the server restarts whenever its last client leaves, as each xdotool does, and refuses others then.
    command.append("-noreset")
    viewers = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        display = f":{screen.stdout.readline().strip()}"
        probe = {"env": WITHOUT_DISPLAY | {"DISPLAY": display}, "capture_output": True}
        wait_for(lambda: subprocess.run(["xdotool", "getdisplaygeometry"], **probe).returncode == 0)
        yield lambda *arguments: viewers.append(Viewer(display, *arguments)) or viewers[-1]
        for viewer in viewers:
            viewer.process.kill()
        screen.terminate()


def screen_pixels():
    return np.fromfile("Xvfb_screen0", np.uint8)[-1600 * 900 * 4 :].reshape(900, 1600, 4)[..., :3]


@pytest.mark.slow
def test_pause_step_seek_layers_snapshot_and_quit(watch):
    viewer = watch()
    viewer.press("space")
    frame = viewer.paused_frame()
    viewer.press("period")
    assert viewer.paused_frame(other_than=frame) == frame + 1
    viewer.press("Right")
    assert viewer.paused_frame(other_than=frame + 1) == 125
    viewer.press("Left")
    assert viewer.paused_frame(other_than=125) == 0

    viewer.press("s")
    wait_for(lambda: "saved match.000000.png" in viewer.title())
    snapshot = cv2.imread("match.000000.png")
    wait_for(lambda: np.array_equal(screen_pixels()[90:810, 160:1440], snapshot))
    viewer.press("1", "2", "3", "4", "5", "7", "s")
    wait_for(lambda: "saved match.000000-1.png" in viewer.title())
    assert np.array_equal(cv2.imread("match.000000-1.png")[..., ::-1], next(FileSource(SAMPLE).frames()).rgb())
    assert not np.array_equal(cv2.imread("match.000000-1.png"), snapshot)
    viewer.press("q")
    assert viewer.process.wait(60) == 0


@pytest.mark.slow
def test_a_seek_while_recording_loses_no_frame(watch):
    viewer = watch("--tracks", "t.csv")
    viewer.press("Left", "Right")
    assert viewer.process.wait(120) == 0
    frames = [int(row["frame"]) for row in read_tracks("t.csv")]
    assert frames == sorted(frames)
    assert set(frames) == set(range(SAMPLE_FRAMES))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_names_the_output_option():
    done = subprocess.run([*COMMAND, "run", SAMPLE, "--show"], env=WITHOUT_DISPLAY, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "-o" in done.stderr
    assert not list(Path().iterdir())
