"""Resizes and converts only some tiles of a frame."""

import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.video.frame import Frame, resize_steps, yuv_to_rgb

_ONE = 256  # in the interpolation's fixed point


@kernel
def _tap(pixel: int, pixels: int, samples: int) -> tuple[int, int]:
    """The first of the two samples that a resized pixel lies between, and the second's share."""
    place = min(max((pixel + 0.5) * samples / pixels - 0.5, 0.0), samples - 1.0)
    first = max(min(int(place), samples - 2), 0)
    return first, int((place - first) * _ONE + 0.5)


@kernel
def _resize_tile(plane: np.ndarray, width: int, height: int, tile: np.ndarray, resized: np.ndarray) -> None:
    columns = tile[X1] - tile[X0]
    lefts, shares = np.empty(columns, np.uint32), np.empty(columns, np.int32)
    for x in range(columns):
        lefts[x], shares[x] = _tap(tile[X0] + x, width, plane.shape[1])
    for y in range(tile[Y1] - tile[Y0]):
        top, down = _tap(tile[Y0] + y, height, len(plane))
        upper, lower, row = plane[top], plane[top + 1], resized[y]
        for x in range(columns):
            left, right, share = lefts[x], lefts[x] + np.uint32(1), shares[x]
            above = upper[left] * (_ONE - share) + upper[right] * share
            below = lower[left] * (_ONE - share) + lower[right] * share
            row[x] = (above * (_ONE - down) + below * down + _ONE**2 // 2) // _ONE**2


@kernel
def _cut(
    planes: tuple[np.ndarray, ...],
    matrix: np.ndarray,
    size: tuple[int, int],
    tiles: np.ndarray,
    sheet: np.ndarray,
    corners: np.ndarray,
) -> None:
    for index in range(len(tiles)):
        tile = tiles[index]
        yuv = np.empty((3, tile[Y1] - tile[Y0], tile[X1] - tile[X0]), np.uint8)
        for channel in range(3):
            _resize_tile(planes[channel], size[0], size[1], tile, yuv[channel])
        for y in range(yuv.shape[1]):
            pixels = sheet[corners[index, 1] + y, corners[index, 0] :]
            lumas, us, vs = yuv[0, y], yuv[1, y], yuv[2, y]
            for channel in range(3):
                of_y, of_u, of_v, offset = matrix[channel]
                for x in range(len(lumas)):
                    level = np.int32(of_y * lumas[x] + of_u * us[x] + of_v * vs[x] + offset + np.float32(0.5))
                    pixels[x, channel] = min(max(level, 0), 255)


def cut_tiles(frame: Frame, size: tuple[int, int], tiles: np.ndarray, sheet: np.ndarray, corners: np.ndarray) -> None:
    """Put these (n, 4) boxes of `frame.rgb(size)` on `sheet`, with their top lefts at the (n, 2) `corners`."""
    for halved in resize_steps(frame.size, size)[:-1]:
        frame = frame.resized(halved)
    planes = tuple(np.ascontiguousarray(plane) for plane in frame.planes)
    _cut(planes, yuv_to_rgb(frame.luma_shares).astype(np.float32), size, tiles, sheet, corners)
