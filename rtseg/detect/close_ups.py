"""A face or torso that fills the frame has no box's shape, so there its blob in the outline stands in."""

import numpy as np

from rtseg.core.classes import PLAYER_ROLE
from rtseg.core.geometry import areas, heights, intersections
from rtseg.detect.blobs import find_blobs
from rtseg.detect.boxes import PERSON, SURE_SCORE
from rtseg.network.heads import FINE_STRIDE

STEP = 4  # fine cells between those looked at: such blobs are large
CLOSE_UP_SHARE, PORTRAIT_SHARE = 0.02, 0.1  # of the frame's area
MIN_PROBABILITY = 0.85
WHOLE_HEIGHT = 0.85  # of a portrait's blob. A shorter box is only a chest or a hand.
EXPLAINED_SHARE = 0.4  # a blob with this much of its box under sure boxes is those people
SWALLOWED_SHARE = 0.7  # a box with this much of it inside the blob's is a part of the same body
SCORE_FACTOR = 0.7  # from the blob's probability to a score: sure, but less so than a good box


def with_close_ups(people: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """`people` is an array of `PERSON`, and `outline` the person logits at the fine stride."""
    coarse = np.ascontiguousarray(outline[::STEP, ::STEP])
    for blob in find_blobs(coarse, max(1, int(CLOSE_UP_SHARE * coarse.size))):
        box = blob["box"][None] * STEP * FINE_STRIDE
        sure = people["box"][people["score"] > SURE_SCORE]
        if blob["area"] > PORTRAIT_SHARE * coarse.size:
            sure = sure[heights(sure) > WHOLE_HEIGHT * heights(box)]
        if blob["probability"] > MIN_PROBABILITY and intersections(box, sure).sum() < EXPLAINED_SHARE * areas(box)[0]:
            subject = np.zeros(1, PERSON)
            subject["box"], subject["score"] = box, SCORE_FACTOR * blob["probability"]
            subject["roles"][:, PLAYER_ROLE] = 1
            is_apart = intersections(box, people["box"])[0] < SWALLOWED_SHARE * areas(people["box"])
            people = np.concatenate([people[is_apart], subject])
    return people
