import json
import os
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from helpers import decode, read_tracks, sample_pictures, write_video

import rtseg

HEADER = "frame,time_s,shot,track_id,class,x,y,w,h,confidence,state,pitch_x,pitch_y,speed_m_s,number,view"


def tone_start_s(path, codec):
    with av.open(path) as container:
        assert container.streams.audio[0].codec_context.codec.canonical_name == codec
        for block in container.decode(audio=0):
            level = 0.2 * (32768 if "s16" in block.format.name else 1)
            if len(loud := np.flatnonzero(np.abs(block.to_ndarray()[0]) > level)):
                return block.time + loud[0] / block.sample_rate


def test_with_no_output_named_the_overlay_and_tracks_are_written(cli, short_clip):
    status, out, _ = cli("run", short_clip)
    assert status == 0
    assert sorted(os.listdir()) == ["short.overlay.mp4", "short.tracks.csv"]
    assert all(text in out for text in ("short.overlay.mp4", "short.tracks.csv", "30 FPS", "12 frames"))


def test_all_outputs_agree_with_the_python_api(cli, short_clip):
    assert (
        cli("run", short_clip, "--tracks", "t.csv", "--masks", "m", "--report", "r.json", "--start", "0:00.2")[0] == 0
    )
    assert cli("run", short_clip, "--tracks", "t.jsonl", "--masks", "m.mkv", "--start", "0.2")[0] == 0
    assert cli("run", short_clip, "--tracks", "t.txt", "--start", "0.2")[0] == 0
    results = list(rtseg.segment(short_clip, start_s=0.2))
    assert sorted(os.listdir("m")) == [f"{n:06d}.png" for n in range(5, 12)]
    for result, packed in zip(results, decode("m.mkv", "gray")[0], strict=True):
        assert np.array_equal(cv2.imread(f"m/{result.frame:06d}.png", cv2.IMREAD_UNCHANGED), result.mask)
        assert np.array_equal(packed, result.mask)
    rows = read_tracks("t.csv")
    assert ",".join(rows[0]) == HEADER
    assert (rows[0]["frame"], rows[0]["time_s"]) == ("5", "0.2")
    expected = [(o.track_id, o.class_name, round(o.x, 1)) for result in results for o in result.objects]
    assert [(int(row["track_id"]), row["class"], float(row["x"])) for row in rows] == expected
    lines = map(json.loads, Path("t.jsonl").read_text().splitlines())
    assert [{name: "" if value is None else str(value) for name, value in line.items()} for line in lines] == rows
    mot = [[int(row["frame"]) + 1, *(float(row[name]) for name in ("track_id", "x", "y", "w", "h"))] for row in rows]
    assert np.loadtxt("t.txt", delimiter=",")[:, :6].tolist() == mot
    report = json.loads(Path("r.json").read_text())
    assert (report["format_version"], report["frames"]) == (1, 7)
    assert report["fps"] == pytest.approx(7 / report["elapsed_s"])


@pytest.mark.slow
@pytest.mark.parametrize("tags", [{"colorspace": 1}, {"colorspace": 6}, {"color_range": 2}])
def test_the_overlay_keeps_timestamps_and_colours(cli, tags):
    times = [0, 40, 60, 160, 200, 233]
    write_video("in.mp4", sample_pictures()[:6], times, **tags)
    assert cli("run", "in.mp4", "-o", "out.mp4")[0] == 0
    with av.open("out.mp4") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.colorspace) == ("h264", "yuv420p", tags.get("colorspace", 1))
    pictures, stamps = decode("out.mp4")
    assert [round(1000 * stamp) for stamp in stamps] == times
    change = np.abs(pictures[0].astype(int) - sample_pictures()[0]).max(2)
    assert np.median(change[400:650]) < 12  # the grass is only lightly tinted
    assert (change > 60).sum() > 5000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "codec", "output", "written"),
    [
        ("a.mp4", "aac", "o.mp4", "aac"),
        ("a.mov", "pcm_s16le", "o.mp4", "aac"),
        ("a.mov", "pcm_s16le", "o.mov", "pcm_s16le"),
        ("a.ts", "mp2", "o.mkv", "mp2"),
        ("a.ts", "aac", "o.mp4", "aac"),
        ("a.ts", "ac3", "o.mp4", "ac3"),
        ("a.mkv", "libopus", "o.mp4", "opus"),
        ("a.mkv", "libopus", "o.mov", "aac"),
    ],
)
@pytest.mark.parametrize("start", [0, 0.2])
def test_sound_stays_in_step_and_is_copied_where_it_fits(cli, name, codec, output, written, start):
    write_video(name, [picture[::4, ::4] for picture in sample_pictures()], sound=codec)
    assert cli("run", name, "-o", output, "--start", start)[0] == 0
    assert tone_start_s(output, written) - decode(output, count=1)[1][0] == pytest.approx(0.3 - start, abs=0.02)


def test_an_odd_size_gives_exact_masks_and_a_playable_overlay(cli):
    write_video("odd.mkv", [picture[:361, :641] for picture in sample_pictures()[:3]], pixels="yuv444p")
    assert cli("run", "odd.mkv", "-o", "out.mp4", "--masks", "m.mkv")[0] == 0
    assert decode("out.mp4")[0][2].shape == (362, 642, 3)
    assert decode("m.mkv", "gray")[0][2].shape == (361, 641)


def test_a_picture_gets_a_picture_and_names_stay_text(cli):
    cv2.imwrite("[red]still.jpg", sample_pictures()[0][..., ::-1])
    status, out, _ = cli("run", "[red]still.jpg", "--team-a", "[/b]전북:red")
    assert status == 0
    assert "[red]still.overlay.png" in out
    assert cv2.imread("[red]still.overlay.png").shape == (720, 1280, 3)


def test_overwriting_masks_removes_only_the_earlier_masks(cli, short_clip):
    cli("run", short_clip, "--masks", "m", "--duration", "0.2")
    Path("m/notes.png").write_text("mine")
    assert cli("run", short_clip, "--masks", "m", "--duration", "0.08", "--overwrite")[0] == 0
    assert sorted(os.listdir("m")) == ["000000.png", "000001.png", "notes.png"]
