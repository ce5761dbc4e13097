"""Damaged sources, failing outputs and killed runs."""

import json
import os
import signal
import subprocess
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from helpers import COMMAND, SAMPLE, SAMPLE_FRAMES, decode, ffmpeg, needs, read_tracks, wait_for

import rtseg
from rtseg.video.file import FileSource

SMALL = "-s 320x180 -c:v libx264 -g 10 -an -movflags +faststart"
QUICK = ["--input-size", "320x192"]


def packet_spans(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def wreck(path, spans):
    data = bytearray(path.read_bytes())
    for start, size in spans:
        data[start : start + size] = b"\xff" * size
    path.write_bytes(data)


@needs("ffmpeg")
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_bad_packets_are_skipped_and_counted_and_later_frames_keep_their_numbers(cli, name):
    path = ffmpeg(f"-frames:v 60 {SMALL} -bf 0 -cluster_time_limit 100", name)
    wreck(path, packet_spans(path)[24:27])
    status, out, _ = cli("run", path, "--tracks", "t.csv", "--report", "r.json", *QUICK)
    report = json.loads(Path("r.json").read_text())
    assert status == 0
    assert report["bad_packets"] >= 60 - report["frames"] >= 3
    assert f"{report['bad_packets']} bad packets" in out
    assert all(frame.index == round(frame.time * 25) for frame in FileSource(path).frames())


@needs("ffmpeg")
def test_too_long_a_run_of_damage_ends_it_and_keeps_what_was_written(cli, monkeypatch):
    for module in ("decode", "file"):
        monkeypatch.setattr(f"rtseg.video.{module}.MAX_BAD_RUN", 10)
    path = ffmpeg(f"-frames:v 60 {SMALL} -bf 0", "a.mp4")
    wreck(path, packet_spans(path)[20:50])
    status, _, err = cli("run", path, "-o", "o.mp4", *QUICK)
    assert (status, err.count("\n")) == (1, 1)
    assert "bad packets in a row" in err
    assert len(decode("o.mp4")[0]) == 20


@pytest.mark.slow
@needs("ffmpeg")
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_a_truncated_file_gives_its_good_frames_and_says_so(cli, name):
    path = ffmpeg(f"-frames:v 60 {SMALL}", name)
    start, size = packet_spans(path)[35]
    os.truncate(path, start + size // 2 | 1)
    status, out, _ = cli("run", path, "-o", "o.mp4", *QUICK)
    assert (status, "ended early" in out) == (0, True)
    assert len(decode("o.mp4")[0]) in (35, 36)


def test_an_mp4_cut_off_before_its_index_says_so(cli, short_clip):
    Path("a.mp4").write_bytes(short_clip.read_bytes()[:20000])
    status, _, err = cli("run", "a.mp4")
    assert (status, "before its index" in err) == (2, True)


def start_run(*outputs, source=SAMPLE, frames=5):
    command = [*COMMAND, "run", source, "--tracks", "t.csv", "--masks", "m", *outputs]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    wait_for(lambda: Path(f"m/{frames:06d}.png").exists() or process.poll() is not None)
    return process


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_files_that_end_on_the_same_frame(number):
    with start_run("-o", "o.mp4", "--report", "r.json") as process:
        process.send_signal(number)
        out, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    frames = json.loads(Path("r.json").read_text())["frames"]
    assert frames < SAMPLE_FRAMES
    assert len(decode("o.mp4")[0]) == len(os.listdir("m")) == int(read_tracks("t.csv")[-1]["frame"]) + 1 == frames
    assert next(rtseg.segment(SAMPLE, start_s=float(out.split("--start ")[1].split()[0]))).frame == frames


@pytest.mark.slow
@pytest.mark.parametrize("name", ["o.mp4", "o.mkv"])
def test_after_kill_9_what_was_written_still_opens(name):
    with start_run("-o", name, frames=80) as process:
        process.kill()
    assert process.returncode == -signal.SIGKILL
    times = decode(name)[1]
    assert len(times) >= 40
    assert times == pytest.approx([frame / 25 for frame in range(len(times))])
    assert read_tracks("t.csv")[-1]["state"] in ("seen", "predicted")
    assert cv2.imread(str(max(Path("m").glob("*.png")))) is not None


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(("option", "name"), [("--tracks", "t.csv"), ("-o", "o.mp4"), ("--masks", "m.mkv")])
def test_a_full_disk_is_one_line_that_names_the_file(cli, short_clip, option, name):
    Path(name).symlink_to("/dev/full")
    status, _, err = cli("run", short_clip, option, name, "--overwrite")
    assert (status, err) == (1, f"rtseg: {name}: cannot be written (No space left on device)\n")


@pytest.mark.slow
@needs("ffmpeg", "prlimit")
@pytest.mark.parametrize("name", ["o.mp4", "o.mkv"])
def test_a_disk_that_fills_part_way_leaves_a_video_that_plays(name):
    source = ffmpeg("-f lavfi -i sine -shortest -c:v copy", "a.mp4")
    done = subprocess.run(
        ["prlimit", "--fsize=2000000", *COMMAND, "run", source, "-o", name], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, f"rtseg: {name}: cannot be written (File too large)\n")
    assert len(list(FileSource(Path(name)).frames())) > 10


@pytest.mark.slow
def test_a_closed_pipe_ends_the_run():
    command = [*COMMAND, "run", SAMPLE, "--tracks", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("frame,time_s")
        process.stdout.close()
        assert process.stderr.read().endswith("rtseg: standard output: cannot be written (Broken pipe)\n")
    assert process.returncode == 1


def test_a_long_mask_folder_is_announced(cli, short_clip, monkeypatch):
    monkeypatch.setattr("rtseg.jobs.job.MANY_FILES", 10)
    _, out, _ = cli("run", short_clip, "--masks", "m", *QUICK)
    assert "12 files" in out
    assert ".mkv" in out


def test_a_picture_above_8k_is_refused(cli):
    cv2.imwrite("wide.png", np.zeros((32, 8200), np.uint8))
    status, _, err = cli("run", "wide.png")
    assert (status, "8192" in err) == (2, True)
