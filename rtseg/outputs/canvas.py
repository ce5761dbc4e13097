"""Paints on 4:2:0 planes, so that no frame is converted to RGB and back."""

from functools import lru_cache

import cv2
import numpy as np

from rtseg.jit import kernel
from rtseg.results import Colour
from rtseg.video.frame import Frame, rgb_to_yuv


@kernel
def tint(plane: np.ndarray, mask: np.ndarray, levels: np.ndarray, opacities: np.ndarray) -> np.ndarray:
    """Blend each label's level into a copy of the plane. Opacities run to 256."""
    tinted = np.empty(plane.shape, np.uint8)
    width = plane.shape[1]
    for y in range(len(plane)):
        labels, start = mask[y], 0
        while start < width:
            # Labels come in long runs, and both loops over a run are vectorised.
            label, end = labels[start], start + 1
            while end + 64 <= width and _all_equal(labels[end : end + 64], label):
                end += 64
            while end < width and labels[end] == label:
                end += 1
            keep, add = np.uint16(256 - opacities[label]), np.uint16(opacities[label] * levels[label] + 128)
            source, target = plane[y, start:end], tinted[y, start:end]
            for x in range(end - start):
                target[x] = np.uint16(source[x] * keep + add) >> 8
            start = end
    return tinted


@kernel
def _all_equal(labels: np.ndarray, label: int) -> bool:
    difference = np.uint8(0)
    for x in range(64):
        difference |= labels[x] ^ label
    return bool(difference == 0)


@kernel
def _stamp(plane: np.ndarray, coverage: np.ndarray, left: int, top: int, level: int, step: int) -> None:
    height, width = coverage.shape
    for y in range(max(0, top // step), min(len(plane), (top + height + step - 1) // step)):
        for x in range(max(0, left // step), min(plane.shape[1], (left + width + step - 1) // step)):
            total = 0
            for row in range(max(0, y * step - top), min(height, (y + 1) * step - top)):
                for column in range(max(0, x * step - left), min(width, (x + 1) * step - left)):
                    total += coverage[row, column]
            if total:
                plane[y, x] += round((level - np.float32(plane[y, x])) * total / (255 * step * step))


@lru_cache(256)
def _yuv(colour: Colour, luma_shares: tuple[float, float]) -> list[int]:
    return (rgb_to_yuv(luma_shares) @ (*colour, 1)).round().astype(int).tolist()


@lru_cache(512)
def text_coverage(text: str, height: int) -> np.ndarray:
    font = cv2.FontFace("sans")
    width = cv2.getTextSize((0, 0), text, (0, 0), font, height, 500)[2]
    coverage = np.zeros((round(height * 1.3), max(width, 1)), np.uint8)
    cv2.putText(coverage, text, (0, height), (255,), font, height, 500)
    return coverage


@lru_cache(256)
def pill_coverage(width: int, height: int, opacity: int = 255) -> np.ndarray:
    rows, columns = np.ogrid[:height, :width]
    radius = height / 2
    beyond = np.maximum(np.abs(columns + 0.5 - width / 2) - (width / 2 - radius), 0)
    return (opacity * (radius + 0.5 - np.hypot(beyond, rows + 0.5 - radius)).clip(0, 1)).astype(np.uint8)


class Canvas:
    """A copy of a frame, with each label of the mask tinted by its colour and opacity."""

    def __init__(self, frame: Frame, mask: np.ndarray, tints: list[tuple[Colour, float]]) -> None:
        self._luma_shares = frame.luma_shares
        levels = np.array([_yuv(colour, frame.luma_shares) for colour, _ in tints]).T.copy()
        opacities = np.array([round(256 * opacity) for _, opacity in tints])
        half = cv2.resize(mask, frame.planes[1].shape[::-1], interpolation=cv2.INTER_NEAREST)
        y, u, v = (
            tint(np.ascontiguousarray(plane), labels, level, opacities)
            for plane, labels, level in zip(frame.planes, (mask, half, half), levels, strict=True)
        )
        self.frame = Frame(frame.index, frame.time, (y, u, v), frame.luma_shares)

    def stamp(self, coverage: np.ndarray, left: float, top: float, colour: Colour) -> None:
        """`coverage` is uint8, and may reach past the frame."""
        for plane, level, step in zip(self.frame.planes, _yuv(colour, self._luma_shares), (1, 2, 2), strict=True):
            _stamp(plane, coverage, round(left), round(top), level, step)
