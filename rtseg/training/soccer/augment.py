"""Cuts training crops, varied in scale, kit, grass, light, blur and compression."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.core.geometry import areas
from rtseg.datasets.labelled import area_of
from rtseg.pipeline.tiles import SHEET_WIDTH
from rtseg.training.light import degrade, relight
from rtseg.training.recipe import Recipe
from rtseg.training.soccer import cutouts, duels, paste, scenery
from rtseg.training.soccer.kits import Kit
from rtseg.training.soccer.sample import (
    ADVERTISEMENT,
    AUDIENCE,
    BALL,
    GOAL_BAR,
    GROUND,
    KEEPER,
    PERSON,
    Sample,
    heights,
    surely,
    without_objects,
)
from rtseg.training.soccer.sheets import pack_sheet
from rtseg.training.soccer.store import Store

MIN_SHARE_IN_CROP = 0.2  # of a person's box
MIN_SHARE_SEEN = 0.07  # of his box, as pixels of his own; a whole person fills about 0.4
SHEET_SHARE = 0.45  # of the crops that are as wide as a sheet
SHEET_SOURCE_SIZE, WIDE_VIEW_HEIGHT = (672, 384), 0.17  # the second is a person's, as a share of the picture's
UNTOUCHED_SHARE = 0.15  # of the crops, into which nothing is pasted
NEAR_DUEL_HEIGHT = 80, 220  # pixels
UNIT_AREA = 256**2  # counts of pasted things are for a crop of this size


def _focus(sample: Sample, rng: Generator) -> np.ndarray:
    """Most of a frame is empty grass, so most crops aim at something."""
    choice, keepers = rng.random(), sample.people[sample.people["roles"] == KEEPER]
    if choice < 0.2 and len(sample.balls):
        return sample.balls[rng.integers(len(sample.balls))].reshape(2, 2).mean(0)
    if choice < 0.62 and len(sample.people):
        people = keepers if choice > 0.52 and len(keepers) else sample.people
        return people["box"][rng.integers(len(people))].reshape(2, 2).mean(0)
    if choice < 0.9:
        coarse = sample.allowed[::9, ::9]
        goal = coarse == GOAL_BAR
        places = np.flatnonzero(goal if choice < 0.72 and goal.any() else coarse & GROUND == 0)
        if len(places):
            return 9.0 * np.array(divmod(places[rng.integers(len(places))], coarse.shape[1])[::-1])
    return rng.uniform(0, sample.allowed.shape[::-1])


def _person_height(sample: Sample) -> float:
    if len(sample.people):
        return float(np.median(heights(sample.people)))
    tallest_column = 16 * surely(sample.allowed[::16, ::16], PERSON).sum(0).max()
    return max(float(tallest_column), len(sample.allowed) / 12)


def cut(sample: Sample, scale: float, size: tuple[int, int], rng: Generator) -> Sample:
    """A crop of `size` (width, height) from the sample enlarged by `scale`, mirrored half of the time."""
    full = np.array(sample.allowed.shape[::-1])
    span = np.round(np.array(size) / scale / (rng.uniform(0.9, 1.1), 1)).astype(int)
    corner = _focus(sample, rng) - span * rng.uniform(0.1, 0.9, 2)
    corner = corner.clip(0, np.maximum(full - span, 0)).astype(int)
    area = area_of(np.r_[corner, corner + span])
    filled = np.array(sample.allowed[area].shape[::-1])
    width, height = np.round(filled * size / span).astype(int).tolist()
    method = cv2.INTER_AREA if scale < 0.42 or rng.random() < 0.1 else cv2.INTER_LINEAR
    crop = without_objects(np.zeros((size[1], size[0], 3), np.uint8), AUDIENCE | ADVERTISEMENT)  # black is not ground
    is_mirrored = rng.random() < 0.5
    for name, how in (("image", method), ("allowed", cv2.INTER_NEAREST_EXACT), ("owners", cv2.INTER_NEAREST_EXACT)):
        resized = cv2.resize(getattr(sample, name)[area], (width, height), interpolation=how)
        getattr(crop, name)[:height, :width] = cv2.flip(resized, 1) if is_mirrored else resized
    crop.people, crop.balls = sample.people.copy(), sample.balls.astype(np.float64)
    for boxes in (crop.people["box"], crop.balls):
        boxes[:] = (boxes - np.tile(corner, 2)) * np.tile((width, height) / filled, 2)
        if is_mirrored:
            boxes[:, [0, 2]] = width - boxes[:, [2, 0]]
    crop.keep_people(_share_inside(crop, crop.people["box"]) > 0)
    crop.balls = crop.balls[_share_inside(crop, crop.balls) > 0.5]
    return crop


def _clipped(crop: Sample, boxes: np.ndarray) -> np.ndarray:
    return boxes.clip(0, np.tile(crop.allowed.shape[::-1], 2))


def _share_inside(crop: Sample, boxes: np.ndarray) -> np.ndarray:
    return areas(_clipped(crop, boxes)) / np.maximum(areas(boxes), 1e-6)


def _drop_the_hidden(crop: Sample) -> None:
    """Whoever can hardly be seen may be found or not."""
    boxes = _clipped(crop, crop.people["box"])
    seen = 4 * np.bincount(crop.owners[::2, ::2].ravel(), minlength=len(boxes) + 1)[1:]
    is_in_crop = (_share_inside(crop, crop.people["box"]) > MIN_SHARE_IN_CROP) | (areas(boxes) > UNIT_AREA / 8)
    is_seen = (seen > MIN_SHARE_SEEN * areas(boxes)) | ~crop.people["is_tight"]
    for row in np.flatnonzero((boxes != crop.people["box"]).any(1) & crop.people["is_tight"]):
        # The box of somebody cut by the edge holds what is left of him.
        x, y, width, height = cv2.boundingRect((crop.owners[area_of(boxes[row])] == row + 1).view(np.uint8))
        boxes[row] = np.tile(boxes[row, :2].round(), 2) + (x, y, x + width, y + height)
    crop.people["box"] = boxes
    crop.keep_people(is_in_crop & is_seen & ((boxes[:, 2:] - boxes[:, :2]).min(1) >= 2))
    shown = [(crop.allowed[area_of(ball)] == BALL).sum() for ball in crop.balls]
    crop.balls = crop.balls[shown > 0.25 * areas(crop.balls)]


def _poor_camera(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Floodlit amateur matches are dim and grainy, and much of what users have is of low resolution."""
    if rng.random() < 0.07:
        grain = rng.integers(-1, 2, image.shape, np.int8) * np.int8(rng.integers(2, 9))
        image = cv2.add(cv2.convertScaleAbs(image, alpha=rng.uniform(0.3, 0.7)), grain, dtype=cv2.CV_8U)
    if rng.random() < 0.1:
        scale = rng.uniform(0.42, 0.8)
        small = degrade(cv2.resize(image, None, fx=scale, fy=scale), rng)
        return cv2.resize(small, image.shape[1::-1])
    return degrade(image, rng)


class Crops:
    """An endless supply of augmented crops from a recipe's sets."""

    def __init__(self, recipe: Recipe, sets: Sequence[Store]) -> None:
        self._recipe, self._sets = recipe, sets
        self.banks = cutouts.collect(itertools.chain(*sets))
        shares = np.array([dataset.share for dataset in recipe.sets])
        self._shares = shares / shares.sum()

    def _choose(self, rng: Generator, is_wide: bool) -> tuple[int, Sample]:
        """A wide view is preferred, but the sets may have none."""
        for _ in range(8 if is_wide else 1):
            index = int(rng.choice(len(self._sets), p=self._shares))
            sample = self._sets[index][int(rng.integers(len(self._sets[index])))]
            if sample.people["is_tight"].any() and _person_height(sample) < WIDE_VIEW_HEIGHT * len(sample.image):
                break
        return index, sample

    def stage(self, size: tuple[int, int], rng: Generator, is_wide: bool = False) -> tuple[Sample, float]:
        """A crop with all that is pasted into it, and the height of its people."""
        index, sample = self._choose(rng, is_wide)
        zoom = np.exp(rng.uniform(*np.log(self._recipe.sets[index].zoom)))
        scale = zoom * self._recipe.input_size[0] / sample.image.shape[1]
        # A crop that holds nothing but a knee teaches little, and nor does one that is mostly black.
        scale *= np.clip(size[1] * rng.uniform(0.7, 1.8) / (scale * _person_height(sample)), 0.45, 1)
        scale = max(scale, 0.9 * size[0] / sample.image.shape[1])
        crop, height = cut(sample, scale, size, rng), scale * _person_height(sample)
        if rng.random() > UNTOUCHED_SHARE:
            self._change_scenery(crop, height, rng)
            self._add_people(crop, height, is_wide, rng)
            for _ in range(rng.poisson(0.75 * (crop.allowed.size / UNIT_AREA) ** 0.7 * min(1, 120 / height))):
                paste.paste_ball(crop, self.banks.balls, height, rng)
        _drop_the_hidden(crop)
        return crop, height

    def draw(self, size: tuple[int, int], rng: Generator) -> Sample:
        if size[0] == SHEET_WIDTH and rng.random() < SHEET_SHARE:
            return pack_sheet(lambda: self._filmed(SHEET_SOURCE_SIZE, rng, is_wide=True), size[1], rng)
        return self._filmed(size, rng, is_wide=False)

    def _filmed(self, size: tuple[int, int], rng: Generator, is_wide: bool) -> Sample:
        crop, _ = self.stage(size, rng, is_wide)
        crop.image = _poor_camera(relight(crop.image, rng), rng)
        return crop

    def _change_scenery(self, crop: Sample, person_height: float, rng: Generator) -> None:
        if rng.random() < 0.08:
            scenery.change_floor(crop, rng)
        if rng.random() < 0.2:
            scenery.repaint_boards(crop, person_height, rng)
        if rng.random() < 0.16:
            scenery.draw_sky(crop, rng)
        if rng.random() < 0.04:
            scenery.draw_benches(crop, person_height, rng)
        if rng.random() < 0.07:
            scenery.draw_near_line(crop, rng)
        if rng.random() < 0.1:
            scenery.draw_railing(crop, person_height, rng)
        if rng.random() < 0.1:
            scenery.draw_goal(crop, person_height * rng.choice([1, 1, 2]), rng)
        if rng.random() < 0.12:
            scenery.draw_flag(crop, person_height, rng)
        if rng.random() < 0.12:
            scenery.draw_lettering(crop, rng)
        if rng.random() < 0.25:
            paste.paint_spot(crop, person_height, rng)

    def _add_people(self, crop: Sample, usual_height: float, is_wide: bool, rng: Generator) -> None:
        teams, is_redressed = (Kit(rng), Kit(rng)), rng.random() < 0.45
        for number in (np.flatnonzero(crop.people["is_tight"] & is_redressed) + 1).tolist():
            if rng.random() < 0.7:
                teams[rng.integers(2)].dress(crop, number, rng)
        if not len(self.banks.people):
            return
        room = (crop.allowed.size / UNIT_AREA) ** 0.75 * min(2.2, 130 / usual_height)
        is_huddle = rng.random() < 0.15
        for _ in range(rng.poisson(room * (3.5 if is_huddle else 1))):
            kit = teams[rng.integers(2)] if rng.random() < (0.7 if is_redressed else 0.3) else None
            if len(crop.people) and rng.random() < (0.9 if is_huddle else 0.4):
                feet, height = paste.beside_somebody(crop, rng)
            elif rng.random() < 0.5 and (place := paste.before_the_boards(crop, usual_height, rng)) is not None:
                feet, height = place, usual_height * rng.uniform(0.75, 1.2)
                behind = crop.image[max(0, int(feet[1] - 0.65 * height)), min(int(feet[0]), crop.image.shape[1] - 1)]
                kit = Kit(rng, behind.astype(float)) if rng.random() < 0.4 else kit
            elif (place := paste.somewhere_on_grass(crop, rng)) is not None:
                feet, height = place, paste.height_at(crop, place[1], usual_height) * rng.uniform(0.85, 1.2)
            else:
                continue
            if (number := paste.paste_person(crop, self.banks.people.draw(height, rng), feet, height, rng)) and kit:
                kit.dress(crop, number, rng)
        for _ in range(rng.poisson(0.35 * (crop.allowed.size / UNIT_AREA) ** 0.5)):
            if (place := paste.somewhere_on_grass(crop, rng)) is not None:
                # A close-up's duel is read at half its size, which is larger than most of the sets' people.
                is_near = not is_wide and rng.random() < 0.65
                height = rng.uniform(*NEAR_DUEL_HEIGHT) if is_near else min(usual_height, NEAR_DUEL_HEIGHT[1])
                duels.paste_duel(crop, self.banks.people, teams, np.maximum(place, (0, 0.8 * height)), height, rng)
        if len(self.banks.busts) and rng.random() < (0.4 if usual_height > 150 else 0.02):
            self._add_bust(crop, teams[0], rng)

    def _add_bust(self, crop: Sample, kit: Kit, rng: Generator) -> None:
        rows, columns = crop.allowed.shape
        height = rows * rng.uniform(0.5, 1.1)
        lower_edge = np.array([rng.uniform(0, columns), rows + rng.uniform(1, 0.2 * height)])
        number = paste.paste_person(crop, self.banks.busts.draw(height, rng), lower_edge, height, rng)
        if number and rng.random() < 0.5:
            kit.dress(crop, number, rng)
