"""Keeps a panel, such as the legend, out of the play."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from rtseg.core.geometry import intersections
from rtseg.core.results import FrameRecord

MOVE_AFTER_S = 1.0  # of being in somebody's way. Until then it only fades, since jumping about would distract.
FADED = 0.25

_Nook = TypeVar("_Nook")


def play_boxes(record: FrameRecord, room: float) -> np.ndarray:
    """`room` is for a number above a head, and a ring below the feet."""
    return np.array([found.box for found in record.objects]).reshape(-1, 4) + (-room, -room, room, room)


class Nooks(Generic[_Nook]):
    """The places where one panel may be, best first."""

    def __init__(self, nooks: Sequence[_Nook]) -> None:
        self._nooks = nooks
        self._chosen: _Nook | None = None
        self._blocked_since_s: float | None = None

    def place(
        self, boxes_in: Callable[[_Nook], np.ndarray], obstacles: np.ndarray, time_s: float
    ) -> tuple[np.ndarray, float]:
        """The panel's boxes, and how opaque it may be there."""

        def is_free(nook: _Nook) -> bool:
            return not intersections(boxes_in(nook), obstacles).any()

        if self._chosen is not None and is_free(self._chosen):
            self._blocked_since_s = None
            return boxes_in(self._chosen), 1
        if self._blocked_since_s is None:
            self._blocked_since_s = time_s
        may_move = self._chosen is None or abs(time_s - self._blocked_since_s) >= MOVE_AFTER_S
        if may_move and (free := next(filter(is_free, self._nooks), None)) is not None:
            self._chosen, self._blocked_since_s = free, None
            return boxes_in(free), 1
        return boxes_in(self._nooks[0] if self._chosen is None else self._chosen), FADED
