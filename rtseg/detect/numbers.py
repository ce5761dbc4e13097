"""Which backs are worth a look for a shirt number, and their crops for the network that reads it."""

import numpy as np

from rtseg.core.box_kernels import area, intersection
from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.network.number_heads import CROP_PX
from rtseg.video.frame import Frame

# These are in heights of the person's box, about its middle line and down from its top.
CROP_SIDE, CROP_CENTRE = 0.5, 0.29
BACK_HALF_WIDTH, BACK_TOP, BACK_BOTTOM = 0.13, 0.18, 0.42

MIN_HEIGHT_PX = 80  # a digit is then about 11 px tall. On smaller ones the network is sure of wrong numbers.
MAX_WIDTH = 0.9  # in heights: a wider box is somebody lying or diving, or two people
MAX_COVERED = 0.25  # of the back, by other people's boxes
EDGE_MARGIN_PX = 2


@kernel
def clear_backs(boxes: np.ndarray, picture_width: int) -> np.ndarray:
    """Which of everybody's boxes, in the picture's pixels, could show a number that is whole and surely their own."""
    is_clear, back = np.empty(len(boxes), np.bool_), np.empty(4)
    for index in range(len(boxes)):
        box, covered = boxes[index], 0.0
        middle, height = (box[X0] + box[X1]) / 2, box[Y1] - box[Y0]
        back[X0], back[X1] = middle - BACK_HALF_WIDTH * height, middle + BACK_HALF_WIDTH * height
        back[Y0], back[Y1] = box[Y0] + BACK_TOP * height, box[Y0] + BACK_BOTTOM * height
        for other in range(len(boxes)):
            covered += 0.0 if other == index else intersection(back, boxes[other])
        is_inside = min(box[X0], box[Y0], picture_width - box[X1]) > EDGE_MARGIN_PX
        is_upright = height >= MIN_HEIGHT_PX and box[X1] - box[X0] < MAX_WIDTH * height
        is_clear[index] = is_inside and is_upright and covered < MAX_COVERED * area(back)
    return is_clear


def cut_back(picture: Frame, box: np.ndarray) -> np.ndarray:
    """(CROP_PX, CROP_PX, 3) uint8 RGB, from the picture's own pixels."""
    x0, y0, x1, y1 = box.tolist()
    height = y1 - y0
    side = min(round(CROP_SIDE * height / 2), min(picture.size) // 2) * 2
    left, top = (
        min(max(round((middle - side / 2) / 2), 0), (whole - side) // 2) * 2  # even, as colour is at half size
        for middle, whole in zip(((x0 + x1) / 2, y0 + CROP_CENTRE * height), picture.size, strict=True)
    )
    return picture.crop(left, top, side, side).rgb((CROP_PX, CROP_PX))


def probabilities(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()
