"""Where the network looks again for the ball, and what that changes."""

import numpy as np
import pytest
from helpers import balls

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Shapes
from rtseg.core.spaces import FrameSpaces, Region, Space
from rtseg.detect.ball import merge_looks
from rtseg.network.model import load_model
from rtseg.pipeline.looks import region_around
from rtseg.pipeline.second_look import SecondLook, first_places, places_in_doubt

INPUT = Space.displayed((1920, 1088)).resized((960, 544))
CLOSER = INPUT.cropped(Region(276, 176, 48, 48)).resized((96, 96))  # around (300, 200)


@pytest.mark.parametrize(
    ("candidates", "expected", "places"),
    [
        ([], None, []),
        ([(50, 60, 0.9), (700, 60, 0.5)], None, [(50, 60)]),
        ([], (300, 200), [(300, 200)]),
        ([(305, 200, 0.8), (700, 60, 0.5)], (300, 200), []),
        ([(700, 60, 0.9), (305, 200, 0.8)], (300, 200), [(700, 60)]),
        ([(700, 60, 0.5), (800, 60, 0.4), (305, 200, 0.2)], (300, 200), [(300, 200), (700, 60)]),
    ],
)
def test_it_looks_only_where_that_could_change_the_outcome(candidates, expected, places):
    assert [tuple(place) for place in places_in_doubt(balls(*candidates), expected)] == places


def test_a_first_frame_is_searched_at_the_feet_of_far_people_too():
    people = np.array([[100, 100, 110, 130], [295, 170, 305, 200], [500, 100, 560, 300.0]])
    assert np.allclose(first_places(balls((302, 200, 0.5)), people), [(302, 200), (105, 130)], atol=2)


@pytest.mark.parametrize(
    ("point", "corner"), [((501, 300), (452, 252)), ((-30, 5), (0, 0)), ((1279, 719), (1182, 622))]
)
def test_a_region_stays_inside_the_picture_on_an_even_corner(point, corner):
    assert region_around(point, (96, 96), Space.displayed((1279, 719))) == (*corner, 96, 96)


def merged(first, closer):
    found = merge_looks(balls(*first), INPUT, balls(*closer), CLOSER)
    return np.c_[found["position"], found["probability"]].round(3).tolist()


def test_the_surer_look_counts_more_and_the_closer_one_places_the_ball():
    assert (
        merged([(301, 200, 0.2)], [(48, 48, 0.8)]) == merged([(301, 200, 0.8)], [(48, 48, 0.2)]) == [[300, 200, 0.65]]
    )


def test_what_only_one_look_sees_is_doubted_and_what_lies_elsewhere_is_left_alone():
    found = merged([(700, 60, 0.4), (290, 200, 0.4)], [(68, 48, 0.8)])
    assert found == [[700, 60, 0.4], [310, 200, 0.6], [290, 200, 0.3]]


def test_the_rim_of_a_look_adds_nothing_and_a_near_ball_is_not_judged():
    near = balls((300, 200, 0.9))
    near["size"] = 30
    assert np.array_equal(merge_looks(near, INPUT, balls((2, 48, 0.9), (50, 50, 0.9)), CLOSER), near)


def test_the_network_finds_the_real_ball_from_a_place_beside_it(sample_results):
    result, model, engines = sample_results[10], load_model("soccer"), Engines()
    frame, size = result.picture, model.input_size_for(result.picture.size)
    spaces = FrameSpaces.of(frame.size, Region(0, 0, *frame.size), frame.size, size)
    main = engines.open(model, Shapes(size, frame_size=frame.size, luma_shares=frame.luma_shares), "auto", "auto")
    second_look, place = (
        SecondLook(engines, main, model, spaces),
        spaces.displayed.to(spaces.input).points(result.ball.centre),
    )
    (region,) = second_look.regions([place + (7, -5)], spaces)
    best = np.sort(second_look.judge(balls(), region, frame, spaces), order="probability")[-1]
    assert best["probability"] > 0.3
    assert best["position"] == pytest.approx(place, abs=2)
