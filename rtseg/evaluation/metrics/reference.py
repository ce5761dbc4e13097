"""HOTA, IDF1 and AP, computed by the field's own libraries (the `eval` extra)."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rtseg.core.geometry import box_iou

# One frame's (n,) identities or scores, and its (n, 4) boxes as x0, y0, x1, y1.
FrameBoxes = tuple[np.ndarray, np.ndarray]


def hota(truth: Sequence[FrameBoxes], found: Sequence[FrameBoxes]) -> dict[str, float]:
    """HOTA, its detection and association parts, and IDF1, from 0 to 100."""
    from trackeval.metrics import HOTA, Identity

    data: dict[str, object] = {"similarity_scores": [box_iou(a[1], b[1]) for a, b in zip(truth, found, strict=True)]}
    for side, frames in (("gt", truth), ("tracker", found)):
        identities = np.unique(np.concatenate([ids for ids, _ in frames]))
        data[f"{side}_ids"] = [np.searchsorted(identities, ids) for ids, _ in frames]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(identities), sum(len(ids) for ids, _ in frames)
    scores = HOTA().eval_sequence(data) | Identity({"PRINT_CONFIG": False}).eval_sequence(data)
    return {name: 100 * float(np.mean(scores[name])) for name in ("HOTA", "DetA", "AssA", "IDF1")}


@dataclass(frozen=True)
class CocoScores:
    ap50: float
    ap: float  # over IoUs from 0.5 to 0.95
    precisions: list[float]  # at IoU 0.5, for recalls of 0, 0.01, ... 1


def coco_scores(truth: Sequence[FrameBoxes], found: Sequence[FrameBoxes]) -> CocoScores:
    """For one class; NaN if nothing is labelled. In `truth`, a score of 0 marks a crowd."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def as_coco(pictures: Sequence[FrameBoxes]) -> COCO:
        rows = [(index, s, box) for index, picture in enumerate(pictures) for s, box in zip(*picture, strict=True)]
        coco = COCO()
        coco.dataset = {
            "images": [{"id": index} for index in range(len(pictures))],
            "categories": [{"id": 1}],
            "annotations": [
                {
                    "id": number,
                    "image_id": index,
                    "category_id": 1,
                    "iscrowd": int(score == 0),
                    "area": 1,
                    "score": score,
                }
                | {"bbox": [*box[:2], *(box[2:] - box[:2])]}
                for number, (index, score, box) in enumerate(rows, 1)
            ],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(as_coco(truth), as_coco(found), "bbox")
        evaluation.params.areaRng, evaluation.params.maxDets = evaluation.params.areaRng[:1], [100]
        evaluation.evaluate()
        evaluation.accumulate()
    precisions = evaluation.eval["precision"][:, :, 0, 0, 0]
    precisions[precisions < 0] = np.nan
    return CocoScores(float(precisions[0].mean()), float(precisions.mean()), precisions[0].tolist())
