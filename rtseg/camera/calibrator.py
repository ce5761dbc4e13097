"""Gives each frame its place on the pitch, or none. The network finds the camera, and then only checks it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from rtseg.backends.engine import Engine
from rtseg.camera import pinhole
from rtseg.camera.finding import Finder
from rtseg.camera.following import GOOD_SUPPORT, SURE_SUPPORT, Follower
from rtseg.camera.landmarks import Landmarks, homography_of
from rtseg.camera.lines import Picture
from rtseg.camera.marked import MarkedCamera
from rtseg.camera.motion import Motion
from rtseg.camera.pitch import PitchSize
from rtseg.camera.sighting import Sighting, read_sighting
from rtseg.camera.station import stands_like_main
from rtseg.core.homography import inverse
from rtseg.core.results import View
from rtseg.core.spaces import FrameSpaces, Space
from rtseg.video.frame import Frame

MAX_ERROR_M = 1.2  # as the fit itself expects; a frame less sure than this is not placed
MAX_MARKED_ERROR_M = 2.0
MAX_BEND_ERROR_M = 0.8  # that a homography leaves of a bending lens
# The network looks again after this share of the time that it has been failing, within these bounds.
PATIENCE_SHARE, LOOK_WAITS_S = 0.3, (0.1, 1.0)
NO_PITCH_WAIT_FACTOR = 2.0
# A camera with good support is fitted to the paint this often, or when the picture has moved this far. The motion
# alone carries it meanwhile, which is a little off for lack of perspective.
FIT_EVERY_S, MAX_CARRY = 0.11, 12 * pinhole.PIXEL
# While the camera is followed, the network checks it this often: with less support than is sure, and with more.
# Each check that it passes doubles the wait, until its support or the motion is in doubt.
CHECK_WAITS_S, MAX_CHECK_WAIT_S = (1.0, 3.0), 8.0
WELL_EXPLAINED, BADLY_EXPLAINED = 0.9, 0.4  # shares of the markings that it then sees


@dataclass(frozen=True)
class Calibration:
    """What is known of one frame's camera. Matrices give displayed pixels, and are None if it is not placed.

    Attributes:
        view: None if the camera was not recognised, which leaves another angle or no pitch.
        homography: (3, 3), from pitch metres.
        projection: (3, 4), from x, y and z, which points into the ground. Landmarks alone do not give one.
        pitch_size: As given, or as estimated so far.
        fix: Goes up whenever the camera is found anew, when positions may jump.
        is_marked: Whether a user's landmarks vouch for it.
    """

    view: View | None = None
    homography: np.ndarray | None = None
    projection: np.ndarray | None = None
    pitch_size: PitchSize | None = None
    fix: int = 0
    is_marked: bool = False

    @cached_property
    def to_pitch(self) -> np.ndarray | None:
        """(3, 3), from displayed pixels to pitch metres."""
        return None if self.homography is None else inverse(self.homography)

    def moved(self, motion: np.ndarray) -> "Calibration":
        """After the picture has moved by this (3, 3) matrix."""
        homography, projection = (None if old is None else motion @ old for old in (self.homography, self.projection))
        return replace(self, homography=homography, projection=projection)


UNPLACED = Calibration()


class _Lens(NamedTuple):
    """Matrices between lens coordinates and displayed or input pixels, and the picture's half size in the former."""

    to_pixels: np.ndarray
    from_pixels: np.ndarray
    to_input: np.ndarray
    from_input: np.ndarray
    extent: tuple[float, float]


@cache
def _lens(picture: Space, displayed: Space) -> _Lens:
    """`picture` is in input pixels."""
    unit = max(picture.extent) / 2
    x, y = np.add(picture.corner, np.divide(picture.extent, 2))
    to_pixels = np.array([[unit, 0, x], [0, unit, y], [0, 0, 1]])
    to_input = displayed.to(picture).matrix @ to_pixels
    extent = picture.extent[0] / 2 / unit, picture.extent[1] / 2 / unit
    return _Lens(to_pixels, inverse(to_pixels), to_input, inverse(to_input), extent)


def _travel(motion: np.ndarray) -> float:
    """About the furthest that a point of the picture moves, in lens coordinates."""
    (zoom, roll, right), (_, _, down), _ = motion.tolist()
    return float(abs(zoom - 1) + abs(roll) + max(abs(right), abs(down)))


class Calibrator:
    """It takes the frames in order, and needs nothing from later steps, so it may run ahead of them."""

    def __init__(self, engine: Engine, size: PitchSize | None, landmarks: Landmarks | None) -> None:
        self._engine, self._size, self._landmarks, self._finder = engine, size, landmarks, Finder(size)
        self._has_markings = size is None or size.has_full_markings
        self._marked: MarkedCamera | None = None
        self._fix = 0
        self._fitted = UNPLACED  # in the last frame that was looked at
        self._moved, self._elapsed_s = np.eye(3), 0.0  # since then
        self._start_shot()

    def _start_shot(self) -> None:
        self._follower: Follower | None = None
        self._view: View | None = None
        self._failing_s = self._wait_s = self._unchecked_s = 0.0
        self._trusted_s = 0.0  # how long the checks that it has passed let it go without one
        if self._marked:
            self._marked.homography = None

    def update(self, frame: Frame, spaces: FrameSpaces, motion: Motion) -> Calibration:
        lens, step = _lens(spaces.input, spaces.displayed), np.eye(3)
        step[:2] = motion.matrix
        self._moved = lens.from_input @ step @ lens.to_input @ self._moved
        self._elapsed_s += motion.elapsed_s
        self._trusted_s *= motion.is_sure
        if motion.is_cut:
            self._start_shot()
        elif motion.is_sure and self._can_be_carried():
            return self._fitted.moved(lens.to_pixels @ self._moved @ lens.from_pixels)
        try:
            self._fit(frame, lens, self._moved, self._elapsed_s)
            self._fitted = self._answer(lens.to_pixels)
        except np.linalg.LinAlgError:  # a fit ran wild, which is one more way of failing its test
            self._follower, self._fitted = None, UNPLACED
        self._moved, self._elapsed_s = np.eye(3), 0.0
        return self._fitted

    def _can_be_carried(self) -> bool:
        is_held = self._follower is not None and self._follower.support > GOOD_SUPPORT
        return is_held and self._elapsed_s < FIT_EVERY_S and _travel(self._moved) < MAX_CARRY

    def _fit(self, frame: Frame, lens: _Lens, moved: np.ndarray, elapsed_s: float) -> None:
        picture = Picture.of(frame, lens.extent)
        if self._follower:
            self._follower.update(picture, moved, elapsed_s)
            self._follower = None if self._follower.is_lost else self._follower
        if self._marked:
            self._marked.carry(moved)
        elif self._landmarks:
            places = np.array(self._landmarks)[:, :2]
            self._marked = MarkedCamera(lens.from_pixels @ homography_of(self._landmarks), places, frame.planes[0])
        self._failing_s, self._wait_s = self._failing_s + elapsed_s, self._wait_s - elapsed_s
        if self._follower and self._follower.error_m < MAX_ERROR_M:
            self._failing_s, self._unchecked_s = 0.0, self._unchecked_s + elapsed_s
            self._trusted_s *= self._follower.support > GOOD_SUPPORT
            wait_s = max(CHECK_WAITS_S[self._follower.support > SURE_SUPPORT], self._trusted_s)
            if self._unchecked_s > wait_s and self._usable_marks() is None:
                self._check(self._follower, frame, picture)
        elif self._wait_s < 1e-3:
            self._look(frame, picture)

    def _usable_marks(self) -> np.ndarray | None:
        return self._marked.homography if self._marked and self._marked.error_m < MAX_MARKED_ERROR_M else None

    def _adopt(self, follower: Follower) -> None:
        self._finder.adopt(follower)
        self._follower, self._fix, self._unchecked_s, self._trusted_s = follower, self._fix + 1, 0.0, 0.0

    def _check(self, follower: Follower, frame: Frame, picture: Picture) -> None:
        """Following can slip onto a neighbouring line, or run on through a cut to a picture of bare grass."""
        waited_s, self._unchecked_s, self._trusted_s = self._unchecked_s, 0.0, 0.0
        sighting = self._sight(frame, picture.extent)
        if sighting is None:
            self._follower = follower if follower.support > GOOD_SUPPORT else None
        elif (explained := sighting.explained(follower.camera)) < WELL_EXPLAINED:
            found = self._finder.find(sighting, picture).follower
            if found and found.support > follower.support and found.error_m < MAX_ERROR_M:
                self._adopt(found)
            elif explained < BADLY_EXPLAINED and follower.support < SURE_SUPPORT:
                self._follower = None
        else:
            self._trusted_s = min(2 * waited_s, MAX_CHECK_WAIT_S)

    def _look(self, frame: Frame, picture: Picture) -> None:
        self._wait_s = float(np.clip(PATIENCE_SHARE * self._failing_s, *LOOK_WAITS_S))
        if self._marked:
            was_lost = self._usable_marks() is None
            self._marked.recognise(frame.planes[0])
            self._fix += was_lost and self._usable_marks() is not None
        found = None
        if self._marked and (marks := self._usable_marks()) is not None:
            found = self._finder.refine(marks, self._marked.places, picture) if self._has_markings else None
        elif self._has_markings and (sighting := self._sight(frame, picture.extent)):
            found, looks_main = self._finder.find(sighting, picture)
            self._view = "main" if looks_main or self._view == "main" else None
        else:
            self._wait_s, self._view = min(NO_PITCH_WAIT_FACTOR * self._wait_s, LOOK_WAITS_S[1]), None
        if found and (not self._follower or found.error_m < self._follower.error_m):
            self._adopt(found)

    def _sight(self, frame: Frame, extent: tuple[float, float]) -> Sighting | None:
        """The network sees the picture in its true shape, between black bars."""
        width, height = self._engine.shapes.input_size
        pixel = max(2 * extent[0] / width, 2 * extent[1] / height)
        columns, rows = (max(2, 2 * round(half / pixel)) for half in extent)
        padded = np.zeros((1, height, width, 3), np.uint8)
        padded[0, (height - rows) // 2 :, (width - columns) // 2 :][:rows, :columns] = frame.rgb((columns, rows))
        return read_sighting(self._engine.run(padded)[0], pixel, extent)

    def _answer(self, to_pixels: np.ndarray) -> Calibration:
        follower, marks = self._follower, self._usable_marks()
        if follower and follower.error_m < MAX_ERROR_M and not follower.is_contradicted:
            (homography, departure_m), camera = follower.flattened(), follower.camera
            is_main = marks is not None or stands_like_main(camera)
            self._view = "main" if is_main else "other"
            if not departure_m < MAX_BEND_ERROR_M and marks is None:
                return Calibration(self._view)
            if is_main:
                self._finder.play_x_m = follower.centre_m[0]
            if self._marked and marks is not None:
                self._marked.hold(homography)
            size = self._size or PitchSize(*(2 * camera[pinhole.HALF_SIZE]).tolist())
            projection = to_pixels @ pinhole.projection(camera)
            return Calibration(self._view, to_pixels @ homography, projection, size, self._fix, marks is not None)
        if marks is not None:
            return Calibration("main", to_pixels @ marks, None, self._finder.likely_size, self._fix, is_marked=True)
        return Calibration(self._view)
