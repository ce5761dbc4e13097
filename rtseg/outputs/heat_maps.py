"""Draws the pitch and the heat maps of a match's page, as pictures that go inside it."""

import base64
import io

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from mplsoccer import Pitch

from rtseg.camera.pitch import PitchSize
from rtseg.core.results import Colour

MARGIN_M = 3  # shown around the lines
BLUR_M = 2.5


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def pitch_picture(size: tuple[float, float]) -> str:
    """Its lines alone, with the margin."""
    length, width = size
    padding = dict.fromkeys(("pad_left", "pad_right", "pad_top", "pad_bottom"), MARGIN_M)
    pitch = Pitch("custom", pitch_length=length, pitch_width=width, line_color="#7b857d", linewidth=0.8, **padding)
    figure, picture = Figure((5, 5 * (width + 2 * MARGIN_M) / (length + 2 * MARGIN_M))), io.BytesIO()
    axes = figure.add_axes((0, 0, 1, 1))
    pitch.draw(axes)
    if not PitchSize(*size).has_full_markings:  # the areas of a full-sized pitch would be false on it
        for marking in [*axes.lines, *axes.patches]:
            marking.remove()
        x, y = [length / 2, 0, 0, length, length, length / 2, length / 2], [0, 0, width, width, 0, 0, width]
        axes.plot(x, y, color=pitch.line_color, linewidth=pitch.linewidth)
    figure.savefig(
        picture, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return _data_url("svg+xml", picture.getvalue())


def heat_map(steps: pd.DataFrame, size: tuple[float, float], colour: Colour) -> str:
    """A pixel a metre, over the pitch and its margin. The colour is strongest where most time was spent."""
    length, width = (side + 2 * MARGIN_M for side in size)
    seconds, *_ = np.histogram2d(
        steps["pitch_y"],
        steps["pitch_x"],
        (round(width), round(length)),
        ((-width / 2, width / 2), (-length / 2, length / 2)),
        weights=steps["seen_s"],
    )
    heat = cv2.GaussianBlur(seconds, (0, 0), BLUR_M)
    picture = np.empty((*heat.shape, 4), np.uint8)
    # The root keeps a team's map from showing nothing but its keeper, who stays in one place.
    picture[..., :3], picture[..., 3] = colour[::-1], 235 * (heat / max(heat.max(), 1e-9)) ** 0.6
    return _data_url("png", cv2.imencode(".png", picture)[1].tobytes())
