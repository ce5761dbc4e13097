"""What the network should answer for a batch of scenes, and the losses that hold it to that."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from rtseg.network import pitch_heads as heads
from rtseg.training.pitch.ground import Ground, per_scene

LOSS_NAMES = ("place", "error", "on_pitch", "marking", "offset")
IGNORED = -100
PITCH_MARGIN_M = 2.0
# Pixels from a line: a cell this near holds it, and one nearer than the second figure is not judged.
# A real frame's label is a few pixels off.
ON_LINE_PX, NEAR_LINE_PX, NEAR_REAL_LINE_PX = 3.0, 4.0, 7.0
# Degrees between the camera's heading and straight across the pitch. Each answer is trained a way past the switch.
FROM_END_FROM, LOOKS_ALONG_FROM, FROM_SIDE_TO = 52, 68, 82
BARE_WEIGHT = 0.3


def place_targets(scenes: dict[str, Tensor], ground: Ground, is_hidden: Tensor) -> dict[str, Tensor]:
    heading_x, heading_y = per_scene(scenes["heading"]).split(1, 1)
    is_wide = ~per_scene(scenes["is_close_up"])
    on_pitch = ground.within(PITCH_MARGIN_M) & is_wide & ~is_hidden
    places, along = ground.standard_places(), heading_x.abs()
    is_side, is_end = along < math.sin(math.radians(FROM_SIDE_TO)), along > math.sin(math.radians(FROM_END_FROM))
    targets = {
        "places": torch.cat([places * -heading_y.sign(), places * -heading_x.sign()], 1),
        "has_place": torch.cat([is_side, is_side, is_end, is_end], 1) & on_pitch,
        "on_pitch": on_pitch,
        "looks_along": (along > math.sin(math.radians(LOOKS_ALONG_FROM))).expand_as(on_pitch),
    }
    return {name: target.permute(0, 2, 3, 1).float() for name, target in targets.items()}


def marking_targets(scenes: dict[str, Tensor], ground: Ground, is_real: Tensor, is_hidden: Tensor) -> dict[str, Tensor]:
    metres, right, down, is_painted = (torch.cat(parts, 1) for parts in zip(*ground.markings(), strict=True))
    metres_per_pixel = torch.hypot(right, down) + 1e-4
    signed = metres / metres_per_pixel
    pixels, kind = torch.where(is_painted & ground.within(4.0), signed.abs(), math.inf).min(1, keepdim=True)
    offset = torch.cat([(-signed * step / metres_per_pixel).gather(1, kind) for step in (right, down)], 1)
    is_close_up = per_scene(scenes["is_close_up"])
    is_on = (pixels < ON_LINE_PX) & ~is_hidden & ~is_close_up
    is_unsure = (pixels < torch.where(is_real, NEAR_REAL_LINE_PX, NEAR_LINE_PX)) & ~is_hidden | is_close_up & ~is_real
    kind = torch.where(is_on, kind, torch.where(is_unsure, IGNORED, heads.NO_MARKING))
    return {
        "kind": kind[:, 0],
        "offset": torch.where(is_on, offset / heads.MARKING_STRIDE, 0).permute(0, 2, 3, 1),
        "has_offset": (is_on & ~is_real).permute(0, 2, 3, 1).float(),
    }


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp_min(1)


def losses(outputs: tuple[Tensor, ...], batch: dict[str, Tensor]) -> Tensor:
    places, markings = (output.float() for output in outputs)
    error = (places[..., : heads.FROM_END.stop] * heads.PLACE_UNIT_M - batch["places"]).abs()
    log_error = places[..., heads.FROM_SIDE_LOG_ERROR.start : heads.FROM_END_LOG_ERROR.stop]
    expected = log_error.clamp(-2, 4).exp()
    # A view that cannot be placed counts for less, but not for so little that a hard one is given up.
    place = _mean(error / expected.detach().sqrt(), batch["has_place"])
    # Its gradient is Laplace's likelihood's, bounded.
    doubt = _mean(log_error * (1 - error.detach() / expected.detach()).clamp_min(-8), batch["has_place"])
    doubt = doubt - doubt.detach() + _mean(expected.detach(), batch["has_place"])
    binary = functional.binary_cross_entropy_with_logits
    on_pitch = binary(places[..., heads.ON_PITCH, None], batch["on_pitch"])
    along = _mean(
        binary(places[..., heads.LOOKS_ALONG, None], batch["looks_along"], reduction="none"), batch["on_pitch"]
    )
    kind = batch["kind"]
    surprise = -markings[..., heads.MARKING_LOGITS].log_softmax(-1).gather(-1, kind.clamp_min(0)[..., None])[..., 0]
    marking = _mean(surprise, torch.where(kind == heads.NO_MARKING, BARE_WEIGHT, 1.0) * (kind != IGNORED))
    offset = _mean((markings[..., heads.MARKING_OFFSET] - batch["offset"]).abs(), batch["has_offset"])
    return torch.stack([0.5 * place, 0.2 * doubt, on_pitch + 0.5 * along, 8 * marking, offset])
