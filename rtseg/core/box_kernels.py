"""`geometry`'s arithmetic on single boxes, for use inside other kernels."""

import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel


@kernel
def area(box: np.ndarray) -> float:
    return (box[X1] - box[X0]) * (box[Y1] - box[Y0])


@kernel
def intersection(first: np.ndarray, second: np.ndarray) -> float:
    across = min(first[X1], second[X1]) - max(first[X0], second[X0])
    down = min(first[Y1], second[Y1]) - max(first[Y0], second[Y0])
    return across * down if across > 0 and down > 0 else 0.0
