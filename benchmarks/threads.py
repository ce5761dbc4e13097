"""Gives the CPU time that each of the pipeline's threads takes for a frame. Needs Linux and a quiet machine.

python benchmarks/threads.py CLIP

Each is serial, so the busiest caps the speed on any number of cores. With whole frames, the work is split as on a GPU.
"""

import itertools
import sys
import threading
import time

import rtseg

THREADS = ("decoder", "detector", "objects", "finishing")
SKIPPED_FRAMES, TIMED_FRAMES = 50, 500


def cpu_seconds():
    clocks = {thread.name: time.pthread_getcpuclockid(thread.ident) for thread in threading.enumerate()}
    return {name: time.clock_gettime(clocks[key]) for name in THREADS if (key := f"rtseg-{name}") in clocks}


def main(clip):
    print("| CPU ms a frame |", " | ".join(THREADS), "|\n|---|" + "---|" * len(THREADS))
    for tiles, masks in itertools.product((True, False), (False, True)):
        marks = itertools.islice(rtseg.segment(clip, tiles=tiles, masks=masks), SKIPPED_FRAMES, None, TIMED_FRAMES)
        before, after = (cpu_seconds() for _ in itertools.islice(marks, 2))
        cells = (
            f"{1000 * (after[name] - before[name]) / TIMED_FRAMES:.1f}" if name in after else "" for name in THREADS
        )
        print(f"| {'tiles' if tiles else 'whole frames'}{', with masks' * masks} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main(sys.argv[1])
