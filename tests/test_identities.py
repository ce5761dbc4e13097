"""One id, one person: scripted team-mates who differ only in hair, skin and boots."""

import numpy as np
import pytest
from helpers import advance, motion

from rtseg.detect.kits import KIT_SIZE, PATTERN, TRAITS_SIZE
from rtseg.detect.people import DETECTION
from rtseg.track.people import PeopleTracker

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


@pytest.mark.parametrize(("traits", "ids"), [(FAIR, [1]), (RED, [2])])
def test_only_the_same_person_gets_an_id_back(traits, ids):
    assert follow([[(300, FAIR)]] * 60 + [[]] * 60 + [[(310, traits)]] * 40)[-1] == ids


def test_one_of_two_who_look_alike_gets_a_new_id():
    assert follow([[(280, FAIR), (340, FAIR)]] * 60 + [[]] * 60 + [[(310, FAIR)]] * 40)[-1] == [3]


def test_somebody_alone_keeps_the_id_as_the_light_changes():
    frames = follow([[(300, FAIR + (DARK - FAIR) * min(n / 100, 1))] for n in range(150)])
    assert frames == [[1]] * 150
