"""The detecting step for a plain model: the connected patches of each object class."""

from dataclasses import dataclass

import numpy as np

from rtseg.core.class_names import is_ball
from rtseg.core.spaces import Space
from rtseg.detect.blobs import find_blobs
from rtseg.detect.leads import leads, weak_patches
from rtseg.network.heads import MAX_LEAD
from rtseg.network.model import Model

# The box is x0, y0, x1, y1 in input pixels, the label a mask index, and the score from 0 to 1.
PATCH = np.dtype([("box", np.float64, 4), ("label", np.int64), ("score", np.float64)])
MIN_AREA, MIN_BALL_AREA = 96, 16  # input pixels
MAX_PATCHES = 200  # of each class
AREA_POWER = 0.1  # patches rank by their probability, times this power of their area


@dataclass(frozen=True)
class PatchDetections:
    patches: np.ndarray  # of `PATCH`
    logits: np.ndarray  # the network's, with the patches that were too weak taken out
    object_leads: np.ndarray  # (object classes, rows, columns): how far each is ahead of every other class


class PatchDetector:
    def __init__(self, model: Model) -> None:
        self._model, self._labels = model, np.flatnonzero(np.isin(model.classes, model.objects))

    def detect(self, logits: np.ndarray, input_space: Space) -> PatchDetections:
        ahead, to_input = leads(logits, self._labels), input_space.of_map(logits).to(input_space)
        found = [np.empty(0, PATCH)]
        for label, lead in zip(self._labels, ahead, strict=True):
            name = self._model.classes[label]
            if (least := self._model.least_leads.get(name)) and (weak := weak_patches(lead, least)).any():
                logits = logits.copy()
                logits[weak, label] -= lead[weak] + MAX_LEAD
                lead[weak] = -MAX_LEAD
            min_area, most = (MIN_BALL_AREA, 1) if is_ball(name) else (MIN_AREA, MAX_PATCHES)
            blobs = find_blobs(lead, max(1, int(min_area // to_input.scale.prod())))
            blobs = blobs[np.argsort(-blobs["probability"] * blobs["area"] ** AREA_POWER)[:most]]
            patches = np.empty(len(blobs), PATCH)
            patches["box"], patches["score"] = to_input.boxes(blobs["box"]), blobs["probability"]
            patches["label"] = label
            found.append(patches)
        return PatchDetections(np.concatenate(found, dtype=PATCH), logits, ahead)
