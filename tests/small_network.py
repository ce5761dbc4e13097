"""A network for a task that rtseg does not have: one map, and one vector for each picture."""

from pathlib import Path

import numpy as np
from torch import nn

from rtseg.network.model import Model
from rtseg.training.export import export_network

PICTURES = np.random.default_rng(0).integers(0, 256, (6, 24, 16, 3), np.uint8)


class SmallNetwork(nn.Module):
    heads = ("cells", "digits")

    def __init__(self, width):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, width, 3, 2, 1), nn.ReLU(), nn.Conv2d(width, width, 3, 1, 1), nn.ReLU())
        self.cell_head, self.digit_head = nn.Conv2d(width, 2, 1), nn.Linear(width * 12 * 8, 10)

    def forward(self, pictures):
        features = self.body(pictures.to(self.cell_head.weight.dtype).permute(0, 3, 1, 2) / 255)
        return self.cell_head(features).permute(0, 2, 3, 1), self.digit_head(features.flatten(1))


def export_small_network():
    described = Model(Path("m"), "m", task="reading", architecture="small", input_size=(16, 24), options={"width": 8})
    export_network(SmallNetwork(8), described, list(PICTURES))
    return described.folder
