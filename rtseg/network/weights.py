"""Stores a network's large convolutions in 8 bits, with a scale for each output channel, to halve its files."""

import numpy as np

SCALE_SUFFIX = ".scale"
MIN_PACKED_SIZE = 4096  # smaller layers, the depthwise ones among them, suffer most and save little


def packed(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The levels and their scales, or None for a weight that is better left as it is."""
    if weight.ndim != 4 or weight.size < MIN_PACKED_SIZE or weight.shape[1] == 1:
        return None
    scales = np.abs(weight).max((1, 2, 3), keepdims=True).astype(np.float32).clip(1e-12) / 127
    return np.round(weight / scales).astype(np.int8), scales
