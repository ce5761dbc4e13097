"""Draws rings under people's feet, the pointer above one who is highlighted, and the ball's ring and trail."""

import math
from functools import lru_cache

import cv2
import numpy as np

from rtseg.core.jit import kernel
from rtseg.core.results import Colour, TrackedObject
from rtseg.outputs.canvas import Canvas
from rtseg.outputs.palette import edge_of

RING_RADIUS, HIGHLIGHTED_RADIUS = 0.3, 0.42  # in the person's heights, which unlike widths hold still
MAX_RADIUS = 70  # at 1080p. In a close-up a ring would fill the picture.
FLATNESS = 0.36  # a circle on the grass looks like this from a main camera
_ARC = (-52, 232)  # degrees. The ring is open at the back, where it would cross the legs.
_FRACTION_BITS = 4
BALL_GAP, BALL_STROKE = 6, 4.5  # at 1080p: from the ball to its ring, and the width of that and of the trail
TRAIL_OPACITY, PREDICTED_OPACITY = 230, 110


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


@kernel
def _trail_and_ring(coverage: np.ndarray, points: np.ndarray, radius: float, stroke: float, opacity: int) -> None:
    """A line through the `points` that fades towards the first, and ends at a ring round the last."""
    reach, middle_x, middle_y = (stroke + 1) / 2, points[-1, 0], points[-1, 1]
    for index in range(1, len(points)):
        x0, y0, x1, y1 = points[index - 1, 0], points[index - 1, 1], points[index, 0], points[index, 1]
        across, down, strength = x1 - x0, y1 - y0, TRAIL_OPACITY * index / len(points)
        for y in range(int(min(y0, y1) - reach), int(max(y0, y1) + reach) + 1):
            for x in range(int(min(x0, x1) - reach), int(max(x0, x1) + reach) + 1):
                along = ((x - x0) * across + (y - y0) * down) / (across * across + down * down + 1e-6)
                along = min(max(along, 0.0), 1.0)
                off_x, off_y = x - x0 - along * across, y - y0 - along * down
                share = min(reach - math.sqrt(off_x * off_x + off_y * off_y), 1.0)
                coverage[y, x] = max(float(coverage[y, x]), strength * share)
    for y in range(int(middle_y - radius - reach), int(middle_y + radius + reach) + 1):
        for x in range(int(middle_x - radius - reach), int(middle_x + radius + reach) + 1):
            beyond = math.sqrt((x - middle_x) * (x - middle_x) + (y - middle_y) * (y - middle_y)) - radius
            share = min(max(reach - abs(beyond), 0.0), 1.0)
            coverage[y, x] = opacity * share + (1 - share) * (coverage[y, x] if beyond > 0 else 0)


def draw_ball(
    canvas: Canvas, ball: TrackedObject, trail: list[tuple[float, float]], colour: Colour, unit: float
) -> None:
    """`trail` is where it has been, oldest first."""
    radius, stroke = max(ball.w, ball.h) / 2 + BALL_GAP * unit, BALL_STROKE * unit
    points, margin = np.array([*trail, ball.centre]), radius + stroke + 2
    corner = np.floor(points.min(0) - margin)
    coverage = np.zeros((points.max(0) + margin - corner).astype(int)[::-1], np.uint8)
    opacity = 255 if ball.state == "seen" else PREDICTED_OPACITY
    _trail_and_ring(coverage, points - corner - 0.5, radius, stroke, opacity)
    canvas.stamp(coverage, corner[0], corner[1], colour)
