"""Draws the pitch's lines where the camera puts them, so that a user can see how well it fits."""

import cv2
import numpy as np

from rtseg.camera.pitch import STANDARD_SIZE, painted_lines
from rtseg.core.results import FrameRecord
from rtseg.outputs.canvas import Canvas
from rtseg.outputs.palette import RED

THICKNESS = 2  # pixels of 1080p
_FRACTION_BITS = 4


def draw_fitted_lines(canvas: Canvas, record: FrameRecord, unit: float) -> None:
    if record.homography is None:
        return
    size, stretches = np.array(canvas.size), []
    for line in painted_lines(record.pitch_size or STANDARD_SIZE):
        pixels = record.to_pixels(line) - 0.5
        near = np.flatnonzero((np.abs(pixels - size / 2) < size).all(1))  # neither far outside nor behind the camera
        runs = np.split(near, np.flatnonzero(np.diff(near) > 1) + 1)
        stretches += [(pixels[run] * 2**_FRACTION_BITS).round().astype(np.int32) for run in runs if len(run) > 1]
    coverage = np.zeros(size[::-1], np.uint8)
    cv2.polylines(coverage, stretches, False, 255, max(1, round(THICKNESS * unit)), cv2.LINE_AA, _FRACTION_BITS)
    canvas.stamp(coverage, 0, 0, RED)
