"""One id, one person: scripted team-mates who differ only in hair, skin and boots."""

import numpy as np
import pytest
from helpers import advance, balls, motion

from rtseg import Team
from rtseg.detect.kits import KIT_SIZE, PATTERN, TRAITS_SIZE
from rtseg.detect.people import DETECTION
from rtseg.detect.soccer import Detections
from rtseg.network.number_heads import CLASSES
from rtseg.track.people import PeopleTracker
from rtseg.track.soccer import SoccerTracker

FAIR, DARK, RED = (np.resize(part, TRAITS_SIZE) for part in ((0.4, 0, 0), (-0.4, 0, 0), (0, 0.3, 0)))


def follow(scenes, seed=0):
    """Each scene is rows of x and traits. Gives each frame's ids, from the left."""
    tracker, rng, frames = PeopleTracker((960, 544)), np.random.default_rng(seed), []
    for step, scene in enumerate(scenes):
        found = np.zeros(len(scene), DETECTION)
        for person, (x, traits) in zip(found, scene, strict=True):
            person["box"] = x - 10, 200, x + 10, 250
            person["look"][KIT_SIZE:PATTERN] = traits + rng.normal(0, 0.06, TRAITS_SIZE)
        found["score"] = found["visibility"] = found["on_ground"] = 0.95
        advance(tracker, found, motion(is_cut=step == 0))
        tracks = tracker.tracks[tracker.reported()]
        frames.append(tracks["id"][tracks["box"][:, 0].argsort()].tolist())
        assert len(set(frames[-1])) == len(frames[-1])
    return frames


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("turn_back", [False, True])
def test_team_mates_keep_their_ids_whichever_way_they_leave_a_huddle(seed, turn_back):
    meet = [[(400 + n, FAIR), (500 - n, DARK)] for n in range(48)]
    huddle = [[(450, (FAIR + DARK) / 2)]] * 12
    left, right = (FAIR, DARK) if turn_back else (DARK, FAIR)
    frames = follow(meet + huddle + [[(447 - n, left), (453 + n, right)] for n in range(50)], seed)
    assert frames[-1] == ([1, 2] if turn_back else [2, 1])


def test_who_leaves_a_crossing_looking_like_the_other_gets_a_new_id():
    """They are too alike for the swap to be repaired."""
    first, second, blend = 0.6 * FAIR, 0.6 * DARK, (FAIR + DARK) / 2

    def cross(left, right):
        looks = [(first, second)] * 90 + [(blend, blend)] * 14 + [(right, left)] * 40
        return follow([[(255 + 2 * n, a), (645 - 2 * n, b)] for n, (a, b) in enumerate(looks)])[-1]

    assert cross(second, first) == [2, 1]
    assert cross(first, second) == [4, 3]


@pytest.mark.parametrize(("traits", "ids"), [(FAIR, [1]), (RED, [2])])
def test_only_the_same_person_gets_an_id_back(traits, ids):
    assert follow([[(300, FAIR)]] * 60 + [[]] * 60 + [[(310, traits)]] * 40)[-1] == ids


def test_one_of_two_who_look_alike_gets_a_new_id():
    assert follow([[(280, FAIR), (340, FAIR)]] * 60 + [[]] * 60 + [[(310, FAIR)]] * 40)[-1] == [3]


def test_somebody_alone_keeps_the_id_as_the_light_changes():
    frames = follow([[(300, FAIR + (DARK - FAIR) * min(n / 100, 1))] for n in range(150)])
    assert frames == [[1]] * 150


def test_somebody_who_left_in_a_pan_is_known_again_by_his_place_on_the_pitch():
    def last_id(is_placed):
        tracker, found = PeopleTracker((960, 544)), np.zeros(1, DETECTION)
        found["score"] = found["visibility"] = found["on_ground"] = 0.95
        for step in range(130):
            x = 100 if step < 60 else 800  # the camera has turned, and its measured motion has missed that
            found["box"], to_pitch = (x - 10, 200, x + 10, 250), np.array([[1, 0, -x], [0, 3, -750], [0, 0, 28.0]])
            people, moved = found[: not 60 <= step < 100], motion(is_cut=step == 0)
            tracker.predict(moved)
            tracker.update(people, moved, to_pitch=to_pitch if is_placed else None)
        return tracker.tracks["id"][tracker.reported()].tolist()

    assert (last_id(is_placed=True), last_id(is_placed=False)) == ([1], [2])


class Numbered:
    """Two teams stand in a row. Below them are people of the first, who look alike but for their numbers."""

    def __init__(self):
        self.tracker, self.is_cut = SoccerTracker((960, 544), (Team("A", None), Team("B", None))), True

    def play(self, frames, numbers, kit=-0.4):
        """`numbers` has each person's x, and what his back reads as. Gives their ids in the last frame."""
        rows = [(100 + 60 * n, 100, 0.4 if n % 2 else -0.4) for n in range(10)] + [(x, 300, kit) for x in numbers]
        found = np.zeros(len(rows), DETECTION)
        for person, (x, y, lightness) in zip(found, rows, strict=True):
            person["box"], person["shirt"] = (x - 10, y, x + 10, y + 50), 120 + 200 * lightness
            person["look"][:KIT_SIZE:3] = lightness
        found["score"] = found["visibility"] = found["on_ground"] = found["shows_legs"] = 0.95
        for _ in range(frames):
            moved, self.is_cut = motion(is_cut=self.is_cut), False
            self.tracker.predict(moved)
            seen = Detections(found.copy(), balls(), np.ones((136, 240), bool), np.empty((0, 2)))
            estimates = self.tracker.update(seen, moved).estimates
            assert len({estimate.track_id for estimate in estimates}) == len(estimates)
            ids = {round(e.box[0]) + 10: e.track_id for e in estimates if e.box[1] > 200 and not e.unseen_s}
            for x, number in numbers.items():
                self.tracker.numbers.add(ids[x], np.eye(CLASSES)[number])
        return [ids[x] for x in numbers]


def test_a_track_whose_number_changes_gets_a_new_id_but_not_for_one_misreading():
    match = Numbered()
    first = match.play(30, {300: 23})
    assert match.play(1, {300: 28}) == match.play(10, {300: 23}) == match.play(30, {300: 2}) == first
    assert match.play(15, {300: 17}) != first


def test_a_swap_of_team_mates_is_repaired_by_their_numbers():
    match = Numbered()
    first = match.play(60, {300: 23, 600: 17})
    assert match.play(20, {300: 17, 600: 23}) == first[::-1]


@pytest.mark.parametrize(("number", "kit", "is_known"), [(23, -0.4, True), (17, -0.4, False), (23, 0.4, False)])
def test_after_a_long_absence_only_team_and_number_bring_an_id_back(number, kit, is_known):
    match = Numbered()
    first = match.play(60, {300: 23})
    match.play(500, {})
    assert (match.play(20, {800: number}, kit) == first) == is_known
