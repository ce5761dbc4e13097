"""Maps PQ and HLG to SDR, with the 203 cd/m2 reference white of ITU-R BT.2408."""

from functools import cache

import numpy as np

from rtseg.core.jit import kernel
from rtseg.video.frame import BT2020, Planes, rgb_to_yuv, yuv_to_rgb

PQ, HLG = TRANSFERS = 16, 18  # FFmpeg's numbers
REFERENCE_WHITE = 203.0
KNEE = 0.7  # light above this share of white is rolled off, not clipped
CHROMA_STEP = 16  # of 1024, between the table's entries
_TO_709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


def _nits(signal: np.ndarray, transfer: int) -> np.ndarray:
    if transfer == PQ:
        power = signal ** (32 / 2523)
        return 10000 * ((power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
    scene = np.where(signal < 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return 1000 * scene * (scene @ (BT2020[0], 1 - sum(BT2020), BT2020[1]))[..., None] ** 0.2


@cache
def table(transfer: int, luma_shares: tuple[float, float]) -> np.ndarray:
    """(U, V, Y, 3): SDR Y, U and V for every 16th chroma level and every 4th luma level of 10 bits."""
    u, v, y = np.mgrid[0 : 257 : CHROMA_STEP // 4, 0 : 257 : CHROMA_STEP // 4, 0:256].astype(np.float32)
    to_rgb, to_yuv = yuv_to_rgb(BT2020), rgb_to_yuv(luma_shares)
    signal = ((np.stack([y, u, v], -1) @ to_rgb[:, :3].T + to_rgb[:, 3]) / 255).clip(0, 1).astype(np.float32)
    light = (_nits(signal, transfer) @ _TO_709.T / REFERENCE_WHITE).clip(0)
    # One gain for all three channels keeps a bright shirt's hue.
    peak = light.max(-1, keepdims=True).clip(KNEE)
    light *= (KNEE + (1 - KNEE) * np.tanh((peak - KNEE) / (1 - KNEE))) / peak
    return (255 * light ** (1 / 2.4) @ to_yuv[:, :3].T + to_yuv[:, 3]).round().astype(np.uint8)


@kernel
def to_sdr(y: np.ndarray, u: np.ndarray, v: np.ndarray, table: np.ndarray) -> Planes:
    """From 10-bit 4:2:0 planes to 8-bit ones."""
    new_y, new_u, new_v = np.empty(y.shape, np.uint8), np.empty(u.shape, np.uint8), np.empty(u.shape, np.uint8)
    for row, column in np.ndindex(u.shape):
        first, down = divmod(min(int(u[row, column]), 1023), CHROMA_STEP)
        second, across = divmod(min(int(v[row, column]), 1023), CHROMA_STEP)
        level = 0
        for fine_row in range(2 * row, min(2 * row + 2, len(y))):
            for fine_column in range(2 * column, min(2 * column + 2, y.shape[1])):
                level = min((y[fine_row, fine_column] + 2) >> 2, 255)
                new_y[fine_row, fine_column] = _look_up(table, first, second, down, across, level, 0)
        new_u[row, column] = _look_up(table, first, second, down, across, level, 1)
        new_v[row, column] = _look_up(table, first, second, down, across, level, 2)
    return new_y, new_u, new_v


@kernel
def _look_up(table: np.ndarray, u: int, v: int, down: int, across: int, y: int, channel: int) -> int:
    upper = table[u, v, y, channel] * (CHROMA_STEP - across) + table[u, v + 1, y, channel] * across
    lower = table[u + 1, v, y, channel] * (CHROMA_STEP - across) + table[u + 1, v + 1, y, channel] * across
    return (upper * (CHROMA_STEP - down) + lower * down + CHROMA_STEP**2 // 2) // CHROMA_STEP**2
