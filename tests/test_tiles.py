"""Whole frames now and then, and tiles in between."""

import itertools
import os
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import COMMAND, SAMPLE, SAMPLE_CUT, motion, needs, sample_pictures, write_video

import rtseg
from rtseg.core.geometry import areas, box_iou, intersections
from rtseg.detect.soccer import detect
from rtseg.pipeline import scout
from rtseg.pipeline.tiles import SHEET_HEIGHTS, SHEET_WIDTH, lay_out
from rtseg.video.frame import Frame

SIZE = (960, 544)


def random_boxes(rng, count):
    corners = rng.uniform(-40, SIZE, (count, 2))
    return np.hstack([corners, corners + rng.uniform(20, 110, (count, 2))])


@pytest.mark.parametrize("seed", range(20))
def test_every_box_lies_in_a_tile_and_every_tile_alone_on_one_sheet(seed):
    rng = np.random.default_rng(seed)
    boxes = random_boxes(rng, rng.integers(3, 40))
    tiles, corners, heights = lay_out(boxes, SIZE, np.inf)
    in_view = boxes.clip(0, np.tile(SIZE, 2))
    assert intersections(in_view, tiles).max(1) == pytest.approx(areas(in_view))
    placed = np.hstack([corners, corners + tiles[:, 2:] - tiles[:, :2]])
    assert intersections(placed, placed).sum() == areas(tiles).sum()
    sheets = np.array(
        [(0, end - rows, SHEET_WIDTH, end) for rows, end in zip(heights, np.cumsum(heights), strict=True)]
    )
    assert (intersections(placed, sheets).max(1) == areas(tiles)).all()
    assert set(heights) <= set(SHEET_HEIGHTS)


@pytest.mark.parametrize(
    "boxes", [[], [(-90, 10, -20, 60)], [(100, 20, 400, 540)], [(0, 0, 300, 300), (500, 0, 800, 300)]]
)
def test_nobody_in_view_a_close_up_or_too_many_tiles_give_no_sheet(boxes):
    assert lay_out(np.reshape(boxes, (-1, 4)).astype(float), SIZE, 150_000) is None


@pytest.mark.parametrize("frame_size", [(1920, 1080), (1280, 720), (639, 361), (3840, 2160)])
def test_a_tile_has_the_pixels_of_the_whole_input(frame_size):
    rng = np.random.default_rng(0)
    frame = Frame.from_rgb(cv2.resize(rng.integers(0, 256, (90, 160, 3), np.uint8), frame_size))
    layout, whole = lay_out(random_boxes(rng, 30), SIZE, np.inf), frame.rgb(SIZE).astype(int)
    sheets = np.zeros((sum(layout.heights), SHEET_WIDTH, 3), np.uint8)
    frame.cut_tiles(SIZE, layout.tiles, layout.corners, sheets)
    for (x0, y0, x1, y1), (left, top) in zip(layout.tiles, layout.corners, strict=True):
        assert np.abs(sheets[top:, left:][: y1 - y0, : x1 - x0] - whole[y0:y1, x0:x1]).max() == 0


@pytest.mark.parametrize(
    ("rate", "pan", "gap"), [(25, 0, 5), (30, 0, 6), (50, 0, 10), (24, 0, 4), (4, 0, 1), (25, 30, 2)]
)
def test_a_whole_frame_is_due_within_a_fifth_of_a_second_and_sooner_in_a_fast_pan(rate, pan, gap):
    timetable = scout.Timetable(SIZE)
    steps = [replace(motion((pan, 0), is_cut=step == 0), elapsed_s=1 / rate) for step in range(31)]
    assert np.flatnonzero([timetable.is_due(step) for step in steps]).tolist() == list(range(0, 31, gap))


def test_every_picture_is_whole_while_the_camera_s_motion_is_unsure():
    timetable = scout.Timetable(SIZE)
    assert [timetable.is_due(replace(motion(), is_sure=is_sure)) for is_sure in (True, False, False, True)] == [
        0,
        1,
        1,
        0,
    ]


def people_boxes(result):
    return np.reshape([o.box for o in result.objects if o.class_name != "ball" and o.state == "seen"], (-1, 4))


@pytest.mark.slow
def test_most_frames_are_only_tiles_and_their_people_are_those_of_whole_frames(monkeypatch):
    is_whole = []

    def noting(*arguments):
        found = detect(*arguments)
        is_whole.append(found.searched.regions is None)
        return found

    whole = list(rtseg.segment(SAMPLE, masks=False, tiles=False))
    monkeypatch.setattr("rtseg.pipeline.soccer.detect", noting)
    tiled = list(rtseg.segment(SAMPLE, masks=False))
    assert is_whole[0] and is_whole[SAMPLE_CUT] and np.mean(is_whole[:SAMPLE_CUT]) < 0.35
    overlaps = [box_iou(people_boxes(a), people_boxes(b)).max(1, initial=0) for a, b in zip(whole, tiled, strict=True)]
    assert (np.concatenate(overlaps) > 0.7).mean() > 0.96


def test_somebody_who_appears_between_whole_frames_is_found_within_a_fifth_of_a_second(sample_results):
    arrival, first = 6, sample_results[0]
    person = max((found for found in first.objects if found.class_name != "ball"), key=lambda found: found.confidence)
    is_person = np.zeros(first.mask.shape, np.uint8)
    is_person[int(person.y) - 4 : int(person.y + person.h) + 5, int(person.x) - 6 : int(person.x + person.w) + 7] = 1
    without = cv2.inpaint(sample_pictures()[0], is_person, 3, cv2.INPAINT_TELEA)
    write_video("a.mp4", [without] * arrival + [sample_pictures()[0]] * 8)
    is_found = [
        box_iou(np.array([person.box]), people_boxes(result)).max() > 0.5
        for result in rtseg.segment("a.mp4", masks=False)
    ]
    assert arrival <= is_found.index(True) <= arrival + 5


@pytest.mark.slow
@needs("taskset")
def test_results_do_not_depend_on_the_number_of_cores():
    cores = sorted(os.sched_getaffinity(0))
    for name, chosen in (("one.csv", cores[:1]), ("all.csv", cores)):
        pinned = ["taskset", "-c", ",".join(map(str, chosen))]
        subprocess.run([*pinned, *COMMAND, "run", SAMPLE, "--duration", "2", "--tracks", name], check=True)
    with open("one.csv") as one, open("all.csv") as every:
        assert all(first == second for first, second in itertools.zip_longest(one, every))
