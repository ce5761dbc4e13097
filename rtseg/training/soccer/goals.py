"""Labels goal frames, from their corners or from where the picture's own pitch lines put them."""

import itertools
from functools import cache

import cv2
import numpy as np

from rtseg.backends.choice import open_engine
from rtseg.backends.engine import Engine, Shapes
from rtseg.camera.calibrator import Calibration, Calibrator
from rtseg.camera.motion import Camera
from rtseg.camera.pitch import GOAL_HALF_WIDTH_M, GOAL_HEIGHT_M
from rtseg.core.spaces import FrameSpaces, Region
from rtseg.datasets.labelled import area_of
from rtseg.network.model import load_model
from rtseg.network.pitch_heads import CALIBRATION, PITCH
from rtseg.training.soccer.sample import ANYTHING, BACKGROUND, GOAL_BAR, Sample, maybe
from rtseg.video.frame import Frame

BAR_WIDTH_M = 0.12
# How far a bar is sought from where it should be: a labelled one in pixels, and a projected one in metres.
LABELLED_REACH_PX, PROJECTED_REACH_M = 2.5, 0.4
POINTS_ALONG = 40
# A projected goal is believed if each bar in view is so many levels whiter than both its sides, along this share.
RIDGE_LEVELS, RIDGE_SHARE = 14, 0.55
DOUBT_M = 1.5  # further from a projected goal than this, nothing is one


def _bar_width(corners: np.ndarray) -> float:
    post_height = np.linalg.norm(corners[[0, 3]] - corners[[1, 2]], axis=1).mean()
    return max(2.0, float(post_height) * BAR_WIDTH_M / GOAL_HEIGHT_M)


def _snapped(whiteness: np.ndarray, ends: np.ndarray, width: float, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The bar's ends on the white ridge nearby, and how much it stands out at each point along it that is in view."""
    along = ends[1] - ends[0]
    normal = np.array([along[1], -along[0]]) / max(np.linalg.norm(along), 1)
    moves = np.linspace(-reach, reach, 1 + 2 * min(round(2 * reach), 16))
    tried = np.array([ends + np.outer(pair, normal) for pair in itertools.product(moves, moves)])
    points = np.linspace(tried[:, 0], tried[:, 1], POINTS_ALONG)
    on, *beside = (
        cv2.remap(whiteness, (points + side * (width + 1) * normal).astype(np.float32), None, cv2.INTER_LINEAR)
        for side in (0, -1, 1)
    )
    ridges = on - np.maximum(*beside)
    best = np.sqrt(ridges.clip(0)).sum(0).argmax()  # the root, so that a short bright stretch does not win
    return tried[best], ridges[on[:, best] > 0, best]


def _bars(whiteness: np.ndarray, corners: np.ndarray, reach: float) -> list[tuple[np.ndarray, np.ndarray]]:
    ends = np.stack([corners[:-1], corners[1:]], 1) - 0.5
    return [_snapped(whiteness, pair, _bar_width(corners), reach) for pair in ends]


def _whiteness(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image.min(2).astype(np.float32) + 1, (0, 0), 0.7)


def _paint(
    sample: Sample, whiteness: np.ndarray, bars: list[np.ndarray], width: float, area: tuple[slice, slice]
) -> None:
    """Within `area`, nothing but these bars is a goal frame."""
    rows, columns = np.indices(whiteness.shape, np.float32)[:, area[0], area[1]]
    distances = np.full(rows.shape, np.inf, np.float32)
    for start, end in bars:
        x, y, (across, down) = columns - start[0], rows - start[1], end - start
        share = ((x * across + y * down) / max(across**2 + down**2, 1)).clip(0, 1)
        distances = np.minimum(distances, np.hypot(x - share * across, y - share * down))
    allowed, is_nobody, on_bar = sample.allowed[area], sample.owners[area] == 0, distances < width / 2 + 0.2
    _rule_out(allowed, np.ones(rows.shape, bool))
    allowed[(distances < width / 2 + 1.2) & is_nobody] = ANYTHING
    # Where the bar is not white, somebody stands in front of it.
    allowed[on_bar & is_nobody & (whiteness[area] > 0.6 * np.median(whiteness[area][on_bar]))] = GOAL_BAR


def _rule_out(allowed: np.ndarray, where: np.ndarray) -> None:
    allowed[where & (allowed == GOAL_BAR)] = BACKGROUND
    allowed[where] &= ANYTHING ^ GOAL_BAR


def _surroundings(corners: np.ndarray) -> tuple[slice, slice]:
    margin = _bar_width(corners) * DOUBT_M / BAR_WIDTH_M
    return area_of(np.r_[corners.min(0) - margin, corners.max(0) + margin])


def mark_goal(sample: Sample, corners: np.ndarray) -> None:
    """From its foot, top, top and foot."""
    whiteness = _whiteness(sample.image)
    bars = [ends for ends, _ in _bars(whiteness, corners, LABELLED_REACH_PX)]
    _paint(sample, whiteness, bars, _bar_width(corners), _surroundings(corners))


@cache
def _pitch_engine() -> Engine:
    model = load_model(PITCH, CALIBRATION)
    return open_engine(model, Shapes(model.input_size, for_latency=True), "auto", "fp32")


def _calibrate(image: np.ndarray) -> Calibration:
    frame = Frame.from_rgb(image)
    spaces = FrameSpaces.of(frame.size, Region(0, 0, *frame.size), frame.size, frame.size)
    return Calibrator(_pitch_engine(), None, None).update(frame, spaces, Camera(frame.size).update(frame))


def mark_projected_goals(sample: Sample) -> bool:
    """Where the camera can be found, label each goal whose bars are where it puts them, and rule out any other.

    Returns whether one was labelled.
    """
    found, is_marked = _calibrate(sample.image), False
    if found.projection is None or found.pitch_size is None:
        return False
    is_far, whiteness = maybe(sample.allowed, GOAL_BAR), _whiteness(sample.image)
    across, up = GOAL_HALF_WIDTH_M + BAR_WIDTH_M / 2, GOAL_HEIGHT_M + BAR_WIDTH_M / 2
    for end in (-found.pitch_size.length_m / 2, found.pitch_size.length_m / 2):
        places = [(end, -across, 0, 1), (end, -across, -up, 1), (end, across, -up, 1), (end, across, 0, 1)]
        if ((projected := np.array(places) @ found.projection.T)[:, 2] <= 0).any():
            continue
        corners = projected[:, :2] / projected[:, 2:]
        area, width = _surroundings(corners), _bar_width(corners)
        if not is_far[area].size:
            continue
        is_far[area] = False
        bars = _bars(whiteness, corners, width * PROJECTED_REACH_M / BAR_WIDTH_M)
        lines, ridges = [ends for ends, _ in bars], [ridge for _, ridge in bars]
        is_in_view = [len(ridge) > POINTS_ALONG / 4 for ridge in ridges]
        is_plain = all((ridge > RIDGE_LEVELS).mean() > RIDGE_SHARE for ridge in itertools.compress(ridges, is_in_view))
        if is_in_view[1] and sum(is_in_view) > 1 and is_plain:
            for post, top in ((0, 0), (2, 1)):
                if is_in_view[post]:
                    lines[post][1 - top] = lines[1][top] = _crossing(lines[post], lines[1])
            _paint(sample, whiteness, lines, width, area)
            is_marked = True
    _rule_out(sample.allowed, is_far)
    return is_marked


def _crossing(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shares = np.linalg.lstsq(np.column_stack([first[1] - first[0], second[0] - second[1]]), second[0] - first[0])[0]
    return np.asarray(first[0] + shares[0] * (first[1] - first[0]))
