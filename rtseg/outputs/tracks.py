"""Writes tracks as CSV, JSON Lines or MOTChallenge text."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rtseg.results import Result

COLUMNS = ("frame", "time_s", "shot", "track_id", "class", "x", "y", "w", "h", "confidence", "state")


def _csv_line(row: dict[str, Any]) -> str:
    return ",".join(map(str, row.values()))


def _mot_line(row: dict[str, Any]) -> str:
    return "{0},{track_id},{x},{y},{w},{h},{confidence},-1,-1,-1".format(row["frame"] + 1, **row)


FORMATS: dict[str, Callable[[dict[str, Any]], str]] = {".csv": _csv_line, ".jsonl": json.dumps, ".txt": _mot_line}


class TrackFile:
    def __init__(self, path: Path) -> None:
        self._line = FORMATS[path.suffix.lower()]
        self._file = path.open("w", encoding="utf-8", newline="")
        if self._line is _csv_line:
            self._file.write(",".join(COLUMNS) + "\n")

    def write(self, result: Result) -> None:
        for found in result.objects:
            box = (round(value, 1) for value in (found.x, found.y, found.w, found.h))
            moment = (result.frame, round(result.time_s, 4), result.shot)
            values = (*moment, found.track_id, found.class_name, *box, round(found.confidence, 3), found.state)
            self._file.write(self._line(dict(zip(COLUMNS, values, strict=True))) + "\n")
        self._file.flush()

    def close(self) -> None:
        self._file.close()
