"""A network for a task that rtseg does not have: one map, and one vector for each picture."""

from torch import nn


class SmallNetwork(nn.Module):
    heads = ("cells", "digits")

    def __init__(self, width):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, width, 3, 2, 1), nn.ReLU(), nn.Conv2d(width, width, 3, 1, 1), nn.ReLU())
        self.cell_head, self.digit_head = nn.Conv2d(width, 2, 1), nn.Linear(width * 12 * 8, 10)

    def forward(self, pictures):
        features = self.body(pictures.to(self.cell_head.weight.dtype).permute(0, 3, 1, 2) / 255)
        return self.cell_head(features).permute(0, 2, 3, 1), self.digit_head(features.flatten(1))
