"""Decides what the network looks at: the whole picture now and then, and tiles around people and ball in between.

Each choice follows from the frames alone, so results do not depend on the machine's load or its cores.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.geometry import heights
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.instances import NEAR_HEIGHT
from rtseg.detect.searched import EVERYWHERE, Searched
from rtseg.detect.soccer import Scenery, find_scenery
from rtseg.network.heads import STRIDE, Outputs
from rtseg.pipeline.ruling_out import rule_out_goals
from rtseg.pipeline.scene import Observation
from rtseg.pipeline.sheets import SheetViewer
from rtseg.pipeline.tiles import lay_out
from rtseg.track.soccer import Expected

REFRESH_S = 0.2  # so soon is somebody found who enters the picture
MAX_TRAVEL = 0.06  # of the picture's width. A pan further than this has brought in too much that is unknown.
MARGIN, MIN_MARGIN = 0.3, 8  # around a person's box: in his heights, and at least in input pixels


class Timetable:
    """When a whole picture is due, whatever it holds. It needs only the motion, so the network can start early."""

    def __init__(self, input_size: tuple[int, int]) -> None:
        self._width, self._corners = input_size[0], np.array([(0, 0), input_size], float)
        self._since_s = self._travel = 0.0

    def is_due(self, motion: Motion) -> bool:
        self._since_s += motion.elapsed_s
        self._travel += float(np.abs(motion.move(self._corners) - self._corners).max())
        is_late = self._since_s + motion.elapsed_s > REFRESH_S + 1e-3
        if is_due := motion.is_cut or not motion.is_sure or is_late or self._travel > MAX_TRAVEL * self._width:
            self._since_s = self._travel = 0.0
        return is_due


@dataclass(frozen=True)
class Sight:
    """What the network made of one frame, in input pixels."""

    outputs: Outputs  # with "background" only if the whole picture was searched
    searched: Searched
    scenery: Scenery


def whole_sight(seen: Observation) -> Sight:
    rule_out_goals(seen.outputs["background"], seen.calibration, seen.spaces)
    return Sight(seen.outputs, EVERYWHERE, find_scenery(seen.outputs))


class Scout:
    """With no `viewer`, every picture is looked at whole."""

    def __init__(self, viewer: SheetViewer | None, stopwatch: Stopwatch) -> None:
        self._viewer, self._stopwatch = viewer, stopwatch
        self.is_crowded = False  # whether tiles were last too many: a hint to start the network early, and no more
        self._backdrop: np.ndarray = np.empty(0)  # the last whole picture, on which the tiles are laid
        self._since_whole = np.eye(3)  # the camera's motion

    def look(self, seen: Observation, expected: Expected) -> Sight:
        """At a frame of which no whole picture was due."""
        size = seen.spaces.input.size
        if self._viewer and not expected.is_ball_lost:
            tall = heights(expected.people)
            margins = np.maximum(MARGIN * tall, MIN_MARGIN)
            boxes = np.vstack([expected.people + margins[:, None] * (-1, -1, 1, 1), expected.ball_areas])
            is_close_up = tall.max(initial=0) > NEAR_HEIGHT
            layout = None if is_close_up else lay_out(boxes, size, self._viewer.max_area)
            self.is_crowded = layout is None
            if layout:
                with self._stopwatch("inference"):
                    outputs = self._viewer.look(seen.picture, layout, self._backdrop)
                return Sight(outputs, Searched(layout.tiles, size), self._carried(seen.motion))
        self.remember(whole := whole_sight(seen))
        return whole

    def remember(self, whole: Sight) -> None:
        """As the ground for the tiles that follow."""
        self._scenery, self._since_whole = whole.scenery, np.eye(3)
        if self._viewer:
            self._backdrop = whole.outputs["picture"].copy()

    def _carried(self, motion: Motion) -> Scenery:
        """The last whole picture's, where the camera has since moved it."""
        self._since_whole[:2] = motion.matrix @ self._since_whole
        matrix, (ground, goal) = self._since_whole[:2], self._scenery
        moved = cv2.warpAffine(
            ground.view(np.uint8),
            matrix / (1, 1, STRIDE),
            ground.shape[::-1],
            flags=cv2.INTER_NEAREST,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return Scenery(moved.view(bool), goal @ matrix[:, :2].T + matrix[:, 2])
