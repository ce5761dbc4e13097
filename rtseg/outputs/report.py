"""Writes and reads JSON reports."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rtseg import __version__
from rtseg.core.errors import naming_failures
from rtseg.core.files import replacing

FORMAT_VERSION = 1


def write_report(path: Path, fields: Mapping[str, object]) -> None:
    report = {"format_version": FORMAT_VERSION, "rtseg_version": __version__, **fields}
    with naming_failures(path), replacing(path) as unfinished:
        unfinished.write_text(json.dumps(report, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_report(path: Path) -> dict[str, Any]:
    """Empty if the file is missing, or is no report of a format that this version knows."""
    try:
        report: dict[str, Any] = json.loads(path.read_bytes()) if path.is_file() else {}
        return report if report["format_version"] <= FORMAT_VERSION else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
