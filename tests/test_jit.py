"""The cache of compiled kernels."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, needs

SHARED = """
import enum, numpy as np
from rtseg.core.jit import kernel
NUMBER, DOTTED, TABLE, INNER = {number}, {dotted}, np.r_[np.zeros(2000), {table}, np.zeros(2000)], {inner}
Kind = enum.IntEnum("Kind", {{"BALL": {member}}})
@kernel
def helper():
    return INNER + {literal}
"""
KERNELS = """
import shared
from rtseg.core.jit import kernel
from shared import NUMBER, TABLE, Kind, helper
@kernel
def number(): return NUMBER
@kernel
def dotted(): return shared.DOTTED
@kernel
def table(): return int(TABLE[2000])
@kernel
def member(): return Kind.BALL.value
@kernel
def called(): return later()
@kernel
def later(): return helper()
kernels = number, dotted, table, member, called
print(*(k() for k in kernels), "compiled", sum(len(k.stats.cache_misses) for k in kernels))
"""
VALUES = dict.fromkeys(("number", "dotted", "table", "member", "inner", "literal"), 1)


def start(*prefix, environment=None, **values):
    Path("shared.py").write_text(SHARED.format(**VALUES | values))
    Path("kernels.py").write_text(KERNELS)
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment = inherited | {"PYTHONPATH": str(ROOT)} | (environment or {})
    done = subprocess.run(
        [*prefix, sys.executable, "-B", "kernels.py"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.slow
def test_a_kernel_is_compiled_again_only_when_something_in_it_has_changed():
    assert start() == "1 1 1 1 2 compiled 5"
    assert start() == "1 1 1 1 2 compiled 0"
    assert start(inner=5) == "1 1 1 1 6 compiled 1"
    assert start(number=2, dotted=3, table=4, member=5, literal=6) == "2 3 4 5 7 compiled 5"


def test_it_starts_with_nowhere_to_keep_kernels():
    Path("__pycache__").touch()  # a file in a folder's place stops even root
    nowhere = str(Path("__pycache__").resolve())
    assert start(environment={"HOME": nowhere, "XDG_CACHE_HOME": nowhere}) == "1 1 1 1 2 compiled 5"


@pytest.mark.slow
@needs("prlimit")
def test_it_starts_with_a_full_or_damaged_cache():
    assert start("prlimit", "--fsize=2000") == "1 1 1 1 2 compiled 5"
    start()
    for path in Path("__pycache__").iterdir():
        os.truncate(path, 40)
    assert start() == "1 1 1 1 2 compiled 5"
    assert start() == "1 1 1 1 2 compiled 0"
