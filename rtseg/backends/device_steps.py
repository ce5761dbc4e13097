"""A GPU engine's work around the network, in torch. It runs on any device, so it is tested on the CPU."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from rtseg.backends.engine import MAX_LEAD, Outputs, Shapes
from rtseg.core.classes import BACKGROUND_COUNT
from rtseg.network import heads
from rtseg.video.frame import resize_steps, yuv_to_rgb

# Takes (1, height, width, 3) uint8, and gives the model's outputs in any floating type.
Network = Callable[[Tensor], Sequence[Tensor]]


def _unfold(cells: Tensor) -> Tensor:
    return functional.pixel_shuffle(cells.permute(2, 0, 1), 2)[0]


class DeviceSteps:
    """From a frame's Y, U and V planes to the fields of `Outputs`. No shape depends on the data."""

    def __init__(self, network: Network, shapes: Shapes, device: torch.device) -> None:
        self._network, self._size, self._shapes = network, shapes.input_size, shapes
        self._to_rgb = torch.tensor(yuv_to_rgb(shapes.luma_shares), dtype=torch.float32, device=device)

    def _resized(self, plane: Tensor) -> Tensor:
        resized = plane[None, None].float()
        for width, height in resize_steps((plane.shape[1], plane.shape[0]), self._size):
            resized = functional.interpolate(resized, (height, width), mode="bilinear")
        return resized[0, 0]

    def __call__(self, planes: Sequence[Tensor]) -> list[Tensor]:
        yuv = torch.stack([self._resized(plane) for plane in planes], -1)
        rgb = (yuv[..., None, :] * self._to_rgb[:, :3]).sum(-1) + self._to_rgb[:, 3]
        picture = rgb.round().clamp(0, 255).to(torch.uint8)
        logits, *others = (output[0].float() for output in self._network(picture[None]))
        if not others:
            return [picture, logits.contiguous()]
        detail, *boxes = others[: len(heads.OUTPUT_NAMES) - 1]
        background = logits[..., :BACKGROUND_COUNT]
        background = (background - background.amax(-1, keepdim=True)).clamp(min=-MAX_LEAD)
        people, ball = _unfold(detail[..., heads.PERSON_DETAIL]), _unfold(detail[..., heads.BALL_DETAIL])
        foreign = _unfold(others[-1]) if self._shapes.with_foreign else people[:0]
        kept = logits if self._shapes.with_logits else logits[:0]
        fields = picture, kept, background, people, ball, detail[..., heads.BALL_CENTRE], foreign, *boxes
        return [field.contiguous() for field in fields]


def as_outputs(fields: Sequence[Tensor]) -> Outputs:
    """Copies, because the tensors are used again for the next frame."""
    arrays = [field.numpy().copy() for field in fields]
    return replace(Outputs(*arrays[:7]), boxes=tuple(arrays[7:]))  # type: ignore[arg-type]
