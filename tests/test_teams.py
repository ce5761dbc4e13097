import itertools
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import advance, motion, sample_pictures, write_video

import rtseg
from rtseg import Label, Team
from rtseg.detect.boxes import PERSON
from rtseg.detect.kits import KIT_SIZE
from rtseg.detect.people import find_people
from rtseg.outputs.palette import Palette
from rtseg.track.daylight import Daylight
from rtseg.track.people import TRACK, PeopleTracker
from rtseg.track.roles import Roles
from rtseg.track.team_kits import TeamKits

CLASSES = {label: str(label) for label in Label}


def squad(rng, *kits):
    players = np.zeros(len(kits), TRACK)
    players["kit"] = np.array(kits)[:, None] + rng.normal(0, 0.03, players["kit"].shape)
    players["shirt"] = 100 + 150 * players["kit"][:, :3]
    return players


@pytest.mark.parametrize("seed", range(4))
def test_names_hold_through_a_long_spell_of_one_team_and_the_staff(seed):
    rng, learned = np.random.default_rng(seed), TeamKits((None, None))
    for kits, rounds in (([0] * 6 + [0.3] * 8 + [0.9], 120), ([0.3] * 5 + [-0.5] * 3, 200), ([0, 0.3] * 7, 5)):
        for _ in range(rounds):
            learned.learn(squad(rng, *kits))
            assert learned.teams.dresses[:, :-1].mean(1) == pytest.approx([0, 0.3], abs=0.04)


def test_one_kit_is_not_split_into_two_teams():
    rng, learned = np.random.default_rng(0), TeamKits((None, None))
    for _ in range(10):
        learned.learn(squad(rng, *[0.2] * 8))
    assert learned.teams is None


def test_teams_keep_their_names_when_the_sun_goes_in():
    sunny = sample_pictures()
    shaded = [(picture[:, ::-1] * (0.5, 0.52, 0.58)).astype(np.uint8) for picture in sunny]
    results = list(rtseg.segment(write_video(Path("shade.mp4"), sunny + shaded)))
    for result in (results[11], results[-1]):
        red, green, _ = result.rgb()[result.mask == Label.TEAM_A].mean(0)
        assert red > 1.5 * green
        assert min(sum(o.label == team for o in result.objects) for team in (Label.TEAM_A, Label.TEAM_B)) >= 5


@pytest.mark.parametrize("seed", range(20))
def test_people_are_drawn_in_distinct_colours(seed):
    shirts = np.random.default_rng(seed).integers(0, 256, (2, 3)).tolist()
    colours = Palette().colours((Team("A", tuple(shirts[0])), Team("B", tuple(shirts[seed % 2]))), CLASSES)
    for first, second in itertools.combinations(range(Label.REFEREE, Label.PERSON), 2):
        assert math.dist(colours[first], colours[second]) > 100


def test_colours_recall_the_shirts_and_a_pin_is_exact():
    colours = Palette().colours((Team("A", (130, 45, 40)), Team("B", (1, 2, 3), is_pinned=True)), CLASSES)
    assert colours[Label.TEAM_A][0] > 4 * colours[Label.TEAM_A][1]
    assert colours[Label.TEAM_B] == (1, 2, 3)


def watch(learned, *kits, rounds=60):
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        learned.learn(squad(rng, *kits * 6))
    return learned.teams.dresses[:, 0]


@pytest.mark.parametrize("rounds", [7, 250])
def test_the_teams_are_learned_and_pins_hold_after_another_match(rounds):
    learned = TeamKits(((255, 255, 255), (0, 0, 0)))
    watch(learned, -0.6, -0.2, rounds=rounds)
    assert watch(learned, -0.2, 0.6, rounds=10) == pytest.approx([0.6, -0.2], abs=0.05)


def test_a_team_keeps_its_letter_through_half_time():
    learned = TeamKits((None, None))
    assert watch(learned, -0.3, 0.1) == pytest.approx([-0.3, 0.1], abs=0.05)
    assert watch(learned, 0.1, 0.6) == pytest.approx([0.6, 0.1], abs=0.05)  # beside substitutes in lighter bibs
    watch(learned, -0.7, 0.9)
    assert watch(learned, -0.3, 0.1, rounds=6) == pytest.approx([-0.3, 0.1], abs=0.05)


def painted(shirts, light=lambda picture: picture, rows=120, ground_from_row=0):
    """The detections of upright blocks on grass, in these 24x16 shirts."""
    picture, outline = np.full((rows, 480, 3), (85, 120, 55), float), np.full((rows // 2, 240), -6, np.float32)
    found, owners = np.zeros(len(shirts), PERSON), np.full(outline.shape, -1, np.int16)
    for index, shirt in enumerate(shirts):
        x = 14 + 40 * index
        picture[30:70, x : x + 16], picture[30:54, x : x + 16] = 30, shirt
        outline[15:35, x // 2 : x // 2 + 8], owners[15:35, x // 2 : x // 2 + 8] = 6, index
        found[index] = (x, 30, x + 16, 70), 0.9, (0, 1, 0)
    decoder = SimpleNamespace(find=lambda _: found, owners=lambda *_: owners)
    outputs = {"picture": light(picture).astype(np.uint8), "people": outline}
    return find_people(outputs, np.indices((rows // 4, 120))[0] >= ground_from_row // 4, decoder)


def test_only_somebody_near_the_camera_needs_no_ground_at_his_feet():
    near, far, on_a_title_card = (
        painted([(200, 40, 40)], rows=rows, ground_from_row=first)["on_ground"]
        for rows, first in ((120, 100), (480, 100), (120, 120))
    )
    assert near == 1 and far < 0.1 and on_a_title_card < 0.1


def test_bluish_shade_changes_no_kit():
    def half_shaded(picture):
        picture[:, :240] *= 0.33, 0.38, 0.5
        return picture

    shirts = [(230, 230, 230), (200, 40, 40)] * 6
    sunny, shaded = painted(shirts), painted(shirts, half_shaded)
    assert np.abs(shaded["look"] - sunny["look"])[:, :KIT_SIZE].max() > 0.25
    Daylight().correct(shaded, 0.04)
    assert np.abs(shaded["look"] - sunny["look"])[:, :KIT_SIZE].max() < 0.08


def test_stripes_and_hoops_of_the_same_colours_are_two_teams():
    bands = np.array([(200, 30, 30), (240, 240, 240)])
    stripes, hoops = bands[np.arange(16) // 2 % 2][None], bands[np.arange(24) // 2 % 2][:, None]
    tracker, roles, people = PeopleTracker((480, 120)), Roles((None, None)), painted([stripes, hoops] * 6)
    for step in range(10):
        advance(tracker, people, motion(is_cut=step == 0))
        roles.update(tracker.tracks, np.empty((0, 2)), 0.04)
    labels = tracker.tracks["label"].tolist()
    assert labels in ([Label.TEAM_A, Label.TEAM_B] * 6, [Label.TEAM_B, Label.TEAM_A] * 6)
