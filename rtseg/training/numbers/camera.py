"""What a broadcast does to a small, moving player: loose boxes, light, blur, few pixels and compression."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from rtseg.detect.numbers import CROP_SIDE
from rtseg.network.number_heads import CROP_PX
from rtseg.training.numbers.dice import Dice
from rtseg.training.numbers.torsos import TILE_SIDE

CANVAS_PX = 64
FILMED_PX = (32, 40, 48, 64)  # the crop's side in the frame: people from 64 to 128 px tall, and more
BLUR_RADIUS_PX = 4
BLOCK_PX = 8


def look_up(pictures: Tensor, x: Tensor, y: Tensor, padding: str = "border") -> Tensor:
    """Each picture at its own (count, 1, rows, columns) points, where it spans -1 to 1."""
    return functional.grid_sample(pictures, torch.stack([x[:, 0], y[:, 0]], -1), "bilinear", padding, False)


def loose_view(dice: Dice, looseness: float = 1) -> tuple[Tensor, Tensor]:
    """Where each canvas pixel lies on the person, in heights from the tile's centre."""
    axis = ((torch.arange(CANVAS_PX, device=dice.device) + 0.5) / CANVAS_PX - 0.5) * CROP_SIDE
    scale, roll = (dice.normal(0.1 * looseness) + 0.03).exp(), dice.normal(0.08 * looseness)
    x, y = axis * scale * dice.normal(0.05 * looseness).exp(), axis[:, None] * scale
    x, y = x - roll * y + dice.normal(0.03 * looseness), y + roll * x + dice.normal(0.025 * looseness)
    return x, y - 0.012  # the labelled boxes are a little tighter over the head than a tracker's


def view_tiles(tiles: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return look_up(tiles / 255, x * (2 / TILE_SIDE), y * (2 / TILE_SIDE))


def luma(rgb: Tensor) -> Tensor:
    return 0.25 * rgb[:, :1] + 0.65 * rgb[:, 1:2] + 0.1 * rgb[:, 2:]


def as_input(pictures: Tensor) -> Tensor:
    """As the network takes them: (count, CROP_PX, CROP_PX, 3) uint8."""
    resized = functional.interpolate(pictures, (CROP_PX, CROP_PX), mode="bilinear")
    return (255 * resized.clamp(0, 1)).round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()


def _lit(pictures: Tensor, dice: Dice) -> Tensor:
    grey = luma(pictures)
    pictures = grey + (pictures - grey) * dice.uniform(0.6, 1.2)
    gain = dice.normal(0.05, channels=3).exp() * torch.where(dice.chance(0.15), dice.uniform(0.35, 1.3), 1)
    return (pictures * gain * dice.uniform(0.8, 1.12) + dice.uniform(-0.04, 0.08)).clamp(0, 1)


def _blurred(pictures: Tensor, dice: Dice, strength: Tensor) -> Tensor:
    """By the lens, and by motion that is mostly sideways."""
    axis = torch.arange(-BLUR_RADIUS_PX, BLUR_RADIUS_PX + 1, device=dice.device)
    angle, lens = dice.normal(0.5), 0.3 + strength * dice.uniform(0.1, 1.05)
    motion = strength * dice.chance(0.4) * dice.uniform(0, 1.5) ** 2
    along, across = axis * angle.cos() + axis[:, None] * angle.sin(), axis[:, None] * angle.cos() - axis * angle.sin()
    kernels = (-0.5 * (along**2 / (lens**2 + motion**2) + (across / lens) ** 2)).exp()
    kernels = kernels / kernels.sum((2, 3), keepdim=True)
    padded = functional.pad(pictures, [BLUR_RADIUS_PX] * 4, "replicate").transpose(0, 1).contiguous()
    return functional.conv2d(padded, kernels, groups=dice.count).transpose(0, 1).contiguous()


def _quantised(planes: Tensor, step: Tensor) -> Tensor:
    """Rounds each block's cosine transform, on a grid at a random offset."""
    size, shift = planes.shape[-1], torch.randint(BLOCK_PX, (2,)).tolist()
    index = torch.arange(BLOCK_PX, device=planes.device)
    block = functional.normalize((math.pi / BLOCK_PX * index[:, None] * (index + 0.5)).cos(), dim=1)
    cosines = torch.kron(torch.eye(size // BLOCK_PX, device=planes.device), block)
    rows, columns = cosines.roll(shift[0], 1), cosines.roll(shift[1], 1)
    levels = rows @ planes @ columns.T / step
    return rows.T @ ((levels + 0.33 * levels.sign()).trunc() * step) @ columns


def _encoded(pictures: Tensor, size: int, strength: Tensor) -> Tensor:
    dice = Dice(len(pictures), pictures.device)
    small = functional.interpolate(pictures, (size, size), mode="bilinear", antialias=True)
    grey = luma(small)
    colour = functional.interpolate(functional.avg_pool2d(small - grey, 2), (size, size), mode="bilinear")
    sharpening = dice.chance(0.5) * dice.uniform(0, 1.3) * strength
    grey = grey + sharpening * (grey - functional.avg_pool2d(grey, 3, 1, 1, count_include_pad=False))
    planes = torch.cat([grey + torch.randn_like(grey) * dice.uniform(0, 0.02), colour], 1)
    step = 0.01 + strength * dice.uniform(0, 0.45) ** 2
    # The mean of two grids stands in for a video codec's deblocking.
    planes = torch.lerp(_quantised(planes, step), _quantised(planes, step), dice.uniform(0, 0.5))
    return as_input(planes[:, :1] + planes[:, 1:])


def filmed(canvases: Tensor, strength: Tensor) -> Tensor:
    """The network's input. `strength` is 1 for a sharp canvas, and less for one that has been filmed once already."""
    dice = Dice(len(canvases), canvases.device)
    pictures, parts = _blurred(_lit(canvases, dice), dice, strength), len(FILMED_PX)
    crops = torch.empty((dice.count, CROP_PX, CROP_PX, 3), dtype=torch.uint8, device=dice.device)
    for part, size in enumerate(FILMED_PX):
        crops[part::parts] = _encoded(pictures[part::parts], size, strength[part::parts])
    return crops
