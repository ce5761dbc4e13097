"""Draws a result on its frame."""

import math
from collections.abc import Set

import cv2
import numpy as np

from rtseg.core.class_names import is_ball
from rtseg.core.results import Colour, TrackedObject
from rtseg.outputs.canvas import Canvas, pill_coverage
from rtseg.outputs.fitted_lines import draw_fitted_lines
from rtseg.outputs.layers import USUAL_LAYERS, Layer, Style
from rtseg.outputs.legend import Legend
from rtseg.outputs.markers import draw_ball, draw_pointer, draw_ring
from rtseg.outputs.minimap import Minimap
from rtseg.outputs.nooks import Play
from rtseg.outputs.outlines import draw_outline, top_of_head
from rtseg.outputs.palette import BLACK, PANEL, WHITE, Palette, luma
from rtseg.outputs.text import text_coverage
from rtseg.pipeline.result import Result
from rtseg.video.frame import Frame

BACKGROUND_OPACITY = {"ground": 0.08, "audience": 0.16, "advertisement": 0.24, "goal_bar": 0.6, "background": 0}
PEOPLE_OPACITY = 0.38
DIMMED = 0.5  # the opacity of the others' rings while somebody is highlighted
TRAIL_S = 0.5
_LEAST_LISTED_WIDTH = 12  # pixels of the mask from which the legend names a class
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
        self._trail: list[tuple[float, tuple[float, float]]] = []  # the ball's times and places
        self._shot = -1
        self._painted: tuple[Result, frozenset[Layer], Frame] | None = None

    def advance(self, result: Result) -> None:
        ball, ((a, b, c), (d, e, f)) = result.ball, result.camera.tolist()
        # The trail stays on the pitch while the camera moves.
        trail = [(time_s, (a * x + b * y + c, d * x + e * y + f)) for time_s, (x, y) in self._trail]
        has_jumped = ball and trail and math.dist(ball.centre, trail[-1][1]) > 90 * self._unit + 4 * ball.h
        if result.shot != self._shot or ball is None or has_jumped:
            trail = []
        self._trail = [(time_s, place) for time_s, place in trail if time_s >= result.time_s - TRAIL_S]
        self._shot, self._painted = result.shot, None
        if ball and ball.state == "seen":
            self._trail.append((result.time_s, ball.centre))

    def paint(self, result: Result, layers: Set[Layer] | None = None) -> Frame:
        """A window and a file that show the same layers share one painting."""
        wanted = frozenset(self.layers if layers is None else layers)
        if not self._painted or self._painted[0] is not result or self._painted[1] != wanted:
            self._painted = result, wanted, self._paint(result, wanted)
        return self._painted[2]

    def _paint(self, result: Result, layers: Set[Layer]) -> Frame:
        colours = self._palette.colours(result.teams, result.classes)
        opacities = self._opacities(result, layers)
        tints = [(colours.get(label, BLACK), opacities.get(label, 0)) for label in range(max(result.classes) + 1)]
        canvas = Canvas(result.picture, result.mask if opacities else None, tints)
        in_mask = {label for label, width in enumerate(canvas.widths.tolist()) if width >= _LEAST_LISTED_WIDTH}
        if Layer.HEAT_MAP in layers and result.anomaly_scores is not None:
            levels = (8 * result.anomaly_scores).clip(0, len(_HEAT) - 1).astype(np.uint8)
            canvas = Canvas(canvas.finish(), cv2.resize(levels, result.picture.size), _HEAT)
        if Layer.LINES in layers:
            draw_fitted_lines(canvas, result, self._unit)
        people = [found for found in result.objects if not is_ball(found.class_name)]
        stars = [person for person in people if person.track_id in self._highlighted]
        for person in people if Layer.PEOPLE in layers else ():
            if self._style == Style.MASKS:
                draw_outline(canvas, result.mask, person, colours[person.label], self._unit)
            elif person not in stars:
                draw_ring(canvas, person, colours[person.label], self._unit, DIMMED if self._highlighted else 1)
        for person in people if Layer.NUMBERS in layers and not self._highlighted else ():
            self._number(canvas, person, top_of_head(result.mask, person), colours[person.label])
        for person in stars:
            draw_ring(canvas, person, colours[person.label], self._unit, is_highlighted=True)
            head = top_of_head(result.mask, person)
            top = self._number(canvas, person, head, colours[person.label]) if Layer.NUMBERS in layers else head[1]
            draw_pointer(canvas, head[0], top, colours[person.label], self._unit)
        if Layer.BALL in layers and (ball := result.ball):
            draw_ball(canvas, ball, [place for _, place in self._trail], colours[ball.label], self._unit)
        titles, play = self._titles(result, layers, in_mask) if Layer.LEGEND in layers else {}, Play.of(result)
        legend = self._legend.draw(canvas, play, titles, colours)
        if Layer.MINIMAP in layers:
            self._minimap.draw(canvas, result, colours, self._highlighted, play, legend)
        return canvas.finish()

    def _opacities(self, result: Result, layers: Set[Layer]) -> dict[int, float]:
        """Of the labels whose pixels are tinted."""
        tints_people = Layer.PEOPLE in layers and self._style == Style.MASKS
        return {
            label: BACKGROUND_OPACITY.get(name, PEOPLE_OPACITY)
            for label, name in result.classes.items()
            if (Layer.BACKGROUND in layers if name in BACKGROUND_OPACITY else tints_people and not is_ball(name))
        }

    def _titles(self, result: Result, layers: Set[Layer], in_mask: Set[int]) -> dict[int, str]:
        titles = self._legend.titles(result, in_mask | {found.label for found in result.objects})

        def is_drawn(label: int) -> bool:
            name = result.classes[label]
            layer = Layer.BACKGROUND if name in BACKGROUND_OPACITY else Layer.BALL if is_ball(name) else Layer.PEOPLE
            return layer in layers

        return {label: title for label, title in titles.items() if is_drawn(label)}

    def _number(self, canvas: Canvas, person: TrackedObject, head: tuple[float, float], colour: Colour) -> int:
        """The shirt's in the team's colour, or else the track's id, which must not be taken for one. Gives its top."""
        if person.class_name == "unknown":
            words, size = "unknown", 14
        elif person.number is not None:
            words, size = str(person.number), 19
        else:
            words, size, colour = f"id {person.track_id}", 12, PANEL
        text = text_coverage(words, max(9, round(size * self._unit)))
        height, width = len(text), text.shape[1] + len(text) // 2
        middle, top = round(head[0]), max(0, round(head[1] - 4 * self._unit) - height)
        canvas.stamp(
            pill_coverage(width, height, 220 if person.state == "seen" else 110), middle - width // 2, top, colour
        )
        canvas.stamp(text, middle - text.shape[1] // 2, top, BLACK if luma(colour) > 140 else WHITE)
        return top
