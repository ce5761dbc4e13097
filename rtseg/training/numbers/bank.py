"""Everything that samples are composed from, as tensors that stay on the training device."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from rtseg.core.errors import UsageError
from rtseg.network.number_heads import CLASSES
from rtseg.training.numbers import glyphs
from rtseg.training.numbers.torsos import blank_torso

STROKE_STYLES = 120
WORDS = 2000
PATCH_PX = 32


@dataclass(frozen=True)
class Bank:
    tiles: Tensor  # (people, 3, px, px) uint8: upper bodies as they were filmed
    torsos: Tensor  # (torsos, 5, px, px) uint8: see Torso.pixels
    trunks: Tensor  # (torsos, 3): the spine's x, its lean, and the half width
    torso_odds: Tensor  # sharp people are drawn more often
    digits: Tensor  # (styles, 10, px, px) distance fields
    digit_widths: Tensor  # (styles, 10), in their heights
    letters: Tensor  # (letters, px, px) distance fields
    words: Tensor  # (words, height, width), from 0 to 1
    patches: Tensor  # (patches, 3, px, px) uint8: real numbers, cropped tightly and stretched square
    patch_aspects: Tensor
    patch_cloths: Tensor  # (patches, 3): the shirt's colour, from 0 to 1
    patch_numbers: Tensor
    patch_odds: Tensor  # evens out the numbers somewhat

    def to(self, device: torch.device) -> "Bank":
        return Bank(**{field.name: getattr(self, field.name).to(device) for field in fields(self)})


def read_patches(archive: Path) -> list[tuple[np.ndarray, int]]:
    """Each RGB picture in a zip file, with the number that its folder is named by."""
    try:
        with zipfile.ZipFile(archive) as folders:
            files = [entry for entry in folders.infolist() if not entry.is_dir()]
            pictures = [np.array(Image.open(folders.open(entry)).convert("RGB")) for entry in files]
        numbers = [int(Path(entry.filename).parent.name) for entry in files]
        if not numbers or min(numbers) < 1 or max(numbers) >= CLASSES:
            raise ValueError("the numbers must be from 1 to 99")
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise UsageError(f"{archive}: not a zip file of pictures in a folder for each number ({error})") from None
    return list(zip(pictures, numbers, strict=True))


def _floats(values: Any) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32))


def _pictures(images: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).contiguous()


def make_bank(
    people: Sequence[tuple[np.ndarray, float]], fonts: Sequence[np.ndarray], patches: Sequence[tuple[np.ndarray, int]]
) -> Bank:
    """From `upper_bodies`, `font_glyphs` and `read_patches`."""
    random = np.random.default_rng(0)
    torsos = [torso for person in people if (torso := blank_torso(*person))]
    if not torsos or not fonts:
        raise UsageError("shirt numbers need a font to be drawn in, and upright people on plain ground to wear them")
    styles = [font[:10] for font in fonts] + [glyphs.stroke_digits(random) for _ in range(STROKE_STYLES)]
    unlike_digits = [glyphs.CHARACTERS.index(letter) for letter in "ACEFHKMNPRUVWXY"]
    squares = [cv2.resize(patch, (PATCH_PX, PATCH_PX), interpolation=cv2.INTER_CUBIC) for patch, _ in patches]
    numbers = np.array([number for _, number in patches])
    return Bank(
        tiles=_pictures([tile for tile, _ in people]),
        torsos=_pictures([torso.pixels for torso in torsos]),
        trunks=_floats([(torso.spine_x, torso.lean, torso.half_width) for torso in torsos]),
        torso_odds=_floats([min(torso.height_px, 110) ** 2 for torso in torsos]),
        digits=_floats([[glyphs.distance_field(cell) for cell in style] for style in styles]),
        digit_widths=_floats([style.any(1).sum(1) / glyphs.GLYPH_PX for style in styles]),
        letters=_floats([glyphs.distance_field(cell) for font in fonts for cell in font[unlike_digits]]),
        words=_floats([glyphs.random_word(fonts[index % len(fonts)][10:], random) for index in range(WORDS)]),
        patches=_pictures(squares),
        patch_aspects=_floats([patch.shape[1] / len(patch) for patch, _ in patches]),
        patch_cloths=_floats([np.median(np.r_[s[2], s[-3], s[:, 2], s[:, -3]], axis=0) / 255 for s in squares]),
        patch_numbers=torch.from_numpy(numbers),
        patch_odds=_floats(np.bincount(numbers)[numbers] ** -0.5),
    )
