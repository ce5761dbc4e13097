"""Describes what each person wears, from the pixels inside their own mask."""

import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.network.heads import FINE_STRIDE, STRIDE

# Shirt, shorts and socks: where each begins and ends in a box from top to bottom, and how much it counts.
_TOPS, _BOTTOMS, _IMPORTANCES = (0.17, 0.50, 0.74), (0.46, 0.66, 0.92), (1.0, 0.7, 0.4)
# A kit is each garment's lightness, redness and yellowness, with the shirt's first.
SHIRT_SIZE, SHIRT_LIGHTNESS = 3, 0
KIT_SIZE = SHIRT_SIZE * len(_TOPS)
_BLACK_LEVEL = 24.0  # added to each channel, so that the noise in dark cloth has no hue
_REDNESS_GAIN, _YELLOWNESS_GAIN = 3.0, 1.7  # against lightness, in the distance between kits
_GARMENT_ROWS = 80  # a taller box is sampled at wider steps

# The grass beside a person is sampled on a grid of this many steps to their height, from this far down
# their box, and this far to each side. Their feet reach this far above and below its bottom. All are in heights.
_GRASS_STEPS, _GRASS_TOP, _GRASS_SIDES, _FEET = 10, 0.4, 0.2, 0.12
# What is assumed where no grass is seen, and the number of samples that it is worth.
_USUAL_GRASS, _PRIOR_SAMPLES = np.array([85.0, 120.0, 55.0]), 0.5
_CLEAR_OF_PEOPLE = -1  # a person logit

# A pixel counts by its person logit: this much at 0, and this much more for each unit, up to 1.
_EDGE_WEIGHT, _WEIGHT_PER_LOGIT = 0.3, 0.25
# Grass bleeds into a small outline, so its colour counts this little. One this many levels away counts fully.
_GRASS_WEIGHT, _UNLIKE_GRASS = 0.05, 90


@kernel
def _hue(red: float, green: float, blue: float) -> tuple[float, float]:
    """Two opponent colours that do not change with the light's strength."""
    total = red + green + blue + 3 * _BLACK_LEVEL
    return _REDNESS_GAIN * (red - green) / total, _YELLOWNESS_GAIN * (red + green - 2 * blue) / total


@kernel
def _grass_beside(
    picture: np.ndarray, person: np.ndarray, ground: np.ndarray, box: np.ndarray
) -> tuple[np.ndarray, float]:
    """The mean colour of the ground around a box, and the share of ground around its feet."""
    height = box[Y1] - box[Y0]
    colour, weight, near_feet, ground_near_feet = _USUAL_GRASS * _PRIOR_SAMPLES, _PRIOR_SAMPLES, 0, 0
    step = max(2, int(height / _GRASS_STEPS))
    top, bottom = int(box[Y0] + _GRASS_TOP * height), int(box[Y1] + _FEET * height) + 2
    left, right = int(box[X0] - _GRASS_SIDES * height), int(box[X1] + _GRASS_SIDES * height)
    for y in range(max(0, top), min(len(picture), bottom), step):
        for x in range(max(0, left), min(picture.shape[1], right), step):
            if person[y // FINE_STRIDE, x // FINE_STRIDE] > _CLEAR_OF_PEOPLE:
                continue
            is_near_feet = y > box[Y1] - _FEET * height
            if is_near_feet:
                near_feet += 1
            if ground[y // STRIDE, x // STRIDE]:
                weight += 1
                for channel in range(3):
                    colour[channel] += picture[y, x, channel]
                if is_near_feet:
                    ground_near_feet += 1
    return colour / weight, (ground_near_feet + _PRIOR_SAMPLES) / (near_feet + _PRIOR_SAMPLES)


@kernel
def describe_kits(
    picture: np.ndarray, person: np.ndarray, ground: np.ndarray, owners: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each box: the kit (KIT_SIZE), the shirt's RGB, and the share of ground at the feet.

    A garment is its lightness against the grass beside it, and its hue. Sun and shade change neither.
    """
    kits = np.zeros((len(boxes), KIT_SIZE), np.float32)
    shirts = np.zeros((len(boxes), 3), np.float32)
    on_ground = np.zeros(len(boxes), np.float32)
    for index in range(len(boxes)):
        box = boxes[index]
        grass, on_ground[index] = _grass_beside(picture, person, ground, box)
        height = box[Y1] - box[Y0]
        step = 1 + int(height / _GARMENT_ROWS)
        for garment in range(len(_TOPS)):
            top, bottom = int(box[Y0] + _TOPS[garment] * height), int(box[Y0] + _BOTTOMS[garment] * height) + 1
            red = green = blue = total = 0.0
            for y in range(top, min(len(picture), bottom), step):
                for x in range(int(box[X0]), min(picture.shape[1], int(box[X1]) + 1), step):
                    r, g, b = float(picture[y, x, 0]), float(picture[y, x, 1]), float(picture[y, x, 2])
                    fine_y, fine_x = y // FINE_STRIDE, x // FINE_STRIDE
                    weight = 1e-5  # so that a garment with no pixel of its own takes the colour of its place
                    if owners[fine_y, fine_x] == index:
                        inside = min(max(_EDGE_WEIGHT + _WEIGHT_PER_LOGIT * person[fine_y, fine_x], 0.0), 1.0)
                        from_grass = abs(r - grass[0]) + abs(g - grass[1]) + abs(b - grass[2])
                        weight += inside * (_GRASS_WEIGHT + min(from_grass / _UNLIKE_GRASS, 1.0) ** 2)
                    red, green, blue, total = red + weight * r, green + weight * g, blue + weight * b, total + weight
            red, green, blue = red / (total + 1e-9), green / (total + 1e-9), blue / (total + 1e-9)
            lightness = np.log((red + green + blue + 3 * _BLACK_LEVEL) / (grass.sum() + 3 * _BLACK_LEVEL))
            redness, yellowness = _hue(red, green, blue)
            for offset, value in enumerate((lightness, redness, yellowness)):
                kits[index, SHIRT_SIZE * garment + offset] = _IMPORTANCES[garment] * value
            if garment == 0:
                shirts[index] = red, green, blue
    return kits, shirts, on_ground
