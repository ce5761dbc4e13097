"""Writes tracks as CSV, JSON Lines or MOTChallenge text."""

import csv
import io
import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from rtseg.core.results import TrackedObject
from rtseg.outputs.lines import STANDARD_OUTPUT, LineFile
from rtseg.pipeline.result import Result

_Row = dict[str, Any]


def _to_centimetres(metres: float | None) -> float | None:
    return None if metres is None else round(metres, 2)


# Programs read these by position too, so a new one goes at the end. None is an empty cell, and null in JSON.
COLUMNS: dict[str, Callable[[Result, TrackedObject], object]] = {
    "frame": lambda result, _: result.frame,
    "time_s": lambda result, _: round(result.time_s, 4),
    "shot": lambda result, _: result.shot,
    "track_id": lambda _, found: found.track_id,
    "class": lambda _, found: found.class_name,
    "x": lambda _, found: round(found.x, 1),
    "y": lambda _, found: round(found.y, 1),
    "w": lambda _, found: round(found.w, 1),
    "h": lambda _, found: round(found.h, 1),
    "confidence": lambda _, found: round(found.confidence, 3),
    "state": lambda _, found: found.state,
    "pitch_x": lambda _, found: _to_centimetres(found.pitch_x),
    "pitch_y": lambda _, found: _to_centimetres(found.pitch_y),
    "speed_m_s": lambda _, found: _to_centimetres(found.speed_m_s),
    "number": lambda _, found: found.number,
    "view": lambda result, _: result.view,
}
_FORMULA_STARTS = tuple("=+-@\t\r")


@lru_cache(512)
def _text_cell(text: str) -> str:
    """A model's class may have any name, which a spreadsheet must not take for a formula."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([f"'{text}" if text.startswith(_FORMULA_STARTS) else text])
    return line.getvalue()


def _csv_line(cells: Iterable[object]) -> str:
    return ",".join(
        ["" if cell is None else _text_cell(cell) if isinstance(cell, str) else str(cell) for cell in cells]
    )


def _mot_line(row: _Row) -> str:
    box, no_world_position = (row["x"], row["y"], row["w"], row["h"]), (-1, -1, -1)
    return _csv_line((row["frame"] + 1, row["track_id"], *box, row["confidence"], *no_world_position))


FORMATS: dict[str, Callable[[_Row], str]] = {
    ".csv": lambda row: _csv_line(row.values()),
    ".jsonl": json.dumps,
    ".txt": _mot_line,
}


class TrackFile(LineFile):
    def __init__(self, path: Path) -> None:
        suffix = ".csv" if path == STANDARD_OUTPUT else path.suffix.lower()
        super().__init__(path, f"{_csv_line(COLUMNS)}\n" if suffix == ".csv" else "")
        self._line = FORMATS[suffix]

    def lines(self, result: Result) -> str:
        rows = ({name: value(result, found) for name, value in COLUMNS.items()} for found in result.objects)
        return "".join(f"{self._line(row)}\n" for row in rows)
