"""Analyses only the picture between black bars, and puts the results back in the whole frame."""

from dataclasses import replace

import cv2
import numpy as np

from rtseg.core.results import Result
from rtseg.video import bars
from rtseg.video.frame import Frame
from rtseg.video.source import Area


def cut_out(frame: Frame, area: Area | None) -> tuple[Frame, Area | None]:
    """The frame at the area's size, and the part of it that this shows. Where the bars light up, that is all of it."""
    if area is None:
        return frame, None
    if bars.still_dark(frame.planes[0], area):
        return frame.crop(*area), area
    return frame.resized(area[2:]), (0, 0, *frame.size)


def _surround(values: np.ndarray, area: Area, size: tuple[int, int], scale: float, outside: float) -> np.ndarray:
    left, top, width, height = (round(length * scale) for length in area)
    whole = np.full(
        (max(round(size[1] * scale), top + height), max(round(size[0] * scale), left + width), *values.shape[2:]),
        outside,
        values.dtype,
    )
    whole[top : top + height, left : left + width] = cv2.resize(
        values, (width, height), interpolation=cv2.INTER_NEAREST
    )
    return whole


def put_back(result: Result, frame: Frame, area: Area) -> Result:
    left, top, width, height = area
    across, down = width / result.picture.size[0], height / result.picture.size[1]
    objects = (
        replace(o, x=left + o.x * across, y=top + o.y * down, w=o.w * across, h=o.h * down) for o in result.objects
    )
    placing = np.array([[across, 0, left], [0, down, top], [0, 0, 1]])
    camera = (placing @ np.vstack([result.camera, (0, 0, 1)]) @ np.linalg.inv(placing))[:2]
    indices = {name: index for index, name in result.classes.items()}
    outside = indices.get("audience", indices.get("background", 0))
    mask = _surround(result.mask, area, frame.size, 1, outside) if result.mask.size else result.mask
    scores, logits = (
        None if cells is None else _surround(cells, area, frame.size, len(cells) / height, 0)
        for cells in (result.anomaly_scores, result.logits)
    )
    return replace(
        result, mask=mask, objects=tuple(objects), camera=camera, picture=frame, anomaly_scores=scores, logits=logits
    )
