"""Packs tiles around a crop's people and balls into a sheet, as the network sees them between whole frames."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from rtseg.core.geometry import centres, heights
from rtseg.detect.instances import NEAR_HEIGHT
from rtseg.pipeline.tiles import SHEET_WIDTH, lay_out
from rtseg.training.soccer.sample import BACKGROUND, MAX_PEOPLE, Sample, surely, without_objects

MARGINS, MIN_MARGIN = (0.1, 0.4), 6  # around a person: in his heights, and at least in pixels
STRAYING = 0.07  # of his height: how far he may be from where he was expected
BALL_REACH = 16, 50
EMPTY_TILES = 2  # the ball, or a lost player, is often looked for where it is not
MIN_ROWS, MAX_CROPS = 56, 3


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


def _sought(crop: Sample, rng: Generator) -> np.ndarray:
    """The boxes that the pipeline might ask for."""
    people = crop.people["box"][heights(crop.people["box"]) < NEAR_HEIGHT]
    tall = heights(people)[:, None]
    margins = np.maximum(tall * rng.uniform(*MARGINS, 2), MIN_MARGIN)
    shifts = np.tile(tall * rng.normal(0, STRAYING, (len(people), 2)), 2)
    places = np.vstack([centres(crop.balls), rng.uniform(0, crop.allowed.shape[::-1], (EMPTY_TILES, 2))])
    reaches = rng.uniform(*BALL_REACH, (len(places), 1))
    places += reaches * rng.uniform(-0.6, 0.6, places.shape)
    return np.vstack(
        [people + np.hstack([-margins, margins]) + shifts, np.hstack([places - reaches, places + reaches])]
    )


def pack_sheet(draw_crop: Callable[[], Sample], rows: int, rng: Generator) -> Sample:
    """A sheet of so many rows, packed as the pipeline packs it, from as many crops as it takes."""
    sheet, top = without_objects(np.zeros((rows, SHEET_WIDTH, 3), np.uint8), BACKGROUND), 0
    for _ in range(MAX_CROPS):
        crop = draw_crop()
        if layout := lay_out(_sought(crop, rng), (crop.image.shape[1], len(crop.image)), np.inf):
            for tile, corner in zip(layout.tiles, layout.corners + np.array([0, top]), strict=True):
                size = np.minimum(tile[2:] - tile[:2], (SHEET_WIDTH, rows - corner[1]))
                if size[1] > 0:
                    _copy_tile(crop, tile[:2], sheet, corner, size)
            top += int((layout.corners[:, 1] + heights(layout.tiles)).max())
        if top > rows - MIN_ROWS:
            break
    sheet.allowed[surely(sheet.allowed, BACKGROUND)] = BACKGROUND  # the scenery is never read from a sheet
    return sheet
