"""Dresses people anew, so that the network learns no team's colours."""

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.core.jit import kernel
from rtseg.datasets.labelled import area_of
from rtseg.masks.clothes import is_skin
from rtseg.training.soccer.sample import KEEPER, REFEREE, Sample

REFEREE_SHIRTS = np.array(
    [[235, 225, 40], [200, 240, 60], [25, 25, 30], [60, 200, 225], [240, 80, 70], [245, 140, 50], [235, 80, 170]]
)
KEEPER_KITS = np.array(
    [[235, 230, 40], [170, 240, 60], [60, 200, 90], [250, 130, 40], [240, 110, 160], [130, 70, 190], [60, 190, 220]]
)
BOOTS = np.array([[240, 240, 240], [225, 245, 60], [250, 225, 50], [255, 130, 60], [250, 120, 160]])
# Where each garment lies on an upright body, from the top down.
SHIRT, SHORTS, SOCKS = (0.15, 0.5), (0.5, 0.68), (0.76, 0.93)
DYED_SKIN = 0.2  # the share of a dye that what looks like skin takes, as it may be cloth
MAX_BANDED_HEIGHT = 220  # pixels; on a taller body, straight hems look false


@kernel
def _dye(image: np.ndarray, cloth: np.ndarray, colours: np.ndarray, stripes: tuple[float, float]) -> None:
    """Keeps the shading. The `colours` alternate, with `stripes` changes a pixel across and down."""
    brightness, count = 0.0, 1e-6
    for y, x in np.ndindex(cloth.shape):
        if cloth[y, x]:
            brightness, count = brightness + max(image[y, x, 0], image[y, x, 1], image[y, x, 2]) + 40.0, count + 1
    for y, x in np.ndindex(cloth.shape):
        if cloth[y, x]:
            red, green, blue = float(image[y, x, 0]), float(image[y, x, 1]), float(image[y, x, 2])
            shading = min(max((max(red, green, blue) + 40) * count / brightness, 0.45), 1.5)
            is_inside = 0 < x < cloth.shape[1] - 1 and cloth[y, x - 1] and cloth[y, x + 1]
            share = (1.0 if is_inside else 0.65) * (DYED_SKIN if is_skin(red, green, blue) else 1.0)
            colour = colours[int(x * stripes[0] + y * stripes[1]) % len(colours)]
            for channel in range(3):
                image[y, x, channel] += share * (min(colour[channel] * shading, 255) - image[y, x, channel])


@kernel
def _shift_colours(image: np.ndarray, body: np.ndarray, matrix: np.ndarray, grass: np.ndarray) -> None:
    for y, x in np.ndindex(body.shape):
        if body[y, x]:
            red, green, blue = float(image[y, x, 0]), float(image[y, x, 1]), float(image[y, x, 2])
            unlike_grass = min((abs(red - grass[0]) + abs(green - grass[1]) + abs(blue - grass[2])) / 60, 1.0)
            share = 0.0 if is_skin(red, green, blue) else unlike_grass
            for channel in range(3):
                shifted = matrix[channel, 0] * red + matrix[channel, 1] * green + matrix[channel, 2] * blue
                image[y, x, channel] += share * (min(max(shifted, 0), 255) - image[y, x, channel])


def random_colour(rng: Generator) -> np.ndarray:
    if rng.random() < 0.33:
        return np.full(3, rng.choice([25.0, 235.0, 235.0]))
    if rng.random() < 0.2:  # green kits are the hardest to see
        return rng.uniform(0.5, 1.6) * np.array([rng.uniform(20, 90), 140, rng.uniform(20, 100)])
    hsv = np.array([[[rng.integers(180), rng.integers(110, 256), rng.integers(70, 256)]]], np.uint8)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0].astype(float)


def hue_turn(rng: Generator) -> np.ndarray:
    """A matrix that turns colours about the grey axis."""
    return cv2.Rodrigues(np.full(3, rng.uniform(0, 2 * np.pi) / np.sqrt(3)))[0]


class Kit:
    """One team's outfit. A referee or keeper who is given it wears what his role would."""

    def __init__(self, rng: Generator, shirt: np.ndarray | None = None) -> None:
        self._shirt = random_colour(rng) if shirt is None else shirt
        self._shorts = self._shirt if rng.random() < 0.4 else random_colour(rng)
        self._socks = self._shirt if rng.random() < 0.6 else random_colour(rng)
        self._stripe = random_colour(rng) if rng.random() < 0.25 else self._shirt
        self._stripes = rng.uniform(12, 30) * np.array((1, 0) if rng.random() < 0.65 else (0, 1))
        self._hue_turn = hue_turn(rng)

    def dress(self, crop: Sample, number: int, rng: Generator) -> None:
        box, roles = crop.people["box"][number - 1], crop.people["roles"][number - 1]
        width, height = box[2:] - box[:2]
        if height > MAX_BANDED_HEIGHT or height < 1.3 * width or rng.random() < 0.2:
            image, body = crop.image[area_of(box)], crop.owners[area_of(box)] == number
            if body.size and roles != REFEREE:
                _shift_colours(image, body, self._hue_turn, image[-1, 0].astype(float))
            return
        garments = [(SHIRT, [self._shirt, self._stripe]), (SHORTS, [self._shorts]), (SOCKS, [self._socks])]
        if roles == REFEREE:
            garments = [(SHIRT, [rng.choice(REFEREE_SHIRTS)])]
        elif roles == KEEPER:
            colour = rng.choice(KEEPER_KITS) if rng.random() < 0.6 else self._shirt
            garments = [(band, [colour]) for band in (SHIRT, SHORTS, SOCKS)]
        if rng.random() < 0.6:  # bright boots are the ball's nearest rivals
            garments.append(((rng.uniform(0.9, 0.94), 1.0), [rng.choice(BOOTS)]))
        across, down = self._stripes / height
        for (top, bottom), colours in garments:
            area = area_of(np.array([box[0], box[1] + top * height, box[2], box[1] + bottom * height]))
            _dye(crop.image[area], crop.owners[area] == number, np.array(colours, float), (across, down))
