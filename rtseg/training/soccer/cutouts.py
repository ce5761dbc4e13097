"""People and balls, cut out for pasting into other pictures."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.core.geometry import intersections
from rtseg.datasets.labelled import area_of
from rtseg.training.soccer.sample import BALL, PERSON, Sample, maybe, surely

MIN_HEIGHT, MAX_HEIGHT = 36, 540
MIN_BUST_SHARE = 0.4  # of the picture's height
MIN_CHOICE = 60  # with fewer tall enough, shorter people are enlarged


@dataclass(frozen=True)
class Cutout:
    pixels: np.ndarray  # (height, width, 4) RGBA
    classes: int
    is_bust: bool = False  # cut off by the picture's lower edge


def _without_fringe(image: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """RGBA whose rim has the colours just inside it. A green rim would give a pasted person away on a board."""
    rim = 3 + 2 * (len(alpha) // 250)
    core = cv2.erode((alpha == 255).view(np.uint8), np.ones((rim, rim), np.uint8), borderValue=0)
    weights = core + np.float32(0.02) * (alpha == 255) + np.float32(1e-5)
    inward = cv2.blur(image * weights[..., None], (rim + 2,) * 2) / cv2.blur(weights, (rim + 2,) * 2)[..., None]
    colours = np.where(core[..., None], image, 0.3 * image + 0.7 * inward)
    return np.dstack([colours.astype(np.uint8), alpha])


def _people(sample: Sample) -> Iterator[Cutout]:
    height, width = sample.allowed.shape
    touching = (intersections(sample.people["box"], sample.people["box"]) > 0).sum(1)
    for number, (person, touched) in enumerate(zip(sample.people, touching, strict=True), 1):
        (x0, y0, x1, y1), area = person["box"], area_of(person["box"])
        is_bust = y1 > height - 3
        is_whole = (
            min(x0, y0) > 2 and x1 < width - 2 and y1 - y0 >= (MIN_BUST_SHARE * height if is_bust else MIN_HEIGHT)
        )
        if not (person["is_tight"] and is_whole and touched == 1):
            continue
        own, allowed = sample.owners[area] == number, sample.allowed[area]
        alpha = (own * np.where(surely(allowed, PERSON), 255, 100)).astype(np.uint8)
        is_clear = (maybe(allowed, PERSON) & ~own).sum() < 0.25 * own.sum() and not (allowed == BALL).any()
        if not is_clear or not 0.2 < (alpha == 255).mean() < 0.8:
            continue
        x, y, w, h = cv2.boundingRect(alpha)
        pixels = _without_fringe(sample.image[area], alpha)[y : y + h, x : x + w]
        if h > MAX_HEIGHT:
            pixels = cv2.resize(pixels, (round(w * MAX_HEIGHT / h), MAX_HEIGHT), interpolation=cv2.INTER_AREA)
        if h > 0.85 * (y1 - y0):  # otherwise the mask has lost his head or legs
            yield Cutout(np.ascontiguousarray(pixels), int(person["roles"]), bool(is_bust))


def _balls(sample: Sample) -> Iterator[Cutout]:
    for ball in sample.balls:
        area = area_of(ball)
        alpha = (sample.allowed[area] == BALL).astype(np.uint8) * 255
        if min(alpha.shape) >= max(11, 0.8 * max(alpha.shape)) and 0.66 < (alpha > 0).mean() < 0.86:
            pixels = sample.image[area]
            red, green, blue = pixels[alpha > 0].mean(0)
            if green < 1.12 * max(red, blue):  # otherwise the label is mostly grass
                yield Cutout(_without_fringe(pixels, alpha), BALL)


class Bank:
    """Cutouts of one kind, from which one is drawn that need not be enlarged much."""

    def __init__(self, cutouts: Iterable[Cutout]) -> None:
        self._cutouts = sorted(cutouts, key=lambda cutout: len(cutout.pixels))
        self._heights = np.array([len(cutout.pixels) for cutout in self._cutouts])

    def __len__(self) -> int:
        return len(self._cutouts)

    def draw(self, height: float, rng: Generator) -> Cutout:
        first = min(int(np.searchsorted(self._heights, 0.9 * height)), max(0, len(self) - MIN_CHOICE))
        # The tallest have the finest outlines, so they are drawn more often.
        return self._cutouts[len(self) - 1 - int((len(self) - first) * rng.random() ** 1.8)]


@dataclass(frozen=True)
class Banks:
    people: Bank
    busts: Bank
    balls: Bank


def collect(samples: Iterable[Sample]) -> Banks:
    found = [cutout for sample in samples for cutout in (*_people(sample), *_balls(sample))]
    return Banks(
        Bank(cutout for cutout in found if cutout.classes != BALL and not cutout.is_bust),
        Bank(cutout for cutout in found if cutout.is_bust),
        Bank(cutout for cutout in found if cutout.classes == BALL),
    )
