"""`rtseg render`, and the markers, colours and legend that it shares with `rtseg run`."""

import json
import logging
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SAMPLE, decode, sample_pictures, write_video

from rtseg.core.classes import Label
from rtseg.core.results import Team, TrackedObject
from rtseg.outputs import text
from rtseg.outputs.layers import Layer, Style
from rtseg.outputs.legend import Legend
from rtseg.outputs.overlay import Overlay
from rtseg.outputs.palette import BLACK, LIME, WHITE, Palette
from rtseg.pipeline.result import Result
from rtseg.video.frame import Frame

RELEASED = ROOT / "tests/released/tracks.csv"  # frames 84 to 93 of the sample
CLASSES = {int(label): str(label) for label in Label}
GRASS = (70, 130, 50)


@pytest.fixture
def tracks():
    """The labels of the short clip. In its first frame, the first person is a10."""
    rows = [
        (labels["frame"], labels["frame"] / 25, 0, index + 1, person["class"], *person["box"], None if index else 10)
        for labels in json.loads(SAMPLE.with_suffix(".json").read_text())[:12]
        for index, person in enumerate(labels["people"])
    ]
    rows = pd.DataFrame(rows, columns=["frame", "time_s", "shot", "track_id", "class", "x", "y", "w", "h", "number"])
    rows.to_csv("t.csv", index=False, sep=";", decimal=",")
    return rows


def drawn(painted, original):
    return np.abs(painted.astype(int) - original).max(2) > 45


def test_rings_go_under_the_feet_and_leave_the_kits(cli, short_clip, tracks):
    assert cli("render", short_clip, "t.csv", "-o", "c.mp4", "--start=0.2", "--duration=0.2", "--layers=people")[0] == 0
    pictures, times = decode("c.mp4")
    assert times == pytest.approx([0, 0.04, 0.08, 0.12, 0.16])
    changed = drawn(pictures[0], sample_pictures()[5])
    for x, y, w, h in tracks.query("frame == 5 and `class` != 'ball'")[["x", "y", "w", "h"]].to_numpy():
        assert changed[y + h - 4 : y + h + 10, x - 12 : x + w + 12].sum() > 40
        assert changed[y : y + h // 2, x : x + w].mean() < 0.1  # a neighbour's ring may cross it


@pytest.mark.parametrize("who", ["1", "a10", "A10"])
def test_the_highlighted_player_alone_has_a_pointer(cli, short_clip, tracks, who):
    assert cli("render", short_clip, "t.csv", "--highlight", who, "--duration=0.04", "--layers=people")[0] == 0
    changed = drawn(decode("short.clip.mp4")[0][0], sample_pictures()[0])
    boxes = tracks.query("frame == 0")[["x", "y", "w"]].to_numpy()
    assert [changed[y - 20 : y - 2, x : x + w].sum() > 40 for x, y, w in boxes[:4]] == [True, False, False, False]


def test_the_minimap_is_drawn_where_tracks_have_metres(cli, short_clip, tracks):
    tracks.assign(pitch_x=20, pitch_y=5, view="main").to_csv("placed.csv", index=False)
    for name in ("t", "placed"):
        assert (
            cli("render", short_clip, f"{name}.csv", "-o", f"{name}.mp4", "--duration=.04", "--layers=minimap")[0] == 0
        )
    without, placed = (drawn(decode(name)[0][0], sample_pictures()[0]).mean() for name in ("t.mp4", "placed.mp4"))
    assert without < 0.0002 and 0.01 < placed < 0.1


def test_tracks_of_the_first_release_render_over_their_own_stretch(cli):
    assert cli("render", SAMPLE, RELEASED, "-o", "c.mkv")[0] == 0
    assert len(decode("c.mkv")[0]) == 10


@pytest.mark.parametrize(
    ("pictures", "times_ms", "sign"),
    [
        (lambda frames: [frame[:, ::-1] for frame in frames], None, "hold nobody"),
        (lambda frames: [frame[::2, ::2] for frame in frames], None, "beyond its 640x360"),
        (lambda frames: frames, range(0, 240, 20), "frame 2 is at"),
    ],
)
def test_tracks_of_another_video_are_refused_and_nothing_is_lost(cli, tracks, pictures, times_ms, sign):
    write_video("other.mkv", pictures(sample_pictures()), times_ms)
    Path("c.mp4").write_text("an earlier clip")
    status, _, error = cli("render", "other.mkv", "t.csv", "-o", "c.mp4", "--overwrite")
    assert status == 2 and "not the tracks of other.mkv" in error and sign in error and error.count("\n") == 1
    assert Path("c.mp4").read_text() == "an earlier clip" and len(list(Path().iterdir())) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--highlight", "b7"], "the players are a10"),
        (["--highlight", "999"], "no person's track"),
        (["--highlight", "Messi"], "such as a10"),
        (["--start", "1:00"], "they run from 0.00 s to 0.44 s"),
        (["--layers", "people,crowd"], "not a list from"),
        (["--layers", "background"], "tracks do not hold that"),
        (["-o", "t.csv"], "must end in"),
    ],
)
def test_a_wrong_option_gets_one_line(cli, short_clip, tracks, options, cause):
    status, _, error = cli("render", short_clip, "t.csv", *options)
    assert status == 2 and cause in error and error.count("\n") == 1


def test_a_video_that_ends_long_before_the_tracks_is_refused(cli, short_clip):
    status, _, error = cli("render", short_clip, RELEASED)
    assert status == 2 and "past its end" in error


@pytest.mark.slow
def test_run_takes_a_style_and_layers(cli, short_clip):
    assert cli("run", short_clip, "-o", "none.mp4", "--layers", "")[0] == 0
    assert cli("run", short_clip, "-o", "rings.mp4", "--style", "markers", "--layers", "people")[0] == 0
    nothing, rings = (drawn(decode(name)[0][8], sample_pictures()[8]).mean() for name in ("none.mp4", "rings.mp4"))
    assert nothing < 0.0002 and 0.001 < rings < 0.01


def scene(*people, time_s=0, shirts=((200, 30, 30), (230, 230, 230))):
    """People are a label and the corner of a box."""
    mask = np.zeros((720, 1280), np.uint8)
    for label, x, y in people:
        mask[y : y + 60, x : x + 24] = label
    return Result(
        frame=0,
        time_s=time_s,
        shot=0,
        objects=tuple(TrackedObject(1, label, x, y, 24, 60, 1, "seen") for label, x, y in people),
        teams=(Team("Ajax", shirts[0]), Team("Inter", shirts[1])),
        camera=np.eye(2, 3),
        classes=CLASSES,
        mask=mask,
        picture=Frame.from_rgb(np.full((720, 1280, 3), GRASS, np.uint8), 0, Fraction(0)),
    )


def test_of_two_pale_shirts_the_whiter_is_painted_white():
    colours = Palette().colours((Team("green and white", (143, 170, 135)), Team("white", (179, 189, 190))), CLASSES)
    assert (colours[Label.TEAM_A], colours[Label.TEAM_B]) == (LIME, WHITE)


@pytest.mark.parametrize("style", Style)
def test_a_dark_team_gets_a_light_edge(style):
    result = scene((Label.TEAM_A, 600, 300), shirts=((35, 35, 38), (230, 230, 230)))
    assert Palette().colours(result.teams, CLASSES)[Label.TEAM_A] == BLACK
    assert (Overlay((1280, 720), {Layer.PEOPLE}, style).paint(result).planes[0] > 170).sum() > 50


def test_the_legend_lists_what_has_been_seen_and_whose_keeper_it_is():
    legend, result = Legend((1280, 720), 1), scene()
    assert list(legend.titles(result, {Label.TEAM_A}).values()) == ["Ajax"]
    assert list(legend.titles(result, {Label.GOALKEEPER_B}).values()) == ["Ajax", "Inter keeper"]


def test_the_legend_fades_over_a_player_and_then_moves_away():
    overlay = Overlay((1280, 720), {Layer.LEGEND, Layer.PEOPLE}, Style.MARKERS)

    def strengths(x, y, time_s):
        luma = overlay.paint(scene((Label.TEAM_A, x, y), time_s=time_s)).planes[0]
        return int(np.ptp(luma[:30])), int(np.ptp(luma[-30:]))

    assert strengths(600, 300, 0)[0] > 100
    top, bottom = strengths(1240, 10, 0.1)
    assert 0 < top < 70 and bottom == 0
    top, bottom = strengths(1240, 10, 1.2)
    assert top == 0 and bottom > 100


def test_names_in_other_scripts_are_drawn_in_their_own_letters(caplog):
    assert not np.array_equal(text.text_coverage("Ολυμπιακός", 20), text.text_coverage("Παναιγιάλε", 20))
    joined, apart = (text.text_coverage(name, 40).shape[1] for name in ("سسس", "س\u200cس\u200cس"))
    assert joined < 0.9 * apart and not caplog.records


def test_a_letter_that_no_font_has_is_named(caplog, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    with caplog.at_level(logging.WARNING):
        assert text.text_coverage("レッズ", 20).any()
    assert "KATAKANA LETTER RE" in caplog.text
