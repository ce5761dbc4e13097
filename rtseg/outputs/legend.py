"""Names the colours of what has been seen, in a corner where nobody plays."""

from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np

from rtseg.core.geometry import intersections
from rtseg.core.results import Colour, FrameRecord
from rtseg.outputs.canvas import Canvas, pill_coverage
from rtseg.outputs.palette import PANEL, WHITE
from rtseg.outputs.text import text_coverage

MAX_ENTRIES = 24
MAX_WIDTH = 0.6  # of a wide frame, so that the legend leaves the score graphic's corner free
MAX_NAME_LENGTH = 32
MOVE_AFTER_S = 1.0  # of being in somebody's way. Until then it only fades, since jumping about would distract.
FADED = 0.25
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
        self._corner: _Corner | None = None
        self._blocked_since_s: float | None = None

    def titles(self, record: FrameRecord, shown: Set[int]) -> dict[int, str]:
        """By label, for those among `shown` now or earlier."""
        self._seen |= shown
        a, b = (team.name[:MAX_NAME_LENGTH] for team in record.teams)
        titles = {name: title.format(a=a, b=b) for name, title in _TITLES.items()}
        labels = {record.classes[label]: label for label in sorted(self._seen)}
        listed = [name for name in {**titles, **labels} if name in labels and name != "background"]
        return {labels[name]: titles.get(name, name) for name in listed[:MAX_ENTRIES]}

    def draw(self, canvas: Canvas, record: FrameRecord, titles: dict[int, str], colours: Mapping[int, Colour]) -> None:
        if not titles:
            return
        texts = [text_coverage(title, self._text_height) for title in titles.values()]
        height, gap = self._height, self._gap
        boxes, opacity = self._place([height + text.shape[1] + 2 * gap for text in texts], record)
        dot = height - 2 * gap
        for label, text, (left, top, right, _) in zip(titles, texts, boxes.tolist(), strict=True):
            canvas.stamp(pill_coverage(right - left, height, round(180 * opacity)), left, top, PANEL)
            canvas.stamp(pill_coverage(dot + 2, dot + 2, round(255 * opacity)), left + gap - 1, top + gap - 1, WHITE)
            canvas.stamp(pill_coverage(dot, dot, round(255 * opacity)), left + gap, top + gap, colours[label])
            faded = text if opacity == 1 else (text * opacity).astype(np.uint8)
            canvas.stamp(faded, left + height, top + (height - len(text)) // 2, WHITE)

    def _place(self, widths: list[int], record: FrameRecord) -> tuple[np.ndarray, float]:
        """Each entry's box, and how opaque the legend may be there."""
        room = 2 * self._text_height  # for a number above a head, and a ring below the feet
        play = np.array([found.box for found in record.objects]).reshape(-1, 4) + (-room, -room, room, room)

        def is_free(corner: _Corner) -> bool:
            return not intersections(self._boxes(widths, corner), play).any()

        if self._corner and is_free(self._corner):
            self._blocked_since_s = None
            return self._boxes(widths, self._corner), 1
        if self._blocked_since_s is None:
            self._blocked_since_s = record.time_s
        may_move = self._corner is None or abs(record.time_s - self._blocked_since_s) >= MOVE_AFTER_S
        if may_move and (free := next(filter(is_free, _CORNERS), None)):
            self._corner, self._blocked_since_s = free, None
            return self._boxes(widths, free), 1
        return self._boxes(widths, self._corner or _CORNERS[0]), FADED

    def _boxes(self, widths: list[int], corner: _Corner) -> np.ndarray:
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
        return np.array(boxes)
