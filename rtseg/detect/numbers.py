"""Which backs are worth a look for a shirt number, and their crops for the network that reads it."""

import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1, areas, centres, heights, intersections, widths
from rtseg.network.number_heads import CROP_PX
from rtseg.video.frame import Frame

# These are in heights of the person's box, about its middle line and down from its top.
CROP_SIDE, CROP_CENTRE = 0.5, 0.29
BACK_HALF_WIDTH, BACK_TOP, BACK_BOTTOM = 0.13, 0.18, 0.42

MIN_HEIGHT_PX = 80  # a digit is then about 11 px tall. On smaller ones the network is sure of wrong numbers.
MAX_WIDTH = 0.9  # in heights: a wider box is somebody lying or diving, or two people
MAX_COVERED = 0.25  # of the back, by other people's boxes
EDGE_MARGIN_PX = 2


def _backs(boxes: np.ndarray) -> np.ndarray:
    corners = np.array([-BACK_HALF_WIDTH, BACK_TOP, BACK_HALF_WIDTH, BACK_BOTTOM])
    return np.tile(np.c_[centres(boxes)[:, 0], boxes[:, Y0]], 2) + heights(boxes)[:, None] * corners


def clear_backs(boxes: np.ndarray, picture_size: tuple[int, int]) -> np.ndarray:
    """Which of everybody's boxes, in the picture's pixels, could show a number that is whole and surely their own."""
    backs = _backs(boxes)
    covered = intersections(backs, boxes)
    np.fill_diagonal(covered, 0)
    is_inside = (boxes[:, X0] > EDGE_MARGIN_PX) & (boxes[:, X1] < picture_size[0] - EDGE_MARGIN_PX)
    is_inside &= boxes[:, Y0] > EDGE_MARGIN_PX
    is_upright = (heights(boxes) >= MIN_HEIGHT_PX) & (widths(boxes) < MAX_WIDTH * heights(boxes))
    return is_inside & is_upright & (covered.sum(1) < MAX_COVERED * areas(backs))


def cut_back(picture: Frame, box: np.ndarray) -> np.ndarray:
    """(CROP_PX, CROP_PX, 3) uint8 RGB, from the picture's own pixels."""
    height = box[Y1] - box[Y0]
    side = min(round(CROP_SIDE * height / 2), min(picture.size) // 2) * 2
    left, top = (
        min(max(round((middle - side / 2) / 2), 0), (whole - side) // 2) * 2  # even, as colour is at half size
        for middle, whole in zip(((box[X0] + box[X1]) / 2, box[Y0] + CROP_CENTRE * height), picture.size, strict=True)
    )
    return picture.crop(left, top, side, side).rgb((CROP_PX, CROP_PX))


def probabilities(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()
