"""Teams, keepers and referees, on scripted tracks."""

import numpy as np
import pytest

from rtseg import Label
from rtseg.detect.kits import KIT_SIZE
from rtseg.track.officials import Officials
from rtseg.track.people import TRACK
from rtseg.track.roles import Roles

FRAME_S = 0.04
DARK, LIGHT, YELLOW, PINK = (
    np.resize(garment, KIT_SIZE) for garment in ((-0.4, 0, 0), (0.4, 0, 0), (0, 0, 0.9), (0, 0.9, 0))
)
REFEREE, PLAYER, KEEPER, UNSURE = (0.9, 0.1, 0), (0, 1, 0), (0, 0.1, 0.9), (0.1, 0.8, 0.1)
NO_GOAL = np.empty((0, 2))
LEFT_GOAL = np.array([(60, y) for y in range(180, 260, 8)])


def tracks(*rows, label=Label.PERSON):
    """Each row is x, the kit and the network's roles."""
    found = np.zeros(len(rows), TRACK)
    for track, (x, kit, roles) in zip(found, rows, strict=True):
        track["box"], track["kit"], track["roles"] = (x - 10, 200, x + 10, 250), kit, roles
    found["id"], found["label"], found["look"][:, :KIT_SIZE] = 1 + np.arange(len(rows)), label, found["kit"]
    found["shirt"] = 120 + 200 * found["kit"][:, :3]
    found["score"] = found["visibility"] = found["on_ground"] = found["shows_legs"] = 1
    return found


def both_teams(*others):
    """Five dark players, five light ones to their right, and then the others."""
    return tracks(*((250 + 40 * n, DARK if n < 5 else LIGHT, PLAYER) for n in range(10)), *others)


def play(roles, people, frames=25, goal=NO_GOAL):
    for _ in range(frames):
        roles.update(people, goal, FRAME_S)
    return people["label"].tolist()


def test_the_darker_shirt_is_team_a_unless_a_pin_says_otherwise():
    assert play(Roles((None, None)), both_teams()) == [Label.TEAM_A] * 5 + [Label.TEAM_B] * 5
    assert play(Roles(((255, 255, 255), None)), both_teams()) == [Label.TEAM_B] * 5 + [Label.TEAM_A] * 5


@pytest.mark.parametrize("frames", [1, 25])
def test_until_the_teams_are_known_only_sure_officials_are_named(frames):
    people = tracks((100, DARK, PLAYER), (200, DARK, UNSURE), (300, YELLOW, REFEREE), (400, PINK, KEEPER))
    assert play(Roles((None, None)), people, frames) == [Label.PERSON] * 2 + [Label.REFEREE, Label.GOALKEEPER_A]


def test_a_moment_in_the_other_kit_changes_no_team_but_a_lasting_change_does():
    roles, people = Roles((None, None)), both_teams()
    play(roles, people)
    people["look"][0, :KIT_SIZE] = LIGHT
    assert play(roles, people, frames=5)[0] == Label.TEAM_A
    assert play(roles, people, frames=50)[0] == Label.TEAM_B


def test_a_hidden_track_keeps_its_label():
    roles, people = Roles((None, None)), both_teams()
    play(roles, people)
    people["look"][0, :KIT_SIZE], people["unseen_s"][0] = LIGHT, 0.1
    assert play(roles, people, frames=50)[0] == Label.TEAM_A


def test_those_in_neither_kit_are_named_by_where_they_stand():
    people = both_teams((80, PINK, UNSURE), (430, YELLOW, REFEREE))
    assert play(Roles((None, None)), people, goal=LEFT_GOAL)[10:] == [Label.GOALKEEPER_A, Label.REFEREE]


def players(left=Label.TEAM_A, right=Label.TEAM_B):
    people = both_teams()
    people["label"] = [left] * 5 + [right] * 5
    return people


@pytest.mark.parametrize(
    ("nearer", "further", "keeper"),
    [(Label.TEAM_A, Label.TEAM_B, Label.GOALKEEPER_A), (Label.TEAM_B, Label.TEAM_A, Label.GOALKEEPER_B)],
)
def test_a_keeper_belongs_to_the_team_that_stays_nearer(nearer, further, keeper):
    assert Officials().labels(tracks((80, PINK, UNSURE)), players(nearer, further), LEFT_GOAL, FRAME_S) == [keeper]


def test_a_goal_has_one_keeper():
    labels = Officials().labels(tracks((80, PINK, UNSURE), (200, YELLOW, UNSURE)), players(), LEFT_GOAL, FRAME_S)
    assert labels == [Label.GOALKEEPER_A, Label.PERSON]


@pytest.mark.parametrize(("x", "label"), [(95, Label.GOALKEEPER_A), (200, Label.PERSON)])
def test_a_second_box_on_a_keeper_has_his_class(x, label):
    labels = Officials().labels(tracks((80, PINK, KEEPER), (x, PINK, KEEPER)), players(), LEFT_GOAL, FRAME_S)
    assert labels == [Label.GOALKEEPER_A, label]


@pytest.mark.parametrize(("points", "label"), [(3, Label.PERSON), (10, Label.GOALKEEPER_A)])
def test_a_few_stray_points_of_goal_make_no_keeper(points, label):
    assert Officials().labels(tracks((80, PINK, UNSURE)), players()[:2], LEFT_GOAL[:points], FRAME_S) == [label]


def test_somebody_near_the_camera_is_not_near_the_goal_behind_them():
    giant = tracks((80, PINK, UNSURE))
    giant["box"] = 40, 100, 120, 340
    assert Officials().labels(giant, players()[:2], LEFT_GOAL, FRAME_S) == [Label.PERSON]


def test_the_referee_s_kit_names_an_assistant_whom_the_network_doubts():
    officials, outside = Officials(), tracks((100, YELLOW, UNSURE), (120, PINK, UNSURE))
    assert officials.labels(outside, players()[:2], NO_GOAL, FRAME_S) == [Label.PERSON] * 2
    assert officials.labels(tracks((430, YELLOW, REFEREE)), players(), NO_GOAL, FRAME_S) == [Label.REFEREE]
    assert officials.labels(outside, players()[:2], NO_GOAL, FRAME_S) == [Label.REFEREE, Label.PERSON]


def test_on_a_placed_pitch_the_referee_is_named_in_midfield_whatever_a_far_assistant_seemed_to_wear():
    officials, odd = Officials(), tracks((430, YELLOW, REFEREE), (900, PINK, (0.3, 0.7, 0)))
    odd["is_placed"], odd["place"] = True, [(0, -34), (20, 10)]
    assert officials.labels(odd[:1], players(), NO_GOAL, FRAME_S) == [Label.REFEREE]
    assert officials.labels(odd[1:], players(), NO_GOAL, FRAME_S) == [Label.REFEREE]


def test_a_track_that_changes_team_is_given_up_as_somebody_else():
    roles, people = Roles((None, None)), both_teams()
    play(roles, people)
    people["look"][3, :KIT_SIZE] = LIGHT
    assert {row for _ in range(50) for row in roles.update(people, NO_GOAL, FRAME_S)} == {3}
    assert people["role"][3] == Label.TEAM_A


def test_a_keeper_stays_one_through_a_moment_of_looking_like_a_referee():
    roles, people = Roles((None, None)), both_teams((80, PINK, UNSURE))
    play(roles, people, frames=50, goal=LEFT_GOAL)
    people["roles"][10] = REFEREE
    assert play(roles, people)[10] == Label.GOALKEEPER_A


def test_a_player_in_his_team_s_bib_and_other_shorts_is_no_referee():
    bibs = [(250 + 40 * n, DARK if n < 5 else PINK, PLAYER) for n in range(10)]
    people = tracks(*bibs, (430, np.r_[PINK[:3], 0.6 * PINK[3:]], REFEREE))
    assert play(Roles((None, None)), people)[10] == Label.TEAM_B


def test_somebody_well_off_the_pitch_has_no_role():
    people = both_teams((430, YELLOW, REFEREE), (470, YELLOW, REFEREE), (500, DARK, PLAYER))
    people["off_pitch_m"][10:] = 1.5, 6, 6
    assert play(Roles((None, None)), people)[10:] == [Label.REFEREE, Label.PERSON, Label.PERSON]


def test_a_substitute_has_no_team_but_a_player_keeps_his_for_a_throw_in():
    roles, people = Roles((None, None)), both_teams((430, DARK, PLAYER), (500, DARK, PLAYER))
    people["off_pitch_m"][10] = 3
    play(roles, people)
    play(roles, people)
    people["off_pitch_m"][11] = 3
    assert play(roles, people)[10:] == [Label.PERSON, Label.TEAM_A]


@pytest.mark.parametrize(("is_placed", "keeper"), [(True, Label.GOALKEEPER_A), (False, Label.GOALKEEPER_B)])
def test_a_keeper_s_end_tells_his_team_when_an_attacker_is_the_nearest(is_placed, keeper):
    officials, watched, odd = Officials(), players(), tracks((80, PINK, UNSURE))
    for people in (watched, odd):
        people["is_placed"], people["place"][:, 0] = is_placed, people["box"][:, 0] / 10 - 55
    for _ in range(250):
        officials.ends.watch(watched, FRAME_S)
    break_away = players(Label.TEAM_B, Label.TEAM_A)[4:6]
    assert officials.labels(odd, break_away, LEFT_GOAL, FRAME_S) == [keeper]
