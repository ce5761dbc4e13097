"""Finds black bars around a picture. Left in, they would shrink the players in the network's input."""

import numpy as np

from rtseg.video.source import Area

BLACK = 24  # limited-range luma
LIT_SHARE = 0.25  # a line of a bar may hold this much of a logo or subtitle
MIN_BAR_SHARE = 0.02
MIN_PICTURE = 64


def _lit_span(is_lit: np.ndarray, length: int) -> tuple[int, int]:
    """The even start and length between two equal bars. Darkness on one side only is the night sky."""
    lines = np.flatnonzero(is_lit)
    start, end = (int(lines[0]) + 1 & ~1, int(lines[-1]) + 1 & ~1) if len(lines) else (0, length)
    is_boxed = start > MIN_BAR_SHARE * length and abs(length - end - start) < MIN_BAR_SHARE * length
    return (start, end - start) if is_boxed and end - start >= MIN_PICTURE else (0, length)


def picture_area(luma: np.ndarray) -> Area | None:
    height, width = luma.shape
    left, across = _lit_span((luma[::8] > BLACK).mean(0) > LIT_SHARE / 2, width)
    top, down = _lit_span((luma[:, left : left + across : 8] > BLACK).mean(1) > LIT_SHARE, height)
    return (left, top, across, down) if left or top else None


def still_dark(luma: np.ndarray, area: Area) -> bool:
    left, top, width, height = area
    bars = luma[:top], luma[top + height :], luma[:, :left], luma[:, left + width :]
    return all((bar[::8, ::8] > BLACK).mean() <= LIT_SHARE for bar in bars if min(bar.shape) > 8)
