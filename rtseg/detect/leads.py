"""How far a class of a plain model is ahead of the others."""

import cv2
import numpy as np

from rtseg.core.jit import kernel


@kernel
def leads(logits: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(len(classes), rows, columns): how far each of these classes is ahead of the best other one."""
    found = np.empty((len(classes), *logits.shape[:2]), np.float32)
    for y, x in np.ndindex(logits.shape[:2]):
        best = second = np.float32(-1e9)
        for index in range(logits.shape[2]):
            best, second = max(best, logits[y, x, index]), max(second, min(best, logits[y, x, index]))
        for row in range(len(classes)):
            logit = logits[y, x, classes[row]]
            found[row, y, x] = logit - (second if logit == best else best)
    return found


def weak_patches(lead: np.ndarray, least: float) -> np.ndarray:
    """The cells of those patches whose lead nowhere reaches `least`, such as a boot taken for the ball."""
    patches: np.ndarray = cv2.connectedComponents((lead > 0).view(np.uint8))[1]
    is_weak = np.arange(patches.max() + 1) > 0
    is_weak[patches[lead >= least]] = False
    return is_weak[patches]
