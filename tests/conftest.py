import os
from pathlib import Path

import pytest
from helpers import SAMPLE, sample_pictures, write_video

import rtseg
from rtseg.backends.choice import offer
from rtseg.cli.main import main


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (obstacle := offer("cuda").obstacle):
        (pytest.fail if os.environ.get("RTSEG_REQUIRE_GPU") else pytest.skip)(obstacle)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capfd):
    """Runs the command line; gives its exit status, output and error output."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return run


@pytest.fixture(scope="session")
def sample_results():
    return list(rtseg.segment(SAMPLE))


@pytest.fixture(scope="session")
def short_clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clips") / "short.mp4", sample_pictures(), sound="aac")


@pytest.fixture(scope="session")
def data():
    if "RTSEG_DATA" not in os.environ:
        pytest.skip("RTSEG_DATA does not name the real footage")
    return Path(os.environ["RTSEG_DATA"])
