"""The losses. Each judges a pixel or a box only by what its set knows about it."""

import torch
from torch import Tensor
from torch.nn import functional

from rtseg.core.classes import ROLES
from rtseg.network import heads
from rtseg.training.soccer import targets

_CELLS = (0, 1, 2)


def _logistic(logits: Tensor, wanted: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")


def _dice(predicted: Tensor, wanted: Tensor, known: Tensor) -> Tensor:
    shared = (predicted * wanted * known).sum(_CELLS)
    total = ((predicted + wanted) * known).sum(_CELLS)
    return 1 - (2 * shared + 1) / (total + 1)


def class_loss(logits: Tensor, allowed: Tensor, class_weights: Tensor) -> Tensor:
    """Weighted cross-entropy of the set of allowed classes, plus Dice where a class is certain."""
    probabilities = logits.softmax(-1)
    choices = allowed.sum(-1, keepdim=True)
    weights = (allowed * class_weights + (1 - allowed) * 1e3).amin(-1)
    in_set = (logits - 1e4 * (1 - allowed)).logsumexp(-1) - logits.logsumexp(-1)
    certain = allowed * (choices == 1)
    present = (certain.sum(_CELLS) > 0).float()
    dice = _dice(probabilities, certain, certain + 1 - allowed)
    return -(in_set * weights).mean() + 0.5 * (dice * present).sum() / present.sum().clamp(min=1)


def outline_loss(logits: Tensor, wanted: Tensor, known: Tensor) -> Tensor:
    return 4 * (_logistic(logits, wanted) * known).mean() + _dice(logits.sigmoid(), wanted, known).mean()


def centre_loss(logits: Tensor, heat: Tensor, known: Tensor) -> Tensor:
    """CenterNet's focal loss, under which a distant ball counts as much as a near one."""
    peak, predicted = (heat == 1).float(), logits.sigmoid()
    missed = -functional.logsigmoid(logits) * (1 - predicted) ** 2 * peak
    invented = -functional.logsigmoid(-logits) * predicted**2 * (1 - heat) ** 4
    return ((missed + invented) * known).sum() / (peak.sum() + 4)


def _decode(raw: Tensor, stride: int, priors: Tensor) -> Tensor:
    """(batch, cells x priors, 8): x0, y0, x1, y1, then the scores' logits."""
    raw = raw.unflatten(-1, (heads.PRIORS_PER_SCALE, heads.BOX_CHANNELS))
    rows, columns = (torch.arange(size, device=raw.device) for size in raw.shape[1:3])
    cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)[:, :, None]
    centres = (cells + 0.5 + raw[..., :2]) * stride
    halves = priors * raw[..., 2:4].clamp(-3, 3).exp() / 2
    return torch.cat([centres - halves, centres + halves, raw[..., 4:]], -1).flatten(1, 3)


def box_losses(scales: list[Tensor], priors: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Generalised IoU of the boxes, logistic objectness, and an independent logistic for each role."""
    found = torch.cat([_decode(*scale) for scale in zip(scales, heads.BOX_STRIDES, priors, strict=True)], 1)

    def area(low: Tensor, high: Tensor) -> Tensor:
        sides = (high - low).clamp(min=0)
        return sides[..., 0] * sides[..., 1]

    low, high, true_low, true_high = found[..., :2], found[..., 2:4], wanted[..., :2], wanted[..., 2:4]
    shared = area(low.maximum(true_low), high.minimum(true_high))
    union = area(low, high) + area(true_low, true_high) - shared
    hull = area(low.minimum(true_low), high.maximum(true_high))
    iou = shared / union
    state, weight = wanted[..., targets.STATE], wanted[..., targets.BOX_WEIGHT]
    positive = (state == targets.POSITIVE).float()
    box = ((2 - iou - union / hull) * weight).sum() / (weight.sum() + 4)

    # A better-fitting box should win the suppression, so the fit is part of the score.
    score, quality = found[..., heads.OBJECTNESS], positive * (1.3 * iou.detach() - 0.1).clamp(0.1, 1)
    hardness = positive + (1 - positive) * score.detach().sigmoid().sqrt()
    objectness = (_logistic(score, quality) * hardness * (state != targets.IGNORED)).sum() / (positive.sum() + 8)

    role_set = wanted[..., targets.ROLES, None].int()
    possible = (role_set >> torch.arange(len(ROLES), device=role_set.device) & 1).float()
    certain = possible * (possible.sum(-1, keepdim=True) == 1)
    judged = (certain + 1 - possible) * weight[..., None]
    roles = (_logistic(found[..., heads.OBJECTNESS + 1 :], certain) * judged).sum() / (weight.sum() + 4)
    return box, objectness, roles


LOSS_NAMES = ("classes", "people", "ball", "ball_centre", "box", "objectness", "roles")


def all_losses(outputs: tuple[Tensor, ...], batch: dict[str, Tensor], priors: Tensor, class_weights: Tensor) -> Tensor:
    """The weighted terms, in the order of `LOSS_NAMES`."""
    logits, detail, *scales = (output.float() for output in outputs)

    def part(channels: slice | int) -> tuple[Tensor, Tensor, Tensor]:
        return detail[..., channels], batch["detail"][..., channels], batch["detail_known"][..., channels]

    box, objectness, roles = box_losses(scales, priors, batch["boxes"])
    return torch.stack(
        [
            1.5 * class_loss(logits, batch["allowed"], class_weights),
            outline_loss(*part(heads.PERSON_DETAIL)),
            0.3 * outline_loss(*part(heads.BALL_DETAIL)),
            0.7 * centre_loss(*part(heads.BALL_CENTRE)),
            2.5 * box,
            objectness,
            0.5 * roles,
        ]
    )
