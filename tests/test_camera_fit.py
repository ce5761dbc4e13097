"""The geometry of calibration, on drawn pitches whose cameras are known exactly."""

import cv2
import numpy as np
import pytest
from helpers import motion

from rtseg import UsageError
from rtseg.backends.engine import Shapes
from rtseg.camera import fitting, lines, pinhole
from rtseg.camera.calibrator import Calibrator
from rtseg.camera.finding import Finder
from rtseg.camera.following import GOOD_SUPPORT, POOR_SUPPORT, Follower, on_paint
from rtseg.camera.landmarks import homography_of, read_landmarks
from rtseg.camera.lines import Picture
from rtseg.camera.marked import MarkedCamera
from rtseg.camera.pitch import PitchSize, painted_lines, parse_size
from rtseg.camera.station import Station, any_camera, is_mounted
from rtseg.core.homography import transform
from rtseg.core.spaces import FrameSpaces, Region
from rtseg.network import pitch_heads
from rtseg.video.frame import Frame

EXTENT = (1.0, 0.5625)
TO_PIXELS = np.array([[480, 0, 480], [0, 480, 270], [0, 0, 1]])
NOTHING = fitting.NO_CONSTRAINTS


def camera_at(pan, tilt=0.24, focal=2.6, size=(105, 68)):
    return np.array([pan, tilt, 0, np.log(focal), 0, 0, 58, -15, size[0] / 2, size[1] / 2])


def ground(camera):
    return pinhole.projection(camera)[:, [0, 1, 3]]


def drawn(camera, with_lines=True, seed=0):
    image = np.full((540, 960, 3), (70, 125, 50), np.uint8)
    for line in painted_lines(2 * camera[pinhole.HALF_SIZE]) if with_lines else ():
        pixels = transform(TO_PIXELS @ ground(camera), line)
        pixels = pixels[(np.abs(pixels) < 5000).all(1)]
        cv2.polylines(image, [((pixels - 0.5) * 16).round().astype(np.int32)], False, (220,) * 3, 1, cv2.LINE_AA, 4)
    grain = np.random.default_rng(seed).normal(0, 3, (540, 960, 1))
    return Picture.of(Frame.from_rgb((image + grain).clip(0, 255).astype(np.uint8)), EXTENT)


def error_m(homography, camera):
    places, seen = pinhole.ground_in_view(camera, EXTENT, 8, 0.0).transpose(1, 0, 2)
    return np.hypot(*(transform(np.linalg.inv(homography), seen) - places).T).mean()


def following(camera, size=None, is_main=True):
    station, picture = Station(any_camera(size, is_main=is_main)), drawn(camera)
    follower = Follower(*on_paint(camera, picture, station.belief, NOTHING), NOTHING, station, picture)
    follower.begin()
    return follower


def pan(follower, cameras, with_lines=True):
    for before, camera in zip(cameras, cameras[1:]):  # noqa: B905, RUF007
        seen = pinhole.ground_in_view(before, EXTENT, 8, 30.0)
        motion, _ = cv2.estimateAffinePartial2D(seen[:, 1].copy(), transform(ground(camera), seen[:, 0]))
        follower.update(drawn(camera, with_lines), np.vstack([motion, (0, 0, 1)]), 0.04)
        yield camera


@pytest.mark.parametrize("seed", range(5))
def test_the_derivatives_are_those_of_the_errors(seed):
    random = np.random.default_rng(seed)
    camera = camera_at(random.uniform(-0.6, 0.6)) + random.normal(0, 0.02, 10)
    seen = pinhole.ground_in_view(camera, EXTENT, 6, 0.0)
    constraints = fitting.point_constraints(seen[:, 0], seen[:, 1], random.normal(size=(2, 2)), 1)
    assert fitting.deviations(camera, constraints).max() < 1e-9
    constraints["per_half_size"] = random.normal(0, 0.02, (len(constraints), 2))
    errors, slopes = fitting._linearise(camera, constraints)
    nudged = [(fitting._linearise(camera + step, constraints)[0] - errors) / 1e-7 for step in 1e-7 * np.eye(10)]
    assert slopes == pytest.approx(np.transpose(nudged), abs=1e-4)


@pytest.mark.parametrize("angle", [-0.6, 0.0, 0.5])
def test_a_camera_a_few_pixels_off_is_pulled_onto_the_lines(angle):
    camera = camera_at(angle)
    start = camera + np.array([0.003, -0.002, 0.002, 0.005, 0, 0, 0, 0, 0, 0])
    fitted, paint = on_paint(start, drawn(camera), any_camera(PitchSize(105, 68)), NOTHING)
    assert error_m(ground(start), camera) > 0.4 and error_m(ground(fitted), camera) < 0.1
    assert paint.support(fitted) > 0.8


def test_grain_and_the_wrong_part_of_the_pitch_give_no_support():
    camera = camera_at(0.5)
    for picture in (drawn(camera, with_lines=False), drawn(camera_at(0.1))):
        fitted, paint = on_paint(camera, picture, any_camera(None), NOTHING)
        assert paint.support(fitted) < POOR_SUPPORT


def test_lettering_on_a_board_is_not_paint():
    camera = camera_at(0)
    y, u, v = (plane[::-1].copy() for plane in drawn(camera).planes)
    far_line = int(transform(TO_PIXELS @ ground(camera), (0, -34))[1])
    u[far_line // 2 - 4 : far_line // 2 + 5] = 200
    found = lines.find_paint(camera, Picture.of(Frame(0, 0, (y, u, v), (0.2, 0.1)), EXTENT), 5 * pinhole.PIXEL)
    assert len(found.constraints) > 40 and not (found.constraints["per_half_size"][:, 1] == -1).any()


def test_a_pan_from_end_to_end_measures_the_pitch():
    cameras = [camera_at(angle, size=(100, 66)) for angle in np.linspace(0, 0.6, 50)]
    follower = following(cameras[0])
    assert not any(follower.is_lost for _ in pan(follower, cameras)) and follower.support > GOOD_SUPPORT
    assert 2 * follower.station.mean[pinhole.HALF_SIZE] == pytest.approx((100, 66), abs=0.5)
    assert error_m(follower.flattened()[0], cameras[-1]) < 0.2


def test_the_camera_is_carried_over_bare_grass_and_grows_less_sure():
    cameras = [camera_at(0.1 + 0.005 * step, 0.24 + 0.001 * step, 2.6 + 0.2 * step) for step in range(45)]
    follower = following(cameras[0], PitchSize(105, 68))
    errors = [(error_m(follower.flattened()[0], camera), follower.error_m) for camera in pan(follower, cameras)]
    assert lines.find_paint(cameras[-1], drawn(cameras[-1]), 0.01).probes == 0
    assert not follower.is_lost and max(error for error, _ in errors) < 0.5
    assert errors[-1][1] > errors[-5][1]


@pytest.mark.parametrize("bend", [-0.03, 0.02])
def test_a_bending_lens_gets_the_nearest_homography(bend):
    follower = following(camera_at(0.4))
    follower.camera[pinhole.BEND] += bend
    places, seen = follower._in_view[:, 0], follower._in_view[:, 1]
    seen[:] = pinhole.project_all(follower.camera, places.copy())
    homography, departure_m = follower.flattened()
    nearest = cv2.perspectiveTransform(seen[None].copy(), cv2.findHomography(seen.copy(), places.copy())[0])[0]
    assert transform(np.linalg.inv(homography), seen) == pytest.approx(nearest, abs=0.01)
    assert departure_m == pytest.approx(np.hypot(*(nearest - places).T).mean(), rel=0.02)


def test_a_camera_whose_lines_vanish_is_lost():
    follower = following(camera_at(0.5))
    states = [(follower.is_contradicted, follower.is_lost) for _ in pan(follower, [camera_at(0.5)] * 9, False)]
    assert states[0] == (True, False) and states[-1] == (True, True)


@pytest.mark.parametrize(("play_x_m", "shown_x"), [(None, 1), (40, 1), (-40, -1), (3, None)])
def test_a_view_from_behind_a_goal_is_of_the_end_that_play_was_at(play_x_m, shown_x):
    behind_goal, finder = np.array([-np.pi / 2, 0.5, 0, 0.8, 0, 75, 0, -18, 52.5, 34]), Finder(None)
    finder.play_x_m = play_x_m
    found = finder._facing_play(following(behind_goal, is_main=False), drawn(behind_goal))
    assert (found and np.sign(found.centre_m[0])) == shown_x


@pytest.mark.parametrize(
    ("position", "wanted"), [((0, 50, -9), True), ((10, 5, -25), True), ((-17, 3, -6), False), ((22, 41, -2), False)]
)
def test_a_camera_low_over_the_grass_is_not_believed(position, wanted):
    assert is_mounted(np.array([0, 0.3, 0, 1, 0, *position, 52.5, 34])) == wanted


def test_landmarks_hold_a_fixed_camera_still_and_are_taken_up_again_after_a_cut():
    camera, random = camera_at(0.5), np.random.default_rng(0)
    luma, places = drawn(camera).planes[0].copy(), pinhole.ground_in_view(camera, EXTENT, 3, 0.0)[:, 0]
    marked = MarkedCamera(ground(camera), places, luma)
    for _ in range(500):
        marked.carry(np.eye(3) + np.outer([*random.normal(0, 0.03 * pinhole.PIXEL, 2), 0], (0, 0, 1)))
    assert error_m(marked.homography, camera) < 1e-6
    marked.homography = None
    marked.recognise(drawn(camera_at(0)).planes[0].copy())
    assert marked.homography is None
    marked.recognise(drawn(camera, seed=1).planes[0].copy())
    assert error_m(marked.homography, camera) < 1e-6
    marked.recognise(np.roll(luma, 2, axis=1))
    moved = transform(TO_PIXELS @ marked.homography, places) - transform(TO_PIXELS @ ground(camera), places)
    assert moved.mean(0) == pytest.approx((2, 0), abs=0.7)


@pytest.mark.parametrize("text", ["100x64", "100X64", "100.0 x 64", "100,0x64", "100m x 64m", "100\u00d764"])
def test_a_pitch_size_as_people_write_it(text):
    assert parse_size(text) == (100, 64)


@pytest.mark.parametrize("text", ["", "105", "68x105", "105x68x3", "nanx68", "1050x680", "-105x-68", "big"])
def test_a_bad_pitch_size_is_refused(text):
    with pytest.raises(UsageError, match="a pitch is"):
        parse_size(text)


CORNERS = [[-10, -10, 300, 200], [10, -10, 600, 200], [10, 10, 700, 400], [-10, 10, 200, 400]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_landmarks_are_met_exactly(tmp_path, encoding):
    (tmp_path / "p.json").write_text(str(CORNERS), encoding)
    homography = homography_of(read_landmarks(tmp_path / "p.json", None))
    assert transform(homography, np.array(CORNERS)[:, :2]) == pytest.approx(np.array(CORNERS)[:, 2:], abs=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ("[" * 5000, "not JSON"),
        ("{}", "four or more"),
        (str(CORNERS[:3]), "four or more"),
        (str([*CORNERS, [1, 2]]), "four or more"),
        (str(CORNERS).replace("300", "NaN"), "four or more"),
        (str([*CORNERS[:3], [0, -10, 450, 200]]), "in a row"),
        (str([*CORNERS[:3], CORNERS[0]]), "in a row"),
        (str([[x, -y, u, v] for x, y, u, v in CORNERS]), "mirrored"),
        (str([[-10, -10, 600, 200], [10, -10, 300, 200], *CORNERS[2:]]), "swapped"),
        (str([[x * 30, y * 30, u, v] for x, y, u, v in CORNERS]), "far off the pitch"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_landmarks_name_their_fault(tmp_path, text, cause):
    (tmp_path / "p.json").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_landmarks(tmp_path / "p.json", None)


class WildNetwork:
    """Answers with a made-up pitch, however flat or folded, and with lines anywhere."""

    shapes = Shapes((512, 288))

    def __init__(self, random):
        self.random = random

    def run(self, _):
        random, (y, x) = self.random, np.mgrid[-1:1:36j, -1:1:64j]
        places = np.stack([np.ones_like(x), x, y, x * y], 2) @ (
            random.normal(size=(4, 10)) * random.choice([0, 0.01, 1, 30], (4, 1))
        )
        places[..., pitch_heads.ON_PITCH] += 2
        markings = random.normal(size=(72, 128, 12))
        markings[..., pitch_heads.NO_MARKING] += random.choice([3, 4, 20])
        return [{"places": places.astype(np.float32), "markings": markings.astype(np.float32)}]


@pytest.mark.parametrize("size", [(2, 2), (33, 17), (64, 900), (960, 540)])
def test_a_wild_answer_from_the_network_gives_no_camera_and_no_error(size):
    random = np.random.default_rng(size)
    frame = Frame.from_rgb(random.integers(90, 110, (*size[::-1], 3), np.uint8))
    spaces = FrameSpaces.of(size, Region(0, 0, *size), size, (960, 544))
    calibrator = Calibrator(WildNetwork(random), None, None)
    assert all(calibrator.update(frame, spaces, motion(is_cut=True)).homography is None for _ in range(25))
