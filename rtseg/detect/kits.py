"""Describes what each person wears, from the pixels inside their own mask."""

import numpy as np

from rtseg.core.jit import kernel
from rtseg.network.heads import FINE_STRIDE, STRIDE

# Shirt, shorts and socks: where each lies in a box from top to bottom, and how much it counts.
_GARMENTS = np.array([[0.17, 0.46, 1.0], [0.50, 0.66, 0.7], [0.74, 0.92, 0.4]])
SHIRT_SIZE = 3
KIT_SIZE = SHIRT_SIZE * len(_GARMENTS)
_BLACK_LEVEL = 24.0
_USUAL_GRASS = np.array([85.0, 120.0, 55.0])


@kernel
def _hue(red: float, green: float, blue: float) -> tuple[float, float]:
    """Two opponent colours that do not change with the light's strength."""
    total = red + green + blue + 3 * _BLACK_LEVEL
    return 3.0 * (red - green) / total, 1.7 * (red + green - 2 * blue) / total


@kernel
def _grass_beside(
    picture: np.ndarray, person: np.ndarray, ground: np.ndarray, box: np.ndarray
) -> tuple[np.ndarray, float]:
    """The mean colour of the ground around a box, and the share of ground around its feet."""
    height = box[3] - box[1]
    colour, weight, near_feet, ground_near_feet = _USUAL_GRASS * 0.5, 0.5, 0, 0
    step = max(2, int(height / 10))
    for y in range(max(0, int(box[1] + 0.4 * height)), min(len(picture), int(box[3] + 0.12 * height) + 2), step):
        for x in range(max(0, int(box[0] - 0.2 * height)), min(picture.shape[1], int(box[2] + 0.2 * height)), step):
            if person[y // FINE_STRIDE, x // FINE_STRIDE] > -1:
                continue
            is_ground = ground[y // STRIDE, x // STRIDE]
            if y > box[3] - 0.12 * height:
                near_feet += 1
                ground_near_feet += is_ground
            if is_ground:
                weight += 1
                for channel in range(3):
                    colour[channel] += picture[y, x, channel]
    return colour / weight, (ground_near_feet + 0.5) / (near_feet + 0.5)


@kernel
def describe_kits(
    picture: np.ndarray, person: np.ndarray, ground: np.ndarray, owners: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each box: the kit (KIT_SIZE), the shirt's RGB, and the share of ground at the feet.

    A garment is its lightness against the grass beside it, and its hue. Sun and shade change neither.
    """
    kits = np.zeros((len(boxes), KIT_SIZE), np.float32)
    shirts = np.zeros((len(boxes), 3), np.float32)
    footing = np.zeros(len(boxes), np.float32)
    for index in range(len(boxes)):
        box = boxes[index]
        grass, footing[index] = _grass_beside(picture, person, ground, box)
        height = box[3] - box[1]
        step = 1 + int(height / 80)
        for garment in range(len(_GARMENTS)):
            top, bottom, importance = _GARMENTS[garment, 0], _GARMENTS[garment, 1], _GARMENTS[garment, 2]
            red = green = blue = weight = 0.0
            for y in range(int(box[1] + top * height), min(len(picture), int(box[1] + bottom * height) + 1), step):
                for x in range(int(box[0]), min(picture.shape[1], int(box[2]) + 1), step):
                    r, g, b = float(picture[y, x, 0]), float(picture[y, x, 1]), float(picture[y, x, 2])
                    fine_y, fine_x = y // FINE_STRIDE, x // FINE_STRIDE
                    inside = min(max(0.3 + 0.25 * person[fine_y, fine_x], 0.0), 1.0)
                    # Grass bleeds into a small outline, so pixels of its colour count for little.
                    unlike_grass = min((abs(r - grass[0]) + abs(g - grass[1]) + abs(b - grass[2])) / 90, 1.0)
                    share = inside * (owners[fine_y, fine_x] == index) * (0.05 + unlike_grass**2) + 1e-5
                    red, green, blue, weight = red + share * r, green + share * g, blue + share * b, weight + share
            red, green, blue = red / (weight + 1e-9), green / (weight + 1e-9), blue / (weight + 1e-9)
            lightness = np.log((red + green + blue + 3 * _BLACK_LEVEL) / (grass.sum() + 3 * _BLACK_LEVEL))
            redness, yellowness = _hue(red, green, blue)
            for offset, value in enumerate((lightness, redness, yellowness)):
                kits[index, 3 * garment + offset] = importance * value
            if garment == 0:
                shirts[index, 0], shirts[index, 1], shirts[index, 2] = red, green, blue
    return kits, shirts, footing
