"""Reads the INI files that describe a MOTChallenge sequence."""

import configparser
from pathlib import Path

from rtseg.core.errors import UsageError


def read_ini(path: Path) -> dict[str, str]:
    """The values of all sections, by their keys in lower case. Empty if there is no such file."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"), allow_no_value=True)
    lines = path.read_text("utf-8-sig", errors="replace").splitlines() if path.is_file() else []
    try:
        parser.read_file(map(str.strip, lines), path.name)  # an indented line would continue the value above it
    except configparser.Error as error:
        raise UsageError(f"{path}: not an INI file in UTF-8 ({str(error).splitlines()[0]})") from None
    return {key: (value or "").strip("\"'") for section in parser.values() for key, value in section.items()}
