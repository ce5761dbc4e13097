"""The figures of `rtseg stats`, on tracks whose truth is known."""

import json
import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SAMPLE, SAMPLE_CUT
from simulated_match import FORMATION, holder_at, jitter, joined, simulate, track_rows

from rtseg.core.homography import transform
from rtseg.match.reading import BOX, PLACE, read_tracks
from rtseg.match.statistics import measure
from rtseg.match.timeline import build_timeline
from rtseg.outputs.tracks import TrackFile

TEN_S = np.arange(250) / 25


def measured(*tracks):
    joined(*tracks).to_csv("tracks.csv", index=False)
    rows = read_tracks(Path("tracks.csv"), optional=(*BOX, "state", *PLACE))
    return measure(build_timeline(rows, (105, 68)), ["A", "B"])


def running(times, speed, start=(-30, 5)):
    return start + np.outer(times, (speed, 0))


@pytest.fixture(scope="module")
def match():
    return simulate(120)


def test_a_simulated_broadcast_gives_its_true_figures(match):
    rows, true_metres = match
    stats = measured(rows)
    assert stats.main_view_s == pytest.approx(95, abs=0.3)
    assert stats.teams["team_a"].distance_m == pytest.approx(true_metres[:11].sum(), rel=0.04)
    assert stats.teams["team_b"].distance_m == pytest.approx(true_metres[11:].sum(), rel=0.04)
    assert max(track.top_speed_m_s or 0 for track in stats.tracks) < 5.5
    judged = rows[(rows["view"] == "main") & (rows["class"] == "ball")].dropna(subset="pitch_x")
    assert stats.possession.team_a == pytest.approx(np.mean(holder_at(judged["time_s"].to_numpy()) < 11), abs=0.04)
    assert 24.5 < stats.possession.unjudged_s < 30
    assert sum(part.team_a_s for part in stats.possession_over_time) == pytest.approx(stats.possession.team_a_s)


def test_maps_follow_the_change_of_ends(match):
    stats = measured(match[0])
    assert [(p.start_s, p.team_a_attacks) for p in stats.periods] == [(0, "right"), (60, "left")]
    for player in stats.players:
        assert (abs(player.mean_position_m - FORMATION[player.number - 1]) < (13, 2)).all()
    assert 42 < stats.teams["team_a"].width_m < 52


def test_a_few_seconds_of_odd_positions_are_no_half_time(match):
    rows = match[0][match[0]["time_s"] < 60].copy()
    rows.loc[rows["time_s"].between(20, 25), "pitch_x"] *= -1
    assert len(measured(rows).periods) == 1


@pytest.mark.parametrize("rate", [1, 5, 25, 30000 / 1001, 50])
def test_distance_does_not_depend_on_the_frame_rate(rate):
    times = np.arange(round(10 * rate)) / rate
    (track,) = measured(track_rows(1, times, running(times, 4), rate=rate)).tracks
    assert (track.seen_s, track.distance_m, track.top_speed_m_s) == pytest.approx((10, 40, 4), rel=0.01)


@pytest.mark.parametrize("metres", [0.05, 0.15, 0.3])
def test_jitter_adds_no_distance(metres):
    rng, times = np.random.default_rng(1), np.arange(1500) / 25
    standing = track_rows(1, times, jitter(rng, 1500, metres))
    walking = track_rows(2, times, running(times, 1.2) + jitter(rng, 1500, metres))
    still, walked = (track.distance_m for track in measured(standing, walking).tracks)
    assert still < 3 and walked == pytest.approx(72, rel=0.05)


@pytest.mark.parametrize("jump_m", [1.5, 4, 30])
@pytest.mark.parametrize("over_frames", [1, 4])
@pytest.mark.parametrize("speed", [0, 3])
def test_an_ids_jump_adds_no_distance_and_no_speed(jump_m, over_frames, speed):
    jump = np.outer(((np.arange(250) - 122) / over_frames).clip(0, 1), (0, jump_m))
    (track,) = measured(track_rows(1, TEN_S, running(TEN_S, speed, (-30, -20)) + jump)).tracks
    assert track.distance_m == pytest.approx(10 * speed, abs=0.3)
    assert track.top_speed_m_s == pytest.approx(speed, abs=0.3)


def test_a_jolt_of_the_camera_moves_nobody():
    jolt = np.outer(TEN_S >= 5, (0.6, 0))
    stats = measured(*(track_rows(index, TEN_S, jolt + (5 * index, 0)) for index in range(6)))
    assert stats.teams["team_a"].distance_m == 0


def test_a_lost_camera_and_other_views_add_nothing():
    rows = track_rows(1, TEN_S, running(TEN_S, 4))
    rows.loc[50:99, ["pitch_x", "pitch_y"]] = np.nan
    rows.loc[200:, "view"] = "other"
    stats = measured(rows, track_rows(2, TEN_S[200:], running(TEN_S[200:], 6), view="other"))
    assert [(track.seen_s, track.distance_m) for track in stats.tracks] == [pytest.approx((6, 24), rel=0.01), (0, 0)]


def test_sprints_last_a_second_and_short_tracks_have_no_top_speed():
    times = np.arange(500) / 25
    speeds = np.interp(times, [0, 2, 3.5, 6, 7.5, 12, 13.5, 13.6, 15], [1, 1, 8.5, 8.5, 1, 1, 7.4, 7.4, 1])
    sprinter = track_rows(1, times, np.outer(speeds.cumsum() / 25 - 40, (1, 0)))
    long, short = measured(sprinter, track_rows(2, times[:12], running(times[:12], 3))).tracks
    assert long.sprints == 1 and long.top_speed_m_s == pytest.approx(8.5, abs=0.1)
    assert short.top_speed_m_s is None


def test_tracks_join_by_team_and_number():
    first = track_rows(1, TEN_S, running(TEN_S, 2), number=10)
    first.loc[:49, ["class", "number"]] = "person", None
    passed_on = track_rows(5, TEN_S, (9, 9), number=4)
    passed_on.loc[125:, "number"] = 5
    stats = measured(
        first,
        track_rows(2, TEN_S + 10, running(TEN_S, 3), number=10, shot=1),
        track_rows(3, TEN_S, (0, 0), "team_b", number=10),
        track_rows(4, TEN_S[:100], (20, 20), number=10),  # at the same time as the first
        passed_on,
        track_rows(6, TEN_S, (5, 5), "referee", number=10),
    )
    assert [(p.player, p.track_ids) for p in stats.players] == [("a10", [1, 2]), ("b10", [3])]
    assert (stats.players[0].seen_s, stats.players[0].distance_m) == pytest.approx((20, 50), rel=0.01)
    assert stats.teams["team_a"].unidentified_s == pytest.approx(14)


def test_a_pass_that_goes_by_an_opponent_is_not_his_possession():
    path = np.outer(np.interp(TEN_S, [0, 3, 5, 7, 9], [0.5, 0.5, 29.5, 29.5, 29.5]), (1, 0))
    people = [track_rows(1, TEN_S, (0, 0)), track_rows(2, TEN_S, (15, 0.5), "team_b"), track_rows(3, TEN_S, (30, 0))]
    ball = track_rows(9, TEN_S, path, "ball")
    assert measured(*people, ball).possession.team_a_s == pytest.approx(10)
    hidden = measured(*people, ball[(TEN_S < 6) | (TEN_S >= 9)]).possession
    assert (hidden.team_a, hidden.unjudged_s) == pytest.approx((1, 3))
    without = measured(*people).possession
    assert (without.team_a, without.unjudged_s) == (None, pytest.approx(10))


def test_a_ball_without_metres_is_judged_in_the_picture():
    people = [track_rows(1, TEN_S, (0, 0)), track_rows(2, TEN_S, (15, 0), "team_b"), track_rows(3, TEN_S, (30, 0))]
    ball = track_rows(9, TEN_S, np.outer(np.interp(TEN_S, [0, 3, 4, 6], [0.5, 0.5, 14.5, 14.5]), (1, 0)), "ball")
    possession = measured(*people, ball.assign(pitch_x=np.nan, pitch_y=np.nan)).possession
    assert (possession.team_a_s, possession.team_b_s) == pytest.approx((4, 6), abs=0.3)


def test_the_sample_matches_its_script(sample_results):
    """Over the main camera's shot, and whoever it shows. The team in red has the ball throughout."""
    with closing(TrackFile(Path("run.csv"))) as file:
        for result in sample_results:
            file.write(result)
    rows = pd.read_csv("run.csv")
    stats = measured(rows)
    people = json.loads(SAMPLE.with_suffix(".script.json").read_text())["people"]
    paths = np.array([person["path_m"] for person in people])
    rows = rows[(rows["view"] == "main") & (rows["class"] != "ball")].dropna(subset="pitch_x")
    who = np.linalg.norm(paths[:, rows["frame"]] - rows[["pitch_x", "pitch_y"]].to_numpy(), axis=2).argmin(0)
    true_m = np.linalg.norm(np.gradient(paths, axis=1), axis=2)[who, rows["frame"]].sum()
    ratio = sum(track.distance_m for track in stats.tracks) / true_m
    print(f"distance ratio {ratio:.3f}; team A had the ball for {stats.possession.team_a_s:.2f} s")
    assert ratio == pytest.approx(1, abs=0.05)
    assert (stats.possession.team_a_s, stats.possession.team_b_s) == pytest.approx((SAMPLE_CUT / 25, 0), rel=0.05)


def test_the_command_writes_a_summary_a_report_and_one_page(cli, match):
    match[0].to_csv("final.tracks.csv", index=False)
    name = '<script>alert("{{ 1 + 1 }}")</script> Ολυμπιακός'
    status, out, _ = cli("stats", "final.tracks.csv", "--team-a", f"{name}:red")
    assert status == 0 and "not their whole match" in out and "could not be judged" in out
    report = json.loads(Path("final.stats.json").read_text())
    assert {"format_version", "possession", "teams", "players", "tracks"} <= report.keys()
    assert {"track_id", "class", "number", "seen_s", "distance_m", "top_speed_m_s"} <= report["tracks"][0].keys()
    assert report["teams"]["team_a"]["name"] == name
    page = Path("final.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "{{ 1 + 1 }}" in page and "Ολυμπιακός" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:href|src)="([^"]*)"', page))
    assert page.count("<article>") == len(report["players"]) > 18
    assert "--overwrite" in cli("stats", "final.tracks.csv")[2]


@pytest.mark.parametrize("kind", ["team_a", "person", "ball"])
def test_a_single_row_is_reported_without_failing(cli, kind):
    track_rows(1, [0.0], (3, 4), kind).to_csv("one.csv", index=False)
    assert cli("stats", "one.csv", "-o", "one.html", "--report", "one.json", "--metrica", "m", "--pitch=40x20")[0] == 0
    assert json.loads(Path("one.json").read_text())["possession"]["team_a"] is None


def test_tracks_of_the_first_release_are_told_what_they_lack(cli):
    status, _, error = cli("stats", ROOT / "tests/released/tracks.csv")
    assert status == 2 and "no metres" in error and error.count("\n") == 1
    assert not list(Path().iterdir())


@pytest.mark.parametrize("rate", [25, 30000 / 1001, 50, 10])
def test_kloppy_loads_the_export_with_the_right_times_and_places(cli, rate):
    metrica = pytest.importorskip("kloppy.metrica")
    times = np.arange(round(6 * rate)) / rate
    early, late = times[times < 2], times[times >= 4]
    joined(
        track_rows(1, times, running(times, 5, (-40, 20)), number=10, rate=rate),
        track_rows(2, early, (30, -17), "team_b", rate=rate),
        track_rows(3, late, (10, 0), "team_b", rate=rate),
        track_rows(4, times, running(times, -3, (0, -5)), "ball", rate=rate),
    ).to_csv("t.csv", index=False)
    assert cli("stats", "t.csv", "--metrica", "out", "--team-a", "浦和:red")[0] == 0
    dataset = metrica.load_tracking_csv("out/home.csv", "out/away.csv")
    assert dataset.frames[-1].timestamp.total_seconds() == pytest.approx(6, abs=0.05)
    table = dataset.to_df()
    seconds = table["timestamp"].dt.total_seconds().to_numpy()[:-3]

    def metres(name):  # kloppy's origin is the top left corner, as the camera sees it
        return (table[[f"{name}_x", f"{name}_y"]].to_numpy(float)[:-3] - 0.5) * (105, 68)

    assert metres("home_10") == pytest.approx(running(seconds, 5, (-40, 20)), abs=0.02)
    assert metres("ball") == pytest.approx(running(seconds, -3, (0, -5)), abs=0.02)
    spare = metres("away_101")
    assert spare[25] == pytest.approx((30, -17), abs=0.01) and spare[125] == pytest.approx((10, 0), abs=0.01)
    assert np.isnan(spare[75]).all()


@pytest.mark.slow
def test_the_export_has_a_period_for_each_half(cli, match):
    metrica = pytest.importorskip("kloppy.metrica")
    match[0].to_csv("t.csv", index=False)
    assert cli("stats", "t.csv", "--metrica", "out")[0] == 0
    periods = metrica.load_tracking_csv("out/home.csv", "out/away.csv").metadata.periods
    assert [period.start_timestamp.total_seconds() for period in periods] == pytest.approx([0, 60], abs=0.05)


@pytest.mark.slow
def test_distance_on_real_footage_matches_the_labelled_feet(cli, data):
    clip = data / "tracking/SNMOT-060"
    assert cli("run", clip / "video.mp4", "--tracks", "t.csv")[0] == 0 and cli("stats", "t.csv")[0] == 0
    tracks = json.loads(Path("t.stats.json").read_text())["tracks"]
    to_pitch = np.linalg.inv(json.loads((data / "cameras/SNMOT-060.json").read_text())["homographies"])
    players = re.findall(r"trackletID_(\d+)= (?:player|goalkeeper)", (clip / "gameinfo.ini").read_text())
    labels = pd.read_csv(clip / "gt/gt.txt", names=["frame", "id", "x", "y", "w", "h"], usecols=range(6))
    labels = labels[labels["id"].isin(map(int, players))].sort_values(["id", "frame"])
    feet = [transform(to_pitch[row.frame - 1], (row.x + row.w / 2, row.y + row.h)) for row in labels.itertuples()]
    true_m = 0
    for _, path in pd.DataFrame(feet).groupby((labels["frame"].diff() != 1).cumsum().to_numpy()):
        true_m += np.linalg.norm(path.rolling(25, 1, center=True).mean().diff().dropna(), axis=1).sum()
    ratio = sum(track["distance_m"] for track in tracks if track["team"]) / true_m
    top_speed = max(track["top_speed_m_s"] or 0 for track in tracks)
    print(f"distance ratio {ratio:.3f}, top speed {top_speed:.1f} m/s")
    assert ratio == pytest.approx(1, abs=0.08) and 6 < top_speed < 11
