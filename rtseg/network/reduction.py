"""Reduces a network's heads to maps on the CPU."""

import numpy as np

from rtseg.core.jit import kernel
from rtseg.network.heads import MAX_LEAD, Map, Reduction


@kernel
def _behind_best(logits: np.ndarray, channels: tuple[int, ...], max_lead: np.float32) -> np.ndarray:
    """A tuple's length is known when compiling, which unrolls the inner loops."""
    scores = np.empty((*logits.shape[:2], len(channels)), np.float32)
    for y in range(logits.shape[0]):
        for x in range(logits.shape[1]):
            best = logits[y, x, channels[0]]
            for index in range(1, len(channels)):
                best = max(best, logits[y, x, channels[index]])
            for index in range(len(channels)):
                scores[y, x, index] = max(logits[y, x, channels[index]] - best, -max_lead)
    return scores


@kernel
def _unfold(cells: np.ndarray, first_channel: int) -> np.ndarray:
    fine = np.empty((2 * cells.shape[0], 2 * cells.shape[1]), np.float32)
    for y in range(len(fine)):
        pairs, row = cells[y // 2, :, first_channel + 2 * (y % 2) :], fine[y]
        for x in range(len(pairs)):
            row[2 * x], row[2 * x + 1] = pairs[x, 0], pairs[x, 1]
    return fine


def reduce(head: np.ndarray, wanted: Map) -> np.ndarray:
    """One picture's map, in memory of its own."""
    first, end = wanted.first, wanted.first + wanted.count
    match wanted.reduction:
        case Reduction.WHOLE:
            return head.copy()
        case Reduction.CHANNELS:
            return head[..., first:end].copy()
        case Reduction.CHANNEL:
            return head[..., first].copy()
        case Reduction.UNFOLDED:
            return _unfold(head, first)
        case Reduction.BEHIND_BEST:
            return _behind_best(head, tuple(range(first, end)), np.float32(MAX_LEAD))
