"""The networks. Each takes (batch, height, width, 3) RGB from 0 to 255, and gives channels-last outputs.

A network gives a tuple, and its attribute `heads` names the items.
"""

from pkgutil import resolve_name
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from segmentation_models_pytorch import UnetPlusPlus
from segmentation_models_pytorch.base import SegmentationHead
from segmentation_models_pytorch.base.modules import Conv2dReLU
from segmentation_models_pytorch.encoders import get_encoder
from torch import Tensor, nn
from torch.nn import functional

from rtseg.core.errors import UsageError
from rtseg.network import heads
from rtseg.network.model import INSTANCES, SEGMENTATION, SOCCER, WEIGHTS_FILE, Model
from rtseg.network.weights import SCALE_SUFFIX

WIDTHS = (16, 32, 64, 96)  # at strides 4, 8, 16 and 32
OUTPUT_WIDTH = 32
BOX_WIDTH = 48
RARE_LOGIT = -5.0  # objects start out unlikely, or the background swamps the first steps


def _conv(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return Conv2dReLU(inputs, outputs, size, padding=size // 2, stride=stride)


def _channels_first(frames: Tensor, network: nn.Module) -> Tensor:
    return frames.to(next(network.parameters()).dtype).permute(0, 3, 1, 2)


class Node(nn.Module):
    """One U-Net++ node: every earlier node of its row, joined with the node below."""

    def __init__(self, width: int, below: int, column: int, outputs: int) -> None:
        super().__init__()
        # Narrowing before the upsampling does that work on a quarter of the cells.
        self.narrow = _conv(below, width, 1)
        self.mix = _conv(width * (column + 1), outputs, 3)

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


class ForeignHead(nn.Module):
    """It reads the encoder and the pixels too, because the decoder has learned to see any blob on grass as a person.

    Its inputs are summed, not joined: joining would make INT8 share their scales, and change the other heads.
    """

    def __init__(self, encoded: list[int]) -> None:
        super().__init__()
        self.fine = nn.ModuleList([_conv(encoded[0], 32, 1, 2), _conv(encoded[1], 32, 1), _conv(WIDTHS[1], 32, 1)])
        self.coarse = nn.ModuleList([_conv(32, 64, 3, 2), _conv(encoded[2], 64, 1), _conv(WIDTHS[2], 64, 1)])
        self.own = nn.Sequential(_conv(3, 16, 5, 4), _conv(16, 32, 3, 2), _conv(32, 32, 3))
        self.widest = _conv(encoded[3], 64, 1)
        self.mix = nn.Sequential(_conv(64, 64, 3), _conv(64, 64, 3), _conv(64, 32, 3))
        self.sharpen, self.predict = _conv(32, 16, 3), nn.Conv2d(16, 4, 1)
        _start_bias(self.predict, slice(None))

    def forward(self, pixels: Tensor, features: list[Tensor], rows: list[list[Tensor]]) -> Tensor:
        def summed(layers: nn.ModuleList, *inputs: Tensor) -> Tensor:
            first, second, third = (layer(tensor) for layer, tensor in zip(layers, inputs, strict=True))
            return first + second + third

        fine = summed(self.fine, features[0], features[1], rows[1][-1]) + self.own(pixels)
        coarse = summed(self.coarse, fine, features[2], rows[2][-1])
        coarse = self.mix(coarse + functional.interpolate(self.widest(features[3]), scale_factor=2.0))
        return self.predict(self.sharpen(fine + functional.interpolate(coarse, scale_factor=2.0)))


def _start_bias(conv: nn.Conv2d, rare_channels: slice) -> None:
    assert conv.bias is not None
    nn.init.zeros_(conv.bias)
    nn.init.constant_(conv.bias[rare_channels], RARE_LOGIT)


class LeanUnetPlusPlus(nn.Module):
    """Gives logits at stride 4."""

    heads: tuple[str, ...] = heads.PLAIN_HEADS

    def __init__(self, encoder: str, classes: int, pretrained: bool, widening: int = 1) -> None:
        super().__init__()
        self.encoder = get_encoder(encoder, weights=pretrained or None)
        depth, widths, output_width = len(WIDTHS), [widening * width for width in WIDTHS], widening * OUTPUT_WIDTH
        self.project = nn.ModuleList(
            _conv(channels, width, 1)
            for channels, width in zip(self.encoder.out_channels[-depth:], widths, strict=True)
        )
        self.nodes = nn.ModuleDict(
            {
                f"{row}_{column}": Node(
                    widths[row], widths[row + 1], column, output_width if column == depth - 1 else widths[row]
                )
                for column in range(1, depth)
                for row in range(depth - column)
            }
        )
        self.segmentation_head = SegmentationHead(output_width, classes, kernel_size=1)

    def encode(self, frames: Tensor) -> tuple[Tensor, list[Tensor]]:
        pixels = (_channels_first(frames, self) - 114.0) * (1 / 58.0)
        return pixels, self.encoder(pixels)[-len(WIDTHS) :]

    def rows(self, features: list[Tensor]) -> list[list[Tensor]]:
        rows = [[project(feature)] for project, feature in zip(self.project, features, strict=True)]
        for name, node in self.nodes.items():
            row, column = map(int, name.split("_"))
            rows[row].append(node(rows[row], rows[row + 1][column - 1]))
        return rows

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        return (self.segmentation_head(self.rows(self.encode(frames)[1])[0][-1]).permute(0, 2, 3, 1),)


class _WithObjects(LeanUnetPlusPlus):
    """Adds fine outlines, the ball's centre, the heads that `people` gives, and perhaps the foreign head."""

    def __init__(self, encoder: str, classes: int, pretrained: bool, foreign: bool, widening: int = 1) -> None:
        super().__init__(encoder, classes, pretrained, widening)
        self.heads = (*self.heads, "foreign") if foreign else self.heads
        self.foreign = ForeignHead(self.encoder.out_channels[-len(WIDTHS) :]) if foreign else None
        self.detail_head = nn.Conv2d(widening * OUTPUT_WIDTH, heads.DETAIL_CHANNELS, 1)
        _start_bias(self.detail_head, slice(heads.BALL_DETAIL.start, None))

    def people(self, rows: list[list[Tensor]]) -> list[Tensor]:
        raise NotImplementedError

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        pixels, features = self.encode(frames)
        rows = self.rows(features)
        outputs = [self.segmentation_head(rows[0][-1]), self.detail_head(rows[0][-1]), *self.people(rows)]
        if self.foreign:
            outputs.append(self.foreign(pixels, features, rows))
        return tuple(output.permute(0, 2, 3, 1) for output in outputs)


class SoccerNetwork(_WithObjects):
    """Finds people as prior boxes, as YOLOv3 does."""

    heads = heads.PRIOR_BOX_HEADS
    priors: Tensor  # (scales, priors, 2): width and height in input pixels

    def __init__(self, encoder: str, classes: int, pretrained: bool, foreign: bool = False) -> None:
        super().__init__(encoder, classes, pretrained, foreign)
        self.box_scales = nn.ModuleList(
            BoxScale(width, finer)
            for width, finer in zip(WIDTHS[1:], (OUTPUT_WIDTH, BOX_WIDTH, BOX_WIDTH), strict=True)
        )
        self.register_buffer("priors", torch.ones(len(heads.BOX_STRIDES), heads.PRIORS_PER_SCALE, 2))

    def people(self, rows: list[list[Tensor]]) -> list[Tensor]:
        finer, outputs = rows[0][-1], []
        for scale, nodes in zip(self.box_scales, rows[1:], strict=True):
            assert isinstance(scale, BoxScale)
            finer = scale(nodes[-1], finer)
            outputs.append(scale.predict(finer))
        return outputs


class InstanceNetwork(_WithObjects):
    """Each cell of a person gives that person's box, which both finds people and tells whose each pixel is."""

    heads = heads.INSTANCE_HEADS

    def __init__(self, encoder: str, classes: int, pretrained: bool, foreign: bool = False, widening: int = 1) -> None:
        super().__init__(encoder, classes, pretrained, foreign, widening)
        finest, fine, coarse = (widening * width for width in (OUTPUT_WIDTH, *WIDTHS[1:3]))
        self.context = nn.Sequential(_conv(coarse, coarse, 3), _conv(coarse, fine, 1))
        self.lower = _conv(finest, fine, 3, stride=2)
        self.mix = _conv(2 * fine, coarse, 3)
        # The work is done at stride 8, for each cell's 2x2 finer cells. Stride 4 only sharpens where people meet.
        self.instance_head = nn.Conv2d(coarse, 4 * heads.INSTANCE_CHANNELS, 1)
        self.border_head = nn.Conv2d(finest, heads.INSTANCE_CHANNELS, 1)
        _start_bias(self.border_head, slice(heads.INSTANCE_SCORE, heads.INSTANCE_SCORE + 1))

    def people(self, rows: list[list[Tensor]]) -> list[Tensor]:
        with_context = rows[1][-1] + functional.interpolate(self.context(rows[2][-1]), scale_factor=2.0)
        mixed = self.mix(torch.cat([with_context, self.lower(rows[0][-1])], 1))
        return [functional.pixel_shuffle(self.instance_head(mixed), 2) + self.border_head(rows[0][-1])]


class FullUnetPlusPlus(UnetPlusPlus):
    """U-Net++ as segmentation-models-pytorch builds it, with the same weights' names. Gives logits at stride 1."""

    heads: tuple[str, ...] = heads.PLAIN_HEADS
    mean: Tensor
    gain: Tensor

    def __init__(
        self,
        encoder: str,
        classes: int,
        pretrained: bool,
        mean: tuple[float, ...] = (0.485, 0.456, 0.406),
        std: tuple[float, ...] = (0.229, 0.224, 0.225),
        is_binary: bool = False,
        **decoder: Any,
    ) -> None:
        weights: Any = (encoder.startswith("tu-") or "imagenet") if pretrained else None
        super().__init__(encoder, encoder_weights=weights, classes=1 if is_binary else classes, **decoder)
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("gain", 1 / (255 * torch.tensor(std).view(1, 3, 1, 1)), persistent=False)
        self._is_binary = is_binary

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        features = self.encoder((_channels_first(frames, self) - self.mean) * self.gain)
        logits = self.segmentation_head(self.decoder(features))
        return ((torch.cat([-logits / 2, logits / 2], 1) if self._is_binary else logits).permute(0, 2, 3, 1),)


# Named as text, so that a network in another file may build on these.
ARCHITECTURES = {
    SOCCER: "rtseg.network.modules:SoccerNetwork",
    INSTANCES: "rtseg.network.modules:InstanceNetwork",
    "lean": "rtseg.network.modules:LeanUnetPlusPlus",
    "unetplusplus": "rtseg.network.modules:FullUnetPlusPlus",
    "pitch": "rtseg.network.pitch:PitchNetwork",
    "numbers": "rtseg.network.numbers:NumberNetwork",
}


def build_network(architecture: str, encoder: str, classes: int, pretrained: bool = False, **options: Any) -> nn.Module:
    """A segmentation network."""
    try:
        return resolve_name(ARCHITECTURES[architecture])(encoder, classes, pretrained, **options)
    except OSError as error:
        reason = str(error).splitlines()[0]
        raise UsageError(f"cannot fetch {encoder}'s ImageNet weights ({reason}); try its tu- form") from None
    except (KeyError, RuntimeError, ValueError) as error:
        reason = str(error).splitlines()[0][:120]
        raise UsageError(f"{encoder}: not an encoder that U-Net++ can use ({reason})") from None


def read_weights(model: Model) -> dict[str, Tensor]:
    stored = load_file(model.folder / WEIGHTS_FILE)
    for name in [name for name in stored if stored[name].dtype == torch.int8]:
        stored[name] = stored[name] * stored.pop(name + SCALE_SUFFIX)
    return stored


def load_network(model: Model) -> nn.Module:
    """A network for another task than segmentation is built from the model's `options` alone."""
    if model.task == SEGMENTATION:
        network = build_network(model.architecture, model.encoder, len(model.classes), **model.options)
    else:
        network = resolve_name(ARCHITECTURES[model.architecture])(**model.options)
    try:
        network.load_state_dict(read_weights(model))
    except (OSError, SafetensorError, RuntimeError):
        raise UsageError(f"{model.folder / WEIGHTS_FILE}: missing, or not this model's weights") from None
    return network.eval()
