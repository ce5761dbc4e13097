"""Looks for paint along the lines that a camera predicts."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from rtseg.camera import fitting, pinhole
from rtseg.camera.pinhole import HALF_LENGTH, HALF_WIDTH, LOG_FOCAL, PAN, PIXEL, ROLL, TILT
from rtseg.camera.pitch import LINE_COUNT, LINE_WIDTH_M, MARKING_POINTS
from rtseg.core.jit import kernel
from rtseg.video.frame import Frame, Planes

PROBE_SPACING = 11 * PIXEL
PAINT_DEVIATION = 0.8 * PIXEL
AGREEING_DEVIATIONS = 2.5
INDEPENDENT_PER_LINE = 10  # however long, a line is worth this many measurements: no pitch is flat or ruled exactly
MIN_CONTRAST = 2.5  # levels of luma
CLEAR_FACTOR = 1.6  # paint outshines any other ridge within reach by this much
MAX_FLANK_STEPS = 12
GRASS_GRID = 8
GRASS_TOLERANCE, GRASS_TOLERANCE_SHARE = 5.0, 0.5  # levels of chroma, and a share of the grass's, which shade dulls
PLAIN_WIDTH, MIN_VISIBILITY = PIXEL, 0.3  # a thinner line may be lost in the picture, and is missed the less
HUE_COSINE = 0.85  # or it has the grass's hue, however strong the sun or deep the shade
BURNT_LUMA = 205  # paint does not show on grass this bright
MIN_PAINTED_SHARE = 0.3  # of a line

# A point of a marking, where a camera puts it in the picture.
PROBE = np.dtype(
    [
        ("point", np.int64),  # its row in MARKING_POINTS
        ("at", float, 2),
        ("normal", float, 2),  # a unit vector across the line
        ("width", float),  # of the paint
    ]
)


class Picture(NamedTuple):
    planes: Planes  # upside down
    extent: tuple[float, float]  # its half width and half height, in lens coordinates

    @classmethod
    def of(cls, frame: Frame, extent: tuple[float, float]) -> "Picture":
        """Planes come writable or not, and padded or not, and the kernel would be compiled anew for each kind.

        Upside down and read-only, all are of one kind.
        """
        y, u, v = (as_strided(plane[::-1], writeable=False) for plane in frame.planes)
        return cls((y, u, v), extent)


class Paint(NamedTuple):
    constraints: np.ndarray  # one for each probe that found paint
    probes: float  # how many should have

    def support(self, camera: np.ndarray) -> float:
        """The share of the predicted lines that is really painted."""
        agrees = fitting.deviations(camera, self.constraints) < AGREEING_DEVIATIONS
        return int(np.count_nonzero(agrees)) / max(self.probes, 1)


@kernel
def _probes(camera: np.ndarray, points: np.ndarray, extent: tuple[float, float], spacing: float) -> np.ndarray:
    turn, focal = pinhole.rotation(camera[PAN], camera[TILT], camera[ROLL]), np.exp(camera[LOG_FOCAL])
    probes, count, last_u, last_v = np.empty(len(points), PROBE), 0, 1e3, 1e3
    for index in range(len(points)):
        point = points[index]
        x = point.offset[0] + point.per_half_size[0] * camera[HALF_LENGTH]
        y = point.offset[1] + point.per_half_size[1] * camera[HALF_WIDTH]
        u, v = pinhole.project(camera, turn, focal, x, y)
        if abs(u) > extent[0] or abs(v) > extent[1] or (u - last_u) ** 2 + (v - last_v) ** 2 < spacing**2:
            continue
        dx, dy = LINE_WIDTH_M * point.direction[0], LINE_WIDTH_M * point.direction[1]
        next_u, next_v = pinhole.project(camera, turn, focal, x + dx, y + dy)
        beside_u, beside_v = pinhole.project(camera, turn, focal, x - dy, y + dx)
        length, probe = np.hypot(next_u - u, next_v - v) + 1e-12, probes[count]
        probe.point, probe.at[0], probe.at[1] = index, u, v
        probe.normal[0], probe.normal[1] = (v - next_v) / length, (next_u - u) / length
        probe.width = abs((beside_u - u) * probe.normal[0] + (beside_v - v) * probe.normal[1])
        count, last_u, last_v = count + 1, u, v
    return probes[:count]


def probes_in_view(camera: np.ndarray, extent: tuple[float, float], spacing: float) -> np.ndarray:
    return _probes(camera, MARKING_POINTS, extent, spacing)


@kernel
def constrain(constraint: np.void, point: np.void, probe: np.void, u: float, v: float, deviation: float) -> None:
    """Fill in that this marking point's line passes through (u, v)."""
    for axis in range(2):
        constraint["offset"][axis], constraint["normal"][axis] = (
            point["offset"][axis],
            probe["normal"][axis] / deviation,
        )
        constraint["per_half_size"][axis] = point["per_half_size"][axis]
    constraint["seen"][0], constraint["seen"][1] = u, v


@kernel
def share_out(constraints: np.ndarray, lines: np.ndarray, alike: float) -> None:
    """Even on a short line, it takes `alike` of the constraints to make one measurement."""
    counts = np.zeros(LINE_COUNT)
    for line in lines:
        counts[line] += 1
    for index in range(len(lines)):
        constraints[index].share = 1 / (alike + counts[lines[index]] / INDEPENDENT_PER_LINE)


@kernel
def _luma_at(luma: np.ndarray, x: float, y: float) -> float:
    x, y = min(max(x - 0.5, 0.0), luma.shape[1] - 1.001), min(max(y - 0.5, 0.0), luma.shape[0] - 1.001)
    column, row = np.uint32(x), np.uint32(y)
    right, low = x - column, y - row
    upper = luma[row, column] * (1 - right) + luma[row, column + 1] * right
    return upper * (1 - low) + (luma[row + 1, column] * (1 - right) + luma[row + 1, column + 1] * right) * low


@kernel
def _ridge(profile: np.ndarray, flank: int) -> float:
    """Where, from its middle, the profile has one clear bright ridge with even ground on both sides; else 1e9."""
    best, best_at, rival, middle = 0.0, 0, 0.0, len(profile) // 2
    for at in range(flank, len(profile) - flank):
        if profile[at] < profile[at - 1] or profile[at] <= profile[at + 1]:
            continue
        before, after = profile[at - flank], profile[at + flank]
        contrast = profile[at] - max(before, after) - 0.5 * abs(before - after)
        contrast /= 1 + ((at - middle) / (middle - flank)) ** 2  # of two lines, the nearer is the likelier
        if contrast > best:
            best, best_at, rival = contrast, at, best if at - best_at >= flank else rival
        elif at - best_at >= flank:
            rival = max(rival, contrast)
    if best < max(MIN_CONTRAST, CLEAR_FACTOR * rival):
        return 1e9
    floor, mass, moment = (
        0.7 * max(profile[best_at - flank], profile[best_at + flank]) + 0.3 * profile[best_at],
        0.0,
        0.0,
    )
    for at in range(best_at - flank, best_at + flank + 1):
        mass, moment = mass + max(profile[at] - floor, 0.0), moment + at * max(profile[at] - floor, 0.0)
    return moment / mass - middle


@kernel
def _colours_at(planes: Planes, x: float, y: float, colour: np.ndarray) -> None:
    """Fill in the blue and red differences at a point of the luma plane."""
    row = min(max(int(y * planes[1].shape[0] / planes[0].shape[0]), 0), planes[1].shape[0] - 1)
    column = min(max(int(x * planes[1].shape[1] / planes[0].shape[1]), 0), planes[1].shape[1] - 1)
    colour[0], colour[1] = planes[1][row, column] - 128.0, planes[2][row, column] - 128.0


@kernel
def _is_credible(lines: np.ndarray, flanks: np.ndarray, probed: np.ndarray, grass: tuple[float, float]) -> np.ndarray:
    """Which ridges are paint. Lettering on a board has no grass beside it, and stray ridges do not make a line."""
    blue, red = grass
    tolerance = GRASS_TOLERANCE + GRASS_TOLERANCE_SHARE * np.hypot(blue, red)
    is_credible, found = np.ones(len(lines), np.bool_), np.zeros(LINE_COUNT)
    for index in range(len(lines)):
        for flank in flanks[index]:
            has_hue = flank[0] * blue + flank[1] * red > HUE_COSINE * np.hypot(flank[0], flank[1]) * np.hypot(blue, red)
            is_credible[index] &= has_hue or np.hypot(flank[0] - blue, flank[1] - red) < tolerance
        found[lines[index]] += is_credible[index]
    for index in range(len(lines)):
        is_credible[index] &= found[lines[index]] >= MIN_PAINTED_SHARE * probed[lines[index]]
    return is_credible


@kernel
def _find_paint(
    planes: Planes,
    extent: tuple[float, float],
    probes: np.ndarray,
    points: np.ndarray,
    reach: float,
    grass: tuple[float, float],
) -> tuple[np.ndarray, float]:
    luma = planes[0]
    scale_x, scale_y = luma.shape[1] / (2 * extent[0]), luma.shape[0] / (2 * extent[1])
    step = max(0.7 * PIXEL, 0.7 / scale_x)
    found, lines, count = np.empty(len(probes), fitting.CONSTRAINT), np.empty(len(probes), np.int64), 0
    flanks, probed = np.empty((len(probes), 2, 2)), np.zeros(LINE_COUNT)
    visibilities, expected = np.empty(len(probes)), 0.0
    samples = np.empty(2 * (int(reach / step) + 1 + MAX_FLANK_STEPS) + 1)
    for probe in probes:
        visibility = min(max(probe.width / max(PLAIN_WIDTH, 1 / scale_x), MIN_VISIBILITY), 1.0)
        flank = min(int(0.7 * probe.width / step + 3), MAX_FLANK_STEPS)
        half = int(reach / step) + 1 + flank
        profile = samples[: 2 * half + 1]
        x, y = (probe.at[0] + extent[0]) * scale_x, (extent[1] - probe.at[1]) * scale_y
        across_x, across_y = probe.normal[0] * step * scale_x, -probe.normal[1] * step * scale_y
        for at in range(-half, half + 1):
            # Averaging along the line keeps paint, and loses grain and stray specks.
            total = 0.0
            for along in (-3, 0, 3):
                total += _luma_at(luma, x + at * across_x - along * across_y, y + at * across_y + along * across_x)
            profile[at + half] = total / 3
        if min(profile[0], profile[-1]) > BURNT_LUMA:
            visibility = MIN_VISIBILITY
        expected += visibility
        probed[points[probe.point].line] += 1
        away = _ridge(profile, flank)
        if abs(away) < half:
            u, v = probe.at[0] + away * step * probe.normal[0], probe.at[1] + away * step * probe.normal[1]
            deviation = max(PAINT_DEVIATION, 0.6 * step, 0.2 * probe.width)
            constrain(found[count], points[probe.point], probe, u, v, deviation)
            for side, beside in enumerate((away - flank, away + flank)):
                _colours_at(planes, x + beside * across_x, y + beside * across_y, flanks[count, side])
            lines[count], visibilities[count] = points[probe.point].line, visibility
            count += 1
    is_paint, kept = _is_credible(lines[:count], flanks[:count], probed, grass), 0
    for index in range(count):
        if is_paint[index]:
            found[kept], lines[kept] = found[index], lines[index]
            kept, expected = kept + 1, expected + 1 - visibilities[index]
    share_out(found, lines[:kept], 1.0)
    return found[:kept], expected


@kernel
def _grass(planes: Planes, extent: tuple[float, float], in_view: np.ndarray) -> tuple[float, float]:
    """The pitch's median blue and red differences, at the points of `pinhole.ground_in_view`. It need not be green."""
    height, width = planes[1].shape
    blues, reds = np.zeros(256), np.zeros(256)
    for index in range(len(in_view)):
        row = int((0.5 - in_view[index, 1, 1] / (2 * extent[1])) * height)
        column = int((0.5 + in_view[index, 1, 0] / (2 * extent[0])) * width)
        blues[planes[1][row, column]] += 1
        reds[planes[2][row, column]] += 1
    blue, red, blues_below, reds_below = -128.0, -128.0, 0.0, 0.0
    for level in range(256):
        blues_below, reds_below = blues_below + blues[level], reds_below + reds[level]
        blue, red = blue + (blues_below <= len(in_view) // 2), red + (reds_below <= len(in_view) // 2)
    return (blue, red) if len(in_view) else (0.0, 0.0)


def find_paint(camera: np.ndarray, picture: Picture, reach: float, points: np.ndarray = MARKING_POINTS) -> Paint:
    """Search this far to each side of every predicted line, or of those that `points` holds."""
    inside = picture.extent[0] - 3 * PIXEL, picture.extent[1] - 3 * PIXEL
    probes = _probes(camera, points, inside, PROBE_SPACING)
    grass = _grass(*picture, pinhole.ground_in_view(camera, picture.extent, GRASS_GRID, 0.0))
    return Paint(*_find_paint(*picture, probes, points, reach, grass))
