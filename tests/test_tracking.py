"""The people and ball trackers, on scripted scenes."""

import numpy as np
import pytest
from helpers import advance, balls, motion

from rtseg.core.classes import Label
from rtseg.detect.kits import KIT_SIZE
from rtseg.detect.people import DETECTION
from rtseg.detect.searched import Searched
from rtseg.track.ball import BallTracker
from rtseg.track.people import PeopleTracker

SIZE = (960, 544)
GRASS = np.ones((136, 240), bool)


def people(*rows):
    """Each row is x, kit and score."""
    found = np.zeros(len(rows), DETECTION)
    for person, (x, kit, score) in zip(found, rows, strict=True):
        person["box"], person["score"], person["look"][:KIT_SIZE] = (x - 10, 200, x + 10, 250), score, kit
    found["visibility"] = found["on_ground"] = 1
    return found


def follow(scenes, shift=lambda step: (0, 0)):
    tracker = PeopleTracker(SIZE)
    for step, scene in enumerate(scenes):
        advance(tracker, people(*scene), motion(shift(step), is_cut=step == 0))
        yield tracker.tracks[tracker.reported()]


def ids_from_the_left(tracks):
    return tracks["id"][tracks["box"][:, 0].argsort()].tolist()


def test_identities_survive_a_crossing_with_one_hidden():
    scenes = [[(400 + 2 * n, 0, 0.9), (500 - 2 * n, 0, 0.9)][: 1 if 21 < n < 29 else 2] for n in range(50)]
    first, *_, last = follow(scenes)
    assert ids_from_the_left(last) == ids_from_the_left(first)[::-1]


def test_kits_tell_apart_two_who_meet_and_turn_back():
    scenes = [[(450 - 2 * abs(25 - n), 0, 0.9), (452 + 2 * abs(25 - n), 0.4, 0.9)] for n in range(50)]
    first, *_, last = follow(scenes)
    assert ids_from_the_left(last) == ids_from_the_left(first)


def test_a_sudden_pan_changes_no_identity():
    scenes = [[(x + 60 * max(0, n - 9), 0, 0.9) for x in (100, 160, 220)] for n in range(15)]
    first, *_, last = follow(scenes, lambda step: (60 * (step > 9), 0))
    assert ids_from_the_left(last) == ids_from_the_left(first)


def test_a_weak_box_continues_a_track_but_starts_none():
    *_, last = follow([[(300, 0, 0.9)]] * 5 + [[(300, 0, 0.35), (600, 0, 0.35)]] * 30)
    assert last[["id", "unseen_s"]].tolist() == [(1, 0)]


def test_a_hidden_person_is_predicted_briefly_and_known_again():
    frames = list(follow([[(300, 0, 0.9)]] * 30 + [[]] * 60 + [[(330, 0, 0.9)]] * 5))
    assert frames[32]["unseen_s"][0] > 0
    assert len(frames[50]) == 0
    assert frames[-1]["id"].tolist() == [1]


@pytest.mark.parametrize(
    ("height", "label", "is_kept"), [(200, "TEAM_B", True), (200, "TEAM_A", False), (50, "TEAM_B", False)]
)
def test_a_near_player_is_kept_for_a_while_behind_an_opponent(height, label, is_kept):
    tracker, found, counts = PeopleTracker(SIZE), people((300, 0, 0.9), (300, 0.4, 0.9)), []
    found["box"] = 300 + height * np.array([[0, -1, 0.4, 0], [0.16, -1, 0.56, 0]])
    for step in range(80):
        advance(tracker, found[: 2 if step < 30 else 1], motion(is_cut=step == 0))
        tracker.tracks["label"] = [Label.TEAM_A, Label[label]][: len(tracker.tracks)]
        counts.append(tracker.reported().sum())
    assert (counts[29], counts[50], counts[-1]) == (2, 1 + is_kept, 1)


@pytest.mark.parametrize(("shirt", "count"), [((230, 230, 230), 1), ((30, 40, 170), 2)])
def test_a_box_on_a_near_player_s_chest_starts_a_track_only_in_another_shirt(shirt, count):
    tracker, found = PeopleTracker(SIZE), people((300, 0, 0.9), (300, 0, 0.9))
    found["box"], found["shirt"] = [(300, 100, 500, 400), (270, 90, 400, 300)], [(240, 240, 240), shirt]
    for step in range(20):
        advance(tracker, found[: 1 if step < 10 else 2], motion(is_cut=step == 0))
    assert tracker.reported().sum() == count


ELSEWHERE = Searched(np.array([[700, 0, 900, 100]]), SIZE)


def tracker_with_one_person():
    tracker = PeopleTracker(SIZE)
    for step in range(10):
        advance(tracker, people((300, 0, 0.9)), motion(is_cut=step == 0))
    return tracker


@pytest.mark.parametrize(("region", "ids"), [((700, 0, 900, 100), [1]), ((250, 150, 350, 300), [])])
def test_somebody_is_missed_only_where_the_network_looked(region, ids):
    tracker = tracker_with_one_person()
    for _ in range(40):
        advance(tracker, people(), motion(), Searched(np.array([region]), SIZE))
    reported = tracker.tracks[tracker.reported()]
    assert reported["id"].tolist() == ids
    assert (reported["unseen_s"] > 1.5).all()


def test_a_newcomer_does_not_take_the_id_of_somebody_who_was_not_looked_for():
    tracker, right_part = tracker_with_one_person(), Searched(np.array([[400, 0, 960, 544]]), SIZE)
    for _ in range(40):
        advance(tracker, people(), motion(), right_part)
    advance(tracker, people((420, 0, 0.9)), motion(), right_part)
    assert ids_from_the_left(tracker.tracks[tracker.reported()]) == [1, 2]


def test_somebody_whom_a_pan_takes_out_of_the_picture_is_missed_wherever_the_network_looks():
    tracker = tracker_with_one_person()
    advance(tracker, people(), motion((-400, 0)), ELSEWHERE)
    assert not tracker.reported().any()


@pytest.mark.parametrize(("searched", "is_kept"), [(ELSEWHERE, True), (Searched(), False)])
def test_a_ball_that_was_not_looked_for_is_not_missed(searched, is_kept):
    tracker, nobody = BallTracker(SIZE), np.zeros((0, 4))
    for step in range(35):
        tracker.predict(motion(is_cut=step == 0))
        seen, where = (balls((200 + 4 * step, 280, 0.9)), Searched()) if step < 20 else (balls(), searched)
        path = tracker.update(seen, nobody, GRASS, 0.04, where)
    assert (path is not None) == is_kept
    assert not is_kept or path.position == pytest.approx((200 + 4 * 34, 280), abs=8)


def follow_ball(scenes, player=(300, 280)):
    """Each scene is rows of x, y and probability."""
    tracker, body = BallTracker(SIZE), np.array([[*np.subtract(player, (10, 45)), *np.add(player, (10, 5))]])
    for step, scene in enumerate(scenes):
        tracker.predict(motion(is_cut=step == 0))
        yield tracker.update(balls(*scene), body, GRASS, 0.04)


def test_a_kick_does_not_break_the_track_and_a_spot_does_not_take_it():
    places = [(300 + 25 * max(0, n - 40), 280) for n in range(60)]
    found = list(follow_ball([[(*place, 0.6), (520, 330, 0.7)] for place in places]))
    assert [tuple(path.position) for path in found[20:41]] == places[20:41]
    assert found[41].position[0] in (300, 325)  # a faint ball may be predicted for the frame of the kick
    assert [tuple(path.position) for path in found[42:]] == places[42:]


def test_one_bright_boot_does_not_take_the_ball():
    scenes = [[(200 + 4 * n, 280, 0.5)] + [(700, 400, 0.9)] * (n == 20) for n in range(25)]
    assert [path.position[0] for path in list(follow_ball(scenes))[18:]] == [200 + 4 * n for n in range(18, 25)]


def test_a_hidden_ball_is_predicted_briefly_and_then_dropped():
    found = list(follow_ball([[(220 + 4 * n, 280, 0.7)] * (n < 20) for n in range(60)]))
    assert found[22].unseen_s > 0
    assert abs(found[22].position[0] - (220 + 4 * 22)) < 6
    assert found[50:] == [None] * 10


def test_scattered_weak_candidates_are_no_ball():
    rng = np.random.default_rng(0)
    assert not any(follow_ball([[(*rng.uniform(0, 540, 2), rng.uniform(0.03, 0.2))] * 3 for _ in range(100)]))


def test_a_dot_in_a_score_graphic_is_no_ball_even_during_a_pan():
    tracker, ground = BallTracker(SIZE), GRASS.copy()
    ground[:30] = False
    for step in range(60):
        tracker.predict(motion((9, 0), is_cut=step == 0))
        found = tracker.update(balls((80, 40, 0.6)), np.array([[290, 235, 310, 285]]), ground, 0.04)
        assert found is None or step < 25


def test_no_ball_is_picked_up_with_no_pitch_in_view():
    assert BallTracker(SIZE).update(balls((80, 40, 0.95)), np.zeros((0, 4)), ~GRASS, 0.0) is None


def test_a_ball_that_rested_while_another_flew_is_a_spare_until_it_is_kicked():
    flight = [[(320 + 12 * n, 280, 0.7), (700, 450, 0.9)] for n in range(20)]
    afterwards = [[(700 - 10 * max(0, n - 40), 450, 0.9)] for n in range(50)]
    found = list(follow_ball(flight + afterwards))
    assert not [path for path in found[15:60] if path and path.position[1] == 450]
    assert tuple(found[-1].position) == (610, 450)


@pytest.mark.parametrize(("at_feet", "chosen"), [(0.7, 305), (0.3, 700)])
def test_in_a_lone_picture_a_ball_at_somebody_s_feet_beats_a_plainer_one_that_lies_alone(at_feet, chosen):
    candidates, player = balls((700, 450, 0.9), (305, 282, at_feet)), np.array([[290, 235, 310, 285]])
    assert BallTracker(SIZE).update(candidates, player, GRASS, 0.0).position[0] == chosen


@pytest.mark.parametrize(("height", "is_found"), [(300, True), (50, False)])
def test_in_a_lone_picture_a_header_against_the_stands_counts_only_in_a_close_up(height, is_found):
    ground, player = GRASS & (np.arange(len(GRASS)) > 100)[:, None], np.array([[280, 420 - height, 320, 420]])
    ball = BallTracker(SIZE).update(balls((300, 400 - height, 0.5)), player, ground, 0.0)
    assert (ball is not None) == is_found


def test_a_dead_ball_is_reported_but_neither_of_two_that_lie_alone():
    assert all(follow_ball([[(700, 450, 0.9)]] * 50))
    assert not any(list(follow_ball([[(700, 450, 0.9), (100, 450, 0.9)]] * 50))[25:])
