"""The lean U-Net++, with a box head on its own features."""

import torch
from segmentation_models_pytorch.base import SegmentationHead
from segmentation_models_pytorch.base.modules import Conv2dReLU
from segmentation_models_pytorch.encoders import get_encoder
from torch import Tensor, nn
from torch.nn import functional

from rtseg import heads
from rtseg.classes import NETWORK_CLASSES

WIDTHS = (16, 32, 64, 96)  # at strides 4, 8, 16 and 32
OUTPUT_WIDTH = 32
BOX_WIDTH = 48
RARE_LOGIT = -5.0  # objects start out unlikely, or the background swamps the first steps


def _conv(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return Conv2dReLU(inputs, outputs, size, padding=size // 2, stride=stride)


class Node(nn.Module):
    """One U-Net++ node: every earlier node of its row, joined with the node below."""

    def __init__(self, row: int, column: int, outputs: int) -> None:
        super().__init__()
        # Narrowing before the upsampling does that work on a quarter of the cells.
        self.narrow = _conv(WIDTHS[row + 1], WIDTHS[row], 1)
        self.mix = _conv(WIDTHS[row] * (column + 1), outputs, 3)

    def forward(self, earlier: list[Tensor], below: Tensor) -> Tensor:
        raised = functional.interpolate(self.narrow(below), scale_factor=2.0)
        return self.mix(torch.cat([*earlier, raised], 1))


class BoxScale(nn.Module):
    """One scale of the box head. It also sees the finer scale, which knows where edges are."""

    def __init__(self, inputs: int, finer: int) -> None:
        super().__init__()
        self.lower = _conv(finer, 32, 3, stride=2)
        self.mix = _conv(inputs + 32, BOX_WIDTH, 3)
        self.predict = nn.Conv2d(BOX_WIDTH, heads.PRIORS_PER_SCALE * heads.BOX_CHANNELS, 1)
        _start_bias(self.predict, slice(heads.OBJECTNESS, None, heads.BOX_CHANNELS))

    def forward(self, features: Tensor, finer: Tensor) -> Tensor:
        return self.mix(torch.cat([features, self.lower(finer)], 1))


def _start_bias(conv: nn.Conv2d, rare_channels: slice) -> None:
    assert conv.bias is not None
    nn.init.zeros_(conv.bias)
    nn.init.constant_(conv.bias[rare_channels], RARE_LOGIT)


class LeanUnetPlusPlus(nn.Module):
    """Takes (batch, height, width, 3) RGB from 0 to 255, and returns `heads.OUTPUT_NAMES`."""

    priors: Tensor  # (scales, priors, 2): width and height in input pixels

    def __init__(self, encoder: str, pretrained: bool = False) -> None:
        super().__init__()
        self.encoder = get_encoder(encoder, weights=pretrained or None)
        depth = len(WIDTHS)
        self.project = nn.ModuleList(
            _conv(channels, width, 1)
            for channels, width in zip(self.encoder.out_channels[-depth:], WIDTHS, strict=True)
        )
        self.nodes = nn.ModuleDict(
            {
                f"{row}_{column}": Node(row, column, OUTPUT_WIDTH if column == depth - 1 else WIDTHS[row])
                for column in range(1, depth)
                for row in range(depth - column)
            }
        )
        self.segmentation_head = SegmentationHead(OUTPUT_WIDTH, len(NETWORK_CLASSES), kernel_size=1)
        self.detail_head = nn.Conv2d(OUTPUT_WIDTH, heads.DETAIL_CHANNELS, 1)
        _start_bias(self.detail_head, slice(heads.BALL_DETAIL.start, None))
        self.box_scales = nn.ModuleList(
            BoxScale(width, finer)
            for width, finer in zip(WIDTHS[1:], (OUTPUT_WIDTH, BOX_WIDTH, BOX_WIDTH), strict=True)
        )
        self.register_buffer("priors", torch.ones(len(heads.BOX_STRIDES), heads.PRIORS_PER_SCALE, 2))

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        pixels = (frames.to(self.priors.dtype).permute(0, 3, 1, 2) - 114.0) * (1 / 58.0)
        features = self.encoder(pixels)[-len(WIDTHS) :]
        rows = [[project(feature)] for project, feature in zip(self.project, features, strict=True)]
        for name, node in self.nodes.items():
            row, column = map(int, name.split("_"))
            rows[row].append(node(rows[row], rows[row + 1][column - 1]))
        finer = rows[0][-1]
        outputs = [self.segmentation_head(finer), self.detail_head(finer)]
        for scale, nodes in zip(self.box_scales, rows[1:], strict=True):
            assert isinstance(scale, BoxScale)
            finer = scale(nodes[-1], finer)
            outputs.append(scale.predict(finer))
        return tuple(output.permute(0, 2, 3, 1) for output in outputs)
