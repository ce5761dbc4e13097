"""Seeded property tests: the kernels of the camera's motion, calibration and positions, against plain versions."""

import cv2
import numpy as np
import pytest

from rtseg.camera import lines, motion, pinhole, sweeps, thumbnails
from rtseg.camera.thumbnails import BLOCK, REACH
from rtseg.core.homography import FAR, local_scales, transform, transform_point
from rtseg.track.positions import FOOT_DEVIATIONS, FORGET_S, Walkers, feet_of, footings_of
from rtseg.video.frame import Frame

TO_PIXELS = np.array([[960, 0, 960], [0, 960, 540], [0, 0, 1]])


@pytest.fixture(params=range(4))
def random(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def camera(random):
    return np.array([random.uniform(-0.6, 0.6), 0.24, 0.01, 1.0, 0, 0, 58, -15, 52.5, 34])


@pytest.fixture
def to_pitch(camera):
    return np.linalg.inv(TO_PIXELS @ pinhole.projection(camera)[:, [0, 1, 3]])


def test_the_motion_is_that_of_the_most_points(random):
    zoom, roll, right, down = wanted = random.normal((1, 0, 0, 0), (0.02, 0.01, 5, 5))
    before = random.uniform(0, 400, (120, 2))
    after = before @ np.array([[zoom, roll], [-roll, zoom]]) + (right, down) + random.normal(0, 0.03, before.shape)
    strays = random.random(120) < 0.55
    after[strays] += random.uniform(2, 9, (strays.sum(), 2))
    pairs = np.hstack([before, after])
    agreeing = motion._consensus(pairs)
    assert np.array_equal(agreeing, np.flatnonzero(~strays))
    assert motion._fit(pairs, agreeing) == pytest.approx(wanted, abs=0.05)
    assert all(len(motion._consensus(pairs[:count])) == 0 for count in (0, 1))


@pytest.mark.parametrize("middle_moves", [True, False])
def test_still_points_are_left_out_only_round_a_moving_middle(random, middle_moves):
    points = motion._grid(272, 480, 160)
    is_moving = (points[:, 0] > 110) == middle_moves
    found = (random.random((len(points), 1)) > 0.1).astype(np.uint8)
    pairs = motion._without_advert(points, points + is_moving[:, None], found, 272, 480)
    assert np.array_equal(pairs[:, :2], points[(found[:, 0] > 0) & (is_moving | (not middle_moves))])


def test_a_pan_is_measured_through_sudden_starts_and_stops(random):
    ground = cv2.GaussianBlur(random.integers(0, 255, (300, 900, 3), np.uint8), (0, 0), 1.5)
    speeds, camera = [0, 1, 1, 14, 14, 15, -9, 0, 20, 0, 20], motion.Camera((960, 544))
    frames = (
        Frame.from_rgb(ground[:272, left:][:, :480].copy(), n, n / 25) for n, left in enumerate(np.cumsum(speeds))
    )
    assert [camera.update(frame).matrix[0, 2] / -2 for frame in frames] == pytest.approx(speeds, abs=0.2)


@pytest.mark.parametrize("shape", [(720, 1280), (1080, 1920), (1081, 1917), (2160, 3840)])
def test_a_thumbnail_lies_where_the_frame_does(shape):
    ramps = np.add.outer(*(np.abs(np.linspace(0, 6, side) % 2 - 1) * 120 for side in shape)).astype(np.uint8)
    wanted = cv2.resize(ramps, (480, 272), interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(thumbnails._shrunk(ramps, (480, 272)), wanted).max() <= 2


def test_each_block_takes_its_best_match_within_reach(random):
    old = random.normal(size=(2 * BLOCK + 2 * REACH, 3 * BLOCK + 2 * REACH)).astype(np.float32)
    shifted = np.lib.stride_tricks.sliding_window_view(old, (2 * BLOCK, 3 * BLOCK))
    new = shifted[1, 3] + random.normal(size=shifted.shape[2:]).astype(np.float32)

    def block_sums(values):
        return values.reshape(-1, 2, BLOCK, 3, BLOCK).sum((2, 4))

    possible = np.sqrt(block_sums(shifted[REACH, REACH] ** 2) * block_sums(new**2))
    wanted = np.minimum(block_sums(shifted * new).max(0), possible).sum() / possible.sum()
    assert thumbnails._matched_share(old, new) == pytest.approx(wanted, abs=1e-3)


def test_a_new_edge_is_found_and_a_stronger_old_one_is_not(random):
    last, now = random.uniform(0, 0.5, (2, 106))
    last[20] = now[20] = 8
    now[at := random.integers(30, 100)] = 5
    place, levels = sweeps._freshest_edge(last, now)
    assert place == pytest.approx((at - sweeps.SEAM_WIDTH) / 100) and 4 < levels < 5


def test_the_grass_has_the_median_colour_of_the_pitch_in_view(random, camera):
    frame = Frame.from_rgb(random.integers(0, 255, (90, 160, 3), np.uint8))
    picture = lines.Picture.of(frame, (1.0, 0.5625))
    in_view = pinhole.ground_in_view(camera, picture.extent, 7, 0.0)
    columns, rows = ((in_view[:, 1] / picture.extent + 1) * (40, 22.5)).astype(int).T
    wanted = [np.sort(plane[rows, columns])[len(rows) // 2] - 128.0 for plane in frame.planes[1:]]
    assert lines._grass(*picture, in_view) == pytest.approx(wanted)


def test_one_point_is_transformed_as_many_are(random, to_pitch):
    pixel = random.uniform((0, 400), (1920, 1080), (1, 2))
    wanted = np.r_[transform(to_pitch, pixel)[0], local_scales(to_pitch, pixel).ravel()]
    assert transform_point(to_pitch, *pixel[0]) == pytest.approx(wanted)
    assert transform_point(to_pitch, 960.0, -3000.0)[:2] == (FAR, FAR)


def test_those_within_reach_get_their_feet_s_place_and_spread(random, to_pitch):
    corners = random.uniform((0, -400), (1900, 1000), (60, 2))
    boxes = np.hstack([corners, corners + np.array([20, 50])])
    places, footings = transform(to_pitch, feet_of(boxes)), footings_of(np.arange(60), boxes, to_pitch, (60.0, 40.0))
    kept = np.flatnonzero((np.abs(places) < (60, 40)).all(1))
    assert 10 < len(kept) < 60 and np.array_equal(footings["track_id"], kept)
    assert footings["place"] == pytest.approx(places[kept])
    assert footings["spread"] == pytest.approx(local_scales(to_pitch, feet_of(boxes[kept])) * 50 * FOOT_DEVIATIONS)


def test_a_walker_does_not_depend_on_the_others_and_is_forgotten(random, to_pitch):
    together, alone = Walkers(), [Walkers() for _ in range(6)]
    boxes = np.tile(random.uniform(500, 900, (6, 2)), 2) + np.array([0, 0, 20, 50])
    for time_s in np.arange(40) / 25:
        boxes, seen = boxes + random.normal(1, 1, (6, 1)), random.permutation(6)[:4]
        footings = footings_of(seen, boxes[seen], to_pitch, (60.0, 40.0))
        wanted = {}
        for track_id, walkers in enumerate(alone):
            wanted |= walkers.update(footings[seen == track_id], time_s)
        assert together.update(footings, time_s) == wanted
    assert len(wanted) == 6 and together.update(footings[:0], time_s + 2 * FORGET_S) == {}
