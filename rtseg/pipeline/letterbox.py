"""Analyses only the picture between black bars, and puts its maps back in the whole frame."""

import cv2
import numpy as np

from rtseg.core.spaces import FrameSpaces, Region
from rtseg.video import bars
from rtseg.video.frame import Frame
from rtseg.video.source import Area


def cut_out(frame: Frame, area: Area | None) -> tuple[Frame, Region]:
    """The picture, at the area's size, and the part of the frame that it shows: all of it where the bars light up."""
    everything = Region(0, 0, *frame.size)
    if area is None:
        return frame, everything
    between_bars = Region(*area)
    if bars.still_dark(frame.planes[0], area):
        return frame.crop(*between_bars), between_bars
    return frame.resized((between_bars.width, between_bars.height)), everything


def put_back(values: np.ndarray, spaces: FrameSpaces, outside: float, per_pixel: bool = False) -> np.ndarray:
    """A map of the picture as one of the whole frame: about as fine as it was, or with a cell for each pixel."""
    if spaces.picture == spaces.displayed:
        return values
    cells_a_pixel = 1 if per_pixel else len(values) / spaces.picture.extent[1]
    left, top, width, height, columns, rows = (
        round(length * cells_a_pixel)
        for length in (*spaces.picture.corner, *spaces.picture.extent, *spaces.displayed.size)
    )
    whole = np.full((max(rows, top + height), max(columns, left + width), *values.shape[2:]), outside, values.dtype)
    inside = cv2.resize(values, (width, height), interpolation=cv2.INTER_NEAREST)
    whole[top : top + height, left : left + width] = inside
    return whole
