"""Draws the pitch from above, with everybody's place and the ground that the camera sees."""

from collections.abc import Mapping, Sequence, Set
from functools import lru_cache

import cv2
import numpy as np

from rtseg.camera.pitch import STANDARD_SIZE, painted_lines
from rtseg.core.class_names import is_ball
from rtseg.core.results import Colour, FrameRecord
from rtseg.outputs.canvas import Canvas, pill_coverage
from rtseg.outputs.nooks import Box, Nooks, Play
from rtseg.outputs.palette import WHITE, edge_of

# Sizes are in pixels of 1080p.
WIDTH, MARGIN, ROOM = 340, 10, 30
PERSON_DOT, BALL_DOT, HIGHLIGHTED_DOT = 9, 7, 15
MAX_FRAME_SHARE = 0.4  # of its width and its height, for a small or a narrow frame
SURROUND = 1.1  # the map is this many pitches wide and high, to show who stands just off it
TURF, TURF_OPACITY, LINE_OPACITY, FOOTPRINT_OPACITY = (16, 44, 26), 215, 190, 60
_ALONG_THE_BOTTOM = (1.0, 0.0, 0.5)  # right, left, middle: the legend and the score have the top
_FRACTION_BITS = 4


def footprint(homography: np.ndarray, size: tuple[int, int], reach_m: np.ndarray) -> np.ndarray:
    """The corners, in metres, of the ground in the picture that lies within this reach of the centre spot.

    The ground is cut down by each of the picture's borders, because its upper corners may lie above the horizon.
    """
    across, down, depth = homography
    length, width = reach_m.tolist()
    corners = [(-length, -width), (length, -width), (length, width), (-length, width)]
    for of_x, of_y, offset in np.array([across, size[0] * depth - across, down, size[1] * depth - down]).tolist():
        insides, kept = [of_x * x + of_y * y + offset for x, y in corners], []
        for index, ((x, y), inside) in enumerate(zip(corners, insides, strict=True)):
            if (inside < 0) != (insides[index - 1] < 0):
                (last_x, last_y), share = corners[index - 1], inside / (inside - insides[index - 1])
                kept.append((x + share * (last_x - x), y + share * (last_y - y)))
            if inside >= 0:
                kept.append((x, y))
        corners = kept
    return np.array(corners).reshape(-1, 2)


class _Plan:
    """The empty map of a pitch, fitted into so many pixels."""

    def __init__(self, pitch: tuple[float, float], largest: tuple[float, float]) -> None:
        self.reach_m = np.multiply(pitch, SURROUND / 2)
        self._scale = float(np.min(largest / (2 * self.reach_m)))
        self.width, self.height = np.ceil(2 * self.reach_m * self._scale).astype(int).tolist()
        self.turf = np.full((self.height, self.width), TURF_OPACITY, np.uint8)
        lines = [self._fixed(line) for line in painted_lines(pitch)]
        self.lines = cv2.polylines(np.zeros_like(self.turf), lines, False, LINE_OPACITY, 1, cv2.LINE_AA, _FRACTION_BITS)

    def to_pixels(self, metres: np.ndarray) -> np.ndarray:
        return (metres + self.reach_m) * self._scale

    def _fixed(self, metres: np.ndarray) -> np.ndarray:
        return ((self.to_pixels(metres) - 0.5) * 2**_FRACTION_BITS).round().astype(np.int32)

    def lines_and_light(self, corners_m: np.ndarray) -> np.ndarray:
        light = np.zeros_like(self.lines)
        cv2.fillConvexPoly(light, self._fixed(corners_m), FOOTPRINT_OPACITY, cv2.LINE_AA, _FRACTION_BITS)
        return cv2.max(light, self.lines)


_plan = lru_cache(8)(_Plan)


class Minimap:
    def __init__(self, size: tuple[int, int], unit: float) -> None:
        self._size, self._unit, self._nooks = size, unit, Nooks(_ALONG_THE_BOTTOM, ROOM * unit)
        self._largest = min(WIDTH * unit, MAX_FRAME_SHARE * size[0]), MAX_FRAME_SHARE * size[1]

    def draw(
        self,
        canvas: Canvas,
        record: FrameRecord,
        colours: Mapping[int, Colour],
        highlighted: Set[int],
        play: Play,
        taken: Sequence[Box],
    ) -> None:
        """It keeps off the boxes in `taken`. Saved tracks have places but no camera, and so no footprint."""
        placed = [found for found in record.objects if found.pitch_x is not None]
        if record.homography is None and not placed:
            return
        length, width = record.pitch_size or STANDARD_SIZE
        plan = _plan((round(length), round(width)), self._largest)  # an estimated size changes a little all the time
        ((left, top, _, _),), opacity = self._nooks.place(lambda along: [self._box(plan, along)], play, taken)
        marks = plan.lines
        if record.homography is not None and len(seen := footprint(record.homography, self._size, plan.reach_m)):
            marks = plan.lines_and_light(seen)
        for coverage, colour in ((plan.turf, TURF), (marks, WHITE)):
            canvas.stamp(coverage if opacity == 1 else cv2.convertScaleAbs(coverage, alpha=opacity), left, top, colour)

        placed.sort(key=lambda found: (is_ball(found.class_name), found.track_id in highlighted))  # these go on top
        metres = np.array([(found.pitch_x, found.pitch_y) for found in placed]).reshape(-1, 2)
        is_on_map, strength = (np.abs(metres) < plan.reach_m).all(1).tolist(), round(255 * opacity)
        for found, (x, y), is_shown in zip(placed, plan.to_pixels(metres).tolist(), is_on_map, strict=True):
            size = BALL_DOT if is_ball(found.class_name) else PERSON_DOT
            dot = max(3, round((HIGHLIGHTED_DOT if found.track_id in highlighted else size) * plan.width / WIDTH))
            colour = colours[found.label]
            for side, ink in ((dot + 2, edge_of(colour)), (dot, colour)) if is_shown else ():
                corner = left + round(x - dot / 2) - (side - dot) // 2, top + round(y - dot / 2) - (side - dot) // 2
                canvas.stamp(pill_coverage(side, side, strength), *corner, ink)

    def _box(self, plan: _Plan, along: float) -> Box:
        margin = round(MARGIN * self._unit)
        left = margin + round(along * (self._size[0] - plan.width - 2 * margin))
        return left, self._size[1] - margin - plan.height, left + plan.width, self._size[1] - margin
