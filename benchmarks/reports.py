"""Times `rtseg stats` on simulated tracks of growing length, and `rtseg render` against a bare transcode.

python benchmarks/reports.py [CLIP]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import COMMAND

from rtseg.outputs.video import ENCODER_OPTIONS

SIMULATE = """
import sys
from simulated_match import simulate
rows, _ = simulate(60 * int(sys.argv[1]))
rows.to_csv("match.csv", index=False)
rows.to_json("match.jsonl", orient="records", lines=True)
print(len(rows))
"""
# Decodes and encodes as `render` does, and draws nothing.
ENCODING = " ".join(f"-{name} {value}" for name, value in ENCODER_OPTIONS["libx264"].items())
TRANSCODE = f"-an -c:v libx264 {ENCODING} -y bare.mp4"


def measure(command, folder):
    """Seconds on the clock and of CPU, and the peak of resident MB."""
    started = time.monotonic()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return f"{time.monotonic() - started:.1f} | {usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss / 1000:.0f}"


def time_stats(folder):
    print("| minutes | rows | tracks | seconds | CPU seconds | MB |\n|---|---|---|---|---|---|")
    # In a process of its own, because a child's peak of memory starts at its parent's size.
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent / "tests")}
    for minutes in (39, 78):  # more players are in view than in a broadcast, so the longer has the rows of 90
        rows = int(subprocess.check_output([sys.executable, "-c", SIMULATE, str(minutes)], cwd=folder, env=environment))
        for tracks in ("match.csv", "match.jsonl"):
            figures = measure([*COMMAND, "stats", tracks, "--overwrite"], folder)
            print(f"| {minutes} | {rows:,} | {tracks} | {figures} |", flush=True)


def time_render(clip, folder):
    subprocess.run([*COMMAND, "run", clip, "--tracks", "clip.csv"], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    commands = {
        "ffmpeg": ["ffmpeg", "-nostdin", "-v", "error", "-i", clip, *TRANSCODE.split()],
        "render": [*COMMAND, "render", clip, "clip.csv", "-o", "clip.mp4", "--overwrite"],
    }
    print("\n| command | seconds | CPU seconds | MB |\n|---|---|---|---|")
    for name, command in [*commands.items()] * 3:
        print(f"| {name} | {measure(command, folder)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_render(Path(sys.argv[1]).resolve(), scratch) if sys.argv[1:] else time_stats(scratch)
