from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import balls

from rtseg import Label
from rtseg.camera import pinhole
from rtseg.camera.calibrator import UNPLACED, Calibration
from rtseg.camera.pitch import STANDARD_SIZE
from rtseg.core.spaces import FrameSpaces, Region
from rtseg.detect.people import DETECTION
from rtseg.detect.soccer import Detections
from rtseg.network.heads import MAX_LEAD, STRIDE
from rtseg.pipeline.placing import metres_off_pitch
from rtseg.pipeline.ruling_out import rule_out_balls, rule_out_goals
from rtseg.pipeline.scene import Observation

SPACES = FrameSpaces.of((1920, 1080), Region(0, 0, 1920, 1080), (1920, 1080), (960, 544))
CELLS = (136, 240)


def looking_right(seed):
    """A main camera that sees the right-hand goal, and a way from metres to input pixels."""
    pan, tilt = np.random.default_rng(seed).normal((0.68, 0.25), 0.02)
    lens = pinhole.projection(np.array([pan, tilt, 0, np.log(2.2), 0, 0, 55, -18, 52.5, 34]))
    projection = np.array([[960, 0, 960], [0, 960, 540], [0, 0, 1]]) @ lens

    def seen_at(x, y, height=0):
        u, v, depth = projection @ (x, y, -height, 1)
        return SPACES.displayed.to(SPACES.input).points((u / depth, v / depth))

    return Calibration("main", projection[:, [0, 1, 3]], projection, STANDARD_SIZE), seen_at


def cell(point):
    return tuple((point[::-1] // STRIDE).astype(int))


@pytest.mark.parametrize("seed", range(3))
def test_a_goal_frame_stays_only_where_there_is_a_goal(seed):
    calibration, seen_at = looking_right(seed)
    background = np.tile(np.float32([-3, -MAX_LEAD, -1, 0]), (*CELLS, 1))
    rule_out_goals(background, UNPLACED, SPACES)
    assert (background.argmax(2) == Label.GOAL_BAR).all()
    rule_out_goals(background, calibration, SPACES)
    for y, height in ((-3.66, 0), (-3.66, 2.44), (3.66, 2.44), (3.66, 0)):
        assert background[cell(seen_at(52.5, y, height))].argmax() == Label.GOAL_BAR
    for place in ((52.5, 15), (41, 0), (45, -34, 1)):
        assert background[cell(seen_at(*place))].argmax() == Label.ADVERTISEMENT
    assert (background.max(2) == 0).all()


def test_with_no_camera_a_post_and_a_frame_stay_but_no_stroke_in_the_grass_or_the_sky():
    winners = np.full(CELLS, Label.GROUND, np.uint8)
    winners[:40] = Label.AUDIENCE
    cv2.line(winners, (30, 34), (30, 48), int(Label.GOAL_BAR), 2)
    cv2.polylines(winners, [np.array([(80, 90), (80, 70), (120, 72), (120, 95)])], False, int(Label.GOAL_BAR), 1)
    expected = winners.copy()
    for start, end in (((160, 122), (168, 135)), ((100, 10), (115, 12))):
        cv2.line(winners, start, end, int(Label.GOAL_BAR), 2)
    winners[95:130, 200:206] = winners[100:, :2] = Label.GOAL_BAR  # lines near the camera, one at the picture's edge
    one_hot = np.eye(4, dtype=np.float32)
    background = np.maximum(2 * one_hot[winners], one_hot[expected]) - 2
    rule_out_goals(background, UNPLACED, SPACES)
    assert np.array_equal(background.argmax(2), expected)
    assert (background.max(2) == 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_only_a_plain_ball_counts_on_the_penalty_spot_and_the_ground_ends_at_the_lines(seed):
    calibration, seen_at = looking_right(seed)
    candidates = balls((*seen_at(41.5, 0), 0.5), (*seen_at(41.5, 0.1), 0.85), (*seen_at(39, 0), 0.3))
    found = Detections(np.zeros(0, DETECTION), candidates, np.ones(CELLS, bool), np.zeros((0, 2)))
    kept = rule_out_balls(found, calibration, SPACES)
    assert kept.balls["probability"].tolist() == [0.85, 0.3]
    assert [kept.ground[cell(seen_at(x, 10))] for x in (45, 52.8, 56)] == [True, True, False]
    (x, y), taker = seen_at(40.5, 0.5), np.zeros(1, DETECTION)
    taker["box"] = x - 5, y - 30, x + 5, y
    assert len(rule_out_balls(replace(found, people=taker), calibration, SPACES).balls) == 3


@pytest.mark.parametrize("spectators", [0, 40])
def test_distances_off_the_pitch_hold_for_somebody_cut_off_and_however_many_watch(spectators):
    calibration, seen_at = looking_right(0)
    places = [(55.5, 10), *[(40, y) for y in range(5)], *[(62.5, 0)] * spectators]
    people = np.zeros(len(places), DETECTION)
    for person, place in zip(people, places, strict=True):
        (x, top), (_, bottom) = seen_at(*place, 1.8), seen_at(*place)
        person["box"], person["shows_legs"] = (x - 5, top, x + 5, bottom), 1
    people["box"][0, 3], people["shows_legs"][0] = people["box"][0, 1] + 10, 0
    off_pitch = metres_off_pitch(people, Observation(None, None, SPACES, None, calibration, True, None))
    assert off_pitch == pytest.approx([3, *[0] * 5, *[10] * spectators], abs=0.4)
