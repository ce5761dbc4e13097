"""The minimap and the fitted lines, on the sample's true camera and script."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import SAMPLE, sample_homographies

from rtseg import Label
from rtseg.core.homography import transform
from rtseg.core.results import Team, TrackedObject
from rtseg.outputs.layers import Layer, Style, choose_layers
from rtseg.outputs.minimap import footprint
from rtseg.outputs.overlay import Overlay
from rtseg.pipeline.result import Result
from rtseg.video.file import FileSource

SIZE = (1280, 720)
KEEPER = json.loads(SAMPLE.with_suffix(".script.json").read_text())["people"][-1]["path_m"][0]


def person(x=600, y=300, place=KEEPER):
    return TrackedObject(1, Label.TEAM_A, x, y, 20, 50, 1, "seen", pitch_x=place[0], pitch_y=place[1])


@pytest.fixture(scope="module")
def placed():
    return Result(
        frame=0,
        time_s=0,
        shot=0,
        objects=(person(),),
        teams=(Team("A", (240, 30, 30)), Team("B", (255, 255, 255))),
        camera=np.eye(2, 3),
        classes={int(label): str(label) for label in Label},
        homography=sample_homographies()[0],
        pitch_size=(105, 68),
        mask=np.zeros(SIZE[::-1], np.uint8),
        picture=next(FileSource(SAMPLE).frames()),
    )


def painted(result, layer=Layer.MINIMAP, overlay=None):
    """The picture, and the box of what changed in it: x, y, width and height."""
    frame = (overlay or Overlay(result.picture.size)).paint(result, {layer})
    return frame.rgb(), cv2.boundingRect(cv2.absdiff(frame.planes[0], result.picture.planes[0]))


def test_the_minimap_shows_people_in_their_places_and_lights_what_is_in_view(placed):
    picture, (x, y, width, height) = painted(placed)
    assert x > 1000 and y > 540

    def at(*metres):
        column, row = (np.divide(metres, (105 * 1.1, 68 * 1.1)) + 0.5) * (width, height) + (x, y)
        return picture[int(row), int(column)].astype(int)

    assert at(*KEEPER)[0] > 180 > 90 > at(*KEEPER)[1]
    assert at(25, 0).sum() > at(-25, 0).sum() + 80


def test_a_frame_with_no_camera_has_neither_layer(placed):
    unplaced = replace(placed, homography=None, pitch_size=None, objects=(person(place=(None, None)),))
    assert painted(unplaced)[1] == painted(unplaced, Layer.LINES)[1] == (0, 0, 0, 0)
    assert painted(replace(unplaced, objects=placed.objects))[1] == painted(placed)[1]  # as from saved tracks


def test_the_minimap_fades_and_then_makes_way(placed):
    overlay, crowded = Overlay(SIZE), replace(placed, objects=(person(1150, 620),))
    clear, box = painted(placed, overlay=overlay)
    faded, same_box = painted(replace(crowded, time_s=0.1), overlay=overlay)
    assert same_box == box and faded.mean() > clear.mean()
    assert painted(replace(crowded, time_s=1.2), overlay=overlay)[1][0] < 20


@pytest.mark.parametrize("size", [(64, 48), (301, 641), (1281, 97)])
@pytest.mark.parametrize("pitch", [(105, 68), (40, 20)])
def test_the_minimap_fits_any_frame(placed, size, pitch):
    result = replace(placed, picture=placed.picture.resized(size), pitch_size=pitch)
    x, y, width, height = painted(result)[1]
    assert 0 < width <= 0.4 * size[0] + 4 and 0 < height <= 0.4 * size[1] + 4
    assert x + width < size[0] and y + height < size[1]


@pytest.mark.parametrize("seed", range(6))
def test_the_footprint_is_the_ground_in_view_even_under_a_horizon(seed):
    rng, reach = np.random.default_rng(seed), np.array([58, 38])
    homography = np.c_[np.eye(3, 2), (rng.uniform(-300, 300), rng.uniform(0, 400), 1)] @ sample_homographies()[100]
    corners, points = footprint(homography, SIZE, reach).astype(np.float32), rng.uniform(-reach, reach, (400, 2))
    pixels = transform(homography, points)
    in_view = ((pixels >= 0) & (pixels <= SIZE)).all(1)
    assert in_view.any() and [cv2.pointPolygonTest(corners, point, False) > 0 for point in points] == in_view.tolist()


def test_the_fitted_lines_lie_on_the_painted_ones(placed):
    picture, before = painted(placed, Layer.LINES)[0].astype(int), placed.picture.planes[0]
    is_red = (picture[..., 0] > picture[..., 1] + 60) & (placed.picture.rgb()[..., 1] > placed.picture.rgb()[..., 0])
    is_paint = cv2.dilate(before, np.ones((3, 3))) > 130
    assert is_red.sum() > 2000 and is_paint[is_red].mean() > 0.9


def test_the_minimap_is_usual_and_the_lines_are_not():
    for style in Style:
        assert choose_layers(None, style) & {Layer.MINIMAP, Layer.LINES} == {Layer.MINIMAP}
    assert choose_layers("minimap, lines", Style.MASKS) == {Layer.MINIMAP, Layer.LINES}
