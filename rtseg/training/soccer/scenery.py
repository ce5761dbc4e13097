"""Draws scenery that the sets have too little of: goals, boards, skylines, lettering, flags, poles and other floors."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.core.jit import kernel
from rtseg.training.soccer.kits import random_colour
from rtseg.training.soccer.paste import somewhere_on_grass
from rtseg.training.soccer.sample import (
    ADVERTISEMENT,
    ANYTHING,
    AUDIENCE,
    BACKGROUND,
    GOAL_BAR,
    GROUND,
    Sample,
    maybe,
    surely,
)

FLOORS = np.array(
    [[40, 90, 190], [70, 140, 200], [200, 150, 90], [190, 90, 50], [130, 130, 130], [160, 150, 90], [40, 110, 100]]
)
_FRACTION_BITS = 4


@kernel
def _paint(
    image: np.ndarray, allowed: np.ndarray, coverage: np.ndarray, colour: np.ndarray, over: int, classes: int
) -> None:
    for y in range(len(coverage)):
        for x in range(coverage.shape[1]):
            if coverage[y, x] and allowed[y, x] & (ANYTHING ^ over) == 0:
                for channel in range(3):
                    image[y, x, channel] += coverage[y, x] / 255 * (colour[channel] - image[y, x, channel])
                if classes and coverage[y, x] > 110:
                    allowed[y, x] = classes


def paint(crop: Sample, coverage: np.ndarray, colour: np.ndarray, over: int = BACKGROUND, classes: int = 0) -> None:
    """Only on pixels that are surely among the classes `over`. With `classes` 0 their labels stay."""
    _paint(crop.image, crop.allowed, coverage.astype(np.uint8), np.clip(colour, 0, 255).astype(float), over, classes)


def _lines(shape: tuple[int, ...], lines: list[np.ndarray], width: float) -> np.ndarray:
    """Drawn at twice the size, so that widths below two pixels differ."""
    coverage = np.zeros((2 * shape[0], 2 * shape[1]), np.uint8)
    fixed = [(line * 2 * 2**_FRACTION_BITS).astype(np.int32) for line in lines]
    cv2.polylines(coverage, fixed, False, 255, max(1, round(2 * width)), cv2.LINE_8, _FRACTION_BITS)
    return cv2.resize(coverage, shape[::-1])


def _filled(shape: tuple[int, ...], corners: np.ndarray) -> np.ndarray:
    return cv2.fillPoly(np.zeros(shape, np.uint8), [corners.round().astype(np.int32)], (255,), cv2.LINE_AA)


def _white(rng: Generator) -> np.ndarray:
    return rng.uniform(170, 255) * rng.uniform(0.93, 1, 3)


def draw_goal(crop: Sample, person_height: float, rng: Generator) -> None:
    """Seen from any side, against the far edge of the grass. Only the frame is labelled, not the net or its poles."""
    feet = [foot for _ in range(6) if (foot := somewhere_on_grass(crop, rng)) is not None]
    if not feet:
        return
    height, turn = 1.35 * person_height * rng.uniform(0.85, 1.15), rng.uniform(0.15, 1.45)
    side = rng.choice([-1, 1])
    along = 3 * height * np.array([side * np.cos(turn), np.sin(turn) * rng.uniform(0.12, 0.4)])
    back, up = 0.8 * height * np.array([side * np.sin(turn), -0.2 * np.cos(turn)]), np.array([0, -height])
    far = min(feet, key=lambda foot: foot[1])
    frame = np.array([far, far + up, far + along + up * 1.05, far + along])
    net = [
        np.array([frame[1] + share * along, frame[1] + share * along + back, far + share * along + back])
        for share in np.linspace(0, 1, 36)
    ]
    net += [frame[[0, 0, 3, 3]] + [0 * back, back, back, 0 * back] + share * up for share in np.linspace(0, 1, 12)]
    white, shape = _white(rng), crop.allowed.shape
    goal_line = np.array([far - 3 * along, far + 4 * along])
    paint(crop, _lines(shape, [goal_line], height / 40) * rng.uniform(0.4, 0.9), white, GROUND)
    paint(crop, _lines(shape, net, height / 120) * rng.uniform(0.15, 0.6), white)
    seams = [frame + back, *(np.array([corner, corner + back]) for corner in frame)]
    paint(crop, _lines(shape, seams, height / 70) * rng.uniform(0, 0.6), white)
    bars = cv2.GaussianBlur(_lines(shape, [frame], max(1.8, height / 20)), (0, 0), 0.6)
    paint(crop, bars, white, classes=GOAL_BAR)


def draw_railing(crop: Sample, person_height: float, rng: Generator) -> None:
    """Fences, stairs and floodlights have white bars too, but not on the grass."""
    start, slope = rng.uniform(0, crop.image.shape[1::-1]), rng.normal(0, 0.15)
    step = person_height * rng.uniform(0.3, 2) * np.array([1, slope])
    up = np.array([0, -person_height * rng.uniform(0.4, 3)])
    feet = start + np.outer(np.arange(-rng.integers(8), rng.integers(1, 8)), step)
    bars = [np.array([foot, foot + up]) for foot in feet] + [
        feet[[0, -1]] + up * s for s in rng.random(rng.integers(3))
    ]
    coverage = _lines(crop.allowed.shape, bars, person_height * rng.uniform(0.02, 0.07))
    paint(crop, coverage * rng.uniform(0.5, 1), _white(rng), AUDIENCE | ADVERTISEMENT)


def draw_flag(crop: Sample, person_height: float, rng: Generator) -> None:
    """A corner flag passes for a thin person, and an assistant's flag for a yellow ball."""
    foot = somewhere_on_grass(crop, rng)
    if foot is None:
        return
    height, shape = person_height * rng.uniform(0.8, 1.1), crop.allowed.shape
    top, colour = foot - (height * rng.normal(0, 0.04), height), np.array([250, rng.uniform(30, 240), 40])
    if rng.random() < 0.75:
        paint(crop, _lines(shape, [np.array([foot, top])], height / 35), _white(rng) if rng.random() < 0.6 else colour)
    across, down = height * np.array([[rng.uniform(-0.28, 0.28), rng.uniform(0, 0.15)], [0, rng.uniform(0.18, 0.28)]])
    for row, column in np.ndindex(3, 3):
        square = (
            top + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) @ (across, down) / 3 + (row * down + column * across) / 3
        )
        paint(crop, _filled(shape, square), colour * (1, rng.uniform(0.6, 1) if (row + column) % 2 else 1, 1))


def _roughness(shape: tuple[int, int], rng: Generator, persistence: float) -> np.ndarray:
    """Noise of about -1 to 1 at every scale. The lower the `persistence`, the smoother."""
    total: np.ndarray = np.zeros((1, 1), np.float32)
    for octave in range(7):
        size = min(shape[1], 3 << octave), min(shape[0], 3 << octave)
        total = cv2.resize(total, size) + persistence**octave * (rng.random(size[::-1], np.float32) - 0.5) * 1.5
    return cv2.resize(total, shape[::-1])


def _lay_scenery(crop: Sample, where: np.ndarray, colours: np.ndarray) -> None:
    """In place of the stands and boards."""
    where = where & maybe(crop.allowed, AUDIENCE) & surely(crop.allowed, AUDIENCE | ADVERTISEMENT)
    share = cv2.blur(where.astype(np.float32), (2, 2))
    crop.image[:] = cv2.blendLinear(colours.clip(0, 255).astype(np.uint8), crop.image, share, 1 - share)
    crop.allowed[where] = AUDIENCE


def draw_sky(crop: Sample, rng: Generator) -> None:
    """Amateur pitches have sky, trees and roofs where a stadium has stands. None is a goal, however white."""
    shape = height, width = crop.allowed.shape
    stands = np.flatnonzero(maybe(crop.allowed[:, ::8], AUDIENCE).mean(1) > 0.3)
    if not len(stands):
        return
    ragged = _roughness((1, width), rng, rng.uniform(0.5, 0.85))
    if rng.random() < 0.3:  # roofs
        ragged = cv2.resize(rng.uniform(-1, 1, (1, rng.integers(2, 20))), (width, 1), interpolation=cv2.INTER_NEAREST)
    leaves = _roughness(shape, rng, 0.95)
    is_sky = np.arange(height)[:, None] < rng.uniform(0.2, 1.1) * stands[-1] + rng.uniform(5, 45) * ragged
    if rng.random() < 0.55:  # trees
        is_sky ^= cv2.dilate(is_sky.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool) & ~is_sky & (leaves > 0.4)
        foliage = rng.uniform(25, 80) * np.array([1, rng.uniform(1, 1.5), rng.uniform(0.6, 1.1)], np.float32)
        _lay_scenery(crop, ~is_sky, foliage * (1 + 0.5 * leaves[..., None]))
    cloud = (rng.uniform(0.2, 1.2) + _roughness(shape, rng, 0.55)).clip(0, 1)[..., None]
    blue = np.array([100, 50, 5], np.float32) * rng.random() + rng.uniform(0, 50)
    level = rng.uniform(0, 40) if rng.random() < 0.15 else rng.uniform(205, 270)  # by night, or by day
    _lay_scenery(crop, is_sky, level - blue * (1 - cloud))


def draw_benches(crop: Sample, person_height: float, rng: Generator) -> None:
    """An empty terrace, seen from near, is a heap of white bars as large as a person."""
    start, turn = rng.uniform(0, crop.image.shape[1::-1]), rng.uniform(0, np.pi)
    along = person_height * rng.uniform(1, 5) * np.array([np.cos(turn), np.sin(turn)])
    width = person_height * rng.uniform(0.05, 0.25)
    step = width * rng.uniform(1.3, 2.5) * np.array([-np.sin(turn), np.cos(turn)]) + along * rng.normal(0, 0.08)
    benches = [start + row * step + np.array([0 * along, along]) for row in range(rng.integers(3, 10))]
    shape, concrete = crop.allowed.shape, rng.uniform(50, 170) * rng.uniform(0.9, 1, 3)
    paint(crop, _filled(shape, np.array([*benches[0], *benches[-1][::-1]])), concrete, classes=AUDIENCE)
    paint(crop, _lines(shape, benches, width), _white(rng), classes=AUDIENCE)


def draw_near_line(crop: Sample, rng: Generator) -> None:
    """Under a low camera, a painted line is as wide and as upright as a post."""
    height, width = shape = crop.allowed.shape
    near, far = np.array([rng.uniform(0, width), height]), rng.uniform((-width / 2, -height), (1.5 * width, height / 2))
    across = np.array([rng.uniform(3, 22), 0])
    coverage = _filled(shape, np.array([near - across, near + across, far + across / 8, far - across / 8]))
    paint(crop, coverage * (rng.uniform(0.6, 1) + 0.15 * _roughness(shape, rng, 1)).clip(0, 1), _white(rng), GROUND)


def _text(shape: tuple[int, ...], corners: list[list[int]], size: int, length: int, rng: Generator) -> np.ndarray:
    coverage, face = np.zeros(shape, np.uint8), cv2.FontFace("sans" if rng.random() < 0.8 else "italic")
    letters = string.ascii_uppercase + " " * 3 if rng.random() < 0.6 else string.ascii_letters + "oO0i.: 1234567"
    text, weight = "".join(rng.choice(list(letters), length)), int(rng.integers(400, 900))
    for corner in corners:
        cv2.putText(coverage, text, corner, (255,), face, size, weight)
    return coverage


def draw_lettering(crop: Sample, rng: Generator) -> None:
    """Dots and round letters pass for the ball, and tall ones for people."""
    corner = rng.uniform(0, crop.allowed.shape[::-1]).astype(int).tolist()
    coverage = _text(crop.allowed.shape, [corner], int(rng.uniform(3, 7) ** 2), int(rng.integers(2, 12)), rng)
    paint(crop, coverage, np.full(3, 245) if rng.random() < 0.7 else rng.uniform(0, 255, 3))


def repaint_boards(crop: Sample, person_height: float, rng: Generator) -> None:
    """Any colour, green and white among them, with large letters."""
    boards = (crop.allowed == ADVERTISEMENT).view(np.uint8)
    left, top, width, height = cv2.boundingRect(boards)
    if width * height < 64:
        return
    colour, size = random_colour(rng), int(np.clip(person_height * rng.uniform(0.3, 0.6), 6, 150))
    paint(crop, cv2.blur(boards * np.uint8(255), (2, 2)), colour, ADVERTISEMENT)
    corners = [[left - int(rng.integers(4 * size)), row] for row in range(top + size, top + height + size, size + 2)]
    letters = _text(boards.shape, corners, size, min(120, 8 + 2 * width // size), rng)
    ink = np.full(3, 245) if colour.min() < 200 and rng.random() < 0.75 else random_colour(rng)
    paint(crop, cv2.blur(letters, (2, 2)), ink, ADVERTISEMENT)


@kernel
def _replace_green(image: np.ndarray, grass: np.ndarray, floor: np.ndarray) -> None:
    greenness = max(2 * grass[1] - grass[0] - grass[2], 10.0) / (grass.sum() + 20)
    for y, x in np.ndindex(image.shape[:2]):
        red, green, blue = float(image[y, x, 0]), float(image[y, x, 1]), float(image[y, x, 2])
        total = red + green + blue + 20
        share = min(max((2 * green - red - blue) / total / greenness, 0.0), 1.0) * total / (grass.sum() + 20)
        for channel in range(3):
            image[y, x, channel] = min(max(image[y, x, channel] + share * (floor[channel] - grass[channel]), 0), 255)


def change_floor(crop: Sample, rng: Generator) -> None:
    """Grass becomes a hall's floor, or is dry or dim. It goes by colour, so that no green rim is left on people."""
    grass = crop.image[::4, ::4][crop.allowed[::4, ::4] == GROUND]
    if len(grass) > 100:
        usual = grass.mean(0)
        floor = FLOORS[rng.integers(len(FLOORS))] * rng.uniform(0.7, 1.15) + rng.normal(0, 12, 3)
        if rng.random() < 0.35:
            floor = (usual + rng.uniform(0.3, 0.8) * (usual.mean() - usual)) * rng.uniform(0.35, 1)
        _replace_green(crop.image, usual, floor)
