"""Real footage, where RTSEG_DATA names it. The floors lie just under the figures in docs/benchmarks.md."""

import json
from pathlib import Path

import pytest

import rtseg

pytestmark = pytest.mark.slow


def scores(cli, path, *options):
    assert cli("eval", path, "--report", "r.json", "--overwrite", *options)[0] == 0
    return json.loads(Path("r.json").read_text())["sets"][str(path)]


def test_five_unseen_matches(cli, data):
    clips = scores(cli, data / "teams")
    assert min(clip["pitch_iou"] for clip in clips.values()) >= 0.98
    for name, floor in {"people_f1": 0.95, "team_accuracy": 0.99, "referee_f1": 0.93, "keeper_f1": 0.87}.items():
        assert clips["all"][name] >= floor, name


def test_half_a_minute_of_tracking(cli, data):
    pytest.importorskip("trackeval")
    found = scores(cli, data / "tracking")["SNMOT-060"]
    floors = {"people_f1": 0.935, "ball_f1": 0.9, "team_accuracy": 0.98, "referee_f1": 0.86, "keeper_f1": 0.925}
    # HOTA turns on a few identity decisions, which another processor's rounding can flip. DetA does not.
    for name, floor in (floors | {"deta": 68.5, "hota": 65, "purity": 0.965}).items():
        assert found[name] >= floor, name
    assert found["erased"] <= 0.001


def test_very_wide_stills(cli, data):
    found = scores(cli, data / "bundesliga/val")["val"]
    # AP moves in steps of 0.01 with recall, and INT8 on another processor can cost one.
    for name, floor in {"people_ap50": 0.935, "people_f1": 0.955, "ball_f1": 0.7}.items():
        assert found[name] >= floor, name


def test_the_default_model_s_masks_in_close_ups(cli, data):
    assert scores(cli, data / "supercup", "--split", "test")["supercup"]["miou"] > 0.865


def test_refining_brings_the_edges_in_close_ups_nearer_to_the_labels(cli, data, monkeypatch):
    refined = scores(cli, data / "supercup", "--split", "val")["supercup"]
    monkeypatch.setattr("rtseg.pipeline.composing.NEAR_HEIGHT", 10_000)
    assert refined["miou"] > scores(cli, data / "supercup", "--split", "val")["supercup"]["miou"]


def test_smoothing_cuts_flicker(cli, data):
    clip = data / "teams" / "chelsea-milan.mp4"
    smoothed, raw = (scores(cli, clip, "--stability", *option)["chelsea-milan"] for option in ([], ["--no-smoothing"]))
    assert smoothed["flicker"] <= min(0.00075, raw["flicker"] / 2.1)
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


def test_a_light_and_a_dark_team_are_told_apart_under_poor_floodlights(data):
    *_, last = rtseg.segment(data / "clips" / "amateur-night_referee_848x400.mp4", masks=False, duration_s=3)
    dark, light = (sum(team.colour) / 3 for team in last.teams)
    assert light - dark > 50
    assert min(sum(found.class_name == team for found in last.objects) for team in ("team_a", "team_b")) >= 4


def test_photographers_and_a_stand_in_the_foreground_take_no_part(data):
    results = list(rtseg.segment(data / "clips" / "krasnodar-olympiacos_1920x1080.mp4"))
    for result in results[225:265]:
        assert max(found.pitch_y or 0 for found in result.objects) < 34 + 4.5
        assert 10 <= len(result.objects) <= 20
    beside_the_pitch = results[260].mask[800:1000, 1400:1560]
    assert set(beside_the_pitch[beside_the_pitch > rtseg.Label.BALL]) == {rtseg.Label.PERSON}


def test_the_audit_of_the_super_cup_set(cli, data):
    status, out, _ = cli("audit", data / "supercup", "--report", "r.json")
    report = json.loads(Path("r.json").read_text())
    assert (status, "40.5%" in out, round(report["classes"]["ball"]["pixel_share"], 3)) == (0, True, 0.001)
    assert (len(report["exact_duplicates"]), len(report["near_duplicates"])) == (1, 33)
    assert [len(names) for names in report["split"].values()] == [70, 15, 15]


def test_the_super_cup_model_on_its_validation_frames(cli, data):
    assert scores(cli, data / "supercup", "--model", "supercup", "--split", "val")["supercup"]["miou"] > 0.91


def test_score_graphics_and_a_banner_over_the_grass_raise_no_alarm(data):
    for name in ("clips/river-boca_adbanner_1280x720", "teams/chelsea-milan"):
        results = rtseg.segment(data / f"{name}.mp4", anomalies=True, masks=False)
        assert not [found for result in results for found in result.objects if found.class_name == "unknown"]


def test_a_run_may_start_on_a_close_up_whose_edges_pass_for_lines(cli, data):
    clip = data / "clips" / "brighton_cuts_1280x574.mp4"
    assert cli("run", clip, "--start", "10", "--duration", "0.2", "--tracks", "t.csv")[0] == 0
