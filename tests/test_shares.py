"""How a batch's workers share a machine. A script stands in for nvidia-smi."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from rtseg.jobs import shares


@pytest.fixture
def two_gpus(monkeypatch):
    if sys.platform == "win32":
        pytest.skip("needs a shell")
    Path("nvidia-smi").write_text("#!/bin/sh\necho '0, GPU-aa, 24000'\necho '1, GPU-bb, 5000'\n")
    Path("nvidia-smi").chmod(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(Path.cwd())})
    monkeypatch.setattr(shares, "user_cache_path", lambda _: Path("cache"))


def start_worker(visible=None):
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    os.environ.update({"CUDA_VISIBLE_DEVICES": visible} if visible is not None else {})
    return shares.take_a_gpu.__wrapped__(), os.environ.get("CUDA_VISIBLE_DEVICES")


def test_workers_take_the_gpus_in_turn_and_a_dead_one_s_is_free_again(two_gpus):
    workers = [start_worker() for _ in range(4)]
    assert [gpu for _, gpu in workers] == ["GPU-aa", "GPU-bb"] * 2
    workers[1][0].release()
    assert start_worker()[1] == "GPU-bb"


@pytest.mark.parametrize(("visible", "taken"), [("1", "1"), ("1,0", "1"), ("GPU-b,GPU-a", "GPU-b"), ("", "")])
def test_a_worker_keeps_to_the_gpus_that_it_was_given(two_gpus, visible, taken):
    assert start_worker(visible)[1] == taken


@pytest.mark.parametrize(
    ("cores", "free_gib", "on_gpu", "expected"),
    [(2, 64, False, 1), (2, 64, True, 1), (16, 64, False, 5), (16, 4, False, 2), (16, 0, False, 1), (16, 64, True, 4)],
)
def test_as_many_sources_run_at_once_as_fit(two_gpus, monkeypatch, cores, free_gib, on_gpu, expected):
    monkeypatch.setattr(shares, "cores", lambda: cores)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free_gib * 2**30))
    assert shares.sources_at_once(on_gpu) == expected
