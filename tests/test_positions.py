"""People's and the ball's places on the pitch, from exact boxes and a known camera."""

import numpy as np
import pytest

from rtseg import Label, TrackedObject
from rtseg.camera import pinhole
from rtseg.camera.calibrator import Calibration
from rtseg.camera.pitch import STANDARD_SIZE
from rtseg.core.spaces import Space
from rtseg.pipeline.placing import Placer, boxes_of, whole_people

PICTURE = Space.displayed((1920, 1080))
PROJECTION = np.array([[960, 0, 960], [0, 960, 540], [0, 0, 1]]) @ pinhole.projection(
    np.array([0, 0.24, 0, 1.0, 0, 0, 58, -15, 52.5, 34])
)
CALIBRATION = Calibration("main", PROJECTION[:, [0, 1, 3]], PROJECTION, STANDARD_SIZE)


def pixel(x, y, height=0.0):
    u, v, depth = PROJECTION @ (x, y, -height, 1)
    return np.array([u, v]) / depth


def person(x, y, stray=(0, 0), height_m=1.8):
    (u, v), top = pixel(x, y) + stray, pixel(x, y, height_m)[1]
    return TrackedObject(1, Label.TEAM_A, u - 12, top, 24, (v - top) / 0.98, 0.9, "seen")


def ball(x, y, height=0.0):
    return TrackedObject(2, Label.BALL, *(pixel(x, y, height + 0.11) - 5), 10, 10, 0.9, "seen")


def placed(frames, fps=25):
    placer, firsts = Placer(), []
    for n, seen in enumerate(frames):
        people = whole_people(seen, PICTURE)
        firsts.append(placer._placed(seen, people, boxes_of(people), CALIBRATION, n / fps)[0])
    return firsts


@pytest.mark.parametrize("fps", [10, 25, 60])
@pytest.mark.parametrize("velocity", [(0, 0), (1.5, 0), (4, 3), (0, -7)])
def test_speeds_are_true_despite_jitter(fps, velocity):
    random = np.random.default_rng(0)
    path = np.outer(np.arange(3 * fps) / fps, velocity) - (5, 0)
    track = placed([[person(*place, random.normal(0, 1.2, 2))] for place in path], fps)
    assert track[0].speed_m_s is None
    assert np.mean([found.speed_m_s for found in track[fps:]]) == pytest.approx(np.hypot(*velocity), abs=0.25)
    assert np.abs([(found.pitch_x, found.pitch_y) for found in track] - path)[fps:].max() < 0.4


def test_a_track_that_jumps_to_somebody_else_gives_no_sprint():
    track = placed([[person(0, 0)]] * 30 + [[person(6, 0)]] * 30)
    assert max(found.speed_m_s or 0 for found in track) < 1
    assert track[-1].pitch_x == pytest.approx(6, abs=0.1)


def test_somebody_cut_off_at_the_knees_has_no_position():
    assert placed([[TrackedObject(1, Label.TEAM_A, 900, 1000, 40, 80, 0.9, "seen")]])[0].pitch_x is None


def test_a_rolling_ball_has_its_place_and_speed():
    last = placed([[ball(-5 + 8 * t, 6 * t)] for t in np.arange(20) / 25])[-1]
    assert (last.pitch_x, last.pitch_y, last.speed_m_s) == pytest.approx((1.08, 4.56, 10), abs=0.1)


@pytest.mark.parametrize("velocity", [(12, 0), (0, 12), (0, -12), (0, 0)])
def test_a_ball_in_flight_has_no_position(velocity):
    flight = [[ball(*np.multiply(velocity, t - 1), 9 * t - 4.9 * t * t)] for t in np.arange(45) / 25]
    assert all(found.pitch_x is None for found in placed(flight))


def test_a_camera_that_makes_giants_of_the_players_is_withdrawn():
    placer = Placer()
    for height_m, is_kept in ((1.8, True), (3.0, False)):
        boxes = boxes_of([person(x, x, height_m=height_m) for x in range(-8, 8, 3)])
        assert (placer._judged_by_people(CALIBRATION, boxes).homography is not None) == is_kept
