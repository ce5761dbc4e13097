"""Packs tiles around a crop's people and balls into a sheet, as the network sees them between whole frames."""

import numpy as np
from numpy.random import Generator

from rtseg.training.soccer.sample import ADVERTISEMENT, AUDIENCE, MAX_PEOPLE, Sample, without_objects

GRID = 16
MARGINS = 0.12, 0.5  # around a person, in his heights
BALL_TILE = 32, 96
MIN_PEOPLE = 4


def _copy_tile(crop: Sample, source: np.ndarray, sheet: Sample, target: np.ndarray, size: np.ndarray) -> None:
    here, there = (np.s_[y : y + size[1], x : x + size[0]] for x, y in (source, target))
    sheet.image[there], sheet.allowed[there] = crop.image[here], crop.allowed[here]
    low, high, shift = np.tile(source, 2), np.tile(source + size, 2), np.tile(target - source, 2)
    numbers = np.zeros(MAX_PEOPLE + 1, np.uint8)
    for number in np.flatnonzero(np.bincount(crop.owners[here].ravel())[1:]) + 1:
        box, roles, is_tight = crop.people[number - 1]
        inside = box.clip(low, high)
        # Somebody who is mostly outside the tile may be found or not.
        if np.prod(inside[2:] - inside[:2]) > 0.3 * np.prod(box[2:] - box[:2]) and len(sheet.people) < MAX_PEOPLE:
            numbers[number] = sheet.add_person(inside + shift, roles, is_tight)
    sheet.owners[there] = numbers[crop.owners[here]]
    is_inside = ((crop.balls >= low) & (crop.balls <= high)).all(1)
    sheet.balls = np.vstack([sheet.balls, crop.balls[is_inside] + shift])


def pack_sheet(crop: Sample, rng: Generator) -> Sample:
    """A sheet of the crop's size, in shelves. A crop with too few small people is returned as it is."""
    full = np.array(crop.allowed.shape[::-1])
    boxes = np.vstack([crop.people["box"], crop.balls])
    sizes = boxes[:, 2:] - boxes[:, :2]
    sizes += 2 * rng.uniform(*MARGINS) * sizes[:, 1:]
    sizes[len(crop.people) :] = np.maximum(sizes[len(crop.people) :], rng.uniform(*BALL_TILE))
    sizes = (np.ceil(sizes / GRID) * GRID).astype(int).clip(2 * GRID)
    fitting = np.flatnonzero((sizes <= full // 2).all(1))
    if (fitting < len(crop.people)).sum() < MIN_PEOPLE:
        return crop
    sheet, top = without_objects(np.zeros_like(crop.image), AUDIENCE | ADVERTISEMENT), 0
    while top + 2 * GRID <= full[1]:
        shelf, left = min(sizes[rng.choice(fitting), 1], full[1] - top), 0
        while left + 2 * GRID <= full[0] and rng.random() > 0.02:
            row = rng.choice(fitting)
            size = np.array([min(sizes[row, 0], full[0] - left), shelf])
            middle = (boxes[row, :2] + boxes[row, 2:]) / 2 + rng.normal(0, 0.08, 2) * size
            if rng.random() < 0.2:  # the ball, or a lost player, is often looked for where it is not
                middle = rng.uniform(0, full)
            _copy_tile(crop, (middle - size / 2).clip(0, full - size).astype(int), sheet, np.array([left, top]), size)
            left += size[0]
        top += shelf
    return sheet
