"""Digits and letters to print on shirts: from fonts, and from strokes for the angular styles that only kits have."""

import string
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

CHARACTERS = string.digits + string.ascii_uppercase
CELL_PX, GLYPH_PX = 96, 64  # a glyph's square cell, and its height there
FIELD_PX = 48
WORD_SIZE = 96, 16

# Strokes on a grid 4 wide and 8 high, each point as its x and y. A digit has a few forms, and a form a few strokes.
_STROKES = (
    ("04 00 40 48 08 04",),
    ("20 28", "02 20|20 28", "00 20|20 28", "01 20|20 28|08 48"),
    ("02 00 40 44 04 08|08 48", "02 00 40 43 07 08|08 48", "00 40 43 08|08 48"),
    ("02 00 40 44 14|14 44 48 08 06", "00 40 48 08|14 44", "00 40|40 13|13 43 48 08 06", "00 40 44 24|24 44 48 08"),
    ("38 30|30 06|06 46", "00 05 45|40 48", "20 06|06 46|33 38", "10 05|05 45|30 38", "00 04 44|40 48"),
    ("40 00|00 04|04 44 48 08 06", "40 00|00 03|03 43 48 08"),
    ("42 40 00 08 48 44 04", "40 00 08 48 43 03", "30 04 08 48 44 04"),
    ("00 40|40 18", "02 00|00 40|40 28", "00 40|40 42 25 28"),
    ("24 04 00 40 44 24|24 04 08 48 44 24",),
    ("06 08 48 40 00 04 44", "08 48 40 00 05 45", "18 44 40 00 04 44"),
)


def _in_cell(ink: np.ndarray) -> np.ndarray:
    left, top, width, height = cv2.boundingRect(ink)
    across = int(np.clip(round(width * GLYPH_PX / height), 2, GLYPH_PX))
    glyph = cv2.resize(ink[top : top + height, left : left + width], (across, GLYPH_PX), interpolation=cv2.INTER_AREA)
    cell = np.zeros((CELL_PX, CELL_PX), bool)
    top, left = (CELL_PX - GLYPH_PX) // 2, (CELL_PX - across) // 2
    cell[top : top + GLYPH_PX, left : left + across] = glyph > 127
    return cell


def font_glyphs(path: Path) -> np.ndarray:
    """(CHARACTERS, CELL_PX, CELL_PX) bool."""
    font, cells = ImageFont.truetype(path, 2 * GLYPH_PX), []
    for character in CHARACTERS:
        page = Image.new("L", (4 * GLYPH_PX, 4 * GLYPH_PX))
        ImageDraw.Draw(page).text((GLYPH_PX // 2, GLYPH_PX // 2), character, 255, font)
        cells.append(_in_cell(np.array(page)))
    return np.stack(cells)


def _cut_corners(points: np.ndarray, reach: float) -> np.ndarray:
    cut = [points[0]]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        for side in (before - corner, after - corner):
            cut.append(corner + side * min(0.45, reach / max(1e-6, float(np.linalg.norm(side)))))
    return np.array([*cut, points[-1]])


def stroke_digits(random: np.random.Generator) -> np.ndarray:
    """(10, CELL_PX, CELL_PX) bool: one random style, square, chamfered or rounded."""
    step = np.array([random.uniform(12, 22), 20])
    nib = np.ones((round(thickness := random.uniform(16, 38)), round(thickness * random.uniform(0.9, 1.2))), np.uint8)
    reach, cuts, cells = random.uniform(6, 30), random.integers(4), []
    for forms in _STROKES:
        page = np.zeros((256, 256), np.uint8)
        for stroke in forms[random.integers(len(forms))].split("|"):
            points = np.array([divmod(int(point), 10) for point in stroke.split()]) * step + 48
            for cut in range(cuts):
                points = _cut_corners(points, reach / 2**cut)
            cv2.polylines(page, [points.round().astype(np.int32)], False, 255)
        cells.append(_in_cell(cv2.dilate(page, nib)))
    return np.stack(cells)


def distance_field(cell: np.ndarray) -> np.ndarray:
    """How far inside the ink each point lies, in glyph heights. Weights and outlines are then thresholds of it."""
    inside, outside = (cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 5) for side in (cell, ~cell))
    field = (inside - outside + np.where(cell, -0.5, 0.5)).astype(np.float32) / GLYPH_PX
    return cv2.resize(field, (FIELD_PX, FIELD_PX), interpolation=cv2.INTER_AREA)


def random_word(letters: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Stretched to WORD_SIZE, from 0 to 1."""
    top, gap = (CELL_PX - GLYPH_PX) // 2, np.zeros((GLYPH_PX, random.integers(2, 12)), bool)
    indices = random.integers(0, len(letters), random.integers(3, 10))
    chosen = [letters[index][top : top + GLYPH_PX] for index in indices]
    row = np.hstack([part for letter in chosen for part in (letter[:, letter.any(0)], gap)])
    return cv2.resize(row.astype(np.float32), WORD_SIZE, interpolation=cv2.INTER_AREA)
