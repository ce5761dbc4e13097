"""Draws rings under people's feet, and the pointer above one who is highlighted."""

from functools import lru_cache

import cv2
import numpy as np

from rtseg.core.results import Colour, TrackedObject
from rtseg.outputs.canvas import Canvas
from rtseg.outputs.palette import edge_of

RING_RADIUS, HIGHLIGHTED_RADIUS = 0.3, 0.42  # in the person's heights, which unlike widths hold still
MAX_RADIUS = 70  # at 1080p. In a close-up a ring would fill the picture.
FLATNESS = 0.36  # a circle on the grass looks like this from a main camera
_ARC = (-52, 232)  # degrees. The ring is open at the back, where it would cross the legs.
_FRACTION_BITS = 4


@lru_cache(512)
def _ring(radius: int, thickness: int, pad: int, opacity: int, fill: int) -> np.ndarray:
    half_height = round(radius * FLATNESS)
    coverage = np.zeros((2 * (half_height + pad) + 1, 2 * (radius + pad) + 1), np.uint8)
    centre, axes = (radius + pad, half_height + pad), (radius, half_height)
    cv2.ellipse(coverage, centre, axes, 0, 0, 360, fill, cv2.FILLED, cv2.LINE_AA)
    fine_centre, fine_axes = ((x << _FRACTION_BITS, y << _FRACTION_BITS) for x, y in (centre, axes))
    arc = np.array(cv2.ellipse2Poly(fine_centre, fine_axes, 0, *_ARC, 4))
    return cv2.polylines(coverage, [arc], False, opacity, thickness, cv2.LINE_AA, _FRACTION_BITS)


def draw_ring(
    canvas: Canvas, person: TrackedObject, colour: Colour, unit: float, opacity: float = 1, is_highlighted: bool = False
) -> None:
    """`unit` is the size of a pixel of 1080p."""
    radius = (HIGHLIGHTED_RADIUS if is_highlighted else RING_RADIUS) * person.h
    radius = round(min(max(radius, 9 * unit), MAX_RADIUS * unit))
    thickness, edge = max(2, round((5 if is_highlighted else 3) * unit)), max(1, round(1.2 * unit))
    strokes = ((thickness + 2 * edge, 200, 0, edge_of(colour)), (thickness, 255, 60 * is_highlighted, colour))
    for width, strength, fill, ink in strokes:
        ring = _ring(radius, width, thickness + 2 * edge, round(strength * opacity), fill)
        middle = person.centre[0], person.y + 0.97 * person.h
        canvas.stamp(ring, middle[0] - ring.shape[1] / 2, middle[1] - len(ring) / 2, ink)


@lru_cache(8)
def _pointer(size: int) -> tuple[np.ndarray, np.ndarray]:
    """A triangle on its tip, with its edge and without."""
    pad, inner = size // 4, np.zeros((size + size // 2,) * 2, np.uint8)
    corners = np.array([(0, size // 6), (size, size // 6), (size // 2, size)]) + pad
    cv2.fillConvexPoly(inner, corners, 255, cv2.LINE_AA)
    return cv2.polylines(inner.copy(), [corners], True, 255, max(2, size // 6), cv2.LINE_AA), inner


def draw_pointer(canvas: Canvas, x: float, bottom: float, colour: Colour, unit: float) -> None:
    for coverage, ink in zip(_pointer(round(26 * unit)), (edge_of(colour), colour), strict=True):
        canvas.stamp(coverage, x - coverage.shape[1] / 2, bottom - len(coverage), ink)
