"""Looks into saved boxes now and then, to learn whether they belong to this video, and what the teams wear."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from rtseg.core.class_names import is_ball
from rtseg.core.results import Colour, TrackedObject
from rtseg.video.frame import Frame

BODY, SHIRT_ROWS = (0.17, 0.8), 5  # the part of a box's height that is looked at, and the shirt's among ROWS of it
ROWS, COLUMNS_A_HEIGHT, REACH = 10, 16, 1.5  # the strip around a box reaches this many heights to each side
HEIGHTS = (0.012, 0.4)  # of the frame's. A smaller box is a blur, and a larger one has no ground beside it.
STANDS_OUT, NOISE = 1.6, 12  # times the strip's usual departure from its background, plus these RGB levels
# Nine in ten boxes hold somebody on their own video, and about one in ten on another.
LEAST_FILLED, SURE_BOXES, FEWEST_BOXES = 0.4, 120, 6
EARLY_STEP, LATE_STEP = 4, 50  # frames between looks, before and after SURE_BOXES
REMEMBERED_SHIRTS = 200


class SpotChecks:
    def __init__(self) -> None:
        self._boxes = self._filled = self._next_frame = 0
        self._shirts: dict[str, deque[np.ndarray]] = {}
        self.shirts: dict[str, Colour] = {}  # by class

    def is_another_video(self, is_last: bool = False) -> bool:
        return self._boxes >= (FEWEST_BOXES if is_last else SURE_BOXES) and self._filled < LEAST_FILLED * self._boxes

    def look(self, frame: Frame, objects: Iterable[TrackedObject]) -> None:
        if frame.index < self._next_frame:
            return
        for found in objects:
            is_plain_to_see = found.state == "seen" and HEIGHTS[0] < found.h / frame.size[1] < HEIGHTS[1]
            if is_plain_to_see and not is_ball(found.class_name):
                self._look_into(frame, found)
                self._next_frame = frame.index + (EARLY_STEP if self._boxes < SURE_BOXES else LATE_STEP)
        for name, shirts in self._shirts.items():
            red, green, blue = np.median(shirts, axis=0).round().astype(int).tolist()
            self.shirts[name] = red, green, blue

    def _look_into(self, frame: Frame, box: TrackedObject) -> None:
        """Somebody stands out from what lies to his left and right, be it grass or a board."""
        width, height = frame.size
        left, top = (max(0, int(edge)) & ~1 for edge in (box.centre[0] - REACH * box.h, box.y + BODY[0] * box.h))
        right, bottom = min(width, int(box.centre[0] + REACH * box.h)), min(height, int(box.y + BODY[1] * box.h))
        if right - left < 4 or bottom - top < 2 or not left <= box.centre[0] < right:
            return
        columns = max(4, round(COLUMNS_A_HEIGHT * (right - left) / box.h))
        strip = frame.crop(left, top, right - left, bottom - top).rgb((columns, ROWS)).astype(np.float32)
        departures = np.abs(strip - np.median(strip, axis=1, keepdims=True)).sum(2)
        middle = int((box.centre[0] - left) / (right - left) * columns)
        inside = slice(max(0, middle - 1), middle + 2)
        self._boxes += 1
        if departures[:, inside].mean() > STANDS_OUT * np.median(departures.mean(0)) + NOISE:
            self._filled += 1
            torso = inside.start + departures[:SHIRT_ROWS, inside].sum(0).argmax()  # a runner leans out of the middle
            shirt = strip[:SHIRT_ROWS, torso].mean(0)
            self._shirts.setdefault(box.class_name, deque(maxlen=REMEMBERED_SHIRTS)).append(shirt)
