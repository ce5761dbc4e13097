"""Follows one shot's camera from frame to frame, by the picture's motion and the painted lines."""

import math

import numpy as np

from rtseg.camera import fitting, lines, pinhole
from rtseg.camera.fitting import Belief
from rtseg.camera.lines import Paint, Picture
from rtseg.camera.pinhole import PIXEL
from rtseg.camera.pitch import MARKING_POINTS, Marking
from rtseg.camera.station import Station
from rtseg.core.homography import inverse, transform
from rtseg.core.jit import kernel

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
LEARN_EVERY_S = 0.2
FROM_AFAR = (32.0, 16.0, 8.0, 4.0, 2.0, 1.0)  # leniencies
CLEAR_GAIN = 0.1  # in support
END_SHIFTS_M = np.arange(-5, 3.1, 0.5)
MIN_END_PROBES = 25
_IS_AT_AN_END = ~np.isin(MARKING_POINTS["marking"], (Marking.HALFWAY_LINE, Marking.CENTRE_CIRCLE, Marking.TOUCHLINE))
END_POINTS, MIDFIELD_POINTS = MARKING_POINTS[_IS_AT_AN_END], MARKING_POINTS[~_IS_AT_AN_END]
ON_TRIPOD = np.where(np.arange(pinhole.PARAMETERS) < pinhole.BEND, 1.0, 1e-4)  # deviations: it only turns and zooms
FLATTENING_STEPS = 2
SCALE_DAMPING = 1 + 1e-9 * np.eye(9)  # a homography's scale is free, and is left as it is


def on_paint(camera: np.ndarray, picture: Picture, prior: Belief, others: np.ndarray) -> tuple[np.ndarray, Paint]:
    """Pull a camera that is a few pixels off onto the lines. `others` are constraints that hold what they do not."""
    for reach in FIRST_REACHES:
        paint = lines.find_paint(camera, picture, reach)
        camera = fitting.fit(camera, fitting.joined(paint.constraints, others), prior, (4.0, 2.0, 1.0))
    return camera, paint


@kernel
def _misfit(to_ground: np.ndarray, in_view: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """How many metres a homography is off, on average, and the normal equations for the change that mends it."""
    distances, information, wanted, slopes = 0.0, np.zeros((9, 9)), np.zeros(9), np.zeros((2, 9))
    for index in range(len(in_view)):
        seen = in_view[index, 1, 0], in_view[index, 1, 1], 1.0
        depth, squared = to_ground[2, 0] * seen[0] + to_ground[2, 1] * seen[1] + to_ground[2, 2], 0.0
        for axis in range(2):
            place = (to_ground[axis, 0] * seen[0] + to_ground[axis, 1] * seen[1] + to_ground[axis, 2]) / depth
            miss = in_view[index, 0, axis] - place
            squared += miss * miss
            for term in range(3):
                slopes[axis, 3 * axis + term], slopes[axis, 6 + term] = seen[term] / depth, -place * seen[term] / depth
            for row in range(9):
                wanted[row] += slopes[axis, row] * miss
                for column in range(9):
                    information[row, column] += slopes[axis, row] * slopes[axis, column]
        distances += np.sqrt(squared)
    return distances / len(in_view), information, wanted


def _centre_m(in_view: np.ndarray) -> np.ndarray:
    return np.add.reduce(in_view[:, 0]) / len(in_view)


def _width_m(camera: np.ndarray, in_view: np.ndarray) -> float:
    """Across the picture's longer side, at the middle of the pitch in view."""
    return 2 * math.dist(camera[pinhole.POSITION], (*_centre_m(in_view), 0)) / math.exp(camera[pinhole.LOG_FOCAL])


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
        return _centre_m(self._in_view)

    def flattened(self) -> tuple[np.ndarray, float]:
        """The nearest homography over the pitch in view, and the metres that it is off: it cannot bend like a lens."""
        to_ground = inverse(pinhole.projection(self.camera)[:, [0, 1, 3]])
        for _ in range(FLATTENING_STEPS if len(self._in_view) >= 2 * GRID else 0):
            _, information, wanted = _misfit(to_ground, self._in_view)
            to_ground = to_ground + fitting.solve(information * SCALE_DAMPING, wanted).reshape(3, 3)
        return inverse(to_ground), _misfit(to_ground, self._in_view)[0]

    def update(self, picture: Picture, motion: np.ndarray, elapsed_s: float) -> None:
        """`motion` is (3, 3), and takes lens coordinates from the last update's frame to this one."""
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
