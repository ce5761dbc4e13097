"""Times the command line and the Python API on one clip. Run it on a quiet machine.

python benchmarks/speed.py CLIP [RUNS]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "rtseg"]
OUTPUTS = {
    "overlay and tracks": ["-o", "o.mp4", "--tracks", "t.csv"],
    "tracks": ["--tracks", "t.csv"],
    "masks as PNG": ["--masks", "masks"],
    "masks as .mkv": ["--masks", "m.mkv"],
}
API = """
import sys, time, rtseg
results = rtseg.segment(sys.argv[1])
next(results)
started = time.perf_counter()
print(sum(1 for _ in results) / (time.perf_counter() - started))
"""


def run(clip, options):
    """End-to-end FPS, peak MiB, and the seconds of the whole process that were not spent on frames."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [*COMMAND, "run", clip, *options, "--report", "r.json"]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        wall_s = time.perf_counter() - started
        report = json.loads(Path(folder, "r.json").read_text())
    return report["fps"], usage.ru_maxrss / 1024, wall_s - report["elapsed_s"]


def main(clip, runs):
    run(clip, [*OUTPUTS["overlay and tracks"], "--duration", "0.5"])  # compile
    print("| output | FPS, median | FPS, range | peak MiB | start-up and exit, s |\n|---|---|---|---|---|")
    for name, options in OUTPUTS.items():
        fps, memory, overhead = zip(*(run(clip, options) for _ in range(runs)), strict=True)
        cells = f"{statistics.median(fps):.1f} | {min(fps):.1f} to {max(fps):.1f} | {max(memory):.0f}"
        print(f"| {name} | {cells} | {statistics.median(overhead):.1f} |", flush=True)
    fps = [float(subprocess.check_output([sys.executable, "-c", API, clip])) for _ in range(runs)]
    print(f"| `rtseg.segment()` | {statistics.median(fps):.1f} | {min(fps):.1f} to {max(fps):.1f} | | |")
    started = time.perf_counter()
    subprocess.run([*COMMAND, "--help"], stdout=subprocess.DEVNULL, check=True)
    print(f"\n--help: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) > 2 else 3)
