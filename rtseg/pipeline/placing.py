"""Puts a frame's people and ball on the pitch."""

import math
import statistics
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Engine, Shapes
from rtseg.camera.calibrator import Calibration, Calibrator
from rtseg.camera.finding import rehearse
from rtseg.camera.landmarks import Landmarks, check_inside
from rtseg.camera.lines import Picture
from rtseg.camera.pitch import PitchSize
from rtseg.core.class_names import is_ball
from rtseg.core.classes import Label
from rtseg.core.geometry import centres
from rtseg.core.homography import inverse, transform, transform_point
from rtseg.core.jit import kernel
from rtseg.core.results import TrackedObject
from rtseg.core.spaces import Space
from rtseg.network.model import load_model
from rtseg.network.pitch_heads import CALIBRATION
from rtseg.pipeline.scene import Observation, Scene
from rtseg.pipeline.settings import Settings
from rtseg.track.association import BODY_M
from rtseg.track.positions import Place, Walkers, feet_of, footings_of
from rtseg.track.rolling import BALL_RADIUS_M, RollingBall
from rtseg.video.frame import Frame

EDGE_SHARE = 0.003  # of the picture's height: a box that ends this near its edge is cut off there
MAX_BEYOND_LINES_M = 15.0  # further out lie the stands, which are not level with the pitch
MIN_GROUND_SHARE = 0.05
MIN_ON_PITCH, MIN_ON_PITCH_SHARE = 5, 0.3  # of the people. Either will do, as a stand in view holds any number.
PERSON_HEIGHTS_M, MIN_PEOPLE_JUDGED = (1.2, 2.5), 3


def is_person(found: TrackedObject) -> bool:
    return not is_ball(found.class_name) and found.class_name != str(Label.UNKNOWN)


def whole_people(objects: list[TrackedObject], picture: Space) -> list[TrackedObject]:
    """Those who are seen down to their feet."""
    bottom = picture.corner[1] + picture.extent[1] * (1 - EDGE_SHARE)
    return [found for found in objects if is_person(found) and found.state == "seen" and found.y + found.h < bottom]


def boxes_of(objects: list[TrackedObject]) -> np.ndarray:
    return np.array([found.box for found in objects], float).reshape(-1, 4)


def beyond_lines(places: np.ndarray, pitch_size: tuple[float, float]) -> np.ndarray:
    """For (n, 2) places, in metres. It is negative on the pitch."""
    return np.asarray((np.abs(places) - np.divide(pitch_size, 2)).max(1))


def metres_off_pitch(people: np.ndarray, seen: Observation) -> np.ndarray:
    """How far beyond the lines each of these detections stands. It is 0 where that is not known."""
    to_pitch, projection, size = seen.calibration.to_pitch, seen.calibration.projection, seen.calibration.pitch_size
    if to_pitch is None or size is None or not len(people):
        return np.zeros(len(people))
    boxes, is_cut_off = seen.spaces.input_to_displayed.boxes(people["box"]), people["shows_legs"] == 0
    places = transform(to_pitch, feet_of(boxes))
    if projection is not None and is_cut_off.any():  # a coach at the picture's foot is placed by his head
        at_head_height = projection @ [[1, 0, 0], [0, 1, 0], [0, 0, -BODY_M], [0, 0, 1]]
        heads = np.column_stack([centres(boxes)[:, 0], boxes[:, 1]])
        places[is_cut_off] = transform(inverse(at_head_height), heads[is_cut_off])
    beyond = np.fmin(np.fmax(beyond_lines(places, size), 0), MAX_BEYOND_LINES_M)
    # A camera that puts nearly everybody off the pitch is the likelier thing to be wrong.
    return np.asarray(beyond * (np.count_nonzero(beyond == 0) >= min(MIN_ON_PITCH, MIN_ON_PITCH_SHARE * len(beyond))))


def _shows_play(scene: Scene) -> bool:
    """Whether a picture with no pitch that can be placed is still a close-up of the match."""
    if scene.ground is None:
        return any(map(is_person, scene.objects))
    return bool(scene.ground[::4, ::4].mean() > MIN_GROUND_SHARE)


@kernel
def _heights_m(projection: np.ndarray, to_pitch: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Of the people in these boxes, if they stand on the ground."""
    heights = np.empty(len(boxes))
    for index in range(len(boxes)):
        top, bottom = boxes[index, 1], boxes[index, 3]
        x, y, _, _, _, _ = transform_point(to_pitch, (boxes[index, 0] + boxes[index, 2]) / 2, bottom)
        depth = projection[2, 0] * x + projection[2, 1] * y + projection[2, 3]
        heights[index] = (bottom - top) * depth / (projection[1, 2] - top * projection[2, 2])
    return heights


class Placer:
    """It takes each frame after the trackers."""

    def __init__(self) -> None:
        self._fix = -1
        self._has_true_scale = True  # as the shot's people last showed

    def place(self, scene: Scene, seen: Observation) -> Calibration:
        """Give the scene's objects their positions. Returns the frame's calibration, now tested against its people."""
        people = whole_people(scene.objects, seen.spaces.picture)
        boxes = boxes_of(people)
        self._has_true_scale |= seen.motion.is_cut
        calibration = self._judged_by_people(seen.calibration, boxes)
        scene.objects = self._placed(scene.objects, people, boxes, calibration, float(seen.picture.time))
        return calibration if calibration.view else replace(calibration, view="other" if _shows_play(scene) else "none")

    def _judged_by_people(self, calibration: Calibration, boxes: np.ndarray) -> Calibration:
        """A small pitch can be marked like a full one, but then its people come out as giants."""
        if calibration.projection is None or calibration.to_pitch is None or calibration.is_marked:
            return calibration
        if len(boxes) >= MIN_PEOPLE_JUDGED:
            height_m = statistics.median(_heights_m(calibration.projection, calibration.to_pitch, boxes).tolist())
            self._has_true_scale = PERSON_HEIGHTS_M[0] < height_m < PERSON_HEIGHTS_M[1]
        return calibration if self._has_true_scale else Calibration("other")

    def _placed(
        self,
        objects: list[TrackedObject],
        people: list[TrackedObject],
        boxes: np.ndarray,
        calibration: Calibration,
        time_s: float,
    ) -> list[TrackedObject]:
        if calibration.to_pitch is None or calibration.pitch_size is None:
            return objects
        if calibration.fix != self._fix:
            self._fix, self._walkers, self._ball = calibration.fix, Walkers(), RollingBall()
        to_pitch, (length_m, width_m) = calibration.to_pitch, calibration.pitch_size
        reach = length_m / 2 + MAX_BEYOND_LINES_M, width_m / 2 + MAX_BEYOND_LINES_M
        footings = footings_of(np.array([found.track_id for found in people], np.int64), boxes, to_pitch, reach)
        places = self._walkers.update(footings, time_s)

        def placed(found: TrackedObject) -> TrackedObject:
            place = places.get(found.track_id)
            if not place and is_ball(found.class_name) and found.state == "seen":
                place = self._ball_place(found, to_pitch, reach, footings, time_s)
            return replace(found, pitch_x=place.x, pitch_y=place.y, speed_m_s=place.speed_m_s) if place else found

        return [placed(found) for found in objects]

    def _ball_place(
        self, ball: TrackedObject, to_pitch: np.ndarray, reach: tuple[float, float], footings: np.ndarray, time_s: float
    ) -> Place | None:
        x, y, x_by_u, x_by_v, y_by_u, y_by_v = transform_point(to_pitch, *map(float, ball.centre))
        if abs(x) >= reach[0] or abs(y) >= reach[1]:
            return None
        # A metre of height takes as many pixels as a metre across the line of sight, the shortest way over the ground.
        # That is the lesser singular value of the scales.
        pixel_m = abs(math.hypot(x_by_u + y_by_v, x_by_v - y_by_u) - math.hypot(x_by_u - y_by_v, x_by_v + y_by_u)) / 2
        lift = -x_by_v / pixel_m, -y_by_v / pixel_m
        place = x - BALL_RADIUS_M * lift[0], y - BALL_RADIUS_M * lift[1]
        return self._ball.update(time_s, place, lift, footings["place"].tolist())


def compile_kernels(frame: Frame) -> None:
    rehearse(Picture.of(frame, (1.0, 0.5)))
    nobody, to_pitch = boxes_of([]), np.eye(3)
    transform_point(to_pitch, 0.0, 0.0)
    _heights_m(np.eye(3, 4), to_pitch, nobody)
    Walkers().update(footings_of(np.empty(0, np.int64), nobody, to_pitch, (0.0, 0.0)), 0.0)


def open_placer(
    engines: Engines, main: Engine, settings: Settings, frame_size: tuple[int, int]
) -> Callable[[], tuple[Calibrator, Placer]]:
    """Load the pitch network beside `main`, and give a way to make a `Calibrator` and a `Placer` that know nothing."""
    size, landmarks = cast(PitchSize | None, settings.pitch), cast(Landmarks | None, settings.landmarks)
    check_inside(landmarks or (), frame_size)
    model = load_model(settings.pitch_model, CALIBRATION)
    engine = engines.open_beside(main, model, Shapes(model.input_size))
    return lambda: (Calibrator(engine, size, landmarks), Placer())
