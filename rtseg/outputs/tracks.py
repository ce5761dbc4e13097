"""Writes tracks as CSV, JSON Lines or MOTChallenge text."""

import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from rtseg.pipeline.result import Result

STANDARD_OUTPUT = Path("-")
COLUMNS = ("frame", "time_s", "shot", "track_id", "class", "x", "y", "w", "h", "confidence", "state")


@cache
def _csv_text(name: str) -> str:
    """A model's class may have any name, which a spreadsheet must not split or take for a formula."""
    name = f"'{name}" if name.startswith(tuple("=+-@\t\r")) else name
    return '"' + name.replace('"', '""') + '"' if set(name) & set(',"\r\n') else name


def _csv_line(row: dict[str, Any]) -> str:
    return ",".join(map(str, (row | {"class": _csv_text(row["class"])}).values()))


def _mot_line(row: dict[str, Any]) -> str:
    return "{0},{track_id},{x},{y},{w},{h},{confidence},-1,-1,-1".format(row["frame"] + 1, **row)


FORMATS: dict[str, Callable[[dict[str, Any]], str]] = {".csv": _csv_line, ".jsonl": json.dumps, ".txt": _mot_line}


class TrackFile:
    """Each frame's rows are written at once, so that a killed run leaves whole frames."""

    def __init__(self, path: Path) -> None:
        is_piped = path == STANDARD_OUTPUT
        self._line = _csv_line if is_piped else FORMATS[path.suffix.lower()]
        self._file = open(sys.stdout.fileno() if is_piped else path, "wb", 2**20, closefd=not is_piped)  # noqa: SIM115
        if self._line is _csv_line:
            self._file.write(",".join(COLUMNS).encode() + b"\n")

    def write(self, result: Result) -> None:
        for found in result.objects:
            box = (round(value, 1) for value in (found.x, found.y, found.w, found.h))
            moment = (result.frame, round(result.time_s, 4), result.shot)
            values = (*moment, found.track_id, found.class_name, *box, round(found.confidence, 3), found.state)
            self._file.write(self._line(dict(zip(COLUMNS, values, strict=True))).encode() + b"\n")
        self._file.flush()

    def close(self) -> None:
        self._file.close()
