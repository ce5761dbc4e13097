"""What is printed on a shirt. Each function gives ink from 0 to 1, at points on the cloth laid flat.

The points are in the wearer's heights: `x` from the spine, and `y` down from the middle of the number.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from rtseg.detect.numbers import CROP_SIDE
from rtseg.network.number_heads import CLASSES
from rtseg.training.numbers.bank import Bank
from rtseg.training.numbers.camera import CANVAS_PX, look_up
from rtseg.training.numbers.dice import Dice
from rtseg.training.numbers.glyphs import CELL_PX, GLYPH_PX

PIXEL = CROP_SIDE / CANVAS_PX
_CELL_REACH = CELL_PX / GLYPH_PX / 2  # from a cell's middle to its edge, in glyph heights


class Number(NamedTuple):
    value: Tensor  # (count,)
    digits: Tensor  # (count, 2, y, x): where the first and the last digit lie
    ink: Tensor
    outline: Tensor
    height: Tensor
    half_width: Tensor
    end_digit_width: Tensor


def inside(depth: Tensor) -> Tensor:
    """The share of a pixel that a shape covers, from how deep in the shape its centre lies."""
    return (depth / PIXEL + 0.5).clamp(0, 1)


def _number_odds(device: torch.device) -> Tensor:
    """Squads mostly wear low numbers, but every number has to be learned."""
    numbers = torch.arange(CLASSES, device=device)
    return (numbers > 0) * (1.0 + 1.5 * (numbers < 40) + 1.5 * (numbers < 12))


def number(bank: Bank, dice: Dice, x: Tensor, y: Tensor) -> Number:
    value, style = dice.weighted_index(_number_odds(dice.device)), dice.index(len(bank.digits))
    is_pair = (value > 9).view(-1, 1, 1, 1)
    figures = torch.where(value > 9, value // 10, value), value % 10
    height = dice.uniform(0.11, 0.18)
    # Every style is squeezed to the width that kits use, judged by its 8.
    unit = height * dice.uniform(0.4, 0.66) / bank.digit_widths[style, 8].view(-1, 1, 1, 1)
    first, last = (unit * bank.digit_widths[style, figure].view(-1, 1, 1, 1) for figure in figures)
    gap, weight = height * dice.uniform(0.05, 0.2), height * dice.uniform(-0.018, 0.028)
    centres = -0.5 * (last + gap) * is_pair, 0.5 * (first + gap) * is_pair
    depths = [
        look_up(bank.digits[style, figure][:, None], (x - centre) / (unit * _CELL_REACH), y / (height * _CELL_REACH))
        for figure, centre in zip(figures, centres, strict=True)
    ]
    each = torch.cat(depths, 1) * height + weight
    depth = each.amax(1, keepdim=True)
    core = dice.chance(0.12) * dice.uniform(0.3, 1) * inside(depth - height * dice.uniform(0.04, 0.07))
    outline = dice.chance(0.3) * inside(depth + height * dice.uniform(0.02, 0.06))
    half_width = 0.5 * (first + (gap + last) * is_pair)
    return Number(value, inside(each), inside(depth) - core, outline, height, half_width, 0.5 * (first + last))


def word(bank: Bank, dice: Dice, x: Tensor, y: Tensor, half_width: Tensor, half_height: Tensor) -> Tensor:
    ink = look_up(bank.words[dice.index(len(bank.words))][:, None], x / half_width, y / half_height, "zeros")
    return (ink * dice.uniform(0.8, 2)).clamp(max=1)


def lettering(bank: Bank, dice: Dice, x: Tensor, y: Tensor, number_height: Tensor) -> Tensor:
    """A name or a sponsor, above the number and below it."""
    lines = []
    for side, probability in ((-1, 0.75), (1, 0.45)):
        half_height, arch = dice.uniform(0.01, 0.023), dice.chance(0.3) * dice.uniform(0, 3) * x**2
        middle = side * (number_height / 2 + half_height + dice.uniform(0.008, 0.035)) + arch
        lines.append(dice.chance(probability) * word(bank, dice, x, y - middle, dice.uniform(0.04, 0.11), half_height))
    return torch.maximum(*lines)


def chest(bank: Bank, dice: Dice, x: Tensor, y: Tensor) -> Tensor:
    """A shirt's front: a sponsor's words or logo, and badges."""
    y = y - dice.normal(0.02)
    words = word(bank, dice, x, y, dice.uniform(0.05, 0.12), dice.uniform(0.012, 0.04))
    second_line = word(bank, dice, x, y - dice.uniform(0.04, 0.07), dice.uniform(0.04, 0.1), dice.uniform(0.01, 0.02))
    radius, kind = dice.uniform(0.025, 0.065), dice.uniform(0, 1)
    blot = inside(radius - torch.hypot(x * dice.uniform(0.6, 1.1), y))
    blot = blot * (3 * dice.smooth_noise((20, 20), CANVAS_PX) + dice.uniform(0, 3)).clamp(0, 1)
    letter = bank.letters[dice.index(len(bank.letters))][:, None]
    letter = inside(2 * radius * look_up(letter, x / (2 * radius * _CELL_REACH), y / (2 * radius * _CELL_REACH)))
    logo = torch.where(kind < 0.6, words, torch.where(kind < 0.8, blot, letter * (kind < 0.88)))
    badges = inside(dice.uniform(0.005, 0.02) - torch.hypot(x.abs() - dice.uniform(0.045, 0.07), y + 0.065))
    return (logo + dice.chance(0.35) * second_line + dice.chance(0.7) * badges).clamp(max=1)


def seams(dice: Dice, x: Tensor) -> Tensor:
    """A stripe down each flank, which from the side is easily taken for a 1."""
    return dice.chance(0.3) * inside(dice.uniform(0.004, 0.018) - (x.abs() - dice.uniform(0.14, 0.22)).abs())


def pattern(dice: Dice, x: Tensor, y: Tensor) -> Tensor:
    """Where a kit has its second colour: stripes, hoops, halves, a sash, a yoke, sleeves, or nowhere."""
    kind, period = dice.uniform(0, 1), dice.uniform(0.035, 0.14)
    across = torch.where(kind < 0.2, x, y) / period + dice.uniform(0, 1)
    bands = period * ((across % 1 - 0.5).abs() - dice.uniform(0.12, 0.38))
    halves = x * dice.sign()
    sash = dice.uniform(0.02, 0.04) - (0.8 * halves + 0.6 * y).abs()
    yoke = -y - dice.uniform(0.06, 0.12) + dice.uniform(0, 0.5) * x.abs()
    depth = x.abs() - dice.uniform(0.095, 0.17)  # sleeves
    for below, other in ((0.5, yoke), (0.38, sash), (0.35, halves), (0.3, bands)):
        depth = torch.where(kind < below, other, depth)
    return inside(depth) * (kind < 0.72) * dice.uniform(0.3, 2.5).clamp(max=1)
