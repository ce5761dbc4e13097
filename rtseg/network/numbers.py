"""The shirt-number network: a small residual classifier of upper bodies."""

from torch import Tensor, nn

from rtseg.network.number_heads import CLASSES, NUMBERS


def _convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class _Residual(nn.Module):
    def __init__(self, channels: int, depth: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(*(_convolution(channels, channels) for _ in range(depth)))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class NumberNetwork(nn.Module):
    """(batch, 48, 48, 3) uint8 RGB to (batch, 100) logits: unreadable, then the numbers from 1 to 99.

    The convolutions are dense, because on maps this small a CPU runs them faster than depthwise ones of equal skill.
    """

    heads = (NUMBERS,)

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _convolution(3, 16),
            _convolution(16, 32, stride=2),
            _Residual(32, depth=1),
            _convolution(32, 64, stride=2),
            _Residual(64, depth=2),
            _convolution(64, 96, stride=2),
            _Residual(96, depth=2),
            _convolution(96, 96, stride=2),
            _convolution(96, 192, kernel=1),
        )
        self.head = nn.Linear(192, CLASSES)

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        pixels = (crops.to(self.head.weight.dtype).permute(0, 3, 1, 2) - 128) / 64
        return (self.head(self.body(pixels).mean((2, 3))),)
