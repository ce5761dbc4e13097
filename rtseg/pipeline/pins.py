"""Reads the teams that users pin."""

import re

from rtseg.core.errors import UsageError
from rtseg.core.results import Team


def parse_team(text: str | None, default_name: str) -> Team:
    """`NAME:COLOUR`, where the colour is a name such as `red`, or `#rrggbb`."""
    if text is None:
        return Team(default_name, None)
    from pygame import Color

    name, _, colour = text.rpartition(":")
    colour = colour.strip()
    try:
        red, green, blue, _ = Color(f"#{colour}" if re.fullmatch("[0-9a-fA-F]{6}", colour) else colour)
    except ValueError:
        raise UsageError(f"{text!r}: a team is NAME:COLOUR, such as Ajax:red or Ajax:#d2122e") from None
    return Team(name.strip() or default_name, (red, green, blue), is_pinned=True)
