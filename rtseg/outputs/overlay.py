"""Draws a result on its frame."""

import math
from collections import deque
from collections.abc import Set
from enum import StrEnum

import cv2
import numpy as np

from rtseg.classes import BACKGROUND_COUNT, Label
from rtseg.outputs.canvas import Canvas, pill_coverage, text_coverage
from rtseg.outputs.palette import BLACK, WHITE, Colour, Palette
from rtseg.results import Result, TrackedObject
from rtseg.video.frame import Frame


class Layer(StrEnum):
    BACKGROUND = "background"
    PEOPLE = "people"
    NUMBERS = "numbers"
    BALL = "ball"
    LEGEND = "legend"


ALL_LAYERS = frozenset(Layer)
BACKGROUND_OPACITY = (0.08, 0.16, 0.24, 0.6)
PEOPLE_OPACITY = 0.38
TRAIL_S = 0.5
_FRACTION_BITS = 4
_EDGE = (255 * np.sin(np.linspace(0, np.pi, 256)) ** 0.8).round().astype(np.uint8)
_LEGEND_NAMES = {
    Label.REFEREE: "Referee",
    Label.PERSON: "Person",
    Label.BALL: "Ball",
    Label.GROUND: "Pitch",
    Label.ADVERTISEMENT: "Boards",
    Label.AUDIENCE: "Crowd",
    Label.GOAL_BAR: "Goal",
}


class Overlay:
    """Call `advance` once for each result, in order, and then `paint` as often as needed."""

    def __init__(self, size: tuple[int, int]) -> None:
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

    def paint(self, result: Result, layers: Set[Layer] = ALL_LAYERS) -> Frame:
        colours = self._palette.colours(result.teams)
        opacities = [opacity * (Layer.BACKGROUND in layers) for opacity in BACKGROUND_OPACITY]
        opacities += [0] + [PEOPLE_OPACITY * (Layer.PEOPLE in layers)] * (len(Label) - BACKGROUND_COUNT - 1)
        canvas = Canvas(result.picture, result.mask, [(colours[label], opacities[label]) for label in Label])
        people = [found for found in result.objects if found.label != Label.BALL]
        for person in people if Layer.PEOPLE in layers else ():
            self._outline(canvas, result.mask, person, colours[person.label])
        for person in people if Layer.NUMBERS in layers else ():
            self._number(canvas, person, colours[person.label])
        if result.ball and Layer.BALL in layers:
            self._ball(canvas, result.ball, colours[Label.BALL])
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
        text = text_coverage(str(person.track_id), max(9, round(14 * self._unit)))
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

    def _legend(self, canvas: Canvas, result: Result, colours: dict[Label, Colour]) -> None:
        first, second = (team.name for team in result.teams)
        names = {Label.TEAM_A: first, Label.GOALKEEPER_A: "Keeper", Label.TEAM_B: second, Label.GOALKEEPER_B: "Keeper"}
        size = max(10, round(17 * self._unit))
        height, gap, (frame_width, frame_height) = 2 * round(0.8 * size), size // 3, result.picture.size
        left, top = size, frame_height - size - height
        for label, name in (names | _LEGEND_NAMES).items():
            text = text_coverage(name, size)
            width = height + text.shape[1] + 2 * gap
            if left > size and left + width > frame_width:
                left, top = size, top - height - gap
            canvas.stamp(pill_coverage(width, height, 150), left, top, (55, 55, 62))
            canvas.stamp(pill_coverage(height - 2 * gap, height - 2 * gap), left + gap, top + gap, colours[label])
            canvas.stamp(text, left + height, top + (height - len(text)) // 2, WHITE)
            left += width + gap
