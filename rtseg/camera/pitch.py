"""The pitch and its markings, in metres from the centre spot.

x runs to the right as the main camera sees it, y towards that camera, and z into the ground.
"""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rtseg.core.errors import UsageError

STANDARD_LENGTH_M, STANDARD_WIDTH_M = 105.0, 68.0
CIRCLE_RADIUS_M = 9.15
PENALTY_SPOT_M = 11.0  # from the goal line, like the depths
PENALTY_AREA_DEPTH_M, PENALTY_AREA_HALF_WIDTH_M = 16.5, 20.16
GOAL_AREA_DEPTH_M, GOAL_AREA_HALF_WIDTH_M = 5.5, 9.16
GOAL_HALF_WIDTH_M, GOAL_HEIGHT_M = 3.66, 2.44
LINE_WIDTH_M = 0.12
LENGTHS_M, WIDTHS_M = (20, 130), (10, 100)  # from a small indoor court to past the laws' largest pitch
SMALLEST_MARKED_M = (70, 45)  # a smaller pitch has no room for a full-sized one's markings
POINT_SPACING_M = 0.4


class Marking(IntEnum):
    """A kind of painted line. Mirroring the pitch or turning it round leaves each line's kind the same."""

    HALFWAY_LINE = 0
    GOAL_LINE = 1
    PENALTY_AREA_FRONT = 2
    GOAL_AREA_FRONT = 3
    TOUCHLINE = 4
    PENALTY_AREA_SIDE = 5
    GOAL_AREA_SIDE = 6
    CENTRE_CIRCLE = 7
    PENALTY_ARC = 8


class PitchSize(NamedTuple):
    length_m: float
    width_m: float

    @property
    def has_full_markings(self) -> bool:
        return self.length_m >= SMALLEST_MARKED_M[0] and self.width_m >= SMALLEST_MARKED_M[1]


STANDARD_SIZE = PitchSize(STANDARD_LENGTH_M, STANDARD_WIDTH_M)


def parse_size(size: str | tuple[float, float]) -> PitchSize:
    """From `LENGTHxWIDTH` or the two numbers, in metres."""
    sides = re.split("[x\u00d7]", size.lower().replace(",", ".").replace("m", "")) if isinstance(size, str) else size
    try:
        length, width = map(float, sides)
    except (ValueError, TypeError):
        raise UsageError(f"{size!r}: a pitch is LENGTHxWIDTH in metres, such as 105x68") from None
    if not (LENGTHS_M[0] <= length <= LENGTHS_M[1] and WIDTHS_M[0] <= width <= WIDTHS_M[1] and width < length):
        limits = "{} to {} m long and {} to {} m wide".format(*LENGTHS_M, *WIDTHS_M)
        raise UsageError(f"a pitch is {limits}, with its length first; not {length:g}x{width:g}")
    return PitchSize(length, width)


# A point of a marking lies at `offset + per_half_size * (length, width) / 2`, so one table serves every pitch.
MARKING_POINT = np.dtype(
    [
        ("offset", float, 2),
        ("per_half_size", float, 2),
        ("direction", float, 2),  # along the line, a metre long
        ("marking", np.int64),
        ("line", np.int64),  # numbers each painted line apart
    ]
)


def _marking_points() -> np.ndarray:
    half = np.array(STANDARD_SIZE) / 2
    lines: list[np.ndarray] = []

    def add(marking: Marking, path: np.ndarray) -> None:
        """`path` is (points, 2, 2): each one's offset and its part of the half size."""
        line = np.zeros(len(path), MARKING_POINT)
        line["offset"], line["per_half_size"], line["marking"], line["line"] = (
            path[:, 0],
            path[:, 1],
            marking,
            len(lines),
        )
        steps = np.gradient(path[:, 0] + path[:, 1] * half, axis=0, edge_order=2)
        line["direction"] = steps / np.linalg.norm(steps, axis=1, keepdims=True)
        lines.append(line)

    def straight(marking: Marking, *ends: list[tuple[float, float]]) -> None:
        first, last = np.array(ends)
        metres = np.linalg.norm((last - first)[0] + (last - first)[1] * half)
        add(marking, np.linspace(first, last, round(metres / POINT_SPACING_M) + 1))

    def arc(marking: Marking, end: int, centre_x: float, angles: tuple[float, float]) -> None:
        turns = np.linspace(*angles, round((angles[1] - angles[0]) * CIRCLE_RADIUS_M / POINT_SPACING_M))
        offsets = CIRCLE_RADIUS_M * np.column_stack([np.cos(turns), np.sin(turns)]) + (centre_x, 0)
        add(marking, np.stack([offsets, np.broadcast_to((end, 0), offsets.shape)], 1))

    straight(Marking.HALFWAY_LINE, [(0, 0), (0, -1)], [(0, 0), (0, 1)])
    arc(Marking.CENTRE_CIRCLE, 0, 0, (0, 2 * np.pi))
    areas = (
        (Marking.PENALTY_AREA_FRONT, Marking.PENALTY_AREA_SIDE, PENALTY_AREA_DEPTH_M, PENALTY_AREA_HALF_WIDTH_M),
        (Marking.GOAL_AREA_FRONT, Marking.GOAL_AREA_SIDE, GOAL_AREA_DEPTH_M, GOAL_AREA_HALF_WIDTH_M),
    )
    for sign in (-1, 1):
        straight(Marking.TOUCHLINE, [(0, 0), (-1, sign)], [(0, 0), (1, sign)])
        straight(Marking.GOAL_LINE, [(0, 0), (sign, -1)], [(0, 0), (sign, 1)])
        for front, side, depth, half_width in areas:
            straight(front, [(-sign * depth, -half_width), (sign, 0)], [(-sign * depth, half_width), (sign, 0)])
            for y in (-half_width, half_width):
                straight(side, [(-sign * depth, y), (sign, 0)], [(0, y), (sign, 0)])
        inward, reach = np.pi * (sign > 0), np.arccos((PENALTY_AREA_DEPTH_M - PENALTY_SPOT_M) / CIRCLE_RADIUS_M)
        arc(Marking.PENALTY_ARC, sign, -sign * PENALTY_SPOT_M, (inward - reach, inward + reach))
    return np.concatenate(lines)


MARKING_POINTS = _marking_points()
LINE_COUNT = int(MARKING_POINTS["line"].max()) + 1


def painted_lines(size: tuple[float, float]) -> list[np.ndarray]:
    """Each line of a pitch of this length and width, as (points, 2) metres that lie close enough to be joined up."""
    places = MARKING_POINTS["offset"] + MARKING_POINTS["per_half_size"] * size / 2
    lines = [MARKING_POINTS["line"] == line for line in range(LINE_COUNT)]
    on_any_pitch = (Marking.HALFWAY_LINE, Marking.GOAL_LINE, Marking.TOUCHLINE)
    is_full = PitchSize(*size).has_full_markings
    return [places[line] for line in lines if is_full or MARKING_POINTS["marking"][line][0] in on_any_pitch]
