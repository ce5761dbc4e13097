"""Adds what the sets lack: duels and huddles, people against the boards, many more balls, and things like them."""

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.core.jit import kernel
from rtseg.training.soccer.cutouts import Bank, Cutout
from rtseg.training.soccer.sample import AUDIENCE, BALL, GROUND, MAX_PEOPLE, Sample, heights, maybe

HEIGHT_TO_BALL = 0.11, 0.17
FALLEN_SHARE = 0.04
MAX_ENLARGEMENT = 1.7
_NOBODY = np.zeros(MAX_PEOPLE + 1, np.bool_)
_GRID = 8  # pixels between the places that are tried


@kernel
def _lay(
    image: np.ndarray,
    allowed: np.ndarray,
    owners: np.ndarray,
    pixels: np.ndarray,
    corner: tuple[int, int],
    marks: tuple[int, int],
    in_front: np.ndarray,
) -> float:
    left, top = corner
    classes, number = marks
    solid, total, landed = 0.5 * pixels[..., 3].max(), pixels[..., 3].sum(), 0.0
    for y in range(max(0, top), min(len(image), top + len(pixels))):
        for x in range(max(0, left), min(image.shape[1], left + pixels.shape[1])):
            alpha = pixels[y - top, x - left, 3]
            if alpha <= 0 or in_front[owners[y, x]]:
                continue
            landed += alpha
            for channel in range(3):
                mixed = image[y, x, channel] * (1 - alpha) + pixels[y - top, x - left, channel]
                image[y, x, channel] = min(max(mixed + 0.5, 0), 255)
            if classes and alpha > solid:
                allowed[y, x], owners[y, x] = classes, number
    return landed / max(total, 1e-6)


def blend(
    crop: Sample, pixels: np.ndarray, x: int, y: int, classes: int, number: int = 0, in_front: np.ndarray = _NOBODY
) -> float:
    """Lay float RGBA with premultiplied colour on the crop, and return the share of it that shows.

    With `classes` 0 the labels stay. `in_front` says, for each value of `owners`, whether that person hides it.
    """
    pixels = np.ascontiguousarray(pixels, np.float32)
    return _lay(crop.image, crop.allowed, crop.owners, pixels, (int(x), int(y)), (int(classes), number), in_front)


def posed(cutout: Cutout, height: float, lean_degrees: float, rng: Generator) -> np.ndarray:
    """Float RGBA with premultiplied colour, mirrored half of the time."""
    width = max(2, round(height * cutout.pixels.shape[1] / len(cutout.pixels) * rng.uniform(0.88, 1.12)))
    method = cv2.INTER_AREA if height < 0.6 * len(cutout.pixels) else cv2.INTER_LINEAR
    pixels = cv2.resize(cutout.pixels, (width, max(2, round(height))), interpolation=method)
    if rng.random() < 0.5:
        pixels = cv2.flip(pixels, 1)
    gain = rng.uniform(0.75, 1.2)
    pixels = cv2.multiply(cv2.cvtColor(pixels, cv2.COLOR_RGBA2mRGBA), (gain, gain, gain, 1 / 255), dtype=cv2.CV_32F)
    if lean_degrees:
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), lean_degrees, 1)
        size = np.ceil(np.abs(turn[:, :2]) @ (width, height)).astype(int)
        turn[:, 2] += (size - (width, height)) / 2
        pixels = cv2.warpAffine(pixels, turn, size.tolist())
    return pixels


def _one_of(cells: np.ndarray, rng: Generator) -> np.ndarray | None:
    places = np.flatnonzero(cells)
    if not len(places):
        return None
    row, column = divmod(places[rng.integers(len(places))], cells.shape[1])
    return (np.array([column, row]) + rng.random(2)) * _GRID


def somewhere_on_grass(crop: Sample, rng: Generator) -> np.ndarray | None:
    return _one_of(crop.allowed[::_GRID, ::_GRID] == GROUND, rng)


def _on_a_line(crop: Sample, rng: Generator) -> np.ndarray | None:
    """Paint is bluer than any grass."""
    blue, allowed = crop.image[::_GRID, ::_GRID, 2], crop.allowed[::_GRID, ::_GRID]
    is_ground = maybe(allowed, GROUND) & ~maybe(allowed, AUDIENCE)
    place = _one_of(is_ground & (blue > np.median(blue[is_ground]) + 45), rng) if is_ground.any() else None
    return None if place is None else place // _GRID * _GRID


def before_the_boards(crop: Sample, height: float, rng: Generator) -> np.ndarray | None:
    """A place on the grass at which somebody's chest is seen against what lies beyond it."""
    cells, chest = crop.allowed[::_GRID, ::_GRID], max(1, round(0.65 * height / _GRID))
    is_fit = np.zeros(cells.shape, bool)
    is_fit[chest:] = (
        (cells[chest:] == GROUND) & ~maybe(cells[:-chest], GROUND) & (crop.owners[::_GRID, ::_GRID] == 0)[:-chest]
    )
    return _one_of(is_fit, rng)


def beside_somebody(crop: Sample, rng: Generator) -> tuple[np.ndarray, float]:
    """The feet and height of a neighbour, who overlaps him more often than not."""
    x0, y0, x1, y1 = crop.people["box"][rng.integers(len(crop.people))]
    height = float(max(y1 - y0, x1 - x0)) * rng.uniform(0.88, 1.12)
    return np.array([(x0 + x1) / 2, y1]) + height * rng.normal(0, (0.3, 0.25)), height


def _cast_shadow(crop: Sample, pixels: np.ndarray, feet: np.ndarray, rng: Generator) -> None:
    height, width = pixels.shape[:2]
    flat = max(2, round(height * rng.uniform(0.06, 0.2)))
    reach = height * rng.uniform(-1, 1) * (rng.random() < 0.5)
    to_shadow = np.array([[1, -reach / height, max(reach, 0)], [0, flat / height, 1]])
    shadow = np.zeros((flat + 2, round(width + abs(reach)), 4), np.float32)
    outline = cv2.warpAffine(pixels[..., 3], to_shadow, shadow.shape[1::-1])
    shadow[..., 3] = cv2.blur(outline, (3, 2)) * rng.uniform(0.15, 0.6)
    blend(crop, shadow, feet[0] - width / 2 + min(reach, 0), feet[1] - flat - 1, 0, in_front=np.arange(256) > 0)


def paste_person(crop: Sample, cutout: Cutout, feet: np.ndarray, height: float, rng: Generator) -> int:
    """Behind whoever stands nearer. Returns his number in `owners`, or 0."""
    if len(crop.people) == MAX_PEOPLE or not 12 <= height <= MAX_ENLARGEMENT * len(cutout.pixels):
        return 0
    lean = rng.normal(0, 7) * (rng.random() < 0.5)
    if rng.random() < FALLEN_SHARE:
        lean = rng.uniform(-100, 100)
    pixels = posed(cutout, height, 0 if cutout.is_bust else lean, rng)
    left, top, across, down = cv2.boundingRect((pixels[..., 3] > 0.5).view(np.uint8))
    x, y = round(feet[0] - left - across / 2), round(feet[1] - top - down)
    if rng.random() < 0.5 and height < 200:
        _cast_shadow(crop, pixels, feet, rng)
    in_front = _NOBODY.copy()
    in_front[1 : len(crop.people) + 1] = crop.people["box"][:, 3] > feet[1]
    number = crop.add_person(np.array([left, top, left + across, top + down]) + (x, y, x, y), cutout.classes)
    blend(crop, pixels, x, y, cutout.classes, number, in_front)
    return number


def height_at(crop: Sample, row: float, usual: float) -> float:
    """Of somebody whose feet are in this row, going by the nearest who stands whole in the crop."""
    if not len(crop.people):
        return usual
    nearest = np.abs(crop.people["box"][:, 3] - row).argmin()
    return float(np.clip(heights(crop.people)[nearest], 0.6 * usual, 1.8 * usual))


def _drawn_ball(rng: Generator) -> Cutout:
    y, x = np.mgrid[-1:1:48j, -1:1:48j]
    base = (255, 255, 255) if rng.random() < 0.87 else (255, rng.integers(120, 235), 60)
    pixels = np.full((48, 48, 3), base, np.uint8)
    panel = rng.integers(0, 200, 3).tolist()
    for _ in range(rng.integers(7)):
        cv2.circle(pixels, rng.integers(0, 48, 2).tolist(), int(rng.integers(3, 9)), panel, -1)
    lit = (0.85 - rng.uniform(0.1, 0.35) * y + rng.uniform(-0.15, 0.15) * x).clip(0, 1)
    return Cutout(np.dstack([pixels * lit[..., None], (x * x + y * y <= 1.05) * 255]).astype(np.uint8), BALL)


def paste_ball(crop: Sample, bank: Bank, person_height: float, rng: Generator) -> None:
    """At a foot, on a line, on the grass or in the air, and often blurred by its speed."""
    size = int(np.clip(person_height * rng.uniform(*HEIGHT_TO_BALL) + rng.random(), 4, 90))
    centre, place, in_front = somewhere_on_grass(crop, rng), rng.random(), _NOBODY
    if place < 0.4 and len(crop.people):
        x0, y0, x1, y1 = crop.people["box"][rng.integers(len(crop.people))]
        centre = np.array([rng.uniform(x0 - size, x1 + size), y1 - (y1 - y0) * abs(rng.normal(0, 0.2))])
        in_front = np.arange(MAX_PEOPLE + 1) > 0 if rng.random() < 0.25 else _NOBODY
    elif place < 0.6 and (on_line := _on_a_line(crop, rng)) is not None:
        centre = on_line + rng.normal(0, size / 4, 2)
    elif place > 0.85:
        centre = rng.uniform(0, crop.image.shape[1::-1])
    if centre is None:
        return
    cutout = bank.draw(size, rng) if len(bank) and rng.random() < 0.7 else _drawn_ball(rng)
    margin = size // 2 + 2
    pixels = cv2.copyMakeBorder(posed(cutout, size, 0, rng), margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    if rng.random() < 0.45:
        reach = rng.normal(0, (0.35, 0.18)).clip(-0.5, 0.5) * min(size, 24)
        streak = np.zeros((2 * min(margin, 14) + 1,) * 2, np.float32)
        start, end = np.round([len(streak) // 2 - reach, len(streak) // 2 + reach]).astype(int).tolist()
        cv2.line(streak, start, end, 1.0)
        pixels = cv2.filter2D(pixels, -1, streak / streak.sum(), borderType=cv2.BORDER_CONSTANT)
    pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, 0.7))
    x, y = np.round(centre - np.array(pixels.shape[1::-1]) / 2).astype(int)
    if rng.random() < 0.5:
        blend(crop, pixels * (0, 0, 0, rng.uniform(0.2, 0.5)), x + rng.integers(-1, 2), y + size // 4 + 1, 0)
    if blend(crop, pixels, x, y, BALL, in_front=in_front) > 0.5:
        crop.balls = np.vstack(
            [crop.balls, np.r_[x, y, x, y] + (margin, margin, pixels.shape[1] - margin, margin + size)]
        )


def paint_spot(crop: Sample, person_height: float, rng: Generator) -> None:
    """A penalty spot: as white and as small as the ball, but flat on the grass."""
    centre = somewhere_on_grass(crop, rng)
    if centre is None:
        return
    width = max(4, round(person_height * rng.uniform(0.12, 0.28)))
    disc = np.zeros((32, 32, 4), np.uint8)
    cv2.circle(disc, (16, 16), 15, (225, 235, 220, 255), -1)
    spot = cv2.resize(disc, (width, max(1, round(width * rng.uniform(0.2, 0.42)))), interpolation=cv2.INTER_AREA)
    paint = spot * np.array([1, 1, 1, 1 / 255]) * rng.uniform(0.35, 0.9)
    blend(crop, paint, round(centre[0]), round(centre[1]), 0)
