"""A decoded picture. It stays in YUV: the overlay is painted and encoded without leaving it."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import cv2
import numpy as np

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


@kernel
def _to_rgb(y: np.ndarray, u: np.ndarray, v: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    height, width = y.shape
    rgb, colour = np.empty((height, 3 * width), np.uint8), np.empty((3, width + 1), np.int32)
    gain, (red, green, blue) = matrix[0, 0], (colour[0], colour[1], colour[2])
    for row in range(height):
        for channel in range(3 if row % 2 == 0 else 0):
            of_u, of_v, offset = matrix[channel, 1], matrix[channel, 2], matrix[channel, 3] + 2 ** (_BITS - 1)
            shifts, us, vs = colour[channel], u[row // 2], v[row // 2]
            for x in range(len(us)):
                shifts[2 * x] = shifts[2 * x + 1] = of_u * us[x] + of_v * vs[x] + offset
        lumas, pixels = y[row], rgb[row]
        for x in range(width):
            light = np.int32(gain * lumas[x])
            pixels[3 * x] = _level(np.int32(light + red[x]))
            pixels[3 * x + 1] = _level(np.int32(light + green[x]))
            pixels[3 * x + 2] = _level(np.int32(light + blue[x]))
    return rgb.reshape(height, width, 3)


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
        half = (size[0] + 1) // 2, (size[1] + 1) // 2
        y, u, v = (resize(plane, wanted) for plane, wanted in zip(self.planes, (size, half, half), strict=True))
        return replace(self, planes=(y, u, v))

    def rgb(self, size: tuple[int, int] | None = None) -> np.ndarray:
        """(height, width, 3) uint8, at the frame's own size or, with colour interpolated too, at `size`."""
        if size is None:
            y, u, v = map(np.ascontiguousarray, self.planes)
            return _to_rgb(y, u, v, (yuv_to_rgb(self.luma_shares) * 2**_BITS).round().astype(np.int32))
        yuv = cv2.merge([resize(plane, size) for plane in self.planes])
        return cv2.transform(yuv, yuv_to_rgb(self.luma_shares))
