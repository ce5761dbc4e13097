"""Names the colours of what has been seen, in a corner where nobody plays."""

from collections.abc import Mapping, Sequence, Set
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from rtseg.core.results import Colour, FrameRecord
from rtseg.outputs.canvas import Canvas, pill_coverage
from rtseg.outputs.nooks import Box, Nooks, Play
from rtseg.outputs.palette import PANEL, WHITE
from rtseg.outputs.text import text_coverage

MAX_ENTRIES = 24
MAX_WIDTH = 0.6  # of a wide frame, so that the legend leaves the score graphic's corner free
MAX_NAME_LENGTH = 32
_TITLES = {
    "team_a": "{a}",
    "goalkeeper_a": "{a} keeper",
    "team_b": "{b}",
    "goalkeeper_b": "{b} keeper",
    "referee": "Referee",
    "person": "Person",
    "ball": "Ball",
    "ground": "Pitch",
    "advertisement": "Boards",
    "audience": "Crowd",
    "goal_bar": "Goal",
    "unknown": "Unknown",
}


class _Corner(NamedTuple):
    is_top: bool
    is_right: bool


# The main camera has the stands along the top, where the score is usually on the left.
_CORNERS = (_Corner(True, True), _Corner(False, False), _Corner(True, False))


class Legend:
    def __init__(self, size: tuple[int, int], unit: float) -> None:
        self._size, self._text_height = size, max(10, round(17 * unit))
        self._height, self._gap = 2 * round(0.8 * self._text_height), self._text_height // 3
        self._seen: set[int] = set()
        self._nooks = Nooks(_CORNERS, room=2 * self._text_height)
        self._boxes = lru_cache(len(_CORNERS))(self._lay_out)

    def titles(self, record: FrameRecord, shown: Set[int]) -> dict[int, str]:
        """By label, for those among `shown` now or earlier."""
        self._seen |= shown
        a, b = (team.name[:MAX_NAME_LENGTH] for team in record.teams)
        titles = {name: title.format(a=a, b=b) for name, title in _TITLES.items()}
        labels = {record.classes[label]: label for label in sorted(self._seen)}
        listed = [name for name in {**titles, **labels} if name in labels and name != "background"]
        return {labels[name]: titles.get(name, name) for name in listed[:MAX_ENTRIES]}

    def draw(self, canvas: Canvas, play: Play, titles: dict[int, str], colours: Mapping[int, Colour]) -> Sequence[Box]:
        """Gives the boxes that it covers."""
        if not titles:
            return ()
        texts = [text_coverage(title, self._text_height) for title in titles.values()]
        height, gap = self._height, self._gap
        widths = tuple(height + text.shape[1] + 2 * gap for text in texts)
        boxes, opacity = self._nooks.place(partial(self._boxes, widths), play)
        dot = height - 2 * gap
        for label, text, (left, top, right, _) in zip(titles, texts, boxes, strict=True):
            canvas.stamp(pill_coverage(right - left, height, round(180 * opacity)), left, top, PANEL)
            canvas.stamp(pill_coverage(dot + 2, dot + 2, round(255 * opacity)), left + gap - 1, top + gap - 1, WHITE)
            canvas.stamp(pill_coverage(dot, dot, round(255 * opacity)), left + gap, top + gap, colours[label])
            faded = text if opacity == 1 else (text * opacity).astype(np.uint8)
            canvas.stamp(faded, left + height, top + (height - len(text)) // 2, WHITE)
        return boxes

    def _lay_out(self, widths: tuple[int, ...], corner: _Corner) -> list[Box]:
        (frame_width, frame_height), margin, gap = self._size, self._text_height // 2, self._gap
        limit = (MAX_WIDTH if frame_width > frame_height else 1) * frame_width - 2 * margin
        rows: list[list[int]] = [[]]
        for width in widths:
            if rows[-1] and sum(rows[-1]) + gap * len(rows[-1]) + width > limit:
                rows.append([])
            rows[-1].append(width)
        top, boxes = margin if corner.is_top else frame_height - margin + gap - len(rows) * (self._height + gap), []
        for row in rows:
            left = frame_width - margin + gap - sum(row) - gap * len(row) if corner.is_right else margin
            for width in row:
                boxes.append((left, top, left + width, top + self._height))
                left += width + gap
            top += self._height + gap
        return boxes
