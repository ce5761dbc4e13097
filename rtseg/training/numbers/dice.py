"""Random values for a batch of pictures, made on its device and shaped to broadcast over (count, channels, y, x)."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Dice:
    count: int
    device: torch.device

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty((self.count, channels, 1, 1), device=self.device).uniform_(low, high)

    def normal(self, deviation: float, channels: int = 1) -> Tensor:
        return torch.empty((self.count, channels, 1, 1), device=self.device).normal_(0, deviation)

    def chance(self, probability: float) -> Tensor:
        return self.uniform(0, 1) < probability

    def sign(self) -> Tensor:
        return 1 - 2.0 * self.chance(0.5)

    def index(self, length: int) -> Tensor:
        """(count,)"""
        return torch.randint(length, (self.count,), device=self.device)

    def weighted_index(self, odds: Tensor) -> Tensor:
        """(count,). Unlike `multinomial`, it does not wait for the GPU to check the odds."""
        ends = odds.cumsum(0)
        return torch.searchsorted(ends, self.uniform(0, 1).flatten() * ends[-1]).clamp(max=len(odds) - 1)

    def smooth_noise(self, cells: tuple[int, int], size: int, channels: int = 1) -> Tensor:
        noise = torch.randn((self.count, channels, *cells), device=self.device)
        return functional.interpolate(noise, (size, size), mode="bilinear", align_corners=True)

    def colour(self) -> Tensor:
        """RGB from 0 to 1, as kits have it: often near white or black."""
        kind, tint = self.uniform(0, 1), self.normal(0.03, channels=3)
        white, black = self.uniform(0.78, 1) + tint, self.uniform(0.04, 0.22) + tint
        vivid = (1.3 * self.uniform(0, 1, channels=3) - 0.15).clamp(0.06, 0.94)
        return torch.where(kind < 0.3, white, torch.where(kind < 0.45, black, vivid)).clamp(0, 1)
