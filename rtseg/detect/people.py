"""Finds the people in one frame, with what each wears and how well each can be seen."""

import numpy as np

from rtseg.core.box_kernels import area, intersection
from rtseg.core.geometry import X0, X1, Y0, Y1, heights, widths
from rtseg.core.jit import kernel
from rtseg.detect.boxes import PERSON, SURE_SCORE
from rtseg.detect.decoders import PeopleDecoder
from rtseg.detect.kits import APPEARANCE, describe_people
from rtseg.network.heads import Outputs

DETECTION = np.dtype(
    [
        *PERSON.descr,
        *APPEARANCE.descr,
        ("visibility", np.float32),  # 1 for a whole person with nobody in the way
        ("shows_legs", np.float32),  # 1 where shorts and socks are in the picture
        ("off_pitch_m", np.float32),  # how far beyond the lines they stand; 0 where that is not known
    ]
)
# A box this near the picture's top or left, or its bottom or right, touches it. In input pixels.
NEAR_EDGE, FAR_EDGE = 1, 1.5
CUT_OFF_MARGIN = 0.03  # of its height, added to FAR_EDGE: a large box ends short of the edge that cuts it
# A body that is cut off is taken to be this many times as tall as its box is wide, or as its box is tall if less.
BUST_TO_HEIGHT = 2.4
CLOSE_UP_TOP = 0.6  # of the picture's height. Somebody cut off who reaches above this is the subject of a close-up.
# So is anybody this tall, where this share of the picture is ground. A low camera has boards behind him, and his box
# may end at the hips.
CLOSE_UP_HEIGHT, MIN_GROUND = 0.22, 0.005
OVERLAP_PENALTY = 2  # visibility lost for each share of a box that sure boxes cover
# Whoever stands lower in the picture by this share of their height is in front. A box behind costs them less.
CLEARLY_IN_FRONT, SHARE_FROM_BEHIND = 0.1, 0.35
MIN_VISIBILITY, EDGE_VISIBILITY = 0.05, 0.25  # the second is a factor, for somebody partly out of the picture


def _whole_bodies(boxes: np.ndarray, is_cut_off: np.ndarray) -> np.ndarray:
    """The boxes, carried on below the picture where it cuts them off, so that each garment lies at its usual height."""
    bodies = boxes.copy()
    tall = BUST_TO_HEIGHT * np.minimum(widths(boxes), heights(boxes))
    bodies[is_cut_off, Y1] = np.maximum(boxes[:, Y1], boxes[:, Y0] + tall)[is_cut_off]
    return bodies


@kernel
def _note_visibility(people: np.ndarray, width: int, height: int) -> None:
    for index in range(len(people)):
        box, covered = people[index]["box"], 0.0
        for other_index in range(len(people)):
            other = people[other_index]
            shared = intersection(box, other["box"])
            if other_index != index and shared > 0:
                lead = (box[Y1] - other["box"][Y1]) / (box[Y1] - box[Y0])
                in_front = min(max(lead / CLEARLY_IN_FRONT, 0.0), 1.0)
                covered += shared * min(other["score"] / SURE_SCORE, 1.0) * (1 - in_front * (1 - SHARE_FROM_BEHIND))
        unhidden = max(1 - OVERLAP_PENALTY * covered / area(box), MIN_VISIBILITY)
        is_whole = min(box[X0], box[Y0]) > NEAR_EDGE and box[X1] < width - FAR_EDGE and box[Y1] < height - FAR_EDGE
        people[index]["visibility"] = unhidden if is_whole else unhidden * EDGE_VISIBILITY


def find_people(outputs: Outputs, ground: np.ndarray, decoder: PeopleDecoder) -> np.ndarray:
    """An array of `DETECTION`. `ground` marks cells."""
    picture, found = outputs["picture"], decoder.find(outputs)
    people, boxes = np.zeros(len(found), DETECTION), np.ascontiguousarray(found["box"])
    people[list(PERSON.names or ())] = found
    is_cut_off = boxes[:, Y1] > len(picture) - CUT_OFF_MARGIN * heights(boxes) - FAR_EDGE
    owners = decoder.owners(outputs, found)
    describe_people(people, _whole_bodies(boxes, is_cut_off), picture, outputs["people"], ground, owners)
    people["shows_legs"] = ~is_cut_off
    # Nobody can tell what a close-up's subject stands on.
    is_subject = is_cut_off & (boxes[:, Y0] < CLOSE_UP_TOP * len(picture))
    is_subject |= (heights(boxes) > CLOSE_UP_HEIGHT * len(picture)) & (
        np.count_nonzero(ground) > MIN_GROUND * ground.size
    )
    people["on_ground"][is_subject] = 1
    _note_visibility(people, *picture.shape[1::-1])
    return people
