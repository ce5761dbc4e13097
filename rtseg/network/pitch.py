"""The pitch network. It takes (batch, height, width, 3) RGB from 0 to 255, and gives `pitch_heads.OUTPUT_NAMES`."""

import torch
from segmentation_models_pytorch.base.modules import Conv2dReLU
from segmentation_models_pytorch.encoders import get_encoder
from torch import Tensor, nn
from torch.nn import functional

from rtseg.network import pitch_heads

WIDTHS = (32, 64, 96, 96)  # at strides 4, 8, 16 and 32
ATTENTION_LAYERS, ATTENTION_HEADS = 3, 4
BARE_LOGIT = 4.0  # most cells hold no marking


def _conv(inputs: int, outputs: int, size: int) -> nn.Module:
    return Conv2dReLU(inputs, outputs, size, padding=size // 2)


class Attention(nn.Module):
    """Lets every cell see the whole picture: bare grass is placed by lines that lie far from it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.neighbours = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.ask = nn.Sequential(nn.BatchNorm2d(width), nn.Conv2d(width, 3 * width, 1))
        self.answer = nn.Conv2d(width, width, 1)
        self.digest = nn.Sequential(_conv(width, 2 * width, 1), nn.Conv2d(2 * width, width, 1))

    def forward(self, cells: Tensor) -> Tensor:
        cells = cells + self.neighbours(cells)
        batch, width, rows, columns = cells.shape
        asked = self.ask(cells).reshape(batch, 3 * ATTENTION_HEADS, width // ATTENTION_HEADS, rows * columns)
        queries, keys, values = asked.split(ATTENTION_HEADS, 1)
        weights = (queries.transpose(2, 3) @ keys * (width // ATTENTION_HEADS) ** -0.5).softmax(-1)
        cells = cells + self.answer((values @ weights.transpose(2, 3)).reshape(batch, width, rows, columns))
        return cells + self.digest(cells)


class PitchNetwork(nn.Module):
    """It takes pictures of `input_size` only, because it learns what each position in them means."""

    heads = pitch_heads.OUTPUT_NAMES

    def __init__(self, encoder: str, input_size: tuple[int, int], pretrained: bool = False) -> None:
        super().__init__()
        self.encoder = get_encoder(encoder, weights=pretrained or None)
        channels = list(self.encoder.out_channels[-len(WIDTHS) :])
        # MobileNet's last block only widens its features for a classifier.
        channels[-1] = self.encoder.model.blocks[-1][0].conv.in_channels
        self.encoder.model.blocks[-1] = nn.Identity()
        self.project = nn.ModuleList(_conv(*pair, 1) for pair in zip(channels, WIDTHS, strict=True))
        columns, rows = (side // 32 for side in input_size)
        y, x = torch.meshgrid(torch.linspace(-1, 1, rows), torch.linspace(-1, 1, columns), indexing="ij")
        waves = torch.randn(3, WIDTHS[-1], 1, 1)
        self.positions = nn.Parameter(0.5 * torch.sin(2 * (waves[0] * x + waves[1] * y + waves[2])))
        self.attend = nn.Sequential(*(Attention(WIDTHS[-1]) for _ in range(ATTENTION_LAYERS)))
        self.narrow = nn.ModuleList(_conv(WIDTHS[row + 1], WIDTHS[row], 1) for row in range(3))
        self.mix = nn.ModuleList(_conv(width, width, 3) for width in WIDTHS[:3])
        self.place = _conv(WIDTHS[1], WIDTHS[1], 3)
        self.place_head = nn.Conv2d(WIDTHS[1], pitch_heads.PLACE_CHANNELS, 1)
        self.marking_head = nn.Conv2d(WIDTHS[0], pitch_heads.MARKING_CHANNELS, 1)
        assert self.marking_head.bias is not None
        nn.init.constant_(self.marking_head.bias[pitch_heads.NO_MARKING :][:1], BARE_LOGIT)

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        pixels = (frames.to(self.positions.dtype).permute(0, 3, 1, 2) - 114.0) * (1 / 58.0)
        features = self.encoder(pixels)[-len(WIDTHS) :]
        rows = [project(feature) for project, feature in zip(self.project, features, strict=True)]
        rows[3] = self.attend(rows[3] + self.positions).contiguous(memory_format=torch.channels_last)
        for row in (2, 1, 0):
            # Nearest, as its gradient is much the quicker; the convolution that follows smooths it.
            raised = functional.interpolate(self.narrow[row](rows[row + 1]), scale_factor=2.0)
            rows[row] = self.mix[row](rows[row] + raised)
        outputs = self.place_head(self.place(rows[1])), self.marking_head(rows[0])
        return tuple(output.permute(0, 2, 3, 1) for output in outputs)
