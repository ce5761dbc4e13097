"""The losses. Each judges a pixel or a box only by what its set knows about it."""

import torch
from torch import Tensor
from torch.nn import functional

from rtseg.core.classes import BACKGROUND_COUNT, FIRST_ROLE_CHANNEL, ROLES
from rtseg.network import heads
from rtseg.training.soccer import targets

LOSS_NAMES = ("classes", "behind", "people", "ball", "ball_centre", "box", "score", "roles")
ROLE_WEIGHTS = (2.0, 1.0, 3.0)  # referees and keepers are few
_CELLS = (0, 2, 3)
_FORBIDDEN = 50.0  # any more, and its exponential would underflow, which a CPU is slow at


def _logistic(logits: Tensor, wanted: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")


def _dice(predicted: Tensor, wanted: Tensor, known: Tensor) -> Tensor:
    shared = (predicted * wanted * known).sum(_CELLS)
    total = ((predicted + wanted) * known).sum(_CELLS)
    return 1 - (2 * shared + 1) / (total + 1)


def _members(sets: Tensor, first: int, count: int) -> Tensor:
    """(batch, count, rows, columns): 1 where a set of classes holds that class."""
    places = torch.arange(first, first + count, device=sets.device, dtype=sets.dtype)
    return (sets[:, None] >> places[:, None, None] & 1).float()


def _set_loss(log_probabilities: Tensor, allowed: Tensor) -> Tensor:
    """Cross-entropy of the total probability of the allowed classes."""
    return -(log_probabilities - _FORBIDDEN * (1 - allowed)).logsumexp(1)


def class_loss(logits: Tensor, allowed: Tensor, class_weights: Tensor) -> Tensor:
    """Weighted cross-entropy of the set of allowed classes, plus Dice where a class is certain. Channels first."""
    log_probabilities = logits.log_softmax(1)
    weights = (class_weights[:, None, None] + _FORBIDDEN * (1 - allowed)).amin(1)
    certain = allowed * (allowed.sum(1, keepdim=True) == 1)
    present = (certain.sum(_CELLS) > 0).float()
    dice = _dice(log_probabilities.exp(), certain, certain + 1 - allowed)
    cross_entropy = (_set_loss(log_probabilities, allowed) * weights).mean()
    return cross_entropy + 0.5 * (dice * present).sum() / present.sum().clamp(min=1)


def behind_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Behind a person, the scenery goes on as it does around him. Otherwise his rim would be painted as any of it."""
    scenery = allowed[:, :BACKGROUND_COUNT]
    is_hidden = scenery.sum(1, keepdim=True) == 0
    nearby = functional.avg_pool2d(scenery * (scenery.sum(1, keepdim=True) == 1), 7, 1, 3)
    return -(logits[:, :BACKGROUND_COUNT].log_softmax(1) * nearby * is_hidden).sum(1).mean()


def outline_loss(logits: Tensor, counts: Tensor) -> Tensor:
    """`logits` hold each cell's 2x2 finer cells as channels, and `counts` say how many of their pixels are set."""
    logits, known = functional.pixel_shuffle(logits, 2), (counts != targets.UNKNOWN)[:, None].float()
    wanted = counts[:, None] * known / heads.FINE_STRIDE**2
    # Dice is taken for each picture too, or a close-up would outweigh all the far players of a batch.
    predicted = logits.sigmoid()
    each = _dice(*(tensor.transpose(0, 1) for tensor in (predicted, wanted, known)))
    has_any = wanted.sum((1, 2, 3)) > 8
    overlap = (each * has_any).sum() / has_any.sum().clamp(min=1) + _dice(predicted, wanted, known).sum()
    return 4 * (_logistic(logits, wanted) * known).mean() + overlap / 2


def centre_loss(logits: Tensor, heat: Tensor) -> Tensor:
    """CenterNet's focal loss, under which a distant ball counts as much as a near one."""
    peak, predicted = (heat == 1).float(), logits.sigmoid()
    missed = -functional.logsigmoid(logits) * (1 - predicted) ** 2 * peak
    invented = -functional.logsigmoid(-logits) * predicted**2 * (1 - heat) ** 4
    return ((missed + invented) * (heat >= 0)).sum() / (peak.sum() + 4)


def _area(sides: Tensor) -> Tensor:
    """Of boxes given as distances to their left, top, right and bottom."""
    return (sides[:, 0] + sides[:, 2]).clamp(min=0) * (sides[:, 1] + sides[:, 3]).clamp(min=0)


def instance_losses(found: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Each of a person's cells gives his box and role, and a score that is highest at his centre."""
    count, _, rows, columns = found.shape
    owners = batch["owners"].long().view(count, -1, 1).expand(-1, -1, batch["people"].shape[2])
    owner = batch["people"].gather(1, owners).view(count, rows, columns, -1).permute(0, 3, 1, 2)
    centrality, score_weight, weight = batch["cell_weights"].float().unbind(-1)
    x, y = ((torch.arange(size, device=found.device) + 0.5) * heads.STRIDE for size in (columns, rows))
    y = y[:, None]
    wanted = torch.stack([x - owner[:, 0], y - owner[:, 1], owner[:, 2] - x, owner[:, 3] - y], 1)
    wanted = wanted.clamp(min=1 - heads.EDGE_OFFSET)
    logarithms = found[:, heads.EDGES].clamp(max=heads.MAX_EDGE_LOGARITHM)
    sides = heads.EDGE_UNIT * logarithms.exp() - heads.EDGE_OFFSET
    shared = _area(sides.minimum(wanted))
    union = _area(sides) + _area(wanted) - shared + 1e-3
    iou = shared / union
    generalised = iou - 1 + union / (_area(sides.maximum(wanted)) + 1e-3)
    # IoU has no slope where boxes do not meet, and little where their sizes are far apart.
    gap = (found[:, heads.EDGES] - ((wanted + heads.EDGE_OFFSET) / heads.EDGE_UNIT).log()).abs().mean(1)
    trust, total = owner[:, targets.BOX_TRUST], weight.sum() + 4
    box = ((1 - generalised + 0.4 * gap) * weight * trust).sum() / total

    # A better-fitting box should win the suppression, so the fit is part of the score.
    fit = torch.where(trust < 1, 0.85, (1.3 * iou.detach() - 0.1).clamp(0.2, 1))
    score, quality = found[:, heads.INSTANCE_SCORE], centrality * fit
    hardness = (score.sigmoid().detach() - quality).abs() + 0.02 + 0.2 * (weight > 0)
    scoring = (_logistic(score, quality) * hardness * score_weight).sum() / (2 * total)

    possible = _members(owner[:, targets.ROLES].int(), FIRST_ROLE_CHANNEL, len(ROLES))
    rarity = sum(value * possible[:, role] for role, value in enumerate(ROLE_WEIGHTS))
    rarity = torch.where(possible.sum(1) == 1, rarity, 1.0)
    roles = _set_loss(found[:, heads.INSTANCE_ROLES].log_softmax(1), possible)
    return box, scoring, (roles * rarity * weight).sum() / total


def all_losses(outputs: tuple[Tensor, ...], batch: dict[str, Tensor]) -> Tensor:
    """The weighted terms, in the order of `LOSS_NAMES`."""
    logits, detail, instances = (output.permute(0, 3, 1, 2).float().contiguous() for output in outputs[:3])
    allowed = _members(batch["allowed"], 0, logits.shape[1])
    box, score, roles = instance_losses(instances, batch)
    return torch.stack(
        [
            # At twice their size, as the mask is painted, so that edges fall between cells.
            1.5
            * class_loss(
                functional.interpolate(logits, scale_factor=2.0, mode="bilinear"), allowed, batch["class_weights"]
            ),
            1.5 * behind_loss(logits, allowed[..., ::2, ::2]),
            2 * outline_loss(detail[:, heads.PERSON_DETAIL], batch["counts"][..., 0]),
            0.3 * outline_loss(detail[:, heads.BALL_DETAIL], batch["counts"][..., 1]),
            1.2 * centre_loss(detail[:, heads.BALL_CENTRE], batch["ball_heat"]),
            2 * box,
            score,
            0.6 * roles,
        ]
    )
