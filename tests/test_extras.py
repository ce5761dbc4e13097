import sys
import tomllib

import pytest
from helpers import ROOT

from rtseg.cli.extras import NEEDS

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]


def modules_of(extra):
    return {requirement.split(">")[0].replace("-", "_") for requirement in EXTRAS[extra]}


def test_a_command_s_extra_has_all_that_it_needs():
    assert all(set(modules) <= modules_of(extra) for extra, modules in NEEDS.values())


@pytest.mark.parametrize("missing", sorted(modules_of("train")))
def test_a_missing_package_shows_before_any_training(cli, monkeypatch, tmp_path, missing):
    monkeypatch.setattr("rtseg.cli.extras.find_spec", lambda name: name != missing)
    status, _, err = cli("train", ".")
    assert (status, err) == (2, f'rtseg: {missing} is missing; install the train extra: pip install ".[train]"\n')
    assert not list(tmp_path.iterdir())


def test_a_missing_trackeval_shows_before_any_scoring(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "trackeval", None)
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt/gt.txt").write_text("1,1,5,5,9,9")
    assert "trackeval is missing; install the eval extra" in cli("eval", ".")[2]
