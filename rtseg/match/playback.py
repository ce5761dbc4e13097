"""Turns saved rows back into each frame's objects."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from rtseg.core.classes import Label
from rtseg.core.results import TrackedObject

_COLUMNS = ["track_id", "class", "x", "y", "w", "h", "state", "pitch_x", "pitch_y", "number"]


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


class Playback:
    """With hindsight: a track has its role and its shirt number from its first frame. `tracks` is from `identify`."""

    def __init__(self, rows: pd.DataFrame, tracks: pd.DataFrame) -> None:
        own = {str(label): int(label) for label in Label}
        others = [name for name in rows["class"].cat.categories if name not in own]
        self._labels = own | {name: len(own) + index for index, name in enumerate(others)}
        self.classes: Mapping[int, str] = {label: name for name, label in self._labels.items()}
        self._roles, self._numbers = tracks["class"].to_dict(), tracks["number"].dropna().to_dict()
        self._frames, self._times_s, self._shots = (rows[name].to_numpy() for name in ("frame", "time_s", "shot"))
        self._columns = [rows[name].to_numpy() for name in _COLUMNS]

    def rows_of(self, frame: int) -> slice:
        first, end = self._frames.searchsorted(np.array([frame, frame + 1], self._frames.dtype))
        return slice(first, end)

    def time_s(self, rows: slice) -> float:
        return float(self._times_s[rows.start])

    def shot(self, rows: slice) -> int:
        """A frame with no rows is in the shot before it."""
        return int(self._shots[max(0, rows.stop - 1)])

    def objects(self, rows: slice) -> tuple[TrackedObject, ...]:
        objects = []
        for track_id, name, x, y, w, h, state, pitch_x, pitch_y, number in zip(
            *(column[rows].tolist() for column in self._columns), strict=True
        ):
            name = self._roles.get(track_id, name) if name == "person" else name
            number = self._numbers.get(track_id, number)
            objects.append(
                TrackedObject(
                    *(track_id, self._labels[name], x, y, w, h),
                    confidence=1,
                    state="predicted" if state == "predicted" else "seen",
                    class_name=name,
                    pitch_x=_known(pitch_x),
                    pitch_y=_known(pitch_y),
                    number=None if math.isnan(number) else int(number),
                )
            )
        return tuple(objects)
