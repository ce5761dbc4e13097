"""Real footage, where RTSEG_DATA names it. The floors catch a regression; docs/benchmarks.md has the figures."""

import json
from pathlib import Path

import pytest

import rtseg


def scores(cli, path, *options):
    assert cli("eval", path, "--report", "r.json", "--overwrite", *options)[0] == 0
    return json.loads(Path("r.json").read_text())["sets"][str(path)]


def test_five_unseen_matches(cli, data):
    clips = scores(cli, data / "teams")
    assert min(clip["pitch_iou"] for clip in clips.values()) >= 0.97
    for name, floor in {"people_f1": 0.92, "team_accuracy": 0.97, "referee_f1": 0.85, "keeper_f1": 0.75}.items():
        assert clips["all"][name] >= floor, name


def test_half_a_minute_of_tracking(cli, data):
    pytest.importorskip("trackeval")
    found = scores(cli, data / "tracking")["SNMOT-060"]
    for name, floor in {"ball_f1": 0.8, "hota": 60, "team_accuracy": 0.97}.items():
        assert found[name] >= floor, name


def test_smoothing_cuts_flicker(cli, data):
    clip = data / "teams" / "chelsea-milan.mp4"
    smoothed, raw = (scores(cli, clip, "--stability", *option)["chelsea-milan"] for option in ([], ["--no-smoothing"]))
    assert raw["flicker"] >= 3 * smoothed["flicker"]
    assert smoothed["people_f1"] >= raw["people_f1"]


@pytest.mark.parametrize(
    ("name", "cuts"),
    [
        ("brighton_cuts_1280x574", [157, 208, 256]),
        ("krasnodar-olympiacos_1920x1080", [17, 208]),
        ("amateur-indoor_portrait_540x960", []),
    ],
)
def test_cuts_are_found_and_the_teams_do_not_swap(data, name, cuts):
    shots, redder_team = [], set()
    for result in rtseg.segment(data / "clips" / f"{name}.mp4"):
        shots.append(result.shot)
        first, second = (team.colour for team in result.teams)
        if first and second:
            redder_team.add(first[0] > second[0])
    assert [frame for frame in range(1, len(shots)) if shots[frame] > shots[frame - 1]] == cuts
    assert len(redder_team) == 1
