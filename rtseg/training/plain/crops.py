"""Cuts varied training crops from a dataset."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.datasets.labelled import UNLABELLED, Picture
from rtseg.training.light import degrade, relight
from rtseg.training.recipe import Recipe

ZOOM = (0.65, 1.4)
CLOSE_ZOOM, CLOSE_SHARE = (1.4, 3.0), 0.25  # seen this near, a sock is as round and white as a ball
CACHE_BYTES = 2 * 2**30  # pictures beyond this are decoded again when they are drawn
AIMED_SHARE, PASTED_SHARE, HIDDEN_SHARE, RELIT_SHARE = 0.6, 0.6, 0.5, 0.5
_COARSE = 4

Crop = tuple[np.ndarray, np.ndarray]  # RGB, and class indices


class Crops:
    def __init__(self, recipe: Recipe, pictures: Sequence[Picture], areas: np.ndarray, objects: Sequence[int]) -> None:
        """`areas` holds each picture's pixels of each class, and `objects` the classes that can be pasted."""
        self._recipe, self._pictures = recipe, pictures
        self._holders = {index: np.flatnonzero(column) for index, column in enumerate(areas.T) if column.any()}
        self._objects = [index for index in objects if index in self._holders]
        sizes = areas.sum(0)[self._objects]
        self._close_shares, self._paste_shares = sizes / sizes.sum(), sizes**-0.5 / (sizes**-0.5).sum()
        self._room = CACHE_BYTES // (7 * math.prod(recipe.input_size))  # RGB, and labels twice as fine
        self._held: dict[int, Crop] = {}

    def _load(self, row: int) -> Crop:
        loaded = self._held.get(row) or self._read(row)
        if len(self._held) < self._room:
            self._held[row] = loaded
        return loaded

    def _read(self, row: int) -> Crop:
        """At the model's scale."""
        image, labels = self._pictures[row].read()
        scale = math.sqrt(math.prod(self._recipe.input_size) / labels.mask.size)
        size = round(image.shape[1] * scale), round(image.shape[0] * scale)
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        # Labels are kept twice as fine, or turning and zooming would fray small objects' edges.
        mask = cv2.resize(labels.mask, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST_EXACT)
        return cv2.resize(image, size, interpolation=method), mask

    def _cut(self, aim: int | None, zooms: tuple[float, float], step: int, rng: Generator) -> Crop:
        """Showing the class `aim`, if there is one. The mask has a label for every `step` pixels."""
        image, mask = self._load(
            int(rng.integers(len(self._pictures)) if aim is None else rng.choice(self._holders[aim]))
        )
        size, full = np.array(self._recipe.crop), np.array(image.shape[1::-1])
        zoom, turn = np.exp(rng.uniform(*np.log(zooms))), rng.normal(0, 0.05)
        reach = np.minimum(size / zoom, full) / 2
        centre = rng.uniform(0, full)
        if aim is not None and len(places := np.argwhere(mask[::_COARSE, ::_COARSE] == aim)):
            centre = places[rng.integers(len(places)), ::-1] * _COARSE / 2 + reach * rng.uniform(-0.8, 0.8, 2)
        linear = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) / zoom
        linear *= rng.choice([-1, 1]) * rng.uniform(0.92, 1.08), 1
        corner = centre.clip(reach, full - reach) - linear @ size / 2

        def warp(source: np.ndarray, fineness: int, step: int, method: int, border: int) -> np.ndarray:
            matrix = np.c_[linear * step * fineness, (corner + linear.sum(1) * step / 2) * fineness - 0.5]
            flags = method | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(source, matrix, (size // step).tolist(), flags=flags, borderValue=(border,) * 3)

        return warp(image, 1, 1, cv2.INTER_LINEAR, 0), warp(mask, 2, step, cv2.INTER_NEAREST, UNLABELLED)

    def _paste(self, image: np.ndarray, mask: np.ndarray, step: int, rng: Generator) -> np.ndarray:
        """Adds a rare object to the mask, and returns the image with it. A small one may be half behind another."""
        pasted = int(rng.choice(self._objects, p=self._paste_shares))
        donor, donor_mask = self._cut(pasted, ZOOM, step, rng)
        where, others = donor_mask == pasted, np.isin(mask, self._objects)
        edges = np.argwhere(others[:, 1:] != others[:, :-1])
        if len(edges) and 0 < where.mean() < 0.02 and rng.random() < HIDDEN_SHARE:
            shift = edges[rng.integers(len(edges))] - np.argwhere(where).mean(0).astype(int)
            donor, where = np.roll(donor, shift * step, (0, 1)), np.roll(where, shift, (0, 1)) & ~others
        alpha = cv2.resize(where.astype(np.float32), self._recipe.crop)
        mask[where] = pasted
        return cv2.blendLinear(donor, image, alpha, 1 - alpha)

    def draw(self, step: int, rng: Generator) -> Crop:
        balance = self._recipe.balance
        aim = int(rng.choice(list(self._holders))) if balance and rng.random() < AIMED_SHARE else None
        if balance and self._objects and rng.random() < CLOSE_SHARE:
            image, mask = self._cut(int(rng.choice(self._objects, p=self._close_shares)), CLOSE_ZOOM, step, rng)
        else:
            image, mask = self._cut(aim, ZOOM, step, rng)
        while balance and self._objects and rng.random() < PASTED_SHARE:
            image = self._paste(image, mask, step, rng)
        return degrade(relight(image, rng), rng) if rng.random() < RELIT_SHARE else image, mask
