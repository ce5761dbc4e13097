"""A GPU engine's work around the network, in torch. It runs on any device, so it is tested on the CPU."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from rtseg.backends.engine import Shapes
from rtseg.network.heads import MAX_LEAD, Map, Outputs, Reduction
from rtseg.video.frame import resize_steps, yuv_to_rgb

# Takes (batch, height, width, 3) uint8, and gives the model's heads by name, in any floating type.
Network = Callable[[Tensor], Mapping[str, Tensor]]


def reduce(heads: Tensor, wanted: Map) -> Tensor:
    """`network.reduction.reduce` for a whole batch."""
    channels = heads[..., wanted.first : wanted.first + wanted.count]
    match wanted.reduction:
        case Reduction.WHOLE:
            return heads
        case Reduction.CHANNELS:
            return channels
        case Reduction.CHANNEL:
            return channels[..., 0]
        case Reduction.UNFOLDED:
            return functional.pixel_shuffle(channels.permute(0, 3, 1, 2), 2)[:, 0]
        case Reduction.BEHIND_BEST:
            return (channels - channels.amax(-1, keepdim=True)).clamp(min=-MAX_LEAD)


class DeviceSteps:
    """From a frame's Y, U and V planes, or a batch of pictures, to batches of maps. No shape depends on the data."""

    def __init__(self, network: Network, maps: Mapping[str, Map], shapes: Shapes, device: torch.device) -> None:
        self._network, self._maps, self._shapes = network, maps, shapes
        self._to_rgb = torch.tensor(yuv_to_rgb(shapes.luma_shares), dtype=torch.float32, device=device)

    @property
    def input_shapes(self) -> list[tuple[int, ...]]:
        if self._shapes.frame_size is None:
            return [(self._shapes.batch, *self._shapes.input_size[::-1], 3)]
        width, height = self._shapes.frame_size
        chroma = (height + 1) // 2, (width + 1) // 2
        return [(height, width), chroma, chroma]

    def _resized(self, plane: Tensor) -> Tensor:
        resized = plane[None, None].float()
        for width, height in resize_steps((plane.shape[1], plane.shape[0]), self._shapes.input_size):
            resized = functional.interpolate(resized, (height, width), mode="bilinear")
        return resized[0, 0]

    def _picture(self, planes: Sequence[Tensor]) -> Tensor:
        yuv = torch.stack([self._resized(plane) for plane in planes], -1)
        rgb = (yuv[..., None, :] * self._to_rgb[:, :3]).sum(-1) + self._to_rgb[:, 3]
        return rgb.round().clamp(0, 255).to(torch.uint8)

    def __call__(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        pictures = inputs[0] if self._shapes.frame_size is None else self._picture(inputs)[None]
        heads = self._network(pictures)
        maps = {name: reduce(heads[source.head].float(), source) for name, source in self._maps.items()}
        return {name: batch.contiguous() for name, batch in ({"picture": pictures} | maps).items()}


def as_outputs(batches: Mapping[str, Tensor]) -> list[Outputs]:
    """Copies, because the tensors are used again for the next call."""
    return [
        {name: batch[index].numpy().copy() for name, batch in batches.items()}
        for index in range(len(batches["picture"]))
    ]
