"""Describes what each person wears and looks like, from the pixels inside their own mask."""

import math

import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.network.heads import FINE_STRIDE, STRIDE

# Shirt, shorts and socks, which team-mates share; then hair, face, knees and boots, which they do not.
# Where each begins and ends in a box from top to bottom, and how much it counts.
_TOPS = (0.17, 0.50, 0.74, 0.00, 0.08, 0.63, 0.92)
_BOTTOMS = (0.46, 0.66, 0.92, 0.08, 0.16, 0.73, 1.00)
_IMPORTANCES = (1.0, 0.7, 0.4, 1.0, 1.0, 1.0, 1.0)
_GARMENTS = 3
# Each part is its lightness, redness and yellowness. A kit is the garments', and traits are the other parts'.
SHIRT_SIZE = 3
SHIRT_LIGHTNESS, SHIRT_REDNESS, SHIRT_YELLOWNESS = range(SHIRT_SIZE)
KIT_SIZE, TRAITS_SIZE = SHIRT_SIZE * _GARMENTS, SHIRT_SIZE * (len(_TOPS) - _GARMENTS)
# A look is the kit, the traits and then the shirt's pattern, which is above 0 for stripes and below it for hoops.
PATTERN = KIT_SIZE + TRAITS_SIZE
LOOK_SIZE = PATTERN + 1
_BLACK_LEVEL = 24.0  # added to each channel, so that the noise in dark cloth has no hue
_REDNESS_GAIN, _YELLOWNESS_GAIN = 3.0, 1.7  # against lightness, in the distance between kits
_SAMPLED_ROWS = 80  # a taller box is sampled at wider steps

# The grass beside a person is sampled on a grid of this many steps to their height, from this far down
# their box, and this far to each side. Their feet reach this far above and below its bottom. All are in heights.
_GRASS_STEPS, _GRASS_TOP, _GRASS_SIDES, _FEET = 10, 0.4, 0.2, 0.12
# What is assumed where no grass is seen, and the number of samples that it is worth.
_USUAL_GRASS, _PRIOR_SAMPLES = (85.0, 120.0, 55.0), 0.5
_USUAL_TOTAL = sum(_USUAL_GRASS) + 3 * _BLACK_LEVEL
_CLEAR_OF_PEOPLE = -1  # a person logit

_GRASS_FLOOR = 4.0  # levels added to each channel, so that black ground is no light of strength 0
# Daylight varies from the sun's yellow to the sky's blue along this unit vector, in the logarithms of the channels.
_SKYLIGHT = (-0.62, -0.15, 0.77)

# A pixel counts by its person logit: this much at 0, and this much more for each unit, up to 1.
_EDGE_WEIGHT, _WEIGHT_PER_LOGIT = 0.3, 0.25
# Grass bleeds into a small outline, so its colour counts this little. One this many levels away counts fully.
_GRASS_WEIGHT, _UNLIKE_GRASS = 0.05, 90

_PATTERN_STEPS = 40  # to a person's height: about a stripe's width
_PATTERN_PRIOR = 6  # samples of plain cloth, so that a scrap of shirt has no pattern

APPEARANCE = np.dtype(
    [
        ("look", np.float32, LOOK_SIZE),
        ("shirt", np.float32, 3),  # RGB, as seen
        # The logarithms of how dark, and how blue, the grass beside them is against the usual.
        ("darkness", np.float32),
        ("blueness", np.float32),
        ("on_ground", np.float32),  # the share of ground around the feet or legs
    ]
)


@kernel
def _grass_beside(
    picture: np.ndarray, person: np.ndarray, ground: np.ndarray, box: np.ndarray
) -> tuple[tuple[float, float, float], float]:
    """The mean colour of the ground around a box, and the share of ground around its feet or, if more, its legs.

    A caption may hide the feet, and a jump may lift them before the boards.
    """
    height, weight, near_feet, ground_near_feet = box[Y1] - box[Y0], _PRIOR_SAMPLES, 0.0, 0.0
    red, green, blue = _USUAL_GRASS[0] * weight, _USUAL_GRASS[1] * weight, _USUAL_GRASS[2] * weight
    step, samples = max(2, int(height / _GRASS_STEPS)), _PRIOR_SAMPLES
    top, bottom = int(box[Y0] + _GRASS_TOP * height), int(box[Y1] + _FEET * height) + 2
    left, right = int(box[X0] - _GRASS_SIDES * height), int(box[X1] + _GRASS_SIDES * height)
    for y in range(max(0, top), min(len(picture), bottom), step):
        for x in range(max(0, left), min(picture.shape[1], right), step):
            if person[y // FINE_STRIDE, x // FINE_STRIDE] > _CLEAR_OF_PEOPLE:
                continue
            is_near_feet, samples = y > box[Y1] - _FEET * height, samples + 1
            if is_near_feet:
                near_feet += 1
            if ground[y // STRIDE, x // STRIDE]:
                weight += 1
                red, green, blue = red + picture[y, x, 0], green + picture[y, x, 1], blue + picture[y, x, 2]
                if is_near_feet:
                    ground_near_feet += 1
    colour = red / weight, green / weight, blue / weight
    return colour, max((ground_near_feet + _PRIOR_SAMPLES) / (near_feet + _PRIOR_SAMPLES), weight / samples)


@kernel
def _part_colour(
    picture: np.ndarray,
    person: np.ndarray,
    owners: np.ndarray,
    index: int,
    box: np.ndarray,
    part: int,
    grass: tuple[float, float, float],
    gain: float,
) -> tuple[float, float, float]:
    """The mean red, green and blue, as seen."""
    height = box[Y1] - box[Y0]
    step = 1 + int(height / _SAMPLED_ROWS)
    top, bottom = int(box[Y0] + _TOPS[part] * height), int(box[Y0] + _BOTTOMS[part] * height) + 1
    red = green = blue = total = 0.0
    for y in range(top, min(len(picture), bottom), step):
        for x in range(int(box[X0]), min(picture.shape[1], int(box[X1]) + 1), step):
            r, g, b = float(picture[y, x, 0]), float(picture[y, x, 1]), float(picture[y, x, 2])
            fine_y, fine_x = y // FINE_STRIDE, x // FINE_STRIDE
            weight = 1e-5  # so that a part with no pixel of its own takes the colour of its place
            if owners[fine_y, fine_x] == index:
                inside = min(max(_EDGE_WEIGHT + _WEIGHT_PER_LOGIT * person[fine_y, fine_x], 0.0), 1.0)
                from_grass = gain * (abs(r - grass[0]) + abs(g - grass[1]) + abs(b - grass[2]))
                weight += inside * (_GRASS_WEIGHT + min(from_grass / _UNLIKE_GRASS, 1.0) ** 2)
            red, green, blue, total = red + weight * r, green + weight * g, blue + weight * b, total + weight
    return red / (total + 1e-9), green / (total + 1e-9), blue / (total + 1e-9)


@kernel
def _pattern(picture: np.ndarray, person: np.ndarray, owners: np.ndarray, index: int, box: np.ndarray) -> float:
    """How much more the shirt's colour changes across it than down it, against its brightness.

    Only squares of pixels well inside the mask count, or the body's own outline would be a stripe.
    """
    height = box[Y1] - box[Y0]
    step = max(1, round(height / _PATTERN_STEPS))
    top, bottom = int(box[Y0] + _TOPS[0] * height), int(box[Y0] + _BOTTOMS[0] * height)
    total, count = 0.0, _PATTERN_PRIOR
    for y in range(top + step, min(len(picture), bottom) - step, step):
        for x in range(int(box[X0]) + 2 * step, min(picture.shape[1], int(box[X1]) + 1) - 3 * step, step):
            row, left, right = y // FINE_STRIDE, (x - 2 * step) // FINE_STRIDE, (x + 3 * step) // FINE_STRIDE
            is_own = owners[row, left] == index and owners[row, right] == index
            if not is_own or min(person[row, left], person[row, right]) < 0:
                continue
            contrast, level = 0.0, 12 * _BLACK_LEVEL
            for channel in range(3):
                here, beside = float(picture[y, x, channel]), float(picture[y, x + step, channel])
                below, beyond = float(picture[y + step, x, channel]), float(picture[y + step, x + step, channel])
                contrast += abs(here + below - beside - beyond) - abs(here + beside - below - beyond)
                level += here + beside + below + beyond
            total, count = total + 2 * contrast / level, count + 1
    return total / count


@kernel
def _set_part(look: np.ndarray, part: int, red: float, green: float, blue: float) -> None:
    """Lightness, and two opponent colours that do not change with it."""
    total, first, importance = red + green + blue + 3 * _BLACK_LEVEL, SHIRT_SIZE * part, _IMPORTANCES[part]
    look[first] = importance * math.log(total / _USUAL_TOTAL)
    look[first + 1] = importance * _REDNESS_GAIN * (red - green) / total
    look[first + 2] = importance * _YELLOWNESS_GAIN * (red + green - 2 * blue) / total


@kernel
def _get_part(look: np.ndarray, part: int) -> tuple[float, float, float]:
    """The inverse of `_set_part`."""
    first, importance = SHIRT_SIZE * part, _IMPORTANCES[part]
    total = _USUAL_TOTAL * math.exp(look[first] / importance)
    red_less_green = total * look[first + 1] / importance / _REDNESS_GAIN
    yellow_less_blue = total * look[first + 2] / importance / _YELLOWNESS_GAIN
    blue = (total - 3 * _BLACK_LEVEL - yellow_less_blue) / 3
    return blue + (yellow_less_blue + red_less_green) / 2, blue + (yellow_less_blue - red_less_green) / 2, blue


@kernel
def describe_people(
    people: np.ndarray,
    bodies: np.ndarray,
    picture: np.ndarray,
    outline: np.ndarray,
    ground: np.ndarray,
    owners: np.ndarray,
) -> None:
    """Fill in the `APPEARANCE` fields of `people`, from the pixels in their boxes, `bodies`.

    Looks are as in light of the usual strength. The grass beside each person shows what light they are in.
    """
    for index in range(len(people)):
        person, box = people[index], bodies[index]
        grass, person["on_ground"] = _grass_beside(picture, outline, ground, box)
        total = usual_total = blueness = 0.0
        for channel in range(3):
            lit, usual = grass[channel] + _GRASS_FLOOR, _USUAL_GRASS[channel] + _GRASS_FLOOR
            total, usual_total = total + lit, usual_total + usual
            blueness += math.log(lit / usual) * _SKYLIGHT[channel]
        gain = usual_total / total
        person["darkness"], person["blueness"] = math.log(gain), blueness
        person["look"][PATTERN] = _pattern(picture, outline, owners, index, box)
        for part in range(len(_TOPS)):
            red, green, blue = _part_colour(picture, outline, owners, index, box, part, grass, gain)
            _set_part(person["look"], part, gain * red, gain * green, gain * blue)
            if part == 0:
                person["shirt"][0], person["shirt"][1], person["shirt"][2] = red, green, blue


@kernel
def remove_skylight(people: np.ndarray, blueness_per_darkness: float) -> None:
    """From each look, take as much of the sky's blue as goes with the person's darkness."""
    for person in people:
        blueness = blueness_per_darkness * person["darkness"]
        for part in range(len(_TOPS)):
            red, green, blue = _get_part(person["look"], part)
            red *= math.exp(-blueness * _SKYLIGHT[0])
            green *= math.exp(-blueness * _SKYLIGHT[1])
            blue *= math.exp(-blueness * _SKYLIGHT[2])
            _set_part(person["look"], part, red, green, blue)
