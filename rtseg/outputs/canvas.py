"""Paints on 4:2:0 planes, so that no frame is converted to RGB and back.

An index is made unsigned where numba's check for a negative one would keep a loop from being vectorised.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from rtseg.core.jit import kernel
from rtseg.core.results import Colour
from rtseg.video.frame import Frame, Planes, rgb_to_yuv

Tint = tuple[Colour, float]  # with an opacity from 0 to 1
_OPAQUE = 256
_WORD = 8  # bytes


@kernel
def _tint_row(source: np.ndarray, target: np.ndarray, y: int, keeps: np.ndarray, adds: np.ndarray) -> None:
    for x in range(source.shape[1]):
        target[y, x] = np.uint16(source[y, x] * keeps[x] + adds[x]) >> 8


@kernel
def _tint(source: Planes, target: Planes, mask: np.ndarray, inks: np.ndarray, widths: np.ndarray) -> None:
    """A row's labels are nearly those of the row above, so each column keeps its ink until its label changes."""
    (luma, blue, red), (new_luma, new_blue, new_red), width = source, target, mask.shape[1]
    columns = np.empty((5, width), np.uint16)
    keeps, adds, colour_keeps, blue_adds, red_adds = columns[0], columns[1], columns[2], columns[3], columns[4]
    words = np.zeros(width // _WORD + 1, np.uint64)
    changes = words.view(np.uint8)  # so that several columns are passed over at a time
    for y in range(len(mask)):
        above, is_first = max(y - 1, 0), np.uint8(y == 0)
        for x in range(width):
            changes[x] = mask[y, x] ^ mask[above, x] | is_first
        for word in range(len(words)):
            if not words[word]:
                continue
            for x in range(word * _WORD, min((word + 1) * _WORD, width)):
                label = mask[y, x]
                keeps[x], adds[x] = inks[label, 0], inks[label, 1]
                if x % 2 == 0:
                    colour_keeps[x // 2], blue_adds[x // 2], red_adds[x // 2] = keeps[x], inks[label, 2], inks[label, 3]
                widths[label] += changes[x] > 0
        _tint_row(luma, new_luma, y, keeps, adds)
        if y % 2 == 0:
            _tint_row(blue, new_blue, y // 2, colour_keeps, blue_adds)
            _tint_row(red, new_red, y // 2, colour_keeps, red_adds)


@kernel
def _blend_row(plane: np.ndarray, y: int, start: int, end: int, shares: np.ndarray, offset: int, level: int) -> None:
    """Pixel x takes `shares[offset + x]` of the level."""
    for x in range(start, end):
        share = shares[np.uintp(offset + x)]
        share = np.uint16(share + (share >> 7))
        kept = plane[y, np.uintp(x)] * np.uint16(_OPAQUE - share)
        plane[y, np.uintp(x)] = np.uint16(kept + np.uint16(level) * share + 128) >> 8


@kernel
def _stamp(planes: Planes, coverages: np.ndarray, stamps: np.ndarray, sums: np.ndarray, halves: np.ndarray) -> None:
    """`coverages` are end to end. `sums` holds zeros for a row of pixels, and `halves` is room for one of colour."""
    (luma, blue, red), offset = planes, 0
    for index in range(len(stamps)):
        left, top, height, width = stamps[index, 0], stamps[index, 1], stamps[index, 2], stamps[index, 3]
        # The colour of an odd frame reaches a pixel past it.
        start, end, bottom = max(0, left), min(2 * blue.shape[1], left + width), min(2 * len(blue), top + height)
        first_pair, end_pair = start // 2, (end + 1) // 2
        for y in range(max(0, top), bottom if start < end else 0):
            row_offset = offset + (y - top) * width - left
            if y < len(luma):
                _blend_row(luma, y, start, min(end, luma.shape[1]), coverages, row_offset, stamps[index, 4])
            for x in range(start, end):
                sums[np.uintp(x)] += coverages[np.uintp(row_offset + x)]
            if y % 2 == 1 or y == bottom - 1:
                for pair in range(first_pair, end_pair):
                    total = np.uint16(sums[np.uintp(2 * pair)] + sums[np.uintp(2 * pair + 1)] + 2)
                    halves[np.uintp(pair - first_pair)] = total >> 2
                for x in range(start, end):
                    sums[np.uintp(x)] = 0
                _blend_row(blue, y // 2, first_pair, end_pair, halves, -first_pair, stamps[index, 5])
                _blend_row(red, y // 2, first_pair, end_pair, halves, -first_pair, stamps[index, 6])
        offset += height * width


@lru_cache(256)
def _yuv(colour: Colour, luma_shares: tuple[float, float]) -> tuple[int, int, int]:
    y, u, v = (rgb_to_yuv(luma_shares) @ (*colour, 1)).round().astype(int).tolist()
    return y, u, v


@lru_cache(16)
def _inks(tints: tuple[Tint, ...], luma_shares: tuple[float, float]) -> np.ndarray:
    """For each label: how much of a pixel is kept, and what is added to Y, U and V, all in 256ths."""
    opacities = np.array([[round(_OPAQUE * opacity)] for _, opacity in tints])
    levels = np.array([_yuv(colour, luma_shares) for colour, _ in tints])
    return np.hstack([_OPAQUE - opacities, opacities * levels + _OPAQUE // 2]).astype(np.uint16)


@lru_cache(256)
def pill_coverage(width: int, height: int, opacity: int = 255) -> np.ndarray:
    rows, columns = np.ogrid[:height, :width]
    radius = height / 2
    beyond = np.maximum(np.abs(columns + 0.5 - width / 2) - (width / 2 - radius), 0)
    return (opacity * (radius + 0.5 - np.hypot(beyond, rows + 0.5 - radius)).clip(0, 1)).astype(np.uint8)


class Canvas:
    """A copy of a frame, with each label of the mask, if there is one, tinted by its colour and opacity.

    Attributes:
        size: The frame's.
        widths: For each label, the summed width in pixels of its patches in the mask.
    """

    def __init__(self, frame: Frame, mask: np.ndarray | None, tints: Sequence[Tint]) -> None:
        self.size, self.widths = frame.size, np.zeros(len(tints), np.intp)
        y, u, v = (plane.copy() if mask is None else np.empty(plane.shape, np.uint8) for plane in frame.planes)
        self._frame = Frame(frame.index, frame.time, (y, u, v), frame.luma_shares)
        if mask is not None:
            luma, blue, red = map(np.ascontiguousarray, frame.planes)
            _tint((luma, blue, red), (y, u, v), mask, _inks(tuple(tints), frame.luma_shares), self.widths)
        self._coverages: list[np.ndarray] = []
        self._stamps: list[tuple[int, ...]] = []  # left, top, height, width, Y, U and V

    def stamp(self, coverage: np.ndarray, left: float, top: float, colour: Colour) -> None:
        """`coverage` is uint8, may reach past the frame, and must not change before `finish`."""
        self._coverages.append(coverage)
        self._stamps.append((round(left), round(top), *coverage.shape, *_yuv(colour, self._frame.luma_shares)))

    def finish(self) -> Frame:
        """A frame has a hundred small stamps or more, which cost less in one call."""
        if self._stamps:
            stamps = np.fromiter(chain.from_iterable(self._stamps), np.intp).reshape(len(self._stamps), -1)
            sums, halves = np.zeros(self.size[0] + 1, np.uint16), np.empty(self.size[0], np.uint8)
            _stamp(self._frame.planes, np.concatenate(self._coverages, axis=None), stamps, sums, halves)
            self._coverages, self._stamps = [], []
        return self._frame
