import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from helpers import COMMAND, SAMPLE, sample_pictures, wait_for, write_video

QUICK = ["--input-size", "480x288"]


@pytest.fixture
def sources():
    for folder, pictures in (("home", sample_pictures()[:4]), ("away", sample_pictures()[4:10])):
        Path(folder).mkdir()
        write_video(f"{folder}/match.mp4", pictures)
    return ["home/match.mp4", "away/match.mp4"]


def stamps(folder="out"):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder).iterdir()}


def frames(name):
    return json.loads(Path("out", f"{name}.run.json").read_text())["frames"]


def test_a_bad_file_stops_nothing_and_equal_names_do_not_collide(cli, sources):
    Path("junk.mp4").write_text("junk")
    status, out, _ = cli("run", "junk.mp4", *sources, "-o", "out", "--report", "all.json", *QUICK)
    assert (status, frames("match"), frames("match-2")) == (1, 4, 6)
    assert (out.count("done"), out.count("failed"), out.count("not a video")) == (2, 1, 1)
    assert [job["finished"] for job in json.loads(Path("all.json").read_text())["jobs"]] == [False, True, True]
    assert cli("run", sources[1], "--tracks", "alone.csv", *QUICK)[0] == 0
    assert Path("alone.csv").read_text() == Path("out/match-2.tracks.csv").read_text()


def test_a_rerun_skips_only_what_finished_with_the_same_settings(cli, sources):
    cli("run", *sources, "-o", "out", "--report", "all.json", *QUICK)
    before = stamps()
    status, out, _ = cli("run", *reversed(sources), "-o", "out", "--report", "all.json", *QUICK)
    assert (status, out.count("skipped"), stamps()) == (0, 2, before)
    os.truncate("out/match.overlay.mp4", 10)
    _, out, _ = cli("run", *sources, "-o", "out", *QUICK)
    assert (out.count("skipped"), out.count("done"), stamps().keys()) == (1, 1, before.keys())

    before = stamps()
    cli("run", sources[1], "-o", "out", "--duration", "0.08", *QUICK)
    assert before.items() < stamps().items()
    assert frames("match-3") == 2
    cli("run", sources[0], "-o", "out", "--duration", "0.08", "--overwrite", *QUICK)
    assert frames("match") == 2


def test_files_that_are_not_a_batch_s_own_are_never_replaced(cli, sources):
    Path("out").mkdir()
    Path("out/match.tracks.csv").write_text("precious")
    assert cli("run", sources[0], "-o", "out", "--no-overlay", "--overwrite", *QUICK)[0] == 0
    assert Path("out/match.tracks.csv").read_text() == "precious"
    assert sorted(stamps()) == ["match-2.run.json", "match-2.tracks.csv", "match.tracks.csv"]


def test_an_interrupted_batch_is_finished_by_a_rerun(cli, short_clip):
    arguments = ["run", short_clip, SAMPLE, "-o", "out", "--no-overlay"]
    with subprocess.Popen([*COMMAND, *arguments]) as process:
        wait_for(Path("out/match.tracks.csv").exists)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, frames("match") < 150) == (130, True)
    status, out, _ = cli(*arguments)
    assert (status, out.count("skipped"), frames("match")) == (0, 1, 150)


def test_a_cluster_that_loses_a_worker_gives_a_local_run_s_results(cli, sources):
    distributed = pytest.importorskip("distributed")
    sources = [shutil.copy(SAMPLE, "long.mp4"), *sources]
    assert cli("run", *sources, "-o", "local", *QUICK)[0] == 0
    settings = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings) as cluster, cluster.get_client() as client:
        workers = client.run(os.getpid)
        command = [*COMMAND, "run", *sources, "-o", "out", "--scheduler", cluster.scheduler_address, *QUICK]
        with subprocess.Popen(command) as process:
            wait_for(Path("out/long.tracks.csv").exists)
            (busy,) = [pid for pid in workers.values() if "long.tracks.csv" in str(psutil.Process(pid).open_files())]
            os.kill(busy, signal.SIGKILL)
    assert process.returncode == 0
    for name in ("long", "match", "match-2"):
        for kind in ("tracks.csv", "overlay.mp4"):
            assert Path(f"out/{name}.{kind}").read_bytes() == Path(f"local/{name}.{kind}").read_bytes()
