"""Pastes random shapes with random surfaces on the grass, and look-alikes that must raise no alarm.

None imitates a real object, so that `rtseg eval --anomalies` scores the head on things it has never seen.
"""

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.datasets.labelled import area_of
from rtseg.training.soccer.cutouts import Bank
from rtseg.training.soccer.paste import blend, posed, somewhere_on_grass
from rtseg.training.soccer.sample import GROUND, Sample, maybe

SIDE = 96
LENGTHS = (22, 130)  # input pixels


def _noise(rng: Generator, channels: int, finest: int) -> np.ndarray:
    sizes = [n for n in (2, 4, 8, 16, 32) if n <= finest]
    layers = [rng.normal(0, n**-0.4, (n, n, channels)).astype(np.float32) for n in sizes]
    return np.atleast_3d(np.sum([cv2.resize(layer, (SIDE, SIDE)) for layer in layers], 0))


def _part(rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    coverage, choice = np.zeros((SIDE, SIDE), np.uint8), rng.random()
    size = 2 * radius * np.array([1, rng.uniform(0.25, 1)])
    angle = rng.uniform(0, 180) if rng.random() < 0.7 else rng.choice([0.0, 90.0])
    turned = centre.tolist(), size.tolist(), float(angle)
    if choice < 0.25:
        cv2.ellipse(coverage, turned, 255, -1)
    elif choice < 0.5:
        cv2.fillPoly(coverage, [cv2.boxPoints(turned).astype(np.int32)], 255)
    elif choice < 0.8:
        count = int(rng.choice([3, 4, 5, 7, 12, 20]))
        turns = (np.arange(count) + rng.uniform(0, 0.7, count)) * 2 * np.pi / count + rng.uniform(0, 7)
        reach = radius * rng.uniform(rng.uniform(0.4, 1), 1, (count, 1))
        cv2.fillPoly(coverage, [(centre + reach * np.c_[np.cos(turns), np.sin(turns)]).astype(np.int32)], 255)
    else:
        path = centre + rng.uniform(-radius, radius, (rng.integers(2, 5), 2))
        cv2.polylines(coverage, [path.astype(np.int32)], False, 255, int(rng.uniform(0.12, 0.6) * radius) + 3)
    return coverage


def _colour(rng: Generator) -> np.ndarray:
    vivid, choice = rng.uniform(0, 255, 3), rng.random()
    if choice < 0.3:
        return np.full(3, rng.uniform(15, 250)) + rng.normal(0, 8, 3)
    return np.sort(vivid)[::-1] if choice < 0.5 else vivid  # sorted, it is a brown or an orange


def _surface(rng: Generator, photograph: np.ndarray) -> np.ndarray:
    choice = rng.random()
    if choice < 0.3:
        texture = cv2.resize(photograph, (SIDE, SIDE)).astype(np.float32)
        contrast = rng.uniform(15, 60) / (texture.std((0, 1)).mean() + 3)
        return (
            _colour(rng) + (texture - texture.mean((0, 1))) * contrast if choice < 0.2 else texture * rng.uniform(1, 2)
        )
    flat = _colour(rng) * (1 + rng.uniform(0, 0.25) * _noise(rng, 1, 32))
    if choice < 0.6:
        return flat
    if choice < 0.7:
        scrawl = np.zeros((SIDE, SIDE, 1), np.uint8)
        for _ in range(rng.integers(3, 30)):
            path = rng.uniform(0, SIDE, 2) + rng.normal(0, rng.uniform(4, 16), (4, 2))
            cv2.polylines(scrawl, [path.astype(np.int32)], False, 1, int(rng.integers(1, 5)))
        return np.where(scrawl, _colour(rng), flat)
    if choice < 0.82:
        return flat + rng.uniform(20, 70) * _noise(rng, 3, int(rng.choice([4, 8, 32])))
    rows, columns = np.mgrid[:SIDE, :SIDE] / rng.uniform(3, 25)
    bands = (rows * rng.normal() + columns * rng.normal()).astype(int) + rows.astype(int) * rng.integers(2)
    pattern = _noise(rng, 1, 16) > 0.3 if choice < 0.9 else bands[..., None] % 2 == 0
    return np.where(pattern, flat, _colour(rng))


def _outlier(rng: Generator, photograph: np.ndarray) -> np.ndarray:
    """Float RGBA with premultiplied colour."""
    colours, alpha = _surface(rng, photograph), _part(rng, np.full(2, SIDE / 2), SIDE * rng.uniform(0.2, 0.42))
    for _ in range(rng.choice([0, 0, 1, 2, 3, 5])):
        inside = np.argwhere(alpha)
        part = _part(rng, inside[rng.integers(len(inside)), ::-1].astype(float), SIDE * rng.uniform(0.08, 0.28))
        colours = np.where(part[..., None], _surface(rng, photograph), colours) if rng.random() < 0.4 else colours
        alpha |= part
    for _ in range(rng.choice([0, 0, 0, 2, 4, 6])):  # limbs, or whatever has none would be the only thing it knew
        inside = np.argwhere(alpha)
        path = inside[rng.integers(len(inside)), ::-1] + np.cumsum([(0, 0), *rng.normal(0, SIDE / 6, (2, 2))], 0)
        cv2.polylines(alpha, [path.astype(np.int32)], False, 255, int(rng.integers(3, 9)))
    soft = cv2.GaussianBlur(alpha.astype(np.float32) / 255, (0, 0), rng.uniform(2, 6) if rng.random() < 0.12 else 0.5)
    x, y, width, height = cv2.boundingRect((soft > 0.03).view(np.uint8))
    return np.dstack([colours.clip(0, 255) * soft[..., None], soft])[y : y + height, x : x + width].astype(np.float32)


def _place(
    crop: Sample, pixels: np.ndarray, length: float, rng: Generator, foreign: np.ndarray, mark: float | None
) -> None:
    if (centre := somewhere_on_grass(crop, rng)) is None:
        return
    size = np.maximum(np.array(pixels.shape[1::-1]) * length / max(pixels.shape[:2]), 2).astype(int).tolist()
    pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    pixels = cv2.GaussianBlur(np.pad(pixels, ((2, 2), (2, 2), (0, 0))), (0, 0), rng.uniform(0.2, 0.8))
    x, y = (centre - np.array(size) * (0.5, rng.uniform(0.5, 1))).astype(int).tolist()
    area, part = area_of(np.array([x, y, x + pixels.shape[1], y + len(pixels)])), pixels[max(0, -y) :, max(0, -x) :]
    if mark is None:  # it lies flat on the grass, under everybody
        part = part[: foreign[area].shape[0], : foreign[area].shape[1]]
        part *= (maybe(crop.allowed[area], GROUND) & (foreign[area] < 0.5))[..., None]
    else:
        if rng.random() < 0.4:
            blend(crop, pixels * (0, 0, 0, rng.uniform(0.1, 0.5)), x + int(rng.integers(-3, 4)), y + 2, 0)
        alpha = part[: foreign[area].shape[0], : foreign[area].shape[1], 3]
        foreign[area] += alpha * (mark - foreign[area])
    blend(crop, pixels, x, y, 0)


def paste_outliers(
    crop: Sample, person_height: float, people: Bank, photograph: np.ndarray, rng: Generator
) -> np.ndarray:
    """Returns how much of each pixel is foreign. `photograph` is a piece of the stands or boards."""
    foreign = np.zeros(crop.allowed.shape, np.float32)

    def length() -> float:
        return float(np.exp(rng.uniform(*np.log(LENGTHS))))

    if rng.random() < 0.3:  # a shadow, a worn patch or relaid turf
        patch = _outlier(rng, photograph)
        tone = np.zeros(3) if rng.random() < 0.5 else np.median(crop.image[::8, ::8], (0, 1)) * rng.normal(1, 0.12, 3)
        patch[..., :3] = patch[..., 3:] * tone
        _place(crop, patch * np.float32(rng.uniform(0.15, 0.45) + 0.5 * tone.any()), length(), rng, foreign, None)
    if len(people) and rng.random() < 0.2:  # somebody who has fallen
        height = max(person_height, 25)
        fallen = posed(people.draw(height, rng), height, rng.uniform(-100, 100), rng)
        _place(crop, fallen, max(fallen.shape[:2]), rng, foreign, 0)
    for _ in range(rng.poisson(2.4)):
        _place(crop, _outlier(rng, photograph), length(), rng, foreign, 1)
    return foreign
