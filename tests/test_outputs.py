"""No output is lost, whatever else runs and whenever the disk fills."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import COMMAND, SAMPLE, decode, ffmpeg, needs, read_tracks, wait_for, write_video

import rtseg
from rtseg.core.files import replacing
from rtseg.outputs.claims import claiming
from rtseg.outputs.tracks import TrackFile
from rtseg.outputs.video import OverlayVideo
from rtseg.video.opening import open_source

QUICK = ["--input-size", "480x288"]


def playable_frames(path):
    count = 0
    with suppress(av.FFmpegError), av.open(path) as video:
        for frame in video.decode(video=0):
            count += not frame.is_corrupt
    return count


@pytest.mark.slow
def test_a_second_run_on_one_output_is_refused_until_the_first_has_ended(cli, short_clip):
    outputs = {"-o": "o.mp4", "--tracks": "t.csv", "--masks": "m", "--report": "r.json"}
    Path("link.csv").symlink_to("t.csv")
    with subprocess.Popen([*COMMAND, "run", SAMPLE, *QUICK, *sum(outputs.items(), ())]) as first:
        wait_for(Path("m/000001.png").exists)
        first.send_signal(signal.SIGSTOP)
        try:
            rivals = [("run", short_clip, *pair) for pair in (*outputs.items(), ("--tracks", "link.csv"))]
            refusals = [cli(*rival, "--overwrite") for rival in (*rivals, ("bench", short_clip, "--report", "r.json"))]
        finally:
            first.send_signal(signal.SIGCONT)
    assert [(status, "another run" in err) for status, _, err in refusals] == [(2, True)] * 6
    assert first.returncode == 0
    assert playable_frames("o.mp4") == len(os.listdir("m")) == int(read_tracks("t.csv")[-1]["frame"]) + 1 == 150
    assert sorted(os.listdir()) == sorted([*outputs.values(), "link.csv"])


@pytest.mark.slow
def test_a_killed_run_leaves_no_earlier_output_and_no_claim(cli, short_clip):
    outputs = ["-o", "o.mp4", "--tracks", "t.csv", "--report", "r.json", "--overwrite", *QUICK]
    for name in ("o.mp4", "t.csv", "r.json"):
        Path(name).write_text("earlier")
    with subprocess.Popen([*COMMAND, "run", SAMPLE, *outputs]) as process:
        wait_for(lambda: Path("t.csv").read_text().startswith("frame"))
        process.kill()
    assert not any(path.read_bytes() == b"earlier" for path in Path().iterdir())
    assert cli("run", short_clip, *outputs)[0] == 0
    assert sorted(os.listdir()) == ["o.mp4", "r.json", "t.csv"]


def test_an_output_is_claimed_before_it_exists(cli, short_clip):
    with claiming([Path("short.tracks.csv")], overwrite=False):
        status, _, err = cli("run", short_clip)
    assert (status, "another run" in err, os.listdir()) == (2, True, [])


@pytest.mark.slow
@needs("ffmpeg", "prlimit")
@pytest.mark.parametrize(
    ("video", "limit"),
    [
        ((), 20_000),
        (("-o", "o.mp4"), 100_000),
        (("-o", "o.mp4"), 900_000),
        (("--masks", "m.mkv"), 100_000),
    ],
)
def test_after_a_full_disk_the_printed_start_leaves_no_gap_and_no_double(video, limit):
    source = ffmpeg("-f lavfi -i sine -shortest -c:v copy", "a.mp4")
    masks = [] if "--masks" in video else ["--masks", "m"]
    outputs = ["--tracks", "t.csv", "--report", "r.json", *masks, *video, "--start", "0.2", *QUICK]
    command = ["prlimit", f"--fsize={limit}", *COMMAND, "run", source, *outputs]
    done = subprocess.run(command, capture_output=True, text=True)
    full = video[1] if video else "t.csv"
    assert (done.returncode, done.stderr) == (1, f"rtseg: {full}: cannot be written (File too large)\n")
    frames = json.loads(Path("r.json").read_text())["frames"]
    start_s = float(done.stdout.split("--start ")[1].split()[0])
    assert next(rtseg.segment(source, start_s=start_s)).frame == 5 + frames
    assert not video or frames <= playable_frames(full) <= frames + 1  # a decoder may patch up half a frame
    assert not masks or len(list(Path("m").glob("*"))) == frames
    results = rtseg.segment(source, start_s=0.2, input_size=(480, 288), masks=False)
    with closing(TrackFile(Path("whole.csv"))) as whole, closing(results):
        for _ in range(frames):
            whole.write(next(results))
    assert Path("t.csv").read_text() == Path("whole.csv").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files")
@pytest.mark.parametrize("name", ["o.mp4", "o.mov", "o.mkv"])
def test_wherever_the_disk_fills_a_video_knows_its_whole_frames(name):
    import resource

    rng = np.random.default_rng(0)
    source = open_source(write_video("in.mp4", rng.integers(0, 255, (40, 32, 32, 3), np.uint8), sound="aac"))
    frames, limits = list(source.frames()), resource.getrlimit(resource.RLIMIT_FSIZE)

    def record(limit):
        Path(name).write_bytes(b"")
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))
        try:
            with suppress(OSError), closing(video := OverlayVideo(Path(name), source, Fraction(0), False)):
                for frame in frames:
                    video.write_frame(frame)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        return video.frames_held(len(frames))

    assert record(limits[0]) == len(frames)
    whole, length = decode(name)[0], os.path.getsize(name)
    for limit in [10, *rng.integers(10, length, 15).tolist(), length - 500, length - 1]:
        held = record(limit)
        assert held <= playable_frames(name) <= held + 1
        assert held == 0 or np.array_equal(decode(name, count=held)[0], whole[:held])


@pytest.mark.parametrize("name", ["m.mov", "m.MP4", "m.avi", "m.png", "m.npy"])
def test_masks_named_like_a_file_make_no_folder(cli, short_clip, name):
    for batch in ([], ["-o", "out/"]):
        status, _, err = cli("run", short_clip, "--masks", name, *batch)
        assert (status, ".mkv" in err, os.listdir()) == (2, True, [])


def test_a_mask_folder_may_have_a_dot_in_its_name(cli, short_clip):
    assert cli("run", short_clip, "--masks", "masks.v2", "--duration", "0.08", *QUICK)[0] == 0
    assert sorted(os.listdir("masks.v2")) == ["000000.png", "000001.png"]


def test_any_class_name_is_one_cell_of_text(short_clip):
    result = next(rtseg.segment(short_clip, masks=False))
    names = ["=1+1", "-x", "@a", "a,b", 'say "hi"', "two\nlines", "return\rhere", "전북"]
    objects = tuple(replace(result.objects[0], class_name=name, x=-3.0) for name in names)
    with closing(TrackFile(Path("t.csv"))) as tracks:
        tracks.write(replace(result, objects=objects))
    with open("t.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["class"] for row in rows] == [f"'{name}" for name in names[:3]] + names[3:]
    assert {row["x"] for row in rows} == {"-3.0"}


def test_replacing_keeps_links_and_permissions_and_after_a_failure_the_old_file():
    private, link = Path("p" * 255), Path("link")
    private.write_text("old")
    private.chmod(0o600)
    link.symlink_to(private)
    with pytest.raises(OSError), replacing(link) as unfinished:
        unfinished.write_text("half")
        shutil.copy("missing", unfinished)
    assert private.read_text() == "old"
    with replacing(link) as unfinished:
        unfinished.write_text("new")
    assert (private.read_text(), private.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)
    assert len(os.listdir()) == 2
