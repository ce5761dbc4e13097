"""Scores how anomalous each cell is, finds the anomalous regions on the pitch, and tells score graphics from things."""

import cv2
import numpy as np

from rtseg.backends.engine import Engine
from rtseg.core.class_names import ground_index, object_label, plain_name
from rtseg.core.geometry import centres
from rtseg.detect.blobs import find_blobs
from rtseg.detect.patches import PATCH
from rtseg.detect.sml import sml_steps, top_logits
from rtseg.detect.soccer import find_ground
from rtseg.network.heads import STRIDE, Outputs
from rtseg.network.model import Model
from rtseg.video.frame import Frame

LENT_MAPS = ("foreign", "background")
_FOOTBALL = ("ground", "ball", "player", "goalkeeper", "referee")
# docs/anomalies.md says how these two were calibrated.
FOREIGN_THRESHOLD, SML_THRESHOLD = 0.733, 3.0
MAX_LOGIT = 30  # keeps the exponential finite
# Scores are in units of the threshold. A region spreads from the cells past it to those past this.
OUTLINE_SCORE = 0.4
MIN_CORE_CELLS = 6
# A region is on the pitch if this share of its surroundings is ground. They reach out by these cells, and
# by a cell for every so many of its width and height together.
MIN_GROUND_AROUND, AROUND_CELLS, CELLS_FOR_ONE_MORE = 0.4, 2, 8
# Shares of the picture, from its edges: where broadcasters put captions, and where their logos.
CAPTION_TOP, CAPTION_BOTTOM = 0.25, 0.3
LOGO_TOP, LOGO_BOTTOM, LOGO_SIDES = 0.16, 0.14, 0.2
RULED_LENGTH, RULED_REACH = 65, 6  # input pixels: a graphic's edge, and how far above or below a region it may lie
EDGE_CONTRAST = 20  # levels


def anomaly_map(model: Model) -> str:
    """The model's own map that an `AnomalyScorer` needs."""
    return "foreign" if model.has_foreign_head else "logits"


def borrows_foreign_head(model: Model) -> bool:
    """The default model's head serves any model of football that has none."""
    return not model.has_foreign_head and any(plain_name(name, as_role=True) in _FOOTBALL for name in model.classes)


class AnomalyScorer:
    """Scores with a foreign head: the model's own, or that of the engine `lender`. Otherwise with SML."""

    def __init__(self, model: Model, precision: str, sensitivity: float, lender: Engine | None = None) -> None:
        self._statistics = None if model.has_foreign_head or lender else model.statistics_for(precision)
        self._sensitivity, self._ground, self._lender = sensitivity, ground_index(model.classes), lender
        self._is_own_thing = np.array([name in model.objects and not object_label(name) for name in model.classes])

    def score(self, outputs: Outputs, picture: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The scores and where the ground is, each with a cell for every STRIDE pixels."""
        size = [side // STRIDE for side in outputs["picture"].shape[1::-1]]
        if self._statistics:
            labels, (*_, smoothed) = sml_steps(outputs["logits"], self._statistics)
            ground = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST) == self._ground
            return cv2.resize(smoothed, size) * (self._sensitivity / SML_THRESHOLD), ground
        maps = self._lender.infer(picture) if self._lender else outputs
        scores = cv2.log(1 + cv2.exp(maps["foreign"].clip(-MAX_LOGIT, MAX_LOGIT)))
        if self._is_own_thing.any():  # a cone is foreign to the lender, but not to a model that has learned cones
            labels = cv2.resize(top_logits(outputs["logits"])[1], size, interpolation=cv2.INTER_NEAREST)
            scores[self._is_own_thing[labels.astype(int)]] = 0
        return scores * (self._sensitivity / FOREIGN_THRESHOLD), find_ground(maps)


def find_regions(scores: np.ndarray, ground: np.ndarray, label: int) -> np.ndarray:
    """An array of `PATCH`, from the maps of an `AnomalyScorer`."""
    regions = []
    for box in find_blobs(scores - OUTLINE_SCORE, MIN_CORE_CELLS)["box"].astype(int):
        x0, y0, x1, y1 = box.tolist()
        inside, margin = scores[y0:y1, x0:x1], AROUND_CELLS + (x1 - x0 + y1 - y0) // CELLS_FOR_ONE_MORE
        # What stands on the pitch may reach up in front of the boards, so its lower part decides.
        around = np.s_[(y0 + y1) // 2 : y1 + margin, max(0, x0 - margin) : x1 + margin]
        beside = ground[around][scores[around] <= OUTLINE_SCORE]
        if (inside > 1).sum() >= MIN_CORE_CELLS and beside.sum() > MIN_GROUND_AROUND * len(beside):
            regions.append((STRIDE * box, label, 1 - 0.5 ** float(inside.max())))  # 0.5 at the threshold
    return np.array(regions, PATCH)


def _has_ruled_edge(picture: np.ndarray, box: np.ndarray) -> bool:
    """Whether a long, exactly level edge meets the box. A camera hardly ever films one."""
    x0, y0, x1, y1 = (box + np.array([-RULED_LENGTH, -RULED_REACH, RULED_LENGTH, RULED_REACH])).clip(0).astype(int)
    part = picture[y0:y1, x0:x1].astype(np.int16)
    if min(part.shape[:2]) < 2:
        return False
    is_edge = (np.abs(np.diff(part, axis=0)).max(2) > EDGE_CONTRAST).view(np.uint8)
    return bool(cv2.erode(is_edge, np.ones((1, RULED_LENGTH), np.uint8), borderValue=(0,)).any())


def looks_like_graphic(box: np.ndarray, picture: np.ndarray) -> bool:
    x, y = centres(box) / picture.shape[1::-1]
    is_logo = min(x, 1 - x) < LOGO_SIDES and not LOGO_TOP < y < 1 - LOGO_BOTTOM
    return is_logo or (not CAPTION_TOP < y < 1 - CAPTION_BOTTOM and _has_ruled_edge(picture, box))
