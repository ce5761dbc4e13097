"""Dresses real players in made-up shirts, a batch at a time, on the training device.

A number keeps its label however blurred it will be, so that the network learns how sure it may be.
It is unreadable only where a digit is turned away or hidden.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from rtseg.network.number_heads import UNREADABLE
from rtseg.training.numbers import printing
from rtseg.training.numbers.bank import Bank
from rtseg.training.numbers.camera import CANVAS_PX, look_up, loose_view, luma, view_tiles
from rtseg.training.numbers.dice import Dice
from rtseg.training.numbers.printing import inside

FRONT_SHARE, SIDE_SHARE, PATCH_SHARE, NEW_KIT_SHARE = 0.16, 0.14, 0.13, 0.6
NEIGHBOUR_SHARE, ARM_SHARE = 0.2, 0.12
LEAST_SHOWN = 0.62  # of each digit's ink
LEAST_FORESHORTENED = 0.36  # the far digit's width on the screen, over its width on the cloth


class Samples(NamedTuple):
    canvases: Tensor  # (count, 3, CANVAS_PX, CANVAS_PX) RGB from 0 to 1
    labels: Tensor
    sharpness: Tensor  # below 1 for numbers that were filmed once already


class _Cloth(NamedTuple):
    """The trunk as a leaning cylinder, turned about its spine."""

    x: Tensor  # each pixel's place on the cloth laid flat, as `printing` takes it
    y: Tensor
    across: Tensor  # on the screen: -1 and 1 at the trunk's edges
    turn: Tensor  # radians
    radius: Tensor  # the cloth's length for each radian


def _cloth(dice: Dice, x: Tensor, y: Tensor, trunks: Tensor) -> _Cloth:
    spine_x, lean, half_width = trunks[:, :, None, None, None].unbind(1)
    folds = dice.smooth_noise((8, 8), CANVAS_PX, channels=2) * dice.uniform(0, 0.006)
    x, y = x - spine_x - lean * y + folds[:, :1], y + folds[:, 1:]
    across = x / (half_width * dice.uniform(0.85, 1.05)).clamp(0.07, 0.145)
    # A narrow trunk is more often one seen from the side.
    turn = dice.normal(1) * (1.2 - 5.5 * half_width).clamp(0.35, 0.7)
    turn = torch.where(dice.chance(SIDE_SHARE), dice.sign() * dice.uniform(0.6, 1.7), turn)
    radius = dice.uniform(0.12, 0.165)
    tilt = lean * dice.uniform(0, 1) + dice.normal(0.08) + turn * dice.uniform(-0.1, 0.45)
    y = y + tilt * x + dice.uniform(-0.005, 0.02) * across.clamp(-1, 1) ** 2 - dice.uniform(-0.03, 0.04)
    return _Cloth((across.clamp(-1, 1).asin() - turn) * radius, y, across, turn, radius)


def _faces_camera(cloth: _Cloth, number: printing.Number) -> Tensor:
    far = cloth.turn.abs() + number.half_width / cloth.radius
    near = far - number.end_digit_width / cloth.radius
    return far.clamp(max=torch.pi / 2).sin() - near.sin() > LEAST_FORESHORTENED * (far - near)


def _ink_colour(dice: Dice, shirt: Tensor) -> Tensor:
    """Any colour that stands out at all, such as gold on white."""
    wanted, lightness = dice.colour(), luma(shirt)
    plain = torch.where(lightness > 0.55, dice.uniform(0, 0.25), dice.uniform(0.82, 1)) + dice.normal(0.03, channels=3)
    return torch.where((luma(wanted) - lightness).abs() > dice.uniform(0.1, 0.3), wanted, plain)


def _real_numbers(bank: Bank, dice: Dice, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Filmed numbers in new colours: their pixels, where they lie, their shirts' colours, and their values."""
    chosen, reach = dice.weighted_index(bank.patch_odds), dice.uniform(0.08, 0.115)
    x, y = x / (reach * bank.patch_aspects[chosen].view(-1, 1, 1, 1)), y / reach
    shirt = bank.patch_cloths[chosen][:, :, None, None]
    pixels = look_up(bank.patches[chosen] / 255, x, y)
    order = dice.uniform(0, 1, channels=3).argsort(1)
    shirt, pixels = shirt.gather(1, order), pixels.gather(1, order.expand_as(pixels))
    is_negative = dice.chance(0.25)
    shirt, pixels = torch.where(is_negative, 1 - shirt, shirt), torch.where(is_negative, 1 - pixels, pixels)
    return pixels, (5 * (1.05 - torch.maximum(x.abs(), y.abs()))).clamp(0, 1), shirt, bank.patch_numbers[chosen]


def _shading(dice: Dice, cloth: _Cloth) -> Tensor:
    creases = dice.smooth_noise((5, 14), CANVAS_PX) * dice.uniform(0, 0.07)
    patches = dice.smooth_noise((5, 5), CANVAS_PX) * dice.uniform(0, 0.1)
    across = cloth.across.clamp(-1.2, 1.2)
    sun = dice.chance(0.15) * dice.uniform(0, 0.5) * (4 * (across * dice.sign() + dice.normal(0.5))).sigmoid()
    return 1 + creases + patches - sun - dice.uniform(0, 0.2) * across**2 - dice.uniform(-0.2, 1) * cloth.y


def _arm(dice: Dice, cloth: _Cloth) -> Tensor:
    """Its mask, hanging over one side of the back."""
    x = 0.12 * cloth.across * dice.sign() - dice.uniform(0.04, 0.13) + dice.normal(0.5) * cloth.y
    return dice.chance(ARM_SHARE) * inside(dice.uniform(0.018, 0.032) - x.abs()) * inside(cloth.y + 0.1)


def _with_neighbours(dice: Dice, canvases: Tensor, person: Tensor) -> tuple[Tensor, Tensor]:
    """Puts the batch's previous person beside some, in front or behind. Also returns what he hides."""
    axis = (torch.arange(CANVAS_PX, device=dice.device) + 0.5) * (2 / CANVAS_PX) - 1
    x, y = torch.broadcast_tensors(axis + dice.sign() * dice.uniform(0.6, 1.3), axis[:, None] + dice.normal(0.35))
    other = look_up(torch.cat([canvases, person], 1).roll(1, 0), x, y)
    cover = other[:, 3:] * dice.chance(NEIGHBOUR_SHARE) * (x.abs() < 1) * (y > -1)
    is_in_front = dice.chance(0.5)
    shown = torch.where(is_in_front, cover, cover * (1 - person))
    return torch.lerp(canvases, other[:, :3], shown), cover * is_in_front


def compose(bank: Bank, dice: Dice) -> Samples:
    chosen, mirror = dice.weighted_index(bank.torso_odds), dice.sign()
    x, y = loose_view(dice)
    photo, person, shirt = view_tiles(bank.torsos[chosen], x * mirror, y).split([3, 1, 1], 1)
    trunks = bank.trunks[chosen]
    cloth = _cloth(dice, x, y, torch.cat([trunks[:, :2] * mirror.view(-1, 1), trunks[:, 2:]], 1))
    kind = dice.uniform(0, 1)
    is_front, is_patch = kind < FRONT_SHARE, kind > 1 - PATCH_SHARE

    own_colour = (photo * shirt).sum((2, 3), keepdim=True) / (shirt.sum((2, 3), keepdim=True) + 1e-3)
    flat_x = 0.125 * cloth.across - 0.03 * cloth.turn.clamp(-0.8, 0.8)
    patch, patch_area, patch_colour, patch_value = _real_numbers(bank, dice, flat_x, cloth.y)
    is_new_kit = dice.chance(NEW_KIT_SHARE) | is_patch
    colour = torch.where(is_patch, patch_colour, torch.where(is_new_kit, dice.colour(), own_colour))
    real_folds = ((luma(photo) + 0.2) / (luma(own_colour) + 0.2)).clamp(0.75, 1.15)
    fabric = torch.where(is_new_kit, colour * real_folds, photo)

    number = printing.number(bank, dice, cloth.x, cloth.y)
    # Patterned kits often leave a plain panel for the number.
    panel = inside(0.1 - cloth.x.abs()) * inside(0.6 * number.height - cloth.y.abs()) * (dice.chance(0.6) & ~is_front)
    second_colour, ink_colour = dice.colour(), _ink_colour(dice, colour)
    hides_ink = ((luma(second_colour) - luma(ink_colour)).abs() < 0.2) & ~is_front
    near_ink = inside(number.half_width + 0.015 - cloth.x.abs()) * inside(0.6 * number.height - cloth.y.abs())
    plain = torch.maximum(torch.maximum(panel, near_ink * hides_ink), patch_area * is_patch)
    fabric = torch.lerp(fabric, second_colour, printing.pattern(dice, cloth.x, cloth.y) * (1 - plain))

    on_trunk, is_drawn = (12 * (1 - cloth.across.abs())).clamp(0, 1), ~(is_front | is_patch)
    names = printing.lettering(bank, dice, cloth.x, cloth.y, torch.where(is_patch, 0.17, number.height))
    words = torch.where(is_front, printing.chest(bank, dice, cloth.x, cloth.y), names)
    word_colour = torch.where(dice.chance(0.7), ink_colour, _ink_colour(dice, colour))
    fabric = torch.lerp(fabric, word_colour, torch.maximum(words, printing.seams(dice, cloth.x)) * on_trunk)
    fabric = torch.lerp(fabric, _ink_colour(dice, ink_colour), number.outline * on_trunk * is_drawn)
    fabric = torch.lerp(fabric, ink_colour, number.ink * on_trunk * is_drawn * dice.uniform(0.6, 1.5).clamp(max=1))
    fabric = torch.lerp(fabric, patch, patch_area * is_patch)

    arm = _arm(dice, cloth) * ~is_patch
    skin = dice.uniform(0.25, 0.9) * torch.cat([dice.uniform(most - 0.1, most) for most in (1, 0.78, 0.65)], 1)
    fabric = torch.lerp(fabric, torch.where(dice.chance(0.5), skin, 0.9 * colour), arm)
    canvases = torch.lerp(photo, fabric * _shading(dice, cloth), shirt)
    # Boards and crowds: another sample's colours, or blotches, in place of the grass.
    blotches = dice.colour() + dice.smooth_noise((9, 12), CANVAS_PX) * dice.uniform(0, 0.6) * dice.colour()
    canvases = torch.lerp(canvases, blotches, (1 - person) * dice.chance(0.12) * inside(dice.normal(0.2) + 0.1 - y))
    canvases, hidden = _with_neighbours(dice, canvases, person)

    halves = torch.cat([flat_x < 0, flat_x > 0], 1) * (patch_area > 0.99)
    digits = torch.where(is_patch, halves, number.digits * on_trunk)
    shown = (digits * shirt * (1 - arm) * (1 - hidden)).sum((2, 3)) / (digits.sum((2, 3)) + 1)
    is_facing = (_faces_camera(cloth, number) | is_patch) & ~is_front
    is_cut_off = digits[..., :: CANVAS_PX - 1].sum((1, 2, 3)) > 4
    is_readable = is_facing.flatten() & (shown.amin(1) > LEAST_SHOWN) & ~is_cut_off
    value = torch.where(is_patch.flatten(), patch_value, number.value)
    return Samples(canvases, torch.where(is_readable, value, UNREADABLE), torch.where(is_patch, 0.4, 1.0))
