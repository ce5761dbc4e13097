"""Whose pixels are whose where two near players overlap, on drawn scenes in which the network's choice is scripted."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import motion

from rtseg.core.classes import Label
from rtseg.core.results import TrackedObject
from rtseg.detect.owners import NOBODY
from rtseg.masks.duels import Duels
from rtseg.outputs.outlines import top_of_head
from rtseg.track.people import TRACK
from rtseg.video.frame import Frame

SHAPE = 160, 240  # cells, each of 2x2 input pixels
WHITE, BLUE, SKIN, GRASS = (235, 235, 235), (30, 40, 170), (200, 150, 120), (60, 130, 50)
OPPONENTS, TEAM_MATES = (Label.TEAM_A, Label.TEAM_B), (Label.TEAM_A, Label.TEAM_A)


def scene(left, labels):
    """The second player, with his left at this column, is in front and lower. Gives the true owners and his head."""
    picture, owners = np.full((*SHAPE, 3), GRASS, np.uint8), np.full(SHAPE, NOBODY, np.int16)
    people = np.zeros(2, TRACK)
    people["id"], people["label"] = (7, 9), labels
    for index, (x, y) in enumerate(((60, 20), (left, 45))):
        grain = cv2.blur(np.random.default_rng(index).integers(0, 60, (100, 30), np.uint8), (3, 3))[..., None]
        body = np.full((100, 30, 3), WHITE if labels[index] == Label.TEAM_A else BLUE, np.uint8)
        body[:18] = SKIN
        picture[y : y + 100, x : x + 30], owners[y : y + 100, x : x + 30] = body - grain // 2, index
        people["box"][index] = 2 * np.array([x, y, x + 30, y + 100])
    return picture, owners, people, np.s_[48:60, left + 3 : left + 12]


def play(duels, lefts, labels, mistake, cut_at=0):
    """For each frame: the true owners, the settled ones, and the head. `mistake` edits the network's choice."""
    for step, left in enumerate(lefts):
        picture, truth, people, head = scene(left, labels)
        frame, owners = Frame.from_rgb(picture.repeat(2, 0).repeat(2, 1)), truth.copy()
        mistake(owners, left)
        moved = motion(is_cut=step in (0, cut_at), luma=cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
        duels.settle(owners, np.where(truth == NOBODY, -8, 8).astype(np.float32), people, frame, moved)
        yield truth, owners, head


def split_by_the_box(owners, left):
    """Whatever lies in the first player's box goes to him."""
    owners[20:120, 60:90] = 0


APPROACH = [*range(130, 76, -3), 76, 76]


def test_a_head_and_a_shirt_stay_with_the_player_who_moves_before_another():
    *_, (truth, owners, head) = play(Duels(remembers=True), APPROACH, OPPONENTS, split_by_the_box)
    assert (owners[head] == 1).mean() > 0.9
    assert (owners == truth)[truth != NOBODY].mean() > 0.97


def test_team_mates_are_left_to_the_network():
    *_, (_, owners, _) = play(Duels(remembers=True), APPROACH, TEAM_MATES, split_by_the_box)
    assert (owners[20:120, 60:90] == 0).all()


@pytest.mark.parametrize(("remembers", "cut_at"), [(False, 0), (True, len(APPROACH) - 1)])
def test_with_no_past_only_the_shirt_is_given_back(remembers, cut_at):
    *_, (_, owners, head) = play(Duels(remembers), APPROACH, OPPONENTS, split_by_the_box, cut_at)
    assert (owners[head] == 0).all()
    assert (owners[70:115, 79:88] == 1).all()


def test_the_network_gets_a_head_if_it_insists_but_never_a_shirt():
    *_, (_, owners, head) = play(Duels(remembers=True), APPROACH + [76] * 60, OPPONENTS, split_by_the_box)
    assert (owners[head] == 0).mean() > 0.7
    assert (owners[70:115, 79:88] == 1).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_right_choice_is_left_alone_and_nobody_s_pixels_stay_nobody_s(seed):
    lefts = 100 + np.cumsum(np.random.default_rng(seed).integers(-6, 3, 25))
    for truth, owners, _ in play(Duels(remembers=True), lefts.tolist(), OPPONENTS, lambda *_: None):
        assert np.array_equal(owners == NOBODY, truth == NOBODY)
        assert (owners == truth)[truth != NOBODY].mean() > 0.95


def test_a_leaning_player_s_label_goes_over_his_head():
    mask = np.zeros((400, 400), np.uint8)
    cv2.line(mask, (110, 110), (250, 340), int(Label.TEAM_A), 20)
    mask[85:100, 230:250] = Label.TEAM_A
    near = TrackedObject(
        track_id=1, label=Label.TEAM_A, class_name="team_a", x=100, y=90, w=160, h=260, confidence=1, state="seen"
    )
    assert top_of_head(mask, near) == pytest.approx((110, 100), abs=5)
    assert top_of_head(np.empty((0, 0), np.uint8), near) == (180, 90)
    assert top_of_head(mask, replace(near, label=Label.TEAM_B)) == (180, 90)
