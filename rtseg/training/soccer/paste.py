"""Adds what the sets lack: crossings, every kit colour, many more balls, and things that are not balls."""

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.training.soccer.datasets import Cutout
from rtseg.training.soccer.sample import (
    BALL,
    GROUND,
    KEEPER,
    PERSON,
    REFEREE,
    ROLE_SET,
    Sample,
    surely,
    window,
)

REFEREE_SHIRTS = np.array([[235, 225, 40], [25, 25, 30], [60, 200, 225], [240, 80, 70], [245, 140, 50]])
BOOTS = np.array([[240, 240, 240], [225, 245, 60], [250, 225, 50], [255, 130, 60], [250, 120, 160]])


def blend(crop: Sample, pixels: np.ndarray, x: int, y: int, classes: int) -> float:
    """Lay float RGBA with premultiplied colour on the crop; return the share that landed inside."""
    area = window(np.array([x, y, x + pixels.shape[1], y + pixels.shape[0]]))
    image = crop.image[area]
    part = pixels[max(0, -y) :, max(0, -x) :][: image.shape[0], : image.shape[1]]
    alpha = part[..., 3:]
    image[:] = np.clip(image * (1 - alpha) + part[..., :3], 0, 255)
    if classes:
        crop.allowed[area][alpha[..., 0] > 0.5 * pixels[..., 3].max()] = classes
    return float(alpha.sum() / max(pixels[..., 3].sum(), 1e-6))


def _scaled(cutout: Cutout, height: int, rng: Generator) -> np.ndarray:
    width = max(2, round(height * cutout.pixels.shape[1] / len(cutout.pixels) * rng.uniform(0.9, 1.1)))
    method = cv2.INTER_AREA if height < len(cutout.pixels) else cv2.INTER_LINEAR
    pixels = cv2.resize(cutout.pixels, (width, height), interpolation=method).astype(np.float32)
    pixels[..., 3] /= 255
    pixels[..., :3] *= pixels[..., 3:] * rng.uniform(0.8, 1.2)
    return pixels[:, :: rng.choice([-1, 1])]


def somewhere_on_grass(crop: Sample, rng: Generator) -> np.ndarray | None:
    places = np.argwhere(crop.allowed[::8, ::8] == GROUND)
    return places[rng.integers(len(places)), ::-1] * 8 + rng.uniform(0, 8, 2) if len(places) else None


def paste_person(crop: Sample, bank: list[Cutout], height: float, rng: Generator) -> None:
    """`bank` is sorted by height. The newcomer often stands in front of somebody."""
    feet = somewhere_on_grass(crop, rng)
    if len(crop.people) and height < len(crop.image) / 2 and rng.random() < 0.5:
        x0, y0, x1, y1 = crop.people[rng.integers(len(crop.people)), :4]
        height = float(y1 - y0) * rng.uniform(0.9, 1.15)
        feet = np.array([(x0 + x1) / 2, y1]) + height * np.array([rng.normal(0, 0.3), rng.uniform(0, 0.5)])
    if feet is None or not 12 <= height <= 2 * len(crop.image):
        return
    first = np.searchsorted([len(cutout.pixels) for cutout in bank], 0.85 * height)
    cutout = bank[rng.integers(min(int(first), max(0, len(bank) - 40)), len(bank))]
    pixels = _scaled(cutout, round(height), rng)
    x, y = round(feet[0] - pixels.shape[1] / 2), round(feet[1] - len(pixels))
    box = np.array([x, y, x + pixels.shape[1], y + len(pixels)])
    # A person or ball hidden altogether would be a label with nothing to see.
    others = np.vstack([crop.people[:, :4], crop.balls])
    shared = (np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2])).clip(0).prod(1)
    if (shared > 0.7 * (others[:, 2:] - others[:, :2]).prod(1)).any():
        return
    if blend(crop, pixels, x, y, cutout.classes) > 0:
        crop.people = np.vstack([crop.people, [*box, cutout.classes, 1]])


def _kit_colour(rng: Generator) -> np.ndarray:
    if rng.random() < 0.3:
        return np.full(3, rng.choice([25, 235, 235]))
    if rng.random() < 0.25:  # green kits are the hardest to see
        return rng.uniform(0.5, 1.6) * np.array([rng.uniform(20, 90), 140, rng.uniform(20, 100)])
    hsv = np.array([[[rng.integers(180), rng.integers(110, 256), rng.integers(70, 256)]]], np.uint8)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0]


def recolour_kit(crop: Sample, person: np.ndarray, rng: Generator) -> None:
    """Dress one person anew and keep the shading. Referees and keepers keep the habits of their role."""
    area = window(person)
    image = crop.image[area]
    if min(image.shape[:2]) < 4:
        return
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    down = (rows + area[0].start - person[1]) / (person[3] - person[1])
    body = surely(crop.allowed[area], PERSON)
    shirt, shorts, socks = (_kit_colour(rng) for _ in range(3))
    garments = [(0.16, 0.5, shirt), (0.5, 0.67, shorts), (0.77, 0.93, shirt if rng.random() < 0.5 else socks)]
    if person[ROLE_SET] == REFEREE:
        garments = [(0.16, 0.48, REFEREE_SHIRTS[rng.integers(len(REFEREE_SHIRTS))])]
    elif person[ROLE_SET] == KEEPER:
        garments = [(top, bottom, shirt) for top, bottom, _ in garments]
    elif rng.random() < 0.3:
        across = (columns if rng.random() < 0.6 else rows) / (person[3] - person[1]) * rng.uniform(12, 30)
        stripes = np.broadcast_to(across.astype(int) % 2 == 0, body.shape)[..., None]
        garments[0] = (0.16, 0.5, np.where(stripes, shirt, socks if rng.random() < 0.5 else 235))
    if rng.random() < 0.7:  # bright boots are the ball's nearest rivals
        garments.append((rng.uniform(0.89, 0.94), 1.0, BOOTS[rng.integers(len(BOOTS))]))
    brightness = image.max(2) + np.float32(40)
    for top, bottom, colour in garments:
        cloth = body & (down >= top) & (down < bottom)
        if cloth.any():
            shading = (brightness / np.median(brightness[cloth])).clip(0.55, 1.25)[..., None]
            alpha = cv2.blur(cloth.astype(np.float32), (3, 3))[..., None] * cloth[..., None]
            image[:] = np.clip(image + alpha * (colour * shading - image), 0, 255)


def _drawn_ball(rng: Generator) -> Cutout:
    y, x = np.mgrid[-1:1:32j, -1:1:32j]
    base = (255, 255, 255) if rng.random() < 0.87 else (255, rng.integers(120, 235), 60)
    pixels = np.full((32, 32, 3), base, np.uint8)
    panel = rng.integers(0, 200, 3).tolist()
    for _ in range(rng.integers(7)):
        cv2.circle(pixels, rng.integers(0, 32, 2).tolist(), int(rng.integers(2, 6)), panel, -1)
    lit = (0.85 - rng.uniform(0.1, 0.35) * y + rng.uniform(-0.15, 0.15) * x).clip(0, 1)
    return Cutout(np.dstack([pixels * lit[..., None], (x * x + y * y <= 1.05) * 255]).astype(np.uint8), BALL)


def paste_ball(crop: Sample, bank: list[Cutout], person_height: float, rng: Generator) -> None:
    """At a foot, on the grass or in the air, and often blurred by its speed."""
    size = int(np.clip(person_height * rng.uniform(0.11, 0.17) + rng.random(), 4, 64))
    centre, place = somewhere_on_grass(crop, rng), rng.random()
    if place < 0.35 and len(crop.people):
        x0, y0, x1, y1 = crop.people[rng.integers(len(crop.people)), :4]
        centre = np.array([rng.uniform(x0 - size, x1 + size), y1 - (y1 - y0) * abs(rng.normal(0, 0.2))])
    elif place > 0.8:
        centre = rng.uniform(0, crop.image.shape[1::-1])
    if centre is None:
        return
    cutout = bank[rng.integers(len(bank))] if bank and rng.random() < 0.6 else _drawn_ball(rng)
    pixels = np.pad(_scaled(cutout, size, rng), ((size, size), (size, size), (0, 0)))
    reach = rng.normal(0, (0.4, 0.2)).clip(-0.9, 0.9) * size * (rng.random() < 0.5)
    streak = np.zeros((2 * size + 1,) * 2, np.float32)
    start, end = np.round([size - reach, size + reach]).astype(int).tolist()
    cv2.line(streak, start, end, 1.0)
    pixels = cv2.filter2D(pixels, -1, streak / streak.sum(), borderType=cv2.BORDER_CONSTANT)
    pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, 0.7))
    x, y = np.round(centre - np.array(pixels.shape[1::-1]) / 2).astype(int)
    if rng.random() < 0.5:
        blend(crop, pixels * (0, 0, 0, rng.uniform(0.2, 0.5)), x + rng.integers(-1, 2), y + size // 4 + 1, 0)
    if blend(crop, pixels, x, y, BALL) > 0.5:
        crop.balls = np.vstack([crop.balls, [x + size, y + size, x + pixels.shape[1] - size, y + 2 * size]])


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
