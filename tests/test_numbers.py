"""Shirt numbers: the crops, the shipped network, and the way to the tracks and the overlay."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import rtseg
from rtseg.backends.choice import Engines
from rtseg.core.classes import Label
from rtseg.core.geometry import box_iou, match
from rtseg.core.spaces import FrameSpaces, Region
from rtseg.detect.numbers import clear_backs, cut_back
from rtseg.network.model import load_model
from rtseg.network.number_heads import CROP_PX, NUMBERS
from rtseg.outputs.overlay import Layer, Overlay
from rtseg.pipeline.numbers import NUMBER_SHAPES, read_backs
from rtseg.track.numbers import NumberVotes
from rtseg.track.people import TRACK
from rtseg.video.frame import Frame

SIZE = 640, 360
ENGINES = Engines()


def draw_player(image, middle, words, shirt, ink):
    """140 px tall, seen from behind. Gives his box."""
    cv2.ellipse(image, (middle, 111), (8, 11), 0, 0, 360, (50, 35, 30), -1)
    for side in (-1, 1):
        cv2.line(image, (middle + 17 * side, 127), (middle + 25 * side, 160), (200, 150, 120), 6)
        cv2.line(image, (middle + 12 * side, 125), (middle + 20 * side, 137), shirt, 9)
        cv2.line(image, (middle + 8 * side, 170), (middle + 10 * side, 235), (25, 25, 30), 12)
    cv2.rectangle(image, (middle - 17, 121), (middle + 17, 168), shirt, -1)
    font = cv2.FontFace("sans")
    ink_map = np.zeros((120, 400), np.uint8)
    cv2.putText(ink_map, words, (10, 90), (255,), font, 80, 600)
    left, top, width, height = cv2.boundingRect(ink_map)
    across, down = (round(0.24 * width), 20) if words.isdigit() else (28, 8)
    cover = cv2.resize(ink_map[top : top + height, left : left + width], (across, down), interpolation=cv2.INTER_AREA)
    back = image[132 : 132 + down, middle - across // 2 :][:, :across]
    back[:] = back + (np.array(ink) - back) * (cover[..., None] / 255)
    return middle - 28, 100, 56, 140


def read(words, shirt=(200, 30, 40), ink=(245, 245, 245), label=Label.TEAM_A, precision="auto", bars=0):
    image = np.full((*SIZE[::-1], 3), (90, 140, 60), np.uint8)
    x, y, w, h = draw_player(image, 300, words, shirt, ink)
    people, votes, numbers = np.zeros(1, TRACK), NumberVotes(), []
    people["id"], people["label"], people["box"] = 1, label, (x, y, x + w, y + h)
    spaces = FrameSpaces.of((SIZE[0] + 2 * bars, SIZE[1]), Region(bars, 0, *SIZE), SIZE, SIZE)
    engine = ENGINES.open(load_model(NUMBERS, NUMBERS), NUMBER_SHAPES, "openvino", precision)
    picture = Frame.from_rgb(cv2.GaussianBlur(image, (0, 0), 0.7))
    for _ in range(9):
        votes.follow(people, 0.04)
        numbers.append(votes.numbers().get(1))
        read_backs(votes, people, picture, spaces, engine)
    return numbers


def test_a_plain_back_is_read_after_a_few_frames_also_between_black_bars():
    numbers = read("10", bars=80)
    assert (numbers[0], numbers[-1]) == (None, 10)


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_drawn_numbers_are_read_rightly_or_not_at_all(precision):
    kits = [((200, 30, 40), (245, 245, 245)), ((240, 240, 240), (20, 30, 120))]
    shown = [(worn, read(str(worn), *kit, precision=precision)[-1]) for kit in kits for worn in range(1, 100)]
    is_right = [worn == number for worn, number in shown if number]
    print(f"{sum(is_right)} right of {len(is_right)} given, for {len(shown)} backs")
    assert len(is_right) >= 70 and np.mean(is_right) >= 0.97


def test_a_sponsor_and_a_referee_get_no_number():
    assert set(read("AIRWAYS") + read("10", label=Label.REFEREE)) == {None}


def test_only_whole_upright_uncovered_backs_are_read():
    people = {
        "alone": (50, 100, 90, 200),
        "small": (150, 100, 166, 140),
        "lying": (200, 250, 300, 310),
        "at the edge": (0, 200, 30, 300),
        "in front": (400, 100, 440, 200),
        "behind": (410, 90, 450, 190),
    }
    is_clear = clear_backs(np.array(list(people.values()), float), SIZE[0])
    assert [name for name, clear in zip(people, is_clear, strict=True) if clear] == ["alone"]
    assert len(clear_backs(np.empty((0, 4)), SIZE[0])) == 0


@pytest.mark.parametrize("size", [(640, 360), (97, 65), (65, 201)])
def test_any_box_gives_a_crop(size):
    random, frame = np.random.default_rng(0), Frame.from_rgb(np.full((*size[::-1], 3), (200, 30, 40), np.uint8))
    for _ in range(200):
        corner = random.uniform(-20, size)
        crop = cut_back(frame, np.r_[corner, corner + random.uniform(56, 900, 2)])
        assert crop.shape == (CROP_PX, CROP_PX, 3) and np.abs(crop - (200, 30, 40)).max() < 4


def test_the_overlay_tells_a_shirt_number_from_an_equal_track_id(sample_results):
    result = sample_results[40]
    person = next(found for found in result.objects if found.label == Label.TEAM_A)

    def painted(**changes):
        shown = replace(result, objects=(replace(person, **changes),))
        return Overlay(result.picture.size, {Layer.NUMBERS}).paint(shown).rgb()

    assert np.array_equal(painted(track_id=7, number=9), painted(track_id=8, number=9))
    assert not np.array_equal(painted(track_id=9, number=None), painted(track_id=9, number=9))


def test_shirts_without_numbers_get_none(sample_results):
    assert {found.number for result in sample_results for found in result.objects} == {None}


@pytest.mark.slow
def test_real_numbers_are_read_and_right(data):
    clip = data / "tracking" / "SNMOT-060"
    worn = dict(np.loadtxt(clip / "numbers.csv", int, delimiter=",", skiprows=1).tolist())
    labels = np.loadtxt(clip / "gt" / "gt.txt", delimiter=",", usecols=range(6))
    frames, people, corners, sizes = labels[:, 0], labels[:, 1], labels[:, 2:4], labels[:, 4:6]
    rows = []
    for result in rtseg.segment(clip / "video.mp4"):
        here = frames == result.frame + 1
        overlap = box_iou(np.c_[corners, corners + sizes][here], np.reshape([o.box for o in result.objects], (-1, 4)))
        for row, column in zip(*match(1 - overlap, 0.5), strict=True):
            if people[here][row] in worn and result.objects[column].number:
                rows.append((people[here][row], result.objects[column].number))
    right = [person for person, number in rows if worn[person] == number]
    print(f"precision {len(right) / len(rows):.3f} of {len(rows)} rows; {len(set(right))} of {len(worn)} people read")
    assert len(right) >= 0.97 * len(rows) and len(set(right)) >= 7
