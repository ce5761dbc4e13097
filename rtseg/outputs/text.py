"""Turns text into coverage, in any script for which the system has a font."""

import logging
import unicodedata
import warnings
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np

LINE_HEIGHT = 1.3  # in heights of the text, whose baseline is one height down
_ALWAYS_THERE = "DejaVu Sans"  # it comes with matplotlib, and has Greek, Cyrillic, Arabic and Hebrew
_NAMED_LETTERS = 3


@lru_cache(512)
def text_coverage(text: str, height: int) -> np.ndarray:
    """OpenCV's own font is ready at once, but has few letters beyond ASCII."""
    if not text.isascii():
        return _shaped(text.encode(errors="replace").decode(), height)
    font = cv2.FontFace("sans")
    width = cv2.getTextSize((0, 0), text, (0, 0), font, height, 500)[2]
    coverage = np.zeros((round(height * LINE_HEIGHT), max(width, 1)), np.uint8)
    cv2.putText(coverage, text, (0, height), (255,), font, height, 500)
    return coverage


def _shaped(text: str, height: int) -> np.ndarray:
    """matplotlib joins and orders the letters, and takes each from the first family that has it."""
    from matplotlib.backends.backend_agg import RendererAgg
    from matplotlib.font_manager import FontProperties

    font, pixels_are_points = FontProperties(family=_families(text), size=height), 72
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of missing letters, which are told once
        width = RendererAgg(1, 1, pixels_are_points).get_text_width_height_descent(text, font, False)[0]
        renderer = RendererAgg(int(width) + 3, round(height * LINE_HEIGHT), pixels_are_points)
        renderer.draw_text(renderer.new_gc(), 1, height, text, font, 0)
    return np.asarray(renderer.buffer_rgba())[..., 3].copy()


def _plainest_first(path: str) -> tuple[bool, bool, int, str]:
    name = Path(path).stem.lower()
    return "sans" not in name, "regular" not in name, len(name), name


@cache
def _families(text: str) -> list[str]:
    """Fonts are looked for afresh, because matplotlib's own list misses those installed since it was made."""
    from matplotlib import font_manager, ft2font

    def lacked_by(path: str, letters: list[str]) -> list[str]:
        font = ft2font.FT2Font(path)
        return [letter for letter in letters if not font.get_char_index(ord(letter))]

    visible = [letter for letter in dict.fromkeys(text) if letter.isprintable()]
    families, missing = [_ALWAYS_THERE], lacked_by(font_manager.findfont(_ALWAYS_THERE), visible)
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first) if missing else ():
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
            if missing and (still_missing := lacked_by(path, missing)) != missing:
                font_manager.fontManager.addfont(path)
                families.append(ft2font.FT2Font(path).family_name)
                missing = still_missing
    if missing:
        _tell_of_missing("".join(missing[:_NAMED_LETTERS]))
    return families


@cache
def _tell_of_missing(letters: str) -> None:
    """Once, though a team's name is in its keeper's title too."""
    named = ", ".join(f"{letter} ({unicodedata.name(letter, '?')})" for letter in letters)
    logging.getLogger("rtseg").warning(
        "no installed font has %s; install one for that script, such as Noto Sans", named
    )
