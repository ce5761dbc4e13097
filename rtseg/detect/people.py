"""Finds the people in one frame."""

import numpy as np

from rtseg.core.classes import PLAYER_ROLE, ROLES
from rtseg.core.geometry import areas, intersections
from rtseg.detect import boxes
from rtseg.detect.blobs import claim_pixels, find_blobs
from rtseg.detect.kits import KIT_SIZE, describe_kits
from rtseg.network import heads
from rtseg.network.heads import Outputs

DETECTION = np.dtype(
    [
        ("box", np.float32, 4),
        ("score", np.float32),
        ("roles", np.float32, len(ROLES)),
        ("kit", np.float32, KIT_SIZE),
        ("shirt", np.float32, 3),
        ("clarity", np.float32),  # 1 for a whole person with nobody in the way
        ("legs", np.float32, (1,)),  # 1 where shorts and socks are in the picture
        ("footing", np.float32),  # the share of ground around the feet
    ]
)
SURE_SCORE = 0.5
BUST_TO_HEIGHT = 2.4  # a whole body's height, in widths of its upper half
CLOSE_UP_SHARE, PORTRAIT_SHARE = 0.02, 0.1  # of the frame's area


def _with_close_ups(rows: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """A face or torso that fills the frame has no box's shape, so there the blob stands in."""
    coarse = np.ascontiguousarray(outline[::4, ::4])
    for blob in find_blobs(coarse, max(1, int(CLOSE_UP_SHARE * coarse.size))):
        box = blob[None, :4] * 4 * heads.FINE_STRIDE
        sure = rows[rows[:, boxes.SCORE] > SURE_SCORE]
        if blob[4] > PORTRAIT_SHARE * coarse.size:  # so near that a short box is only a chest or a hand
            sure = sure[sure[:, 3] - sure[:, 1] > 0.85 * (box[0, 3] - box[0, 1])]
        if blob[5] > 0.85 and intersections(box, sure).sum() < 0.4 * areas(box)[0]:
            roles = np.arange(len(ROLES)) == PLAYER_ROLE
            outside = intersections(box, rows)[0] < 0.7 * areas(rows)
            rows = np.vstack([rows[outside], np.r_[box[0], 0.7 * blob[5], roles]], dtype=np.float32)
    return rows


def find_people(outputs: Outputs, ground: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """An array of `DETECTION`. `ground` marks cells."""
    picture, outline = outputs["picture"], outputs["people"]
    scales = zip((outputs[name] for name in heads.BOX_HEADS), heads.BOX_STRIDES, priors, strict=True)
    rows = _with_close_ups(boxes.suppress(np.vstack([boxes.decode(*scale) for scale in scales])), outline)
    people = np.zeros(len(rows), DETECTION)
    box = people["box"] = np.ascontiguousarray(rows[:, :4])
    people["score"], people["roles"] = rows[:, boxes.SCORE], rows[:, boxes.SCORE + 1 :]
    owners = claim_pixels(box, *outline.shape)
    bodies, is_cut_off = box.copy(), box[:, 3] > len(picture) - 0.03 * (box[:, 3] - box[:, 1]) - 1.5
    tall = np.minimum(BUST_TO_HEIGHT * (box[:, 2] - box[:, 0]), 2.4 * (box[:, 3] - box[:, 1]))
    bodies[is_cut_off, 3] = np.maximum(box[:, 3], box[:, 1] + tall)[is_cut_off]
    people["kit"], people["shirt"], footing = describe_kits(picture, outline, ground, owners, bodies)
    people["legs"] = ~is_cut_off[:, None]
    # Nobody can tell what a close-up's subject stands on.
    people["footing"] = np.where(is_cut_off & (box[:, 1] < 0.6 * len(picture)), 1, footing)
    shared = intersections(box, box) * np.minimum(people["score"] / SURE_SCORE, 1)
    np.fill_diagonal(shared, 0)
    is_whole = (box[:, :2] > 1).all(1) & (box[:, 2:] < np.array(picture.shape[1::-1]) - 1.5).all(1)
    people["clarity"] = np.clip(1 - 2 * shared.sum(1) / areas(box), 0.05, 1) * np.where(is_whole, 1, 0.25)
    return people
