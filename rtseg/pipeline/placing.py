"""Puts a frame's people and ball on the pitch."""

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
from rtseg.core.geometry import heights
from rtseg.core.homography import local_scales, transform
from rtseg.core.results import TrackedObject
from rtseg.core.spaces import Space
from rtseg.network.model import load_model
from rtseg.network.pitch_heads import CALIBRATION
from rtseg.pipeline.scene import Observation, Scene
from rtseg.pipeline.settings import Settings
from rtseg.track.positions import FOOT_DEVIATIONS, Walkers, feet_of
from rtseg.track.rolling import BALL_RADIUS_M, RollingBall
from rtseg.video.frame import Frame

EDGE_SHARE = 0.003  # of the picture's height: a box that ends this near its edge is cut off there
MAX_BEYOND_LINES_M = 15.0  # further out lie the stands, which are not level with the pitch
MIN_GROUND_SHARE = 0.05
MIN_ON_PITCH_SHARE = 0.3  # of the people
MAX_SPREAD_M = 2.5  # so near the horizon, a pixel says nothing of the distance
PERSON_HEIGHTS_M, MIN_PEOPLE_JUDGED = (1.2, 2.5), 3


def is_person(found: TrackedObject) -> bool:
    return not is_ball(found.class_name) and found.class_name != str(Label.UNKNOWN)


def whole_people(objects: list[TrackedObject], picture: Space) -> list[TrackedObject]:
    """Those who are seen down to their feet."""
    bottom = picture.corner[1] + picture.extent[1] * (1 - EDGE_SHARE)
    return [found for found in objects if is_person(found) and found.state == "seen" and found.y + found.h < bottom]


def boxes_of(objects: list[TrackedObject]) -> np.ndarray:
    return np.array([found.box for found in objects]).reshape(-1, 4)


def metres_off_pitch(boxes: np.ndarray, seen: Observation) -> np.ndarray:
    """How far beyond the lines each person stands, for boxes in input pixels. It is 0 where that is not known."""
    to_pitch, size = seen.calibration.to_pitch, seen.calibration.pitch_size
    if to_pitch is None or size is None or not len(boxes):
        return np.zeros(len(boxes))
    places = transform(to_pitch, feet_of(seen.spaces.input_to_displayed.boxes(boxes)))
    beyond = np.clip(np.nan_to_num((np.abs(places) - np.divide(size, 2)).max(1)), 0, MAX_BEYOND_LINES_M)
    # A camera that puts nearly everybody off the pitch is the likelier thing to be wrong.
    return np.asarray(beyond * ((beyond == 0).mean() >= MIN_ON_PITCH_SHARE))


def _shows_play(scene: Scene) -> bool:
    """Whether a picture with no pitch that can be placed is still a close-up of the match."""
    if scene.ground is None:
        return any(map(is_person, scene.objects))
    return bool(scene.ground[::4, ::4].mean() > MIN_GROUND_SHARE)


def _heights_m(projection: np.ndarray, to_pitch: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Of the people in these boxes, if they stand on the ground."""
    feet = np.column_stack([boxes[:, ::2].mean(1), boxes[:, 3]])
    lifted = transform(to_pitch, feet) @ projection[:, :2].T + projection[:, 3]
    return (lifted[:, 1] - boxes[:, 1] * lifted[:, 2]) / (projection[1, 2] - boxes[:, 1] * projection[2, 2])


class Placer:
    """It takes each frame after the trackers."""

    def __init__(self) -> None:
        self._fix = -1
        self._has_true_scale = True  # as the shot's people last showed

    def place(self, scene: Scene, seen: Observation) -> Calibration:
        """Give the scene's objects their positions. Returns the frame's calibration, now tested against its people."""
        people = whole_people(scene.objects, seen.spaces.picture)
        self._has_true_scale |= seen.motion.is_cut
        calibration = self._judged_by_people(seen.calibration, boxes_of(people))
        scene.objects = self._placed(scene.objects, people, calibration, float(seen.picture.time))
        return calibration if calibration.view else replace(calibration, view="other" if _shows_play(scene) else "none")

    def _judged_by_people(self, calibration: Calibration, boxes: np.ndarray) -> Calibration:
        """A small pitch can be marked like a full one, but then its people come out as giants."""
        if calibration.projection is None or calibration.to_pitch is None or calibration.is_marked:
            return calibration
        if len(boxes) >= MIN_PEOPLE_JUDGED:
            height_m = np.median(np.nan_to_num(_heights_m(calibration.projection, calibration.to_pitch, boxes)))
            self._has_true_scale = bool(PERSON_HEIGHTS_M[0] < height_m < PERSON_HEIGHTS_M[1])
        return calibration if self._has_true_scale else Calibration("other")

    def _placed(
        self, objects: list[TrackedObject], people: list[TrackedObject], calibration: Calibration, time_s: float
    ) -> list[TrackedObject]:
        if calibration.to_pitch is None or calibration.pitch_size is None:
            return objects
        if calibration.fix != self._fix:
            self._fix, self._walkers, self._ball = calibration.fix, Walkers(), RollingBall()
        to_pitch, reach = calibration.to_pitch, np.divide(calibration.pitch_size, 2) + MAX_BEYOND_LINES_M
        boxes = boxes_of(people)
        feet = feet_of(boxes)
        places = transform(to_pitch, feet)
        spreads = local_scales(to_pitch, feet) * (np.maximum(heights(boxes), 1)[:, None, None] * FOOT_DEVIATIONS)
        kept = np.flatnonzero((np.abs(places) < reach).all(1) & (np.abs(spreads) < MAX_SPREAD_M).all((1, 2)))
        self._walkers.update([people[index].track_id for index in kept], places[kept], spreads[kept], time_s)

        def placed(found: TrackedObject) -> TrackedObject:
            if walker := self._walkers.by_track.get(found.track_id):
                x, y = walker.place_at(time_s)
                return replace(found, pitch_x=x, pitch_y=y, speed_m_s=walker.speed_m_s)
            if is_ball(found.class_name) and found.state == "seen":
                return self._placed_ball(found, calibration, to_pitch, reach, places[kept], time_s)
            return found

        return [placed(found) for found in objects]

    def _placed_ball(
        self,
        ball: TrackedObject,
        calibration: Calibration,
        to_pitch: np.ndarray,
        reach: np.ndarray,
        people: np.ndarray,
        time_s: float,
    ) -> TrackedObject:
        centre = np.array([ball.centre])
        behind, scales = transform(to_pitch, centre)[0], local_scales(to_pitch, centre)[0]
        if not (np.abs(behind) < reach).all():
            return ball
        # A metre of height takes as many pixels as a metre across the line of sight, the shortest way over the ground.
        lift = -scales[:, 1] / np.linalg.svd(scales, compute_uv=False)[1]
        if place := self._ball.update(time_s, behind - BALL_RADIUS_M * lift, lift, people):
            return replace(ball, pitch_x=place.x, pitch_y=place.y, speed_m_s=place.speed_m_s)
        return ball


def compile_kernels(frame: Frame) -> None:
    rehearse(Picture.of(frame, (1.0, 0.5)))
    walkers = Walkers()
    for time_s in (0, 0.1):
        walkers.update([1], np.zeros((1, 2)), np.eye(2)[None], time_s)


def open_placer(
    engines: Engines, main: Engine, settings: Settings, frame_size: tuple[int, int]
) -> Callable[[], tuple[Calibrator, Placer]]:
    """Load the pitch network beside `main`, and give a way to make a `Calibrator` and a `Placer` that know nothing."""
    size, landmarks = cast(PitchSize | None, settings.pitch), cast(Landmarks | None, settings.landmarks)
    check_inside(landmarks or (), frame_size)
    model = load_model(settings.pitch_model, CALIBRATION)
    engine = engines.open_beside(main, model, Shapes(model.input_size))
    return lambda: (Calibrator(engine, size, landmarks), Placer())
