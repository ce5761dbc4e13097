"""Rules out what cannot be where it seems to be on the pitch: goal frames, and balls on a spot or beyond the lines."""

import itertools
import math
from dataclasses import replace

import cv2
import numpy as np

from rtseg.camera.calibrator import Calibration
from rtseg.camera.pitch import GOAL_HALF_WIDTH_M, GOAL_HEIGHT_M, PENALTY_SPOT_M
from rtseg.core.classes import Label
from rtseg.core.homography import transform, transform_point
from rtseg.core.jit import kernel
from rtseg.core.spaces import FrameSpaces
from rtseg.detect.soccer import Detections
from rtseg.network.heads import MAX_LEAD, STRIDE
from rtseg.track.positions import feet_of

GOAL_MARGIN_M, GOAL_MARGIN_CELLS = 1.0, 3  # for the camera's error, and for the bend of a lens, which its matrix lacks
STRAY_MARGIN_CELLS = 3
PAINT_CELLS, ROOF_CELLS = (8, 40), (5, 20)  # the largest width and length. A line may run close by the camera.
PIECE_REACH_CELLS = 25  # a stroke this near to a larger piece of frame is taken for more of it
PAINT_GROUND_SHARE = 0.85  # of what lies around a stroke
IN_PLAY_MARGIN_M = 1.5  # beyond the lines, where a corner or a throw-in is taken
SPOT_RADIUS_M = 0.6
BALL_ON_SPOT_PROBABILITY = 0.6  # paint seldom looks so like a ball, and a ball that lies there plainly does
TAKER_M = 2.0  # but not with somebody this near, whose legs half hide it at a kick-off


def _goal_boxes(projection: np.ndarray, half_length_m: float) -> np.ndarray:
    """(goals, 4): x0, y0, x1, y1 around each goal that is not wholly behind the camera."""
    boxes = []
    across, height = GOAL_HALF_WIDTH_M + GOAL_MARGIN_M, GOAL_HEIGHT_M + GOAL_MARGIN_M
    for end in (-half_length_m, half_length_m):
        along = end - GOAL_MARGIN_M, end + GOAL_MARGIN_M
        corners = np.array(list(itertools.product(along, (-across, across), (-height, 0), [1]))) @ projection.T
        if (corners[:, 2] > 0).any():
            # A corner behind the camera takes the box far out of the picture on its side.
            points = corners[:, :2] / np.maximum(corners[:, 2:], 1e-3)
            boxes.append(np.r_[points.min(0) - GOAL_MARGIN_CELLS, points.max(0) + GOAL_MARGIN_CELLS])
    return np.reshape(boxes, (-1, 4))


@kernel
def _demote_outside(scores: np.ndarray, index: int, boxes: np.ndarray) -> None:
    for y in range(scores.shape[0]):
        for x in range(scores.shape[1]):
            if scores[y, x, index] < 0:
                continue
            is_possible = False
            for box in boxes:
                is_possible |= box[0] <= x + 0.5 <= box[2] and box[1] <= y + 0.5 <= box[3]
            if not is_possible:
                scores[y, x, index] = -MAX_LEAD
                scores[y, x] -= scores[y, x].max()


def _is_stray(border: np.ndarray, scores: np.ndarray) -> bool:
    """A goal rises from the ground. A short stroke that lies wholly in it is paint, and one wholly off it is a roof."""
    columns, rows = border.reshape(-1, 2).T
    sides = np.sort(cv2.minAreaRect(border)[1]) - 2 * STRAY_MARGIN_CELLS
    is_ground = scores[rows, columns, Label.GROUND] == 0
    if not is_ground.any():
        return bool((sides <= ROOF_CELLS).all())
    is_around = scores[rows, columns, Label.GOAL_BAR] < 0  # at the picture's edge, the border crosses the stroke itself
    return bool((sides <= PAINT_CELLS).all() and is_ground.sum() >= PAINT_GROUND_SHARE * is_around.sum())


def _boxes_around_frames(scores: np.ndarray) -> np.ndarray:
    """As `_goal_boxes`, from the look of what is taken for goal frame."""
    margin = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * STRAY_MARGIN_CELLS + 1,) * 2)
    around = cv2.dilate((scores[..., Label.GOAL_BAR] == 0).view(np.uint8), margin)
    borders, _ = cv2.findContours(around, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    frames = [border.reshape(-1, 2) for border in borders if not _is_stray(border, scores)]
    boxes = [np.r_[points.min(0) - PIECE_REACH_CELLS, points.max(0) + PIECE_REACH_CELLS] for points in frames]
    return np.reshape(boxes, (-1, 4)).astype(float)


def rule_out_goals(background: np.ndarray, calibration: Calibration, spaces: FrameSpaces) -> None:
    """Where the goal frame wins in `background` away from any goal, the runner-up wins instead."""
    if calibration.projection is None or calibration.pitch_size is None:
        boxes = _boxes_around_frames(background)
    else:
        to_cells = spaces.displayed.to(spaces.input.of_map(background)).matrix
        boxes = _goal_boxes(to_cells @ calibration.projection, calibration.pitch_size.length_m / 2)
    _demote_outside(background, int(Label.GOAL_BAR), boxes)


@kernel
def _within(ground: np.ndarray, to_pitch: np.ndarray, half_length_m: float, half_width_m: float) -> np.ndarray:
    inside = np.empty_like(ground)
    for y in range(ground.shape[0]):
        along_0, across_0 = to_pitch[0, 1] * (y + 0.5) + to_pitch[0, 2], to_pitch[1, 1] * (y + 0.5) + to_pitch[1, 2]
        depth_0 = to_pitch[2, 1] * (y + 0.5) + to_pitch[2, 2]
        for x in range(ground.shape[1]):
            along, across = along_0 + to_pitch[0, 0] * (x + 0.5), across_0 + to_pitch[1, 0] * (x + 0.5)
            depth = depth_0 + to_pitch[2, 0] * (x + 0.5)
            inside[y, x] = ground[y, x] & (abs(along) < half_length_m * depth) & (abs(across) < half_width_m * depth)
    return inside


def _has_taker(x: float, y: float, people: np.ndarray, to_pitch: np.ndarray) -> bool:
    return bool((np.linalg.norm(transform(to_pitch, feet_of(people["box"])) - (x, y), axis=1) < TAKER_M).any())


def rule_out_balls(found: Detections, calibration: Calibration, spaces: FrameSpaces) -> Detections:
    """Drop doubtful candidates on the spots. The ground ends at the lines, beyond which an idle ball is a spare."""
    if (to_pitch := calibration.to_pitch) is None or calibration.pitch_size is None:
        return found
    half_length_m, half_width_m = (length / 2 for length in calibration.pitch_size)
    to_pitch, is_kept = to_pitch @ spaces.input_to_displayed.matrix, []
    for position, _, probability in found.balls.tolist():
        x, y, *_ = transform_point(to_pitch, *position)
        to_spot = math.hypot(min(abs(x), abs(half_length_m - PENALTY_SPOT_M - abs(x))), y)
        is_plain = to_spot > SPOT_RADIUS_M or probability > BALL_ON_SPOT_PROBABILITY
        is_kept.append(is_plain or _has_taker(x, y, found.people, to_pitch))
    in_play = half_length_m + IN_PLAY_MARGIN_M, half_width_m + IN_PLAY_MARGIN_M
    ground = _within(found.ground, to_pitch * (STRIDE, STRIDE, 1), *in_play)
    return replace(found, balls=found.balls.compress(is_kept), ground=ground)
