"""The three losses: BCE + Dice, CE + Dice, and CE + Dice with weights inverse to pixel frequency."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_PIXELS = (0, 1, 2)


def class_weights(loss: str, areas: np.ndarray) -> Tensor:
    inverse = np.divide(areas.sum(), areas, out=np.zeros(len(areas)), where=areas > 0)
    return torch.tensor(inverse if loss == "weighted_ce_dice" else np.ones(len(areas)), dtype=torch.float32)


def loss_terms(logits: Tensor, masks: Tensor, weights: Tensor, is_binary: bool) -> Tensor:
    """Cross-entropy and Dice, as torch and segmentation-models-pytorch define them, over the labelled pixels.

    `is_binary` judges each class by its own sigmoid, where otherwise the classes compete in a softmax.
    """
    logits = functional.interpolate(logits.float().permute(0, 3, 1, 2), masks.shape[1:], mode="bilinear")
    logits = logits.permute(0, 2, 3, 1)
    wanted = (masks[..., None] == torch.arange(len(weights), device=masks.device)).float()
    known = wanted.sum(-1, keepdim=True)
    if is_binary:
        predicted = logits.sigmoid()
        errors = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        entropy = (errors * known).sum() / (known.sum() * len(weights)).clamp(min=1)
    else:
        predicted = logits.softmax(-1)
        entropy = -(logits.log_softmax(-1) * wanted * weights).sum() / (wanted * weights).sum().clamp(min=1)
    overlap = 2 * (predicted * wanted).sum(_PIXELS) / (predicted * known + wanted).sum(_PIXELS).clamp(min=1e-7)
    return torch.stack([entropy, ((1 - overlap) * (wanted.sum(_PIXELS) > 0)).mean()])
