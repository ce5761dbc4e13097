"""Cuts training crops, varied in scale, kit, grass, light, blur and compression."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.training.light import degrade, relight
from rtseg.training.recipe import Recipe
from rtseg.training.soccer import paste, scenery
from rtseg.training.soccer.datasets import cutouts
from rtseg.training.soccer.sample import (
    ADVERTISEMENT,
    AUDIENCE,
    BALL,
    GOAL_BAR,
    GROUND,
    PERSON,
    TIGHT,
    Sample,
    surely,
    window,
)

MIN_VISIBLE_SHARE = 0.2


def _focus(sample: Sample, rng: Generator) -> np.ndarray:
    """Most of a frame is empty grass, so most crops aim at something."""
    choice = rng.random()
    if choice < 0.22 and len(sample.balls):
        return sample.balls[rng.integers(len(sample.balls))].reshape(2, 2).mean(0)
    if choice < 0.62 and len(sample.people):
        return sample.people[rng.integers(len(sample.people)), :4].reshape(2, 2).mean(0)
    if choice < 0.9:
        coarse = sample.allowed[::6, ::6]
        goal = coarse == GOAL_BAR
        places = np.argwhere(goal if choice < 0.72 and goal.any() else coarse & GROUND == 0)
        if len(places):
            return places[rng.integers(len(places)), ::-1] * 6.0
    return rng.uniform(0, sample.allowed.shape[::-1])


def _person_height(sample: Sample) -> float:
    if len(sample.people):
        return float(np.median(sample.people[:, 3] - sample.people[:, 1]))
    tallest_column = 8 * surely(sample.allowed[::8, ::8], PERSON).sum(0).max()
    return max(float(tallest_column), len(sample.allowed) / 12)


def cut(sample: Sample, scale: float, size: tuple[int, int], rng: Generator) -> Sample:
    """A crop of `size` (width, height) from the sample enlarged by `scale`, mirrored half of the time."""
    full = np.array(sample.allowed.shape[::-1])
    span = np.round(np.array(size) / scale / (rng.uniform(0.9, 1.1), 1)).astype(int)
    corner = _focus(sample, rng) - span * rng.uniform(0.1, 0.9, 2)
    corner = corner.clip(0, np.maximum(full - span, 0)).astype(int)
    area = window(np.r_[corner, corner + span])
    filled = np.array(sample.allowed[area].shape[::-1])
    width, height = np.round(filled * size / span).astype(int).tolist()
    method = cv2.INTER_AREA if scale < 0.45 or rng.random() < 0.3 else cv2.INTER_LINEAR
    image = np.zeros((size[1], size[0], 3), np.uint8)
    allowed = np.full(size[::-1], AUDIENCE | ADVERTISEMENT, np.uint8)  # black bars are never ground
    image[:height, :width] = cv2.resize(sample.image[area], (width, height), interpolation=method)
    allowed[:height, :width] = cv2.resize(sample.allowed[area], (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    people, balls = sample.people.astype(np.float64), sample.balls.astype(np.float64)
    mirrored = rng.random() < 0.5
    for boxes in (people, balls):
        boxes[:, :4] = (boxes[:, :4] - np.tile(corner, 2)) * np.tile((width, height) / filled, 2)
        if mirrored:
            boxes[:, [0, 2]] = size[0] - boxes[:, [2, 0]]
    if mirrored:
        image, allowed = image[:, ::-1].copy(), allowed[:, ::-1].copy()
    crop = Sample(image, allowed, people, balls)
    crop.people = people[_visible_share(crop, people) > 0]
    crop.balls = balls[_visible_share(crop, balls) > 0.5]
    return crop


def _clipped(crop: Sample, boxes: np.ndarray) -> np.ndarray:
    return boxes[:, :4].clip(0, np.tile(crop.allowed.shape[::-1], 2))


def _visible_share(crop: Sample, boxes: np.ndarray) -> np.ndarray:
    inside = _clipped(crop, boxes)
    return (inside[:, 2:] - inside[:, :2]).prod(1) / np.maximum((boxes[:, 2:4] - boxes[:, :2]).prod(1), 1e-6)


class Crops:
    """An endless supply of augmented crops from a recipe's sets."""

    def __init__(self, recipe: Recipe, sets: Sequence[Sequence[Sample]]) -> None:
        self._recipe, self._sets = recipe, sets
        found = [cutout for samples in sets for sample in samples for cutout in cutouts(sample)]
        self._balls = [cutout for cutout in found if cutout.classes == BALL]
        self.people = sorted((c for c in found if c.classes != BALL), key=lambda c: len(c.pixels))
        shares = np.array([dataset.share for dataset in recipe.sets])
        self._shares = shares / shares.sum()

    def stage(self, size: tuple[int, int], rng: Generator) -> tuple[Sample, float]:
        """A crop with all that is pasted into it, and the height of its people."""
        index = rng.choice(len(self._sets), p=self._shares)
        sample = self._sets[index][int(rng.integers(len(self._sets[index])))]
        zoom = np.exp(rng.uniform(*np.log(self._recipe.sets[index].zoom)))
        scale = zoom * self._recipe.input_size[0] / sample.image.shape[1]
        height = scale * _person_height(sample)
        # A crop that holds nothing but a knee teaches little.
        shrink = np.clip(size[1] * rng.uniform(0.6, 1.6) / height, 0.45, 1)
        crop = cut(sample, scale * shrink, size, rng)
        self._populate(crop, height * shrink, rng)
        return crop, height * shrink

    def draw(self, size: tuple[int, int], rng: Generator) -> Sample:
        crop, _ = self.stage(size, rng)
        crop.image = degrade(relight(crop.image, rng), rng)
        crop.people = crop.people[_visible_share(crop, crop.people) > MIN_VISIBLE_SHARE]
        crop.people[:, :4] = _clipped(crop, crop.people)
        crop.people = crop.people[(crop.people[:, 2:4] - crop.people[:, :2]).min(1) >= 2]
        return crop

    def _populate(self, crop: Sample, person_height: float, rng: Generator) -> None:
        area = crop.allowed.size / 256**2
        if rng.random() < 0.04:
            scenery.draw_sky(crop, rng)
        if rng.random() < 0.08:
            scenery.draw_goal(crop, person_height, rng)
        if rng.random() < 0.12:
            scenery.draw_lettering(crop, rng)
        if rng.random() < 0.2:
            paste.paint_spot(crop, person_height, rng)
        for _ in range(rng.poisson(area * min(2.5, 120 / person_height)) if self.people else 0):
            paste.paste_person(crop, self.people, person_height * rng.uniform(0.75, 1.3), rng)
        if self.people and rng.random() < 0.04 * area**2:  # somebody near the camera
            paste.paste_person(crop, self.people, len(crop.image) * rng.uniform(0.5, 1.2), rng)
        for person in crop.people[crop.people[:, TIGHT] > 0]:
            if rng.random() < 0.4:
                paste.recolour_kit(crop, person, rng)
        for _ in range(rng.poisson(0.8 * area * min(1, 100 / person_height))):
            paste.paste_ball(crop, self._balls, person_height, rng)
