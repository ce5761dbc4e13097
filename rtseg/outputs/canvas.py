"""Paints on 4:2:0 planes, so that no frame is converted to RGB and back."""

from functools import lru_cache

import cv2
import numpy as np

from rtseg.core.jit import kernel
from rtseg.core.results import Colour
from rtseg.video.frame import Frame, Planes, rgb_to_yuv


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
def _blend_in(plane: np.ndarray, coverage: np.ndarray, left: int, top: int, level: int) -> None:
    first, last = max(0, left), min(plane.shape[1], left + coverage.shape[1])
    for y in range(max(0, top), min(len(plane), top + len(coverage)) if first < last else 0):
        target, shares = plane[y, first:last], coverage[y - top, first - left : last - left]
        for x in range(len(target)):
            share = np.uint16(shares[x] + (shares[x] >> 7))
            target[x] = np.uint16(target[x] * np.uint16(256 - share) + np.uint16(level) * share + 128) >> 8


@kernel
def _stamp(planes: Planes, coverage: np.ndarray, left: int, top: int, levels: tuple[int, int, int]) -> None:
    _blend_in(planes[0], coverage, left, top, levels[0])
    height, width = (len(coverage) + top % 2 + 1) // 2, (coverage.shape[1] + left % 2 + 1) // 2
    sums, half = np.empty(2 * width, np.uint16), np.empty((height, width), np.uint8)
    for row in range(height):
        sums[:] = 0
        shifted = sums[left % 2 :]
        for y in range(max(0, 2 * row - top % 2), min(len(coverage), 2 * row + 2 - top % 2)):
            shares = coverage[y]
            for x in range(len(shares)):
                shifted[x] += shares[x]
        for x in range(width):
            half[row, x] = (sums[2 * x] + sums[2 * x + 1] + 2) >> 2
    _blend_in(planes[1], half, left // 2, top // 2, levels[1])
    _blend_in(planes[2], half, left // 2, top // 2, levels[2])


@lru_cache(256)
def _yuv(colour: Colour, luma_shares: tuple[float, float]) -> tuple[int, int, int]:
    y, u, v = (rgb_to_yuv(luma_shares) @ (*colour, 1)).round().astype(int).tolist()
    return y, u, v


@lru_cache(256)
def pill_coverage(width: int, height: int, opacity: int = 255) -> np.ndarray:
    rows, columns = np.ogrid[:height, :width]
    radius = height / 2
    beyond = np.maximum(np.abs(columns + 0.5 - width / 2) - (width / 2 - radius), 0)
    return (opacity * (radius + 0.5 - np.hypot(beyond, rows + 0.5 - radius)).clip(0, 1)).astype(np.uint8)


class Canvas:
    """A copy of a frame, with each label of the mask, if there is one, tinted by its colour and opacity."""

    def __init__(self, frame: Frame, mask: np.ndarray | None, tints: list[tuple[Colour, float]]) -> None:
        self._luma_shares = frame.luma_shares
        if mask is None:
            y, u, v = (plane.copy() for plane in frame.planes)
            self.frame = Frame(frame.index, frame.time, (y, u, v), frame.luma_shares)
            return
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
        _stamp(self.frame.planes, coverage, round(left), round(top), _yuv(colour, self._luma_shares))
