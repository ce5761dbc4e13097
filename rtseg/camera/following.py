"""Follows one shot's camera from frame to frame, by the picture's motion and the painted lines."""

import cv2
import numpy as np

from rtseg.camera import fitting, lines, pinhole
from rtseg.camera.fitting import Belief
from rtseg.camera.lines import Paint, Picture
from rtseg.camera.pinhole import PIXEL
from rtseg.camera.pitch import MARKING_POINTS, Marking
from rtseg.camera.station import Station
from rtseg.core.homography import facing_forward, transform

GRID, MIN_GRID_POINTS, GRID_MARGIN_M = 8, 5, 3.0
FIRST_REACHES, REACH, LOST_REACH = (9 * PIXEL, 5 * PIXEL), 5 * PIXEL, 24 * PIXEL
# How well the picture's motion carries a point: when still, and for each unit that it moves.
CARRY_DEVIATION, CARRY_SLIP, INDEPENDENT_CARRIED = 0.7 * PIXEL, 0.15, 8
# With no lines to hold it, the error grows by this share of the way that the view travels, and this much a second.
DRIFT_SHARE, DRIFT_M_S = 0.03, 0.05
MIN_PROBES = 20  # with less line than this in view, there is nothing to test
SURE_SUPPORT, GOOD_SUPPORT, POOR_SUPPORT = 0.8, 0.55, 0.3
CLOSE_UP_WIDTH_M = 15.0
GRACE_S = 0.25  # a blur or a graphic may hide the lines for this long
LEARN_EVERY_S = 0.15
FROM_AFAR = (32.0, 16.0, 8.0, 4.0, 2.0, 1.0)  # leniencies
CLEAR_GAIN = 0.1  # in support
END_SHIFTS_M = np.arange(-5, 3.1, 0.5)
MIN_END_PROBES = 25
_IS_AT_AN_END = ~np.isin(MARKING_POINTS["marking"], (Marking.HALFWAY_LINE, Marking.CENTRE_CIRCLE, Marking.TOUCHLINE))
END_POINTS, MIDFIELD_POINTS = MARKING_POINTS[_IS_AT_AN_END], MARKING_POINTS[~_IS_AT_AN_END]
ON_TRIPOD = np.where(np.arange(pinhole.PARAMETERS) < pinhole.BEND, 1.0, 1e-4)  # deviations: it only turns and zooms


def on_paint(camera: np.ndarray, picture: Picture, prior: Belief, others: np.ndarray) -> tuple[np.ndarray, Paint]:
    """Pull a camera that is a few pixels off onto the lines. `others` are constraints that hold what they do not."""
    for reach in FIRST_REACHES:
        paint = lines.find_paint(camera, picture, reach)
        camera = fitting.fit(camera, fitting.joined(paint.constraints, others), prior, (4.0, 2.0, 1.0))
    return camera, paint


def _width_m(camera: np.ndarray, in_view: np.ndarray) -> float:
    """Across the picture's longer side, at the middle of the pitch in view."""
    distance_m = np.linalg.norm(camera[pinhole.POSITION] - (*in_view[:, 0].mean(0), 0))
    return float(2 * distance_m / np.exp(camera[pinhole.LOG_FOCAL]))


def shows_enough(camera: np.ndarray, picture: Picture) -> bool:
    """A close-up's few lines would fit in many places."""
    in_view = pinhole.ground_in_view(camera, picture.extent, GRID, GRID_MARGIN_M)
    return len(in_view) >= MIN_GRID_POINTS and _width_m(camera, in_view) > CLOSE_UP_WIDTH_M


def shows_an_end(camera: np.ndarray, picture: Picture) -> bool:
    ends = lines.find_paint(camera, picture, REACH, END_POINTS)
    return ends.probes >= MIN_END_PROBES and ends.support(camera) > GOOD_SUPPORT


class Follower:
    """A camera that has passed its test.

    Attributes:
        camera: Its parameters in the latest frame.
        support: The share of that frame's predicted lines that is painted.
        error_m: How far off a point of the pitch is likely to be.
        is_contradicted: Whether lines should show in that frame, and do not.
    """

    def __init__(self, camera: np.ndarray, paint: Paint, others: np.ndarray, station: Station, picture: Picture):
        """`others` are the constraints that found it, beside the paint."""
        self.camera, self.station, self._extent = camera, station, picture.extent
        self._first_evidence = fitting.evidence(camera, fitting.joined(paint.constraints, others))
        self.error_m, self._contradicted_s, self._unlearned_s = np.inf, 0.0, 0.0
        self._judge(paint, 0.0)
        self._began_at_an_end = shows_an_end(camera, picture)
        self._lower_error(self._first_evidence)

    def begin(self) -> None:
        """It has been chosen, so its station may learn from it."""
        self.station.learn(self.camera, self._first_evidence, is_sighting=True)
        self.station.has_seen_an_end |= self._began_at_an_end

    @property
    def _points(self) -> np.ndarray:
        return MARKING_POINTS if self.station.has_seen_an_end else MIDFIELD_POINTS

    @property
    def is_lost(self) -> bool:
        return self._contradicted_s > GRACE_S or len(self._in_view) < MIN_GRID_POINTS

    @property
    def centre_m(self) -> np.ndarray:
        """The middle of the pitch that is in view."""
        return self._in_view[:, 0].mean(0)

    @property
    def homography(self) -> np.ndarray:
        """The nearest one to the camera over the pitch in view, as a homography cannot bend like a lens."""
        ideal = pinhole.projection(self.camera)[:, [0, 1, 3]]
        if len(self._in_view) < 2 * GRID:
            return ideal
        to_ground, _ = cv2.findHomography(self._in_view[:, 1].copy(), self._in_view[:, 0].copy())
        return ideal if to_ground is None else facing_forward(np.linalg.inv(to_ground))

    def departure_m(self, homography: np.ndarray) -> float:
        """How far, on average, a homography puts the pitch in view from where this camera has it."""
        places, seen = self._in_view[:, 0], self._in_view[:, 1]
        return float(np.hypot(*(transform(np.linalg.inv(homography), seen) - places).T).mean())

    def update(self, picture: Picture, motion: np.ndarray, elapsed_s: float) -> None:
        """`motion` is (3, 3), and takes the last frame's lens coordinates to this one's."""
        places, before = self._in_view[:, 0], self._in_view[:, 1]
        moved, prior = transform(motion, before), self.station.belief
        travel = float(np.abs(moved - before).max())
        normals = np.eye(2) / (CARRY_DEVIATION + CARRY_SLIP * travel)
        carried = fitting.point_constraints(places, moved, normals, INDEPENDENT_CARRIED / len(places))
        # The motion has no perspective, as if seen from far away. Fitted freely, it would push the camera back.
        expected = fitting.fit(self.camera, carried, Belief.around(self.camera, ON_TRIPOD), (1e3,))
        carried["seen"] = pinhole.project_all(expected, carried["offset"].copy())
        paint = lines.find_paint(expected, picture, REACH + CARRY_SLIP * travel, self._points)
        self.camera = fitting.fit(expected, fitting.joined(carried, paint.constraints), prior, (2.0, 1.0))
        self._unlearned_s += elapsed_s
        is_due = self._unlearned_s > LEARN_EVERY_S
        carried["normal"] *= CARRY_DEVIATION / REACH  # each search below doubts the motion
        if paint.probes >= MIN_PROBES and paint.support(self.camera) < (SURE_SUPPORT if is_due else GOOD_SUPPORT):
            paint = self._search_wider(expected, paint, carried, picture)
        if is_due and not self.station.has_seen_an_end:
            paint = self._search_end(paint, carried, picture)
        self.error_m += DRIFT_SHARE * travel * _width_m(self.camera, self._in_view) / 2 + DRIFT_M_S * elapsed_s
        self._judge(paint, elapsed_s)
        self._unlearned_s *= not is_due
        if is_due and self.support > POOR_SUPPORT:
            seen = fitting.evidence(self.camera, paint.constraints)
            self._lower_error(seen)
            if self.support > GOOD_SUPPORT:
                self.station.learn(self.camera, seen)

    def _search_wider(self, expected: np.ndarray, paint: Paint, carried: np.ndarray, picture: Picture) -> Paint:
        """The motion may have been wrong, as when it follows a graphic or a player."""
        wide = lines.find_paint(expected, picture, LOST_REACH, self._points)
        camera = fitting.fit(expected, fitting.joined(carried, wide.constraints), self.station.belief, FROM_AFAR)
        near = lines.find_paint(camera, picture, REACH, self._points)
        if near.support(camera) > paint.support(self.camera) + CLEAR_GAIN:
            self.camera = camera
            return near
        if paint.support(self.camera) < POOR_SUPPORT:  # what was found is not paint
            self.camera = expected
        return paint

    def _search_end(self, paint: Paint, carried: np.ndarray, picture: Picture) -> Paint:
        """Slide a penalty area along the pitch until it fits as a whole: a line alone would meet the wrong one."""
        if lines.find_paint(self.camera, picture, REACH, END_POINTS).probes < MIN_END_PROBES:
            return paint
        slid = self.camera + np.outer(END_SHIFTS_M, np.eye(pinhole.PARAMETERS)[pinhole.HALF_LENGTH])
        ends = max(
            (lines.find_paint(each, picture, FIRST_REACHES[0], END_POINTS).constraints for each in slid), key=len
        )
        camera = fitting.fit(
            self.camera, fitting.joined(carried, paint.constraints, ends), self.station.belief, FROM_AFAR
        )
        camera, everywhere = on_paint(camera, picture, self.station.belief, carried)
        if everywhere.support(camera) < GOOD_SUPPORT or not shows_an_end(camera, picture):
            return paint
        self.camera, self.station.has_seen_an_end = camera, True
        return everywhere

    def _judge(self, paint: Paint, elapsed_s: float) -> None:
        self._in_view = pinhole.ground_in_view(self.camera, self._extent, GRID, GRID_MARGIN_M)
        self.support = paint.support(self.camera)
        self.is_contradicted = paint.probes >= MIN_PROBES and self.support < POOR_SUPPORT
        self._contradicted_s = self._contradicted_s + elapsed_s if self.is_contradicted else 0.0

    def _lower_error(self, seen: Belief) -> None:
        if not self.is_lost:
            error_m = fitting.ground_error_m(self.camera, seen.plus(self.station.belief), self._in_view)
            self.error_m = min(self.error_m, error_m)
