"""Draws a result on its frame."""

import math
from collections import deque
from collections.abc import Set
from enum import StrEnum

import cv2
import numpy as np

from rtseg.core.class_names import is_ball
from rtseg.core.results import Colour, TrackedObject
from rtseg.outputs.canvas import Canvas, pill_coverage, text_coverage
from rtseg.outputs.palette import BLACK, WHITE, Palette
from rtseg.pipeline.result import Result
from rtseg.video.frame import Frame


class Layer(StrEnum):
    BACKGROUND = "background"
    PEOPLE = "people"
    NUMBERS = "numbers"
    BALL = "ball"
    LEGEND = "legend"
    HEAT_MAP = "heat map"


USUAL_LAYERS = frozenset(Layer) - {Layer.HEAT_MAP}
BACKGROUND_OPACITY = {"ground": 0.08, "audience": 0.16, "advertisement": 0.24, "goal_bar": 0.6, "background": 0}
PEOPLE_OPACITY = 0.38
TRAIL_S = 0.5
_FRACTION_BITS = 4
_EDGE = (255 * np.sin(np.linspace(0, np.pi, 256)) ** 0.8).round().astype(np.uint8)
_LEGEND_NAMES = {
    "team_a": "",
    "goalkeeper_a": "Keeper",
    "team_b": "",
    "goalkeeper_b": "Keeper",
    "referee": "Referee",
    "person": "Person",
    "ball": "Ball",
    "ground": "Pitch",
    "advertisement": "Boards",
    "audience": "Crowd",
    "goal_bar": "Goal",
    "unknown": "Unknown",
}
MAX_LEGEND_ENTRIES = 24
# From a score of 0, through yellow at the threshold, to red at twice that.
_HEAT = [((255, min(230, 23 * (16 - level) + 46), 0), min(0.7, (level / 9) ** 2 * 0.7)) for level in range(17)]


class Overlay:
    """Call `advance` once for each result, in order, and then `paint` as often as needed."""

    def __init__(self, size: tuple[int, int], layers: Set[Layer] = USUAL_LAYERS) -> None:
        self.layers = layers
        self._unit = max(0.55, math.sqrt(size[0] * size[1] / (1920 * 1080)))
        self._palette = Palette()
        self._trail: deque[tuple[float, np.ndarray]] = deque()
        self._shot = -1

    def advance(self, result: Result) -> None:
        ball = result.ball
        for _, point in self._trail:  # the trail stays on the pitch while the camera moves
            point[:] = result.camera @ (*point, 1)
        has_jumped = ball and self._trail and math.dist(ball.centre, self._trail[-1][1]) > 90 * self._unit + 4 * ball.h
        if result.shot != self._shot or ball is None or has_jumped:
            self._trail.clear()
        self._shot = result.shot
        while self._trail and self._trail[0][0] < result.time_s - TRAIL_S:
            self._trail.popleft()
        if ball and ball.state == "seen":
            self._trail.append((result.time_s, np.array(ball.centre)))

    def paint(self, result: Result, layers: Set[Layer] | None = None) -> Frame:
        layers = self.layers if layers is None else layers
        colours = self._palette.colours(result.teams, result.classes)
        tints = [(BLACK, 0.0)] * (max(result.classes) + 1)
        for index, name in result.classes.items():
            layer = Layer.BACKGROUND if name in BACKGROUND_OPACITY else Layer.PEOPLE
            tints[index] = (
                colours[index],
                BACKGROUND_OPACITY.get(name, PEOPLE_OPACITY) * (layer in layers and not is_ball(name)),
            )
        canvas = Canvas(result.picture, result.mask, tints)
        if Layer.HEAT_MAP in layers and result.anomaly_scores is not None:
            levels = (8 * result.anomaly_scores).clip(0, len(_HEAT) - 1).astype(np.uint8)
            canvas = Canvas(canvas.frame, cv2.resize(levels, result.picture.size), _HEAT)
        people = [found for found in result.objects if not is_ball(found.class_name)]
        for person in people if Layer.PEOPLE in layers else ():
            self._outline(canvas, result.mask, person, colours[person.label])
        for person in people if Layer.NUMBERS in layers else ():
            self._number(canvas, person, colours[person.label])
        if result.ball and Layer.BALL in layers:
            self._ball(canvas, result.ball, colours[result.ball.label])
        if Layer.LEGEND in layers:
            self._legend(canvas, result, colours)
        return canvas.frame

    def _outline(self, canvas: Canvas, mask: np.ndarray, person: TrackedObject, colour: Colour) -> None:
        margin = 0.08 * person.h + 10 * self._unit
        left, top = max(0, int(person.x - margin)), max(0, int(person.y - margin))
        labels = mask[top : int(person.y + person.h + margin), left : int(person.x + person.w + margin)]
        body = (labels == int(person.label)).view(np.uint8) * np.uint8(255)
        width = round(3 * self._unit) | 1
        canvas.stamp(cv2.LUT(cv2.blur(body, (width, width)), _EDGE), left, top, colour)

    def _number(self, canvas: Canvas, person: TrackedObject, colour: Colour) -> None:
        text = text_coverage(
            "unknown" if person.class_name == "unknown" else str(person.track_id), max(9, round(14 * self._unit))
        )
        height, width = len(text), text.shape[1] + len(text) // 2
        middle, top = round(person.centre[0]), max(0, round(person.y - 4 * self._unit) - height)
        canvas.stamp(
            pill_coverage(width, height, 220 if person.state == "seen" else 110), middle - width // 2, top, colour
        )
        is_light = np.dot(colour, (0.3, 0.6, 0.1)) > 140
        canvas.stamp(text, middle - text.shape[1] // 2, top, BLACK if is_light else WHITE)

    def _ball(self, canvas: Canvas, ball: TrackedObject, colour: Colour) -> None:
        radius = max(ball.w, ball.h) / 2 + 6 * self._unit
        points = np.array([*(point for _, point in self._trail), ball.centre])
        corner = np.floor(points.min(0) - radius - 4)
        coverage = np.zeros((points.max(0) + radius + 4 - corner).astype(int)[::-1], np.uint8)
        fixed = ((points - corner - 0.5) * 2**_FRACTION_BITS).astype(int).tolist()
        thickness = max(2, round(3 * self._unit))
        for index in range(1, len(fixed)):
            strength = 230 * index // len(fixed)
            cv2.line(coverage, fixed[index - 1], fixed[index], strength, thickness, cv2.LINE_AA, _FRACTION_BITS)
        ring = round(radius * 2**_FRACTION_BITS)
        cv2.circle(coverage, fixed[-1], ring, 0, -1, cv2.LINE_8, _FRACTION_BITS)
        cv2.circle(
            coverage, fixed[-1], ring, 255 if ball.state == "seen" else 110, thickness, cv2.LINE_AA, _FRACTION_BITS
        )
        canvas.stamp(coverage, corner[0], corner[1], colour)

    def _legend(self, canvas: Canvas, result: Result, colours: dict[int, Colour]) -> None:
        indices = {name: index for index, name in result.classes.items() if name != "background"}
        titles = _LEGEND_NAMES | {"team_a": result.teams[0].name, "team_b": result.teams[1].name}
        entries = [(indices[name], titles.get(name, name)) for name in titles | indices if name in indices]
        size = max(10, round(17 * self._unit))
        height, gap, (frame_width, frame_height) = 2 * round(0.8 * size), size // 3, result.picture.size
        left, top = size, frame_height - size - height
        for label, name in entries[:MAX_LEGEND_ENTRIES]:
            text = text_coverage(name, size)
            width = height + text.shape[1] + 2 * gap
            if left > size and left + width > frame_width:
                left, top = size, top - height - gap
            canvas.stamp(pill_coverage(width, height, 150), left, top, (55, 55, 62))
            canvas.stamp(pill_coverage(height - 2 * gap, height - 2 * gap), left + gap, top + gap, colours[label])
            canvas.stamp(text, left + height, top + (height - len(text)) // 2, WHITE)
            left += width + gap
