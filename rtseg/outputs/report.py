"""Writes JSON reports."""

import json
from collections.abc import Mapping
from pathlib import Path

from rtseg import __version__
from rtseg.core.errors import naming_failures

FORMAT_VERSION = 1


def write_report(path: Path, fields: Mapping[str, object]) -> None:
    report = {"format_version": FORMAT_VERSION, "rtseg_version": __version__, **fields}
    with naming_failures(path):
        path.write_text(json.dumps(report, indent=2, allow_nan=False) + "\n", encoding="utf-8")
