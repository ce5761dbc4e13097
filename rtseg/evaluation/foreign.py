"""Draws things that do not belong on a pitch, and blends them into pictures."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

SIDE = 160  # of the square that each is drawn in
_Rgba = tuple[float, ...]


class _Sketch:
    """RGBA, with coordinates from 0 to 1."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.pixels: np.ndarray = np.zeros((SIDE, SIDE, 4), np.uint8)

    def colour(self) -> _Rgba:
        return *self.rng.uniform(10, 250, 3).tolist(), 255

    def _points(self, points: object) -> np.ndarray:
        return (np.asarray(points) * SIDE).astype(np.int32)

    def polygon(self, points: object, colour: _Rgba) -> None:
        cv2.fillPoly(self.pixels, [self._points(points)], colour)

    def stroke(self, points: object, width: float, colour: _Rgba) -> None:
        cv2.polylines(self.pixels, [self._points(points)], False, colour, max(1, round(width * SIDE)))

    def oval(self, x: float, y: float, width: float, height: float, colour: _Rgba) -> None:
        cv2.ellipse(self.pixels, ((x * SIDE, y * SIDE), (width * SIDE, height * SIDE), 0), colour, -1)


def _bottle(s: _Sketch) -> None:
    body = s.colour()
    s.stroke([(0.15, 0.5), (0.58, 0.5)], 0.28, body)
    s.stroke([(0.6, 0.5), (0.93, 0.5)], 0.11, body)
    s.polygon([(0.25, 0.36), (0.5, 0.36), (0.5, 0.64), (0.25, 0.64)], s.colour())


def _flare(s: _Sketch) -> None:
    smoke = (255, s.rng.uniform(60, 230), s.rng.uniform(50, 230), 235)
    for rise in np.linspace(0, 1, 14):
        s.oval(
            0.3 + 0.35 * rise + s.rng.normal(0, 0.04), 0.85 - 0.6 * rise, 0.15 + 0.3 * rise, 0.15 + 0.25 * rise, smoke
        )
    s.pixels = cv2.GaussianBlur(np.where(s.pixels[..., 3:], s.pixels, (*smoke[:3], 0)).astype(np.uint8), (0, 0), 5)
    s.oval(0.3, 0.87, 0.14, 0.14, (255, 245, 215, 255))


def _dog(s: _Sketch) -> None:
    coat = *(s.rng.uniform(0.15, 1.1) * np.array([215, s.rng.uniform(140, 210), s.rng.uniform(80, 190)])), 255
    for hip in (0.22, 0.3, 0.58, 0.66):
        s.stroke([(hip, 0.5), (hip + s.rng.normal(0, 0.04), 0.68), (hip + s.rng.normal(0, 0.06), 0.85)], 0.055, coat)
    s.oval(0.44, 0.48, 0.58, 0.26, coat)
    s.stroke([(0.66, 0.44), (0.78, 0.3), (0.92, 0.35)], 0.12, coat)
    s.stroke([(0.18, 0.44), (0.04, s.rng.uniform(0.25, 0.55))], 0.04, coat)
    s.oval(0.76, 0.28, 0.07, 0.14, (40, 30, 25, 255))


def _banner(s: _Sketch) -> None:
    s.polygon(
        np.array([(0.03, 0.3), (0.97, 0.3), (0.97, 0.72), (0.03, 0.72)]) + s.rng.normal(0, 0.03, (4, 2)), s.colour()
    )
    words = "".join(s.rng.choice(list("ABCDEFGHIKLMNORSTUV"), 5))
    cv2.putText(s.pixels, words, (SIDE // 7, SIDE * 6 // 10), cv2.FONT_HERSHEY_SIMPLEX, 1.1, s.colour(), 3)


def _cone(s: _Sketch) -> None:
    orange = (250, s.rng.uniform(70, 200), 30, 255)
    s.polygon([(0.45, 0.03), (0.55, 0.03), (0.73, 0.88), (0.87, 0.97), (0.13, 0.97), (0.27, 0.88)], orange)
    s.stroke([(0.42, 0.45), (0.58, 0.45)], 0.12, (240, 240, 240, 255))


def _umbrella(s: _Sketch) -> None:
    cloths, turns = (s.colour(), s.colour()), np.linspace(0, np.pi, 7)
    rim = np.c_[0.5 + 0.48 * np.cos(turns), 0.55 - 0.42 * np.sin(turns)]
    for panel in range(6):
        s.polygon([(0.5, 0.55), rim[panel], rim[panel + 1]], cloths[panel % 2])
    s.stroke([(0.5, 0.55), (0.5, 0.95)], 0.025, (40, 40, 40, 255))


def _bag(s: _Sketch) -> None:
    turns, reach = np.linspace(0, 2 * np.pi, 11)[:-1], s.rng.uniform(0.28, 0.5, (10, 1))
    s.polygon(0.5 + reach * np.c_[np.cos(turns), 0.75 * np.sin(turns)], s.colour())
    s.stroke(s.rng.uniform(0.3, 0.7, (3, 2)), 0.04, s.colour())


def _chair(s: _Sketch) -> None:
    plastic = s.colour()
    s.polygon([(0.22, 0.04), (0.62, 0.04), (0.62, 0.5), (0.82, 0.62), (0.36, 0.66), (0.22, 0.52)], plastic)
    for x in (0.25, 0.38, 0.6, 0.79):
        s.stroke([(x, 0.55), (x, 0.96)], 0.045, plastic)


def _drone(s: _Sketch) -> None:
    shell = (s.rng.choice([35, 90, 225]).item(),) * 3 + (255,)
    for x, y in ((0.17, 0.36), (0.83, 0.36), (0.22, 0.62), (0.78, 0.62)):
        s.stroke([(0.5, 0.5), (x, y)], 0.06, shell)
        s.oval(x, y - 0.04, 0.33, 0.09, (*shell[:3], 170))
    s.oval(0.5, 0.52, 0.3, 0.22, shell)


KINDS: tuple[Callable[[_Sketch], None], ...] = (_bottle, _flare, _dog, _banner, _cone, _umbrella, _bag, _chair, _drone)


def draw_foreign(kind: int, rng: Generator) -> np.ndarray:
    """uint8 RGBA, shaded and turned, and cut to its outline."""
    sketch = _Sketch(rng)
    KINDS[kind % len(KINDS)](sketch)
    light = sum(
        cv2.resize(rng.normal(0, 0.08, (n, n)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) for n in (3, 8, 24)
    )
    sketch.pixels[..., :3] = (sketch.pixels[..., :3] * (0.95 + np.atleast_3d(light))).clip(0, 255)
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.normal(0, 15), 0.85)
    pixels = cv2.warpAffine(sketch.pixels[:, :: rng.choice([-1, 1])], turn, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    x, y, width, height = cv2.boundingRect(pixels[..., 3])
    return pixels[y : y + height, x : x + width]


def blend_in(image: np.ndarray, cutout: np.ndarray, centre: np.ndarray, length: float) -> np.ndarray:
    """Paste RGBA with its longer side `length` long, with soft edges and a shadow. Returns the pixels it covers."""
    pixels: np.ndarray = cutout.astype(np.float32)
    pixels[..., 3] /= 255
    pixels[..., :3] *= pixels[..., 3:]
    scale = length / max(cutout.shape[:2])
    size = np.maximum(np.round(np.array(cutout.shape[1::-1]) * scale), 1).astype(int).tolist()
    pixels = cv2.GaussianBlur(
        np.pad(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), ((6, 6), (6, 6), (0, 0))), (0, 0), 0.8
    )
    x, y = np.round(centre - np.array(pixels.shape[1::-1]) / 2).astype(int)
    area = np.s_[max(y, 0) : max(y + len(pixels), 0), max(x, 0) : max(x + pixels.shape[1], 0)]
    part = np.s_[max(-y, 0) : max(-y, 0) + image[area].shape[0], max(-x, 0) : max(-x, 0) + image[area].shape[1]]
    shade = 1 - 0.3 * cv2.blur(np.roll(pixels[..., 3], (3, 2), (0, 1)), (5, 5))[..., None]
    image[area] = (image[area] * (shade * (1 - pixels[..., 3:]))[part] + pixels[..., :3][part]).clip(0, 255)
    covered = np.zeros(image.shape[:2], bool)
    covered[area] = pixels[..., 3][part] > 0.5
    return covered
