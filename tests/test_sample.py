"""The sample's true camera and script agree with its pixels and its labels."""

import json

import cv2
import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_CUT, decode, sample_homographies


def to_pixels(points_m, frame):
    return cv2.perspectiveTransform(np.array([points_m], float), sample_homographies()[frame])[0]


def test_the_true_camera_puts_a_real_pitch_s_lines_on_the_painted_ones():
    lumas = decode(SAMPLE, "gray", SAMPLE_CUT + 1)[0]
    along, turn = np.linspace(0, 1, 60)[:, None], np.linspace(-0.9, 0.9, 60)
    lines = {
        "penalty area's front": (36, -12) + along * (0, 32),
        "penalty area's side": (36, -20.16) + along * (12, 0),
        "arc": (41.5, 0) - 9.15 * np.c_[np.cos(turn), np.sin(turn)],
    }
    for frame in (0, SAMPLE_CUT):
        for name, line in lines.items():
            pixels = to_pixels(line, frame) - 0.5
            right, down = np.gradient(pixels, axis=0).T
            normals, offsets = np.c_[-down, right] / np.hypot(right, down)[:, None], np.arange(-4, 4.1, 0.25)
            across = (pixels + offsets[:, None, None] * normals).astype(np.float32)
            light = np.median(cv2.remap(lumas[frame], across, None, cv2.INTER_LINEAR), axis=1)
            paint = np.maximum(light - np.median(light[[0, -1]]), 0)
            assert paint.max() > 20 and abs(paint @ offsets / paint.sum()) < 0.25, name


@pytest.mark.parametrize("frame", [0, 60, SAMPLE_CUT, 149])
def test_the_script_puts_somebody_at_the_foot_of_every_box(frame):
    script = json.loads(SAMPLE.with_suffix(".script.json").read_text())
    people = [*script["people"], {"class": "ball", "path_m": script["ball_m"]}]
    for labelled in json.loads(SAMPLE.with_suffix(".json").read_text())[frame]["people"]:
        x, y, width, height = labelled["box"]
        if x > 0 and x + width < 1280 and y + height < 720:
            feet = to_pixels([p["path_m"][frame] for p in people if p["class"] == labelled["class"]], frame)
            assert np.linalg.norm(feet - (x + width / 2, y + height), axis=1).min() < 0.15 * height + 2
