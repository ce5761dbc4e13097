"""Times the command line and the Python API on a 1080p clip. Needs ffmpeg and a quiet machine.

python benchmarks/speed.py CLIP [DATASET [CLOSE_UP]]

`--show` is timed if there is a display, and `audit`, `eval` and the training loader if there is a dataset.
CLOSE_UP is a clip of close-ups, which is timed at 1080p.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "rtseg"]
RUNS = 2
OUTPUTS = {
    "tracks": ["--tracks", "t.csv"],
    "overlay and tracks": ["-o", "o.mp4", "--tracks", "t.csv"],
    "tracks, --no-tiles": ["--tracks", "t.csv", "--no-tiles"],
    "--instances as .mkv": ["--instances", "i.mkv"],
    "--matte as .mkv": ["--matte", "m.mkv"],
    "masks as PNG": ["--masks", "masks"],
    "masks as .mkv": ["--masks", "m.mkv"],
    "tracks, --anomalies": ["--tracks", "t.csv", "--anomalies"],
    "overlay, --model supercup": ["-o", "o.mp4", "--model", "supercup"],
}
COPIES = {
    "360p": ["-t", "15", "-vf", "scale=-2:360"],
    "4K": ["-t", "6", "-vf", "scale=-2:2160"],
    "50 FPS": ["-t", "8", "-vf", "framerate=50"],
    "5 seconds": ["-t", "5", "-c", "copy"],
}
API = """
import sys, time, rtseg
results = rtseg.segment(sys.argv[1], masks=sys.argv[2] == "True")
next(results)
started = time.perf_counter()
print(sum(1 for _ in results) / (time.perf_counter() - started))
"""
LOADER = """
import sys, time, pathlib
from rtseg.datasets.folder import open_dataset
from rtseg.training.plain.task import PlainTask, with_outlines
from rtseg.training.recipe import Recipe
dataset, recipe = open_dataset(pathlib.Path(sys.argv[1])), Recipe("timed")
pictures, census = with_outlines(dataset.pictures, len(dataset.classes), pathlib.Path("masks"))
task = PlainTask(recipe, dataset.classes, pictures, census, ["train"] * len(pictures))
for _ in range(2):  # the first pass fills the cache
    started = time.process_time()
    [task.batch(step) for step in range(60)]
print(60 * recipe.batch / (time.process_time() - started))
"""


def run(clip, options, prefix=()):
    """End-to-end FPS, peak MiB, and the seconds of the whole process that were not spent on frames."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [*prefix, *COMMAND, "run", clip, *options, "--report", "r.json"]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        wall_s = time.perf_counter() - started
        report = json.loads(Path(folder, "r.json").read_text())
    return report["fps"], usage.ru_maxrss / 1024, wall_s - report["elapsed_s"]


def time_run(name, clip, options, prefix=(), runs=RUNS):
    fps, memory, overhead = zip(*(run(clip, options, prefix) for _ in range(runs)), strict=True)
    cells = f"{' and '.join(f'{value:.1f}' for value in fps)} | {max(memory):.0f} | {statistics.median(overhead):.1f}"
    print(f"| {name} | {cells} |", flush=True)


def time_runs(clip, folder, close_up):
    def copy(name, *options, before=(), source=clip):
        subprocess.run(["ffmpeg", "-v", "error", *before, "-i", source, "-preset", "veryfast", *options, folder / name])
        return folder / name

    print("| run | FPS | peak MiB | start-up and exit, s |\n|---|---|---|---|")
    both = OUTPUTS["overlay and tracks"]
    unused_caches = f"NUMBA_CACHE_DIR={folder}", f"XDG_CACHE_HOME={folder}"
    time_run("first after installing", clip, [*both, "--duration", "5"], ["env", *unused_caches], 1)
    for name, options in OUTPUTS.items():
        run(clip, [*options, "--duration", "0.2"])  # compile
        time_run(name, clip, options)
    time_run("tracks, on one core", clip, [*OUTPUTS["tracks"], "--duration", "10"], ["taskset", "-c", "0"], 1)
    if os.environ.get("DISPLAY"):  # at ten times its pace, so that the window never waits
        time_run("--show", copy("quick.mp4", "-an", "-c", "copy", before=["-itsscale", "0.1"]), ["--show"])
    for name, options in COPIES.items():
        other = copy(f"{name}.mp4", *options)
        for output in ("tracks", "overlay and tracks"):
            time_run(f"{name}, {output}", other, OUTPUTS[output], runs=1)
    sources = {"": clip}
    if close_up:
        near = sources[", close-ups"] = copy("near.mp4", "-vf", "scale=1920:1080,setsar=1", source=close_up)
        run(near, OUTPUTS["--instances as .mkv"])  # compile
        for output in ("tracks", "overlay and tracks", "--instances as .mkv", "--matte as .mkv"):
            time_run(f"close-ups, {output}", near, OUTPUTS[output], runs=1)
    for (name, source), masks in itertools.product(sources.items(), ("True", "False")):
        fps = float(subprocess.check_output([sys.executable, "-c", API, source, masks]))
        print(f"| `segment(masks={masks})`{name} | {fps:.1f} | | |", flush=True)


def time_commands(folder, dataset):
    short = [folder / f"short{number}.mp4" for number in range(4)]
    for path in short:
        path.hardlink_to(folder / "5 seconds.mp4")
    commands = {
        "--help": ["--help"],
        "a batch of four 5-second clips, with overlays": ["run", *short, "-o", "batch"],
        "the same batch again, all skipped": ["run", *short, "-o", "batch"],
        "bench, 5 seconds, every precision": ["bench", short[0]],
    }
    commands |= {"audit": ["audit", dataset], "eval": ["eval", dataset, "--split", "val"]} if dataset else {}
    print("\n| command | seconds |\n|---|---|")
    for name, arguments in commands.items():
        started = time.perf_counter()
        subprocess.run([*COMMAND, *arguments], cwd=folder, stdout=subprocess.DEVNULL, check=True)
        print(f"| {name} | {time.perf_counter() - started:.2f} |", flush=True)
    if dataset:
        crops = float(subprocess.check_output([sys.executable, "-c", LOADER, dataset], cwd=folder))
        print(f"\nThe training loader makes {crops:.0f} crops a second on one core.")


if __name__ == "__main__":
    clip, dataset, close_up, *_ = [*(Path(argument).resolve() for argument in sys.argv[1:]), None, None]
    with tempfile.TemporaryDirectory() as scratch:
        time_runs(clip, Path(scratch), close_up)
        time_commands(Path(scratch), dataset)
