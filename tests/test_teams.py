import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from helpers import sample_pictures, write_video

import rtseg
from rtseg import Label, Team
from rtseg.outputs.palette import Palette
from rtseg.track.people import TRACK
from rtseg.track.team_kits import TeamKits

CLASSES = {label: str(label) for label in Label}


def squad(rng, *kits):
    players = np.zeros(len(kits), TRACK)
    players["kit"] = np.array(kits)[:, None] + rng.normal(0, 0.03, players["kit"].shape)
    players["shirt"] = 100 + 150 * players["kit"][:, :3]
    return players


@pytest.mark.parametrize("seed", range(4))
def test_names_hold_through_a_long_spell_of_one_team_and_the_staff(seed):
    rng, teams = np.random.default_rng(seed), TeamKits((None, None))
    for kits, rounds in (([0] * 6 + [0.3] * 8 + [0.9], 120), ([0.3] * 5 + [-0.5] * 3, 200), ([0, 0.3] * 7, 5)):
        for _ in range(rounds):
            teams.learn(squad(rng, *kits))
            assert teams.kits.mean(1) == pytest.approx([0, 0.3], abs=0.04)


def test_one_kit_is_not_split_into_two_teams():
    rng, teams = np.random.default_rng(0), TeamKits((None, None))
    for _ in range(10):
        teams.learn(squad(rng, *[0.2] * 8))
    assert teams.kits is None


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
