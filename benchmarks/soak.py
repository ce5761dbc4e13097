"""Runs a whole match, and checks that speed, memory, sound and teams hold. Needs ffmpeg and a quiet machine.

python benchmarks/soak.py CLIP [MINUTES [OPTION...]]

The match is the clip over and over, which must be at 25 FPS and last whole seconds. A beep sounds at each repeat's
first frame. The run writes an overlay, tracks and cameras, and `rtseg stats` then reports on it.
Further options go to `rtseg run`.
"""

import csv
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import av
import numpy as np
import psutil
from reports import measure
from speed import COMMAND

RATE = 25
TOLERANCE = 0.1


def make_match(clip, folder, loops, loop_s):
    beep = f"aevalsrc='0.5*sin(2*PI*440*t)*lt(mod(t,{loop_s}),0.2)':s=8000"
    inputs = "-stream_loop", loops - 1, "-i", clip, "-f", "lavfi", "-i", beep, "-map", "0:v", "-map", "1:a"
    outputs = "-c:v", "copy", "-c:a", "aac", "-t", loops * loop_s, folder / "match.mp4"
    subprocess.run(["ffmpeg", "-v", "error", *map(str, (*inputs, *outputs))], check=True)


def watch(folder, options):
    """Rows of seconds, frames written, resident MiB, those of them that are no file's, and CPU seconds."""
    outputs = "-o", "o.mp4", "--tracks", "t.csv", "--cameras", "c.jsonl", "--report", "r.json"
    command = [*COMMAND, "run", "match.mp4", *outputs, *options]
    process, rows = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL), []
    while process.poll() is None:
        if (tracks := folder / "t.csv").exists() and tracks.stat().st_size > 1000:
            with tracks.open("rb") as file:
                file.seek(-500, 2)
                frame = int(file.read().splitlines()[-2].split(b",")[0])
            used, cpu_s = process.memory_info(), sum(process.cpu_times()[:2])
            rows.append((time.monotonic(), frame, used.rss / 2**20, (used.rss - used.shared) / 2**20, cpu_s))
        time.sleep(1)
    if process.returncode:
        sys.exit("the run failed")
    return np.array(rows)


def last_beep_error_s(path, loops, loop_s):
    """How far the last beep is from the frame that it belongs to."""
    with av.open(path) as container:
        video = container.streams.video[0]
        frame_s = float(
            sorted(p.pts for p in container.demux(video) if p.size)[(loops - 1) * loop_s * RATE] * video.time_base
        )
        container.seek(int((frame_s - 2) * av.time_base))
        for block in container.decode(audio=0):
            if block.time > frame_s - 2 and len(loud := np.flatnonzero(np.abs(block.to_ndarray()[0]) > 0.2)):
                return block.time + loud[0] / block.sample_rate - frame_s


def team_agreement(path, loop_s):
    """For each repeat, the share of players at one moment who have the team that they had in the first."""
    with path.open() as file:
        rows = (
            r for r in csv.DictReader(file) if int(r["frame"]) % (loop_s * RATE) == 60 and r["class"].startswith("team")
        )
        moments = [list(group) for _, group in itertools.groupby(rows, lambda row: row["frame"])]

    def first_team(row):
        return min(moments[0], key=lambda old: sum(abs(float(old[k]) - float(row[k])) for k in "xy"))["class"]

    return [Counter(first_team(row) == row["class"] for row in moment)[True] / len(moment) for moment in moments]


def main(clip, minutes, options):
    with av.open(clip) as container:
        loop_s = container.streams.video[0].frames // RATE
    loops = round(60 * minutes / loop_s)
    with tempfile.TemporaryDirectory() as name:
        make_match(clip, folder := Path(name), loops, loop_s)
        rows, report = watch(folder, options), json.loads((folder / "r.json").read_text())
        error_s = last_beep_error_s(folder / "o.mp4", loops, loop_s)
        agreement = team_agreement(folder / "t.csv", loop_s)
        print("stats, in seconds | CPU seconds | MB:", measure([*COMMAND, "stats", "t.csv"], folder))
    tenths = [rows[rows[:, 1] * 10 // report["frames"] == tenth] for tenth in range(10)]
    fps = [np.ptp(tenth[:, 1]) / np.ptp(tenth[:, 0]) for tenth in tenths]
    # The kernel takes back the libraries' idle pages, which lowers the first and could hide a leak.
    resident, memory = np.transpose([np.median(tenth[:, 2:4], 0) for tenth in tenths])
    print(f"{report['frames']} frames, {report['shots']} shots, {report['fps']:.1f} FPS")
    print("FPS by tenth:", *np.round(fps, 1), "\nresident MiB:", *np.round(resident), "\nown MiB:", *np.round(memory))
    print("CPU ms a frame:", *np.round([1000 * np.ptp(tenth[:, 4]) / np.ptp(tenth[:, 1]) for tenth in tenths], 1))
    print(f"last beep {1000 * error_s:+.1f} ms from its frame; least team agreement {min(agreement):.2f}")
    checks = {
        "frames": report["frames"] == loops * loop_s * RATE,
        "speed": abs(fps[9] / fps[1] - 1) < TOLERANCE,
        "memory": abs(memory[9] / memory[1] - 1) < TOLERANCE,
        "sound": abs(error_s) < 1 / RATE,
        "teams": len(agreement) == loops and min(agreement) > 0.7,
    }
    return ", ".join(f"{name} failed" for name, holds in checks.items() if not holds) or None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], float(sys.argv[2]) if len(sys.argv) > 2 else 90, sys.argv[3:]))
