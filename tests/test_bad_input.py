import os
import shutil
import wave
from pathlib import Path

import pytest

from rtseg.network.model import SHIPPED_MODELS


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def folder(short_clip):
    shutil.copy(short_clip, "in.mp4")
    os.link("in.mp4", "linked.mp4")
    Path("empty.mp4").touch()
    Path("junk.mp4").write_bytes(bytes(range(256)) * 40)
    Path("notes.txt").write_text("The line-up for Saturday.\n" * 200)
    Path("old.csv").write_text("precious")
    Path("masks").mkdir()
    Path("masks/000003.png").write_text("precious")
    with wave.open("sound.wav", "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    Path("broken").mkdir()
    shutil.copy(SHIPPED_MODELS / "soccer/model.json", "broken")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run missing.mp4", "no such file"),
        ("run empty.mp4", "empty"),
        ("run junk.mp4", "not a video"),
        ("run notes.txt", "not a video"),
        ("run sound.wav", "not a video"),
        ("run masks", "no numbered pictures"),
        ("run in.mp4 -o nowhere/out.mp4 --tracks new.csv", "cannot be written"),
        ("run in.mp4 -o out.gif", "must end in"),
        ("run in.mp4 --tracks out.xlsx", "must end in"),
        ("run in.mp4 -o new.mp4 --tracks old.csv", "--overwrite"),
        ("run in.mp4 --masks masks", "--overwrite"),
        ("run in.mp4 --masks old.csv --overwrite", "not a folder"),
        ("run in.mp4 -o in.mp4 --overwrite", "the source"),
        ("run in.mp4 -o linked.mp4 --overwrite", "the source"),
        ("run in.mp4 -o same.mkv --masks ./same.mkv", "two outputs"),
        ("run in.mp4 --tracks old.csv --overwrite --start 9:00", "no frames"),
        ("run in.mp4 --start soon", "not seconds"),
        ("run in.mp4 --tracks old.csv --overwrite --duration 0", "duration"),
        ("run in.mp4 --team-a Ajax:reddish", "NAME:COLOUR"),
        ("run in.mp4 --model nothing", "not a model"),
        ("run in.mp4 --model broken --backend openvino", "missing"),
        ("bench in.mp4 --precision fp64", "not a list"),
        ("bench in.mp4 --report old.csv", "--overwrite"),
        ("bench junk.mp4", "not a video"),
        ("eval masks", "no masks, COCO file or YOLO labels"),
        ("audit nowhere", "no such folder"),
        ("run in.mp4 linked.mp4", "-o to name a folder"),
        ("run in.mp4 linked.mp4 -o out.mp4", "-o to name a folder"),
        ("run in.mp4 rtsp://127.0.0.1:1/feed -o out", "live feed"),
        ("run gopher://127.0.0.1/feed", "scheme"),
        ("run in.mp4 --anomalies --sensitivity 0", "sensitivity"),
        ("run in.mp4 --input-size 9000x9000", "input size"),
    ],
)
def test_one_line_exit_2_and_nothing_lost(cli, folder, command, cause):
    before = files()
    status, _, err = cli(*command.split())
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err
    assert files() == before
