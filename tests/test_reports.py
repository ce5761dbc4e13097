"""Reports that rtseg 0.1.0 wrote for the rendered sample, kept in released/ with only the source's folder changed."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, SAMPLE

from rtseg.jobs.reports import BatchRecord, RunReport

RELEASED = ROOT / "tests" / "released"
BATCH = ["run", "match.mp4", "-o", "out", "--duration", "0.4", "--anomalies", "--no-overlay"]


def load(path):
    return json.loads(Path(path).read_text().replace("/footage", str(Path.cwd())))


@pytest.mark.parametrize(("kind", "name"), [(RunReport, "run.json"), (BatchRecord, "match.run.json")])
def test_a_released_report_opens_whole(kind, name):
    stored = load(RELEASED / name)
    again = json.loads(json.dumps(kind.from_json(stored).to_json()))
    assert {"format_version": 1, "rtseg_version": "0.1.0"} | {
        key: again[key] for key in again.keys() & stored
    } == stored


def test_a_report_still_has_every_released_key(cli):
    assert cli("run", SAMPLE, "--duration", "0.08", "--report", "r.json")[0] == 0
    now, released = load("r.json"), load(RELEASED / "run.json")
    assert {key: type(now[key]) for key in released} == {key: type(value) for key, value in released.items()}


def test_a_batch_knows_the_released_version_s_files(cli):
    shutil.copy(SAMPLE, "match.mp4")
    Path("out").mkdir()
    record, tracks = load(RELEASED / "match.run.json"), Path("out/match.tracks.csv")
    Path("out/match.run.json").write_text(json.dumps(record))
    tracks.write_text(earlier := "x" * record["outputs"][tracks.name])
    assert cli(*BATCH)[0] == 0
    assert tracks.read_text() == earlier  # another version's results are neither reused nor replaced

    key = load("out/match-2.run.json")["key"]
    Path("out/match-2.run.json").unlink()
    Path("out/match.run.json").write_text(json.dumps(record | {"key": key}))
    report = load(RELEASED / "batch.json")
    report["jobs"][0]["key"] = key
    Path("batch.json").write_text(json.dumps(report))
    status, out, _ = cli(*BATCH, "--report", "batch.json")
    assert (status, "skipped" in out, f"{record['fps']:.1f}" in out) == (0, True, True)
    assert (report["jobs"][0] | {"skipped": True}).items() <= load("batch.json")["jobs"][0].items()

    Path("out/match.run.json").write_text(json.dumps(record))
    assert cli(*BATCH, "--overwrite")[0] == 0
    assert tracks.read_text().startswith("frame,")
