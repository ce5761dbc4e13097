import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import COMMAND, SAMPLE, decode, sample_pictures, wait_for, write_video

from rtseg.jobs.batch import run_entry
from rtseg.jobs.job import Job
from rtseg.jobs.plan import plan
from rtseg.network.model import SHIPPED_MODELS
from rtseg.outputs.destinations import Destinations
from rtseg.pipeline.settings import Settings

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


@pytest.mark.slow
def test_an_interrupted_batch_is_finished_by_a_rerun(cli, short_clip):
    arguments = ["run", short_clip, SAMPLE, "-o", "out", "--no-overlay", "--jobs", "1"]
    with subprocess.Popen([*COMMAND, *arguments]) as process:
        wait_for(Path("out/match.tracks.csv").exists)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, frames("match") < 150) == (130, True)
    status, out, _ = cli(*arguments)
    assert (status, out.count("skipped"), frames("match")) == (0, 1, 150)


@pytest.mark.slow
def test_sources_side_by_side_give_the_files_of_one_at_a_time(cli, sources):
    Path("junk.mp4").write_text("junk")
    for jobs in "12":
        status, out, _ = cli("run", "junk.mp4", *sources, "-o", jobs, "--masks", "m.mkv", "--jobs", jobs, *QUICK)
        assert (status, out.count("done"), out.count("failed"), out.count("not a video")) == (1, 2, 1, 1)
    assert stamps("1").keys() == stamps("2").keys()
    for path in [*Path("1").glob("*.csv"), *Path("1").glob("*.mp4")]:
        assert path.read_bytes() == Path("2", path.name).read_bytes()
    assert np.array_equal(*(decode(f"{jobs}/match.m.mkv", "gray")[0] for jobs in "12"))
    assert not multiprocessing.active_children()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("event", ["Ctrl-C", "early Ctrl-C", "a worker dies", "the parent dies"])
def test_sources_side_by_side_end_cleanly(short_clip, event):
    names = [shutil.copy(SAMPLE, "a.mp4"), short_clip if event == "a worker dies" else shutil.copy(SAMPLE, "b.mp4")]
    command = [*COMMAND, "run", *names, shutil.copy(short_clip, "c.mp4"), "-o", "out", "--no-overlay", "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *QUICK], start_new_session=True, **pipes) as process:
        children = psutil.Process(process.pid).children
        wait_for(lambda: len(children()) > 2 if event == "early Ctrl-C" else Path("out/a.tracks.csv").exists())
        if event == "a worker dies":
            next(child for child in children() if "a.tracks.csv" in str(child.open_files())).kill()
        elif event == "the parent dies":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate(timeout=120)  # the pipes stay open for as long as any worker lives
    assert err == ""
    if event == "a worker dies":
        assert (process.returncode, "its process died" in out, out.count("done"), frames("c")) == (1, True, 2, 12)
    elif event == "the parent dies":
        assert not json.loads(Path("out/a.run.json").read_text())["finished"]
    else:
        assert (process.returncode, out.count("not finished"), Path("out/c.run.json").exists()) == (130, 3, False)
    if event == "Ctrl-C":
        assert json.loads(Path("out/a.run.json").read_text())["interrupted"]


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("is_working", [True, False])
def test_a_scheduler_that_dies_is_one_line(sources, is_working):
    distributed = pytest.importorskip("distributed")
    dask = [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
    with ExitStack() as processes:

        def start(*command):
            process = processes.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            processes.callback(process.kill)
            return process

        scheduler = start(*dask, "scheduler", "--port", "0", *local)
        wait_for(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().endswith("}"))
        address = json.loads(Path("scheduler.json").read_text())["address"]
        if is_working:
            start(*dask, "worker", "--no-nanny", *local)
        run = start(*COMMAND, "run", sources[0], SAMPLE, "-o", "out", "--report", "all.json", "--scheduler", address)
        if is_working:
            wait_for(Path("out/match-2.tracks.csv").exists)
        else:
            with distributed.Client(address) as client:
                wait_for(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
        scheduler.kill()
        err = run.communicate(timeout=60)[1]
    assert (run.returncode, err.count("\n"), "scheduler was lost" in err) == (1, 1, True), err
    assert [job["finished"] for job in json.loads(Path("all.json").read_text())["jobs"]] == [is_working, False]


def test_a_batch_s_report_is_replaced_only_by_the_same_batch(cli, sources):
    options = ["--no-overlay", "--report", "all.json", *QUICK]
    assert cli("run", sources[0], "-o", "out/", *options)[0] == 0
    before = Path("all.json").read_text()
    for other in ([sources[1], "-o", "out"], [sources[0], "-o", "else/"], [*sources, "-o", "out", "--duration", "1"]):
        status, _, err = cli("run", *other, *options)
        assert (status, "--overwrite" in err, Path("all.json").read_text()) == (2, True, before)
    assert cli("run", *sources, "-o", "out", *options)[0] == 0
    assert len(json.loads(Path("all.json").read_text())["jobs"]) == 2


@pytest.mark.parametrize("name", ["match.tracks.csv", "match-2.run.json", "match.overlay.mp4", "match.m/000001.png"])
def test_the_report_cannot_be_one_of_the_batch_s_own_files(cli, sources, name):
    status, _, err = cli("run", *sources, "-o", "out", "--masks", "m", "--report", f"out/{name}", "--overwrite")
    assert (status, "two outputs" in err, stamps()) == (2, True, {})


def test_overwriting_leaves_no_earlier_output_beside_the_new_ones(cli, sources):
    cli("run", sources[0], "-o", "out/", "--masks", "m", *QUICK)
    assert cli("run", sources[0], "-o", "out", "--no-overlay", "--tracks", "t.jsonl", "--overwrite", *QUICK)[0] == 0
    assert sorted(stamps()) == ["match.run.json", "match.t.jsonl"]
    Path("out/match.tracks.csv").write_text("precious")
    assert cli("run", sources[0], "-o", "out", "--no-overlay", "--overwrite", *QUICK)[0] == 0
    assert Path("out/match.tracks.csv").read_text() == "precious"


def test_a_rerun_keeps_tracks_that_were_added_to(cli, sources):
    arguments = ["run", sources[0], "-o", "out/", "--no-overlay", *QUICK]
    cli(*arguments)
    tracks = Path("out/match.tracks.csv")
    tracks.write_text(noted := tracks.read_text() + "my notes")
    assert (cli(*arguments)[0], tracks.read_text(), frames("match-2")) == (0, noted, 4)
    assert "skipped" in cli(*arguments)[1]


def plan_one(source, model="soccer"):
    job = Job("", Settings(model, input_size=(480, 288)), Destinations(tracks=Path("tracks.csv")))
    Path("out").mkdir(exist_ok=True)
    return plan(job, [source], Path("out"), overwrite=False)[0]


def test_of_two_batches_that_chose_one_name_the_second_is_refused(sources):
    first, second = map(plan_one, sources)
    assert first.name == second.name
    assert run_entry(first).finished
    assert "another run" in run_entry(second).error
    assert frames("match") == 4


@pytest.mark.parametrize("changed", ["int8.onnx", "fp32.onnx", "weights.safetensors", "objects", "least_leads"])
def test_any_change_to_the_model_is_another_result(sources, changed):
    model = shutil.copytree(SHIPPED_MODELS / "supercup", Path("mine"))
    before = plan_one(sources[0], model).key
    assert plan_one(sources[0], model).key == before
    if "." in changed:
        with (model / changed).open("ab") as file:
            file.write(b"\0")
    else:
        change = {changed: ["ball"] if changed == "objects" else {"ball": 9.0}}
        (model / "model.json").write_text(json.dumps(json.loads((model / "model.json").read_text()) | change))
    assert plan_one(sources[0], model).key != before
