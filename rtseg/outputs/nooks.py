"""Keeps a panel, such as the legend, out of the play."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rtseg.core.results import FrameRecord

MOVE_AFTER_S = 1.0  # of being in somebody's way. Until then it only fades, since jumping about would distract.
FADED = 0.25

Box = tuple[int, int, int, int]  # left, top, right, bottom


class Play(NamedTuple):
    """When a frame is shown, and the boxes of everybody and the ball in it."""

    time_s: float
    boxes: list[tuple[float, float, float, float]]

    @classmethod
    def of(cls, record: FrameRecord) -> "Play":
        return cls(record.time_s, [found.box for found in record.objects])


def _touches(panel: Sequence[Box], boxes: Sequence[tuple[float, float, float, float]], room: float) -> bool:
    return any(
        y0 - room < bottom and top < y1 + room and x0 - room < right and left < x1 + room
        for left, top, right, bottom in panel
        for x0, y0, x1, y1 in boxes
    )


class Nooks[Nook]:
    """The places where one panel may be, best first. `room` is for a number above a head, and a ring below the feet."""

    def __init__(self, nooks: Sequence[Nook], room: float) -> None:
        self._nooks, self._room = nooks, room
        self._chosen: Nook | None = None
        self._blocked_since_s: float | None = None

    def place(
        self, boxes_in: Callable[[Nook], Sequence[Box]], play: Play, taken: Sequence[Box] = ()
    ) -> tuple[Sequence[Box], float]:
        """The panel's boxes, and how opaque it may be there. `taken` are another panel's."""

        def is_free(nook: Nook) -> bool:
            panel = boxes_in(nook)
            return not (_touches(panel, play.boxes, self._room) or _touches(panel, taken, 0))

        if self._chosen is not None and is_free(self._chosen):
            self._blocked_since_s = None
            return boxes_in(self._chosen), 1
        if self._blocked_since_s is None:
            self._blocked_since_s = play.time_s
        may_move = self._chosen is None or abs(play.time_s - self._blocked_since_s) >= MOVE_AFTER_S
        if may_move and (free := next(filter(is_free, self._nooks), None)) is not None:
            self._chosen, self._blocked_since_s = free, None
            return boxes_in(free), 1
        return boxes_in(self._nooks[0] if self._chosen is None else self._chosen), FADED
