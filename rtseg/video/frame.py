"""A decoded picture. It stays in YUV: the overlay is painted and encoded without leaving it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import cv2
import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]

# The shares of red and blue in luma.
BT709, BT601, BT2020 = (0.2126, 0.0722), (0.299, 0.114), (0.2627, 0.0593)
_BITS = 14


@cache
def rgb_to_yuv(luma_shares: tuple[float, float]) -> np.ndarray:
    """The (3, 4) affine map from RGB to limited-range YUV."""
    red, blue = luma_shares
    luma = np.array([red, 1 - red - blue, blue])
    rows = [219 * luma, 112 * ((0, 0, 1) - luma) / (1 - blue), 112 * ((1, 0, 0) - luma) / (1 - red)]
    return np.c_[np.array(rows) / 255, (16, 128, 128)]


@cache
def yuv_to_rgb(luma_shares: tuple[float, float]) -> np.ndarray:
    return np.linalg.inv(np.vstack([rgb_to_yuv(luma_shares), (0, 0, 0, 1)]))[:3]


@cache
def _fixed_point(luma_shares: tuple[float, float]) -> np.ndarray:
    """`yuv_to_rgb` in integers, with the half that rounds."""
    return ((yuv_to_rgb(luma_shares) + (0, 0, 0, 0.5)) * 2**_BITS).round().astype(np.int32)


@kernel
def _sample_row(plane: np.ndarray, size: tuple[int, int], row: int, left: int, line: np.ndarray) -> None:
    """Fill `line` from column `left` of one row of the plane at `size`. One as wide or twice as wide is interpolated.

    A narrower one is a whole frame's colour at the frame's own size, and is repeated.
    """
    place = min(max((row + 0.5) * len(plane) / size[1] - 0.5, 0), len(plane) - 1)
    first = left * plane.shape[1] // size[0]
    upper, lower = plane[int(place), first:], plane[min(int(place) + 1, len(plane) - 1), first:]
    # Sums fit in 16 bits, of which a processor takes twice as many at a time.
    down = np.uint16((place - int(place)) * 128 + 0.5)
    up = np.uint16(128 - down)
    if plane.shape[1] == size[0]:
        for x in range(len(line)):
            line[x] = np.uint16(upper[x] * up + lower[x] * down + 64) >> 7
    elif plane.shape[1] == 2 * size[0]:
        for x in range(len(line)):
            above, below = np.uint16(upper[2 * x] + upper[2 * x + 1]), np.uint16(lower[2 * x] + lower[2 * x + 1])
            line[x] = np.uint16(above * up + below * down + 128) >> 8
    elif row % 2 == 0:
        upper = plane[row // 2]
        for x in range(len(line) // 2):
            line[2 * x] = line[2 * x + 1] = upper[x]
        line[-1] = upper[-1]


@kernel
def _to_rgb(
    y: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    matrix: np.ndarray,
    size: tuple[int, int],
    tiles: np.ndarray,
    corners: np.ndarray,
    rgb: np.ndarray,
) -> None:
    """`rgb` is (rows, 3 * columns). Each row passes through three short lines, and so stays in the cache."""
    gain, red_v, green_u, green_v, blue_u = matrix[0, 0], matrix[0, 2], matrix[1, 1], matrix[1, 2], matrix[2, 1]
    red, green, blue = matrix[0, 3], matrix[1, 3], matrix[2, 3]
    for index in range(len(tiles)):
        left, top, right, bottom = tiles[index, X0], tiles[index, Y0], tiles[index, X1], tiles[index, Y1]
        lines = np.empty((3, right - left), np.uint8)
        lumas, us, vs = lines[0], lines[1], lines[2]
        for row in range(top, bottom):
            _sample_row(y, size, row, left, lumas)
            _sample_row(u, size, row, left, us)
            _sample_row(v, size, row, left, vs)
            pixels = rgb[corners[index, 1] + row - top, 3 * corners[index, 0] :]
            for x in range(len(lumas)):
                light, of_u, of_v = gain * lumas[x], us[x], vs[x]
                pixels[3 * x] = _level(np.int32(light + red_v * of_v + red))
                pixels[3 * x + 1] = _level(np.int32(light + green_u * of_u + green_v * of_v + green))
                pixels[3 * x + 2] = _level(np.int32(light + blue_u * of_u + blue))


@kernel
def _level(fixed_point: np.int32) -> np.int32:
    return min(max(np.int32(fixed_point >> _BITS), np.int32(0)), np.int32(255))  # type: ignore[return-value]


def resize_steps(size: tuple[int, int], wanted: tuple[int, int]) -> list[tuple[int, int]]:
    """Halving first keeps a large reduction from skipping pixels, at a fraction of area scaling's cost."""
    if size[0] > 2.2 * wanted[0] and size[1] > 2.2 * wanted[1]:
        half = size[0] // 2, size[1] // 2
        return [half, *resize_steps(half, wanted)]
    return [wanted]


def resize(plane: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    for step in resize_steps((plane.shape[1], plane.shape[0]), size):
        plane = cv2.resize(plane, step)
    return plane


def _nearly_resized(plane: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`resize`, without its last step if `_sample_row` can take that."""
    for step in resize_steps((plane.shape[1], plane.shape[0]), size):
        if step != size or plane.shape[1] not in (size[0], 2 * size[0]):
            plane = cv2.resize(plane, step)
    return plane


@dataclass(frozen=True)
class Frame:
    index: int
    time: Fraction  # seconds since the source's first frame
    planes: Planes  # limited-range Y, U and V as displayed; U and V at half size. Never written to.
    luma_shares: tuple[float, float]
    arrived_s: float | None = None  # for a live frame, `time.monotonic()` when its last packet was read

    @classmethod
    def from_rgb(cls, image: np.ndarray, index: int = 0, time: Fraction = Fraction(0)) -> "Frame":
        y, u, v = cv2.split(cv2.transform(image, rgb_to_yuv(BT709)))
        half = (y.shape[1] + 1) // 2, (len(y) + 1) // 2
        return cls(index, time, (y, cv2.resize(u, half), cv2.resize(v, half)), BT709)

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.planes[0].shape
        return width, height

    def crop(self, left: int, top: int, width: int, height: int) -> "Frame":
        """The corner must be even."""
        y, u, v = (
            plane[top // step : -(-(top + height) // step), left // step : -(-(left + width) // step)]
            for plane, step in zip(self.planes, (1, 2, 2), strict=True)
        )
        return replace(self, planes=(y, u, v))

    def resized(self, size: tuple[int, int]) -> "Frame":
        if size == self.size:
            return self
        half = (size[0] + 1) // 2, (size[1] + 1) // 2
        y, u, v = (resize(plane, wanted) for plane, wanted in zip(self.planes, (size, half, half), strict=True))
        return replace(self, planes=(y, u, v))

    def rgb(self, size: tuple[int, int] | None = None) -> np.ndarray:
        """(height, width, 3) uint8, at the frame's own size or, with colour interpolated too, at `size`."""
        planes = self.planes if size is None else [_nearly_resized(plane, size) for plane in self.planes]
        width, height = size or self.size
        rgb, whole = np.empty((height, width, 3), np.uint8), np.array([[0, 0, width, height]], np.int32)
        self._convert(planes, (width, height), whole, np.zeros((1, 2), np.int32), rgb)
        return rgb

    def cut_tiles(self, size: tuple[int, int], tiles: np.ndarray, corners: np.ndarray, sheet: np.ndarray) -> None:
        """Put these (n, 4) int32 boxes of `rgb(size)` on `sheet`, with their top lefts at the (n, 2) `corners`."""
        self._convert([_nearly_resized(plane, size) for plane in self.planes], size, tiles, corners, sheet)

    def _convert(
        self,
        planes: Sequence[np.ndarray],
        size: tuple[int, int],
        tiles: np.ndarray,
        corners: np.ndarray,
        rgb: np.ndarray,
    ) -> None:
        y, u, v = map(np.ascontiguousarray, planes)
        _to_rgb(y, u, v, _fixed_point(self.luma_shares), size, tiles, corners, rgb.reshape(len(rgb), -1))
