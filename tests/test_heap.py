"""Each setting is tried in a process of its own, because it cannot be undone."""

import os
import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the settings are glibc's")

PAGE_FAULTS = """
import resource
from rtseg.core.heap import keep_freed_memory
for _ in range(2):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(50):
        b"x" * int("2000000")
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
    keep_freed_memory()
"""
# Four threads fill 40 MB in turn. Each frees all but its last block, and stays alive.
THREADS_IN_TURN = """
import contextlib, io, sys, psutil
from concurrent.futures import ThreadPoolExecutor
from rtseg.cli.main import main
if sys.argv[1] == "command":
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        main(["--version"])
before, pools = psutil.Process().memory_info().rss, [ThreadPoolExecutor(1) for _ in range(4)]
kept = [pool.submit(lambda: [b"x" * int("100000") for _ in range(400)][-1]).result() for pool in pools]
print(psutil.Process().memory_info().rss - before)
"""


def test_under_dask_s_nanny_a_worker_still_reuses_freed_memory():
    nanny = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    before, after = map(int, subprocess.check_output([sys.executable, "-c", PAGE_FAULTS], env=nanny).split())
    assert after < before / 10


def test_a_command_s_threads_reuse_what_others_have_freed():
    usual = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    in_command, in_library = (
        int(subprocess.check_output([sys.executable, "-c", THREADS_IN_TURN, where], env=usual))
        for where in ("command", "library")
    )
    assert in_command < in_library / 2
