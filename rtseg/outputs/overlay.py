"""Draws a result on its frame."""

import math
from collections import deque
from collections.abc import Set

import cv2
import numpy as np

from rtseg.core.class_names import is_ball
from rtseg.core.results import Colour, TrackedObject
from rtseg.outputs.canvas import Canvas, pill_coverage
from rtseg.outputs.fitted_lines import draw_fitted_lines
from rtseg.outputs.layers import USUAL_LAYERS, Layer, Style
from rtseg.outputs.legend import Legend
from rtseg.outputs.markers import draw_pointer, draw_ring
from rtseg.outputs.minimap import Minimap
from rtseg.outputs.palette import BLACK, PANEL, WHITE, Palette, edge_of, is_lost_on_grass, luma
from rtseg.outputs.text import text_coverage
from rtseg.pipeline.result import Result
from rtseg.video.frame import Frame

BACKGROUND_OPACITY = {"ground": 0.08, "audience": 0.16, "advertisement": 0.24, "goal_bar": 0.6, "background": 0}
PEOPLE_OPACITY = 0.38
DIMMED = 0.5  # the opacity of the others' rings while somebody is highlighted
TRAIL_S = 0.5
_SPOT_CHECK = 12  # pixels between those of the mask that tell the legend what has been seen
_FRACTION_BITS = 4
_EDGE = (255 * np.sin(np.linspace(0, np.pi, 256)) ** 0.8).round().astype(np.uint8)
_HALO = np.interp(np.arange(256), (0, 25, 100, 140), (0, 220, 220, 0)).astype(np.uint8)  # just outside the edge
# From a score of 0, through yellow at the threshold, to red at twice that.
_HEAT = [((255, min(230, 23 * (16 - level) + 46), 0), min(0.7, (level / 9) ** 2 * 0.7)) for level in range(17)]


class Overlay:
    """Call `advance` once for each result, in order, and then `paint` as often as needed.

    `highlighted` are the ids of tracks that stand out from the rest.
    """

    def __init__(
        self,
        size: tuple[int, int],
        layers: Set[Layer] = USUAL_LAYERS,
        style: Style = Style.MASKS,
        highlighted: Set[int] = frozenset(),
    ) -> None:
        self.layers, self._style, self._highlighted = layers, style, highlighted
        self._unit = max(0.55, math.sqrt(size[0] * size[1] / (1920 * 1080)))
        self._palette, self._legend = Palette(), Legend(size, self._unit)
        self._minimap = Minimap(size, self._unit)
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
        opacities = self._opacities(result, layers)
        tints = [(colours.get(label, BLACK), opacities.get(label, 0)) for label in range(max(result.classes) + 1)]
        canvas = Canvas(result.picture, result.mask if opacities else None, tints)
        if Layer.HEAT_MAP in layers and result.anomaly_scores is not None:
            levels = (8 * result.anomaly_scores).clip(0, len(_HEAT) - 1).astype(np.uint8)
            canvas = Canvas(canvas.frame, cv2.resize(levels, result.picture.size), _HEAT)
        if Layer.LINES in layers:
            draw_fitted_lines(canvas, result, self._unit)
        people = [found for found in result.objects if not is_ball(found.class_name)]
        stars = [person for person in people if person.track_id in self._highlighted]
        for person in people if Layer.PEOPLE in layers else ():
            if self._style == Style.MASKS:
                self._outline(canvas, result.mask, person, colours[person.label])
            elif person not in stars:
                draw_ring(canvas, person, colours[person.label], self._unit, DIMMED if self._highlighted else 1)
        for person in people if Layer.NUMBERS in layers and not self._highlighted else ():
            self._number(canvas, person, colours[person.label])
        for person in stars:
            draw_ring(canvas, person, colours[person.label], self._unit, is_highlighted=True)
            top = self._number(canvas, person, colours[person.label]) if Layer.NUMBERS in layers else person.y
            draw_pointer(canvas, person.centre[0], top, colours[person.label], self._unit)
        if result.ball and Layer.BALL in layers:
            self._ball(canvas, result.ball, colours[result.ball.label])
        titles = self._titles(result, layers, opacities.keys()) if Layer.LEGEND in layers else {}
        legend = self._legend.draw(canvas, result, titles, colours)
        if Layer.MINIMAP in layers:
            self._minimap.draw(canvas, result, colours, self._highlighted, legend)
        return canvas.frame

    def _opacities(self, result: Result, layers: Set[Layer]) -> dict[int, float]:
        """Of the labels whose pixels are tinted."""
        tints_people = Layer.PEOPLE in layers and self._style == Style.MASKS
        return {
            label: BACKGROUND_OPACITY.get(name, PEOPLE_OPACITY)
            for label, name in result.classes.items()
            if (Layer.BACKGROUND in layers if name in BACKGROUND_OPACITY else tints_people and not is_ball(name))
        }

    def _titles(self, result: Result, layers: Set[Layer], tinted: Set[int]) -> dict[int, str]:
        in_mask = np.flatnonzero(np.bincount(result.mask[::_SPOT_CHECK, ::_SPOT_CHECK].ravel())) if tinted else ()
        titles = self._legend.titles(result, {*map(int, in_mask), *(found.label for found in result.objects)})

        def is_drawn(label: int) -> bool:
            name = result.classes[label]
            layer = Layer.BACKGROUND if name in BACKGROUND_OPACITY else Layer.BALL if is_ball(name) else Layer.PEOPLE
            return layer in layers

        return {label: title for label, title in titles.items() if is_drawn(label)}

    def _outline(self, canvas: Canvas, mask: np.ndarray, person: TrackedObject, colour: Colour) -> None:
        margin = 0.08 * person.h + 10 * self._unit
        left, top = max(0, int(person.x - margin)), max(0, int(person.y - margin))
        labels = mask[top : int(person.y + person.h + margin), left : int(person.x + person.w + margin)]
        body = (labels == int(person.label)).view(np.uint8) * np.uint8(255)
        width = round(3 * self._unit) | 1
        if is_lost_on_grass(colour):
            canvas.stamp(cv2.LUT(cv2.blur(body, (2 * width + 1,) * 2), _HALO), left, top, edge_of(colour))
        canvas.stamp(cv2.LUT(cv2.blur(body, (width, width)), _EDGE), left, top, colour)

    def _number(self, canvas: Canvas, person: TrackedObject, colour: Colour) -> int:
        """The shirt's in the team's colour, or else the track's id, which must not be taken for one. Gives its top."""
        if person.class_name == "unknown":
            words, size = "unknown", 14
        elif person.number is not None:
            words, size = str(person.number), 19
        else:
            words, size, colour = f"id {person.track_id}", 12, PANEL
        text = text_coverage(words, max(9, round(size * self._unit)))
        height, width = len(text), text.shape[1] + len(text) // 2
        middle, top = round(person.centre[0]), max(0, round(person.y - 4 * self._unit) - height)
        canvas.stamp(
            pill_coverage(width, height, 220 if person.state == "seen" else 110), middle - width // 2, top, colour
        )
        canvas.stamp(text, middle - text.shape[1] // 2, top, BLACK if luma(colour) > 140 else WHITE)
        return top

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
