"""Seeded property tests: the people trackers' kernels against plain versions."""

import numpy as np
import pytest

from rtseg.core.box_kernels import area, intersection
from rtseg.core.geometry import areas, centres, intersections, sides
from rtseg.core.homography import local_scales, transform
from rtseg.detect.kits import KIT_SIZE, LOOK_SIZE, remove_skylight
from rtseg.detect.people import DETECTION
from rtseg.track import motion_filter
from rtseg.track.association import CENTRE_NOISE, noise_factor, step_costs
from rtseg.track.kit_clusters import BY_COLOUR, DRESS_SIZE
from rtseg.track.looks import LookMetric, unlikeness
from rtseg.track.people import TRACK
from rtseg.track.team_votes import NEITHER, vote


@pytest.fixture(params=range(6))
def rng(request):
    return np.random.default_rng(request.param)


def scattered(rng, dtype, count=12):
    people, corners = np.zeros(count, dtype), rng.uniform(0, 120, (count, 2))
    people["box"] = np.hstack([corners, corners + rng.uniform((10, 30), (30, 70), (count, 2))])
    people["look"], people["visibility"] = rng.normal(0, 0.1, (count, LOOK_SIZE)), rng.uniform(0.1, 1, count)
    return people


def test_single_boxes_agree_with_arrays(rng):
    boxes = scattered(rng, DETECTION)["box"].astype(float)
    assert [area(box) for box in boxes] == pytest.approx(areas(boxes))
    assert np.allclose([[intersection(a, b) for b in boxes] for a in boxes], intersections(boxes, boxes))


def test_unlikeness_is_about_one_for_the_changes_that_were_learned(rng):
    metric, mixing = LookMetric(), rng.normal(0, 0.05, (LOOK_SIZE, LOOK_SIZE)) + 0.3 * np.eye(LOOK_SIZE)
    for _ in range(100):
        metric.learn(rng.normal(size=(100, LOOK_SIZE)) @ mixing)
    changes = (rng.normal(size=(200, LOOK_SIZE)) @ mixing).astype(np.float32)
    found = [unlikeness(change, 0 * change, metric.whitening) for change in changes]
    assert found == pytest.approx(np.square(changes @ metric.whitening.T).sum(1), rel=1e-3)
    assert 0.7 < np.mean(found) < 1.3


def test_the_limit_on_step_costs_drops_no_pair_below_it(rng):
    tracks, people, whitening = scattered(rng, TRACK), scattered(rng, DETECTION), LookMetric().whitening
    tracks["position_variance"] = rng.uniform(0, 0.1, len(tracks))
    limited, whole = (step_costs(tracks, people, whitening, limit) for limit in (9.0, 1e9))
    assert (whole < 9).any() and np.array_equal(np.minimum(limited, 9), np.minimum(whole, 9))


def test_the_filter_is_kalman_s(rng):
    tracks, people, elapsed_s = scattered(rng, TRACK, 1), scattered(rng, DETECTION, 1), rng.uniform(0.01, 0.2)
    root, tracks["velocity"] = rng.normal(0, 0.3, (2, 2)), rng.normal(0, 30, 2)
    covariance, state = root @ root.T, np.vstack([centres(tracks["box"]), tracks["velocity"]])
    tracks["position_variance"], tracks["covariance"], _, tracks["velocity_variance"] = covariance.ravel()
    step = np.array([[1, elapsed_s], [0, 1]])
    noise = elapsed_s * np.diag([motion_filter.POSITION_DRIFT, motion_filter.ACCELERATION])
    state, covariance = step @ state, step @ covariance @ step.T + noise
    gains = covariance[0] / (covariance[0, 0] + CENTRE_NOISE**2 * noise_factor(people["visibility"][0]))

    motion_filter.move_on(tracks, np.eye(2, 3), 1.0, elapsed_s)
    assert np.allclose(centres(tracks["box"]), state[0])
    motion_filter.correct(tracks, np.arange(1), people)
    assert np.allclose(tracks["velocity"], state[1] + gains[1] * (centres(people["box"]) - state[0]), atol=0.01)
    kept = [tracks[field][0] for field in ("position_variance", "covariance", "covariance", "velocity_variance")]
    assert np.allclose(kept, (covariance - np.outer(gains, covariance[0])).ravel(), atol=1e-5)


def test_boxes_move_with_the_camera(rng):
    tracks, zoom, shift = scattered(rng, TRACK), rng.uniform(0.9, 1.1), rng.normal(0, 20, 2)
    wanted = tracks["box"] * zoom + np.tile(shift, 2)
    motion_filter.move_on(tracks, np.c_[zoom * np.eye(2), shift], zoom, 0.04)
    assert np.allclose(tracks["box"], wanted, atol=1e-3)


def test_places_and_paces_follow_the_homography_below_the_horizon(rng):
    tracks, to_pitch = scattered(rng, TRACK), np.vstack([rng.normal(size=(2, 3)), (0, 0.01, -0.9)])
    tracks["velocity"] = rng.normal(0, 30, (len(tracks), 2))
    motion_filter.place(tracks, to_pitch)
    feet, is_placed = centres(tracks["box"]) + sides(tracks["box"]) * (0, 0.5), tracks["is_placed"]
    places, paces = transform(to_pitch, feet), (local_scales(to_pitch, feet) @ tracks["velocity"][..., None])[..., 0]
    assert np.array_equal(is_placed, ~np.isnan(places[:, 0]))
    assert np.allclose(np.c_[tracks["place"], tracks["pace"]][is_placed], np.c_[places, paces][is_placed], rtol=0.01)


def test_skylight_can_be_put_back(rng):
    people = scattered(rng, DETECTION)
    people["darkness"], looks = rng.normal(0, 1, len(people)), people["look"].copy()
    remove_skylight(people, 0.3)
    assert not np.allclose(people["look"], looks, atol=0.01)
    remove_skylight(people, -0.3)
    assert np.allclose(people["look"], looks, atol=1e-4)


def test_a_kit_votes_for_the_team_that_wears_it_and_a_third_for_neither(rng):
    dresses, tracks = rng.normal(0, 0.6, (3, DRESS_SIZE)), scattered(rng, TRACK)
    worn = rng.integers(NEITHER + 1, size=len(tracks))
    tracks["kit"] = tracks["look"][:, :KIT_SIZE] = dresses[worn, :KIT_SIZE] + rng.normal(0, 0.02, tracks["kit"].shape)
    tracks["shows_legs"] = 1
    assert np.array_equal(vote(tracks, dresses[:NEITHER], BY_COLOUR, 0.1, 70.0, 0.04), worn)
    assert np.allclose(tracks["votes"].sum(1), tracks["visibility"])
