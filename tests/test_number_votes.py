"""The vote on shirt numbers, from made-up readings."""

import numpy as np
import pytest

from rtseg.core.classes import Label
from rtseg.network.number_heads import CLASSES, UNREADABLE
from rtseg.track.numbers import NumberVotes
from rtseg.track.people import TRACK


def person(track_id=1, label=Label.TEAM_A, x=None):
    track, x = np.zeros((), TRACK), 200 * track_id if x is None else x
    track["id"], track["label"], track["box"] = track_id, label, (x, 50, x + 40, 150)
    return track


def reading(number, probability=0.98):
    probabilities = np.full(CLASSES, (1 - probability) / (CLASSES - 1))
    probabilities[number] = probability
    return probabilities


class Match:
    def __init__(self):
        self.votes = NumberVotes()

    def play(self, frames, *people, reads=(), probability=0.98):
        """Gives the last frame's numbers. The first people are read as `reads` in every frame."""
        for _ in range(frames):
            self.votes.follow(np.array(list(people), TRACK), 0.04)
            for somebody, number in zip(people, reads, strict=False):
                self.votes.add(int(somebody["id"]), reading(number, probability))
            numbers = self.votes.numbers()
        return numbers


@pytest.fixture
def match():
    return Match()


def test_a_number_needs_several_readings_and_outlasts_a_turned_back(match):
    assert match.play(2, person(), reads=[23]) == {}
    assert match.play(3, person(), reads=[23]) == {1: 23}
    assert match.play(200, person(), reads=[UNREADABLE]) == {1: 23}


def test_unsure_readings_never_add_up(match):
    assert match.play(200, person(), reads=[23], probability=0.45) == {}


def test_readings_that_disagree_give_no_number(match):
    assert all(match.play(1, person(), reads=[number]) == {} for number in [23, 28] * 20)


def test_one_digit_seen_from_the_side_does_not_replace_two(match):
    match.play(8, person(), reads=[23])
    assert all(match.play(1, person(), reads=[2]).get(1) != 2 for _ in range(30))
    assert match.play(8, person(), reads=[23]) == {1: 23}


def test_a_track_that_passes_to_somebody_else_stops_showing_the_old_number(match):
    match.play(100, person(), reads=[23])
    shown = [match.play(1, person(), reads=[17]).get(1) for _ in range(8)]
    assert shown[0] is None and 23 not in shown and shown[-1] == 17


def test_one_misreading_hides_a_number_only_until_it_is_read_again(match):
    match.play(20, person(), reads=[23])
    assert match.play(1, person(), reads=[28]) == {}
    assert match.play(1, person(), reads=[23]) == {1: 23}


@pytest.mark.parametrize("label", [Label.TEAM_B, Label.REFEREE])
def test_a_track_that_leaves_its_team_loses_its_number(match, label):
    match.play(20, person(), reads=[23])
    assert match.play(1, person(label=Label.PERSON)) == {1: 23}
    assert match.play(1, person(label=label)) == {}
    assert match.play(1, person(), reads=[23]) == {}


def test_a_number_waits_to_be_read_again_after_an_absence(match):
    match.play(20, person(), reads=[23])
    match.play(50)
    assert match.play(5, person()) == {}
    assert match.play(1, person(), reads=[23]) == {1: 23}


def test_a_number_waits_to_be_read_again_after_team_mates_cross(match):
    match.play(20, person(), person(2), reads=[23, 17])
    match.play(3, person(), person(2, x=205))
    assert match.play(5, person(), person(2)) == {}
    assert match.play(1, person(), person(2), reads=[23]) == {1: 23}


@pytest.mark.parametrize("label", [Label.TEAM_A, Label.GOALKEEPER_A, Label.PERSON])
def test_those_who_may_be_team_mates_never_share_a_number(match, label):
    assert all(match.play(1, person(), person(2, label), reads=[23, 23]) == {} for _ in range(20))


def test_opponents_may_share_a_number(match):
    assert match.play(20, person(), person(2, Label.TEAM_B), reads=[23, 23]) == {1: 23, 2: 23}


def test_of_two_claims_the_one_read_just_now_wins(match):
    match.play(20, person(), reads=[23])
    match.play(100, person(), person(2))
    assert match.play(8, person(2), person(), reads=[23]) == {2: 23}


def test_everybody_gets_a_look_and_a_back_that_shows_gets_the_most(match):
    people, looks = [person(index) for index in range(1, 21)], []
    for _ in range(100):
        match.play(1, *people)
        for track_id in match.votes.due({index: 60 + 5 * index for index in range(1, 21)})[:2]:
            looks.append(track_id)
            match.votes.add(track_id, reading(8, 0.4) if track_id == 7 else reading(UNREADABLE))
    counts = np.bincount(looks)
    assert counts[1:].min() > 2 and counts.argmax() == 7
