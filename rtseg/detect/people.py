"""Finds the people in one frame, with what each wears and how well each can be seen."""

import numpy as np

from rtseg.core.geometry import Y0, Y1, areas, heights, intersections, widths
from rtseg.detect.boxes import PERSON, SURE_SCORE
from rtseg.detect.decoders import PeopleDecoder
from rtseg.detect.kits import KIT_SIZE, TRAITS_SIZE, describe_people
from rtseg.network.heads import Outputs

DETECTION = np.dtype(
    [
        *PERSON.descr,
        ("kit", np.float32, KIT_SIZE),
        ("traits", np.float32, TRAITS_SIZE),  # hair, skin and boots
        ("pattern", np.float32, (1,)),  # of the shirt: above 0 for stripes, and below it for hoops
        ("shirt", np.float32, 3),  # RGB
        ("light", np.float32, 2),  # the logarithms of how dark, and how blue, the grass beside them is
        ("visibility", np.float32),  # 1 for a whole person with nobody in the way
        ("shows_legs", np.float32, (1,)),  # 1 where shorts and socks are in the picture
        ("on_ground", np.float32),  # the share of ground around the feet
        ("off_pitch_m", np.float32, (1,)),  # how far beyond the lines they stand; 0 where that is not known
    ]
)
# A box this near the picture's top or left, or its bottom or right, touches it. In input pixels.
NEAR_EDGE, FAR_EDGE = 1, 1.5
CUT_OFF_MARGIN = 0.03  # of its height, added to FAR_EDGE: a large box ends short of the edge that cuts it
# A body that is cut off is taken to be this many times as tall as its box is wide, or as its box is tall if less.
BUST_TO_HEIGHT = 2.4
CLOSE_UP_TOP = 0.6  # of the picture's height. Somebody cut off who reaches above this is the subject of a close-up.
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


def _visibility(boxes: np.ndarray, scores: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    shared = intersections(boxes, boxes) * np.minimum(scores / SURE_SCORE, 1)
    np.fill_diagonal(shared, 0)
    lead = (boxes[:, Y1, None] - boxes[:, Y1]) / heights(boxes)[:, None]
    shared *= np.interp(lead, (0, CLEARLY_IN_FRONT), (1, SHARE_FROM_BEHIND))
    unhidden = np.clip(1 - OVERLAP_PENALTY * shared.sum(1) / areas(boxes), MIN_VISIBILITY, 1)
    is_whole = (boxes[:, :2] > NEAR_EDGE).all(1) & (boxes[:, 2:] < np.array(size) - FAR_EDGE).all(1)
    return unhidden * np.where(is_whole, 1, EDGE_VISIBILITY)


def find_people(outputs: Outputs, ground: np.ndarray, decoder: PeopleDecoder) -> np.ndarray:
    """An array of `DETECTION`. `ground` marks cells."""
    picture, found = outputs["picture"], decoder.find(outputs)
    people, boxes = np.zeros(len(found), DETECTION), np.ascontiguousarray(found["box"])
    people[list(PERSON.names or ())] = found
    is_cut_off = boxes[:, Y1] > len(picture) - CUT_OFF_MARGIN * heights(boxes) - FAR_EDGE
    seen = describe_people(
        picture, outputs["people"], ground, decoder.owners(outputs, boxes), _whole_bodies(boxes, is_cut_off)
    )
    people["kit"], people["traits"], people["shirt"] = seen.kits, seen.traits, seen.shirts
    people["pattern"], people["light"] = seen.patterns[:, None], seen.lights
    people["shows_legs"] = ~is_cut_off[:, None]
    # Nobody can tell what a close-up's subject stands on.
    people["on_ground"] = np.where(is_cut_off & (boxes[:, Y0] < CLOSE_UP_TOP * len(picture)), 1, seen.on_ground)
    people["visibility"] = _visibility(boxes, people["score"], picture.shape[1::-1])
    return people
