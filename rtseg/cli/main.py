"""Reads the command line, runs the command, and turns errors into one line and an exit status."""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from rtseg import __version__
from rtseg.cli.extras import NEEDS, require
from rtseg.cli.interrupts import INTERRUPTED
from rtseg.core.errors import UsageError, explain
from rtseg.core.heap import share_one_heap
from rtseg.core.names import is_url, without_secrets
from rtseg.core.stopwatch import REAL_TIME_FPS

_PRECISIONS = ("fp32", "fp16", "bf16", "int8")
_LOSSES = "bce_dice,ce_dice,weighted_ce_dice"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def seconds(text: str) -> float:
    if not re.fullmatch(r"\d+(:[0-5]?\d){0,2}(\.\d*)?|\.\d+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not seconds, mm:ss or hh:mm:ss")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def precisions(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    if not set(names) <= set(_PRECISIONS):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list from {','.join(_PRECISIONS)}")
    return list(dict.fromkeys(names))


def size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not WIDTHxHEIGHT")
    return int(found[1]), int(found[2])


def rate(text: str) -> float:
    if not 0 <= float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def names(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in text.split(",")))


def seeds(text: str) -> list[int]:
    return [int(name) for name in names(text)]


def sizes(text: str) -> list[tuple[int, int]]:
    return [size(name) for name in names(text)]


_SHARED: dict[str, dict[str, Any]] = {
    "--model": {"default": "soccer", "metavar": "NAME|PATH", "help": "soccer, supercup, a folder, or U-Net++ weights"},
    "--backend": {"default": "auto", "choices": ["auto", "tensorrt", "cuda", "openvino"]},
    "--precision": {"default": "auto", "choices": ["auto", *_PRECISIONS]},
    "--no-smoothing": {"dest": "smoothing", "action": "store_false", "help": "do not steady the mask over time"},
    "--no-tiles": {"dest": "tiles", "action": "store_false", "help": "show the network every frame whole"},
    "--input-size": {"type": size, "metavar": "WxH", "help": "about how many pixels the network sees"},
    "--sensitivity": {"type": rate, "default": 1.0, "metavar": "S", "help": "for --anomalies; above 1 flags more"},
    "--classes": {"type": Path, "metavar": "FILE", "help": "the class names, if the dataset does not hold them"},
    "--split-file": {"type": Path, "metavar": "FILE.json", "help": "which pictures are train, val and test"},
    "--report": {"type": Path, "metavar": "FILE.json", "help": "write the figures as JSON"},
    "--overwrite": {"action": "store_true", "help": "replace outputs that already exist"},
    "--layers": {"metavar": "people,ball,...", "help": "what the overlay shows, as the window's keys choose it"},
    "--fps": {"type": rate, "metavar": "N", "help": "the frame rate of a folder of frames (default: 25)"},
    "--start": {"type": seconds, "default": 0.0, "metavar": "T", "help": "begin here (seconds or mm:ss)"},
}


def _add_command(commands: Any, name: str, summary: str, shared: Iterable[str] = ()) -> Callable[..., object]:
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    for option in shared:
        command.add_argument(option, **_SHARED[option])
    return command.add_argument


_PIPELINE = ("--model", "--backend", "--precision", "--input-size", "--no-smoothing", "--no-tiles", "--sensitivity")
_DATASET = ("--classes", "--split-file")


def _add_run(commands: Any) -> None:
    shared = (*_PIPELINE, "--report", "--overwrite", "--start", "--layers", "--fps")
    add = _add_command(commands, "run", "segment and track videos, pictures or a live feed", shared)
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a file, a folder of frames, a URL (also as env:NAME or @FILE), a camera's number, or -",
    )
    add("--show", action="store_true", help="watch in a window, at the source's pace")
    add(
        "-o",
        "--output",
        metavar="FILE.mp4|DIR",
        help="the overlay video; for several sources, the folder of all outputs",
    )
    add("--style", default="masks", choices=["masks", "markers"], help="tint people, or put rings under their feet")
    add("--tracks", type=Path, metavar="FILE.csv", help="write tracks as .csv, .jsonl, MOTChallenge .txt, or to -")
    add("--masks", type=Path, metavar="DIR", help="write masks as numbered PNGs, or as one lossless .mkv")
    add("--instances", type=Path, metavar="DIR", help="write, as masks are, which row of the tracks each pixel is")
    add("--matte", type=Path, metavar="DIR", help="write, as masks are, a soft matte for keying graphics")
    add("--matte-of", metavar="CLASS,...", help="the classes that the matte covers (default: ground)")
    add("--cameras", type=Path, metavar="FILE.jsonl", help="write each frame's view and its map from metres to pixels")
    add("--pitch", metavar="LENGTHxWIDTH", help="the pitch's size in metres (default: estimated, from 105x68)")
    add("--landmarks", type=Path, metavar="FILE.json", help="fix the camera by four or more points of the first frame")
    add("--pitch-model", default="pitch", metavar="DIR", help="a pitch network that rtseg train made")
    add("--no-calibration", dest="calibration", action="store_false", help="give no positions in metres")
    add("--duration", type=seconds, metavar="T", help="stop after this long")
    for team in "ab":
        add(f"--team-{team}", metavar="NAME:COLOUR", help=f"name team {team.upper()}, and pick it by its shirt colour")
    add("--anomalies", action="store_true", help="flag what does not belong on the pitch as unknown")
    add("--heatmap", action="store_true", help="as --anomalies, and paint the anomaly scores on the overlay")
    add("--reconnect", type=seconds, default=30.0, metavar="T", help="how long to retry a lost feed (default: 30 s)")
    add("--no-overlay", action="store_true", help="in a batch, write no overlay videos")
    add("--jobs", type=count, metavar="N", help="in a batch, how many sources run at once (default: as many as fit)")
    add("--scheduler", metavar="ADDRESS", help="run the batch on this Dask cluster")


def _add_on_tracks(commands: Any, name: str, summary: str, shared: Iterable[str]) -> Callable[..., object]:
    add = _add_command(commands, name, summary, (*shared, "--overwrite"))
    add("--pitch", default="105x68", metavar="LENGTHxWIDTH", help="the pitch's size in metres (default: %(default)s)")
    for team in "ab":
        add(f"--team-{team}", metavar="NAME:COLOUR", help=f"a name and a colour for the tracks' team_{team}")
    return add


def _add_stats(commands: Any) -> None:
    add = _add_on_tracks(commands, "stats", "make a match report from saved tracks", ["--report"])
    add("tracks", type=Path, metavar="TRACKS", help="the .csv or .jsonl that rtseg run wrote")
    add("-o", "--output", type=Path, metavar="FILE.html", help="the report's page")
    add("--metrica", type=Path, metavar="DIR", help="export positions as Metrica's home.csv and away.csv, for kloppy")


def _add_render(commands: Any) -> None:
    add = _add_on_tracks(commands, "render", "draw saved tracks on their video", ("--layers", "--fps"))
    add("source", type=Path, metavar="SOURCE", help="the video, picture or folder of frames that was tracked")
    add("tracks", type=Path, metavar="TRACKS", help="the .csv or .jsonl that rtseg run wrote")
    add("-o", "--output", type=Path, metavar="FILE.mp4", help="default: NAME.clip.mp4")
    add("--highlight", metavar="TRACK_ID|a10", help="a track, or a player by team and shirt number")
    add("--start", type=seconds, metavar="T", help="begin here (default: where the tracks begin)")
    add("--duration", type=seconds, metavar="T", help="stop after this long (default: where the tracks end)")


def _add_training(commands: Any, name: str, summary: str) -> Callable[..., object]:
    add = _add_command(commands, name, summary, (*_DATASET, "--input-size"))
    add("recipe", type=Path, metavar="DATASET|RECIPE.toml", help="a folder of labelled pictures, or a recipe")
    add("--data", type=Path, metavar="DIR", help="where a recipe's folders are (default: beside it)")
    add("-o", "--output", type=Path, metavar="DIR", help="the working folder, from which a rerun resumes")
    add("--from", dest="start_from", metavar="MODEL|imagenet|random", help="the weights to start from")
    add("--architecture", choices=["lean", "unetplusplus"])
    add("--encoder", metavar="NAME", help="any encoder of segmentation-models-pytorch")
    add("--steps", type=int, metavar="N")
    add("--device", default="auto", choices=["auto", "cpu", "cuda"])
    return add


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="rtseg", description="Segment and track soccer video in real time.")
    parser.add_argument("--version", action="version", version=f"rtseg {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _add_run(commands)
    _add_stats(commands)
    _add_render(commands)

    shared: Sequence[str] = ("--model", "--backend", "--report", "--overwrite", "--start")
    add = _add_command(commands, "bench", "compare engines on a clip: speed, steadiness and agreement", shared)
    add("source", type=Path, metavar="SOURCE")
    add("--precision", type=precisions, metavar="fp32,fp16,...", help="default: all that this machine has")
    too_slow = "exit 1 if no engine reaches this (default: %(default)g)"
    add("--min-fps", type=rate, default=float(REAL_TIME_FPS), metavar="N", help=too_slow)
    add("--duration", type=seconds, default=6.0, metavar="T", help="how much of the clip to use (default: 6 s)")
    add("--plot", type=Path, metavar="FILE.png", help="write a plot")

    add = _add_command(commands, "build", "compile TensorRT engines ahead of time", ["--model"])
    add("--precision", type=precisions, metavar="fp32,fp16,...", help="default: fp16")
    add("--size", type=size, default=(1920, 1080), metavar="WxH", help="the footage's size (default: 1920x1080)")
    add("-o", "--output", type=Path, default=Path("engines"), metavar="DIR", help="default: engines")

    _add_command(commands, "doctor", "show what is installed, and which engine will be used", ["--model"])

    shared = (*_PIPELINE, *_DATASET, "--report", "--overwrite")
    add = _add_command(commands, "eval", "score a model on labelled footage", shared)
    add("paths", type=Path, nargs="+", metavar="PATH", help="datasets, labelled clips or MOTChallenge sequences")
    add("--split", choices=["train", "val", "test", "all"], help="default: test, else val, else all")
    add("--cameras", type=Path, metavar="DIR", help="score calibration too, against each clip's NAME.json here")
    add("--estimate-pitch", action="store_true", help="do not give calibration the labelled pitch's size")
    add("--stability", action="store_true", help="also measure stability and flicker, which takes longer")
    add("--anomalies", action="store_true", help="score anomaly detection instead, on pasted objects")
    add("--figures", type=Path, metavar="DIR", help="draw the confusion matrix, PR curves, worst frames and misses")
    add("--plot", type=Path, metavar="FILE.png", help="plot accuracy against FPS for the shipped models instead")
    add("--sizes", type=sizes, default="640x352,960x544,1280x736", metavar="WxH,...", help="input sizes for --plot")
    add("--clip", type=Path, metavar="VIDEO", help="what --plot times (default: the scored clip, or the pictures)")

    add = _add_command(
        commands, "audit", "count a dataset, and search for a fair split", ("--classes", "--report", "--overwrite")
    )
    add("dataset", type=Path, metavar="DATASET")
    add("--plot", type=Path, metavar="FILE.png", help="write a plot")
    add("--split", type=Path, metavar="FILE.json", help="write the searched split, for --split-file")
    add("--seed", type=int, default=0, metavar="N", help="of the search")

    add = _add_training(commands, "train", "train a model on your own labelled pictures")
    add("--loss", choices=names(_LOSSES))
    add("--seed", type=int, metavar="N")
    add("--overwrite", action="store_true", help="replace the model that an earlier training left in the folder")

    add = _add_training(commands, "crossval", "compare losses over folds and seeds")
    add("--folds", type=int, default=5, metavar="N", help="default: 5")
    add("--losses", type=names, default=_LOSSES, metavar="LOSS,...", help=f"default: {_LOSSES}")
    add("--seeds", type=seeds, default="0", metavar="N,...", help="default: 0")
    add("--seed-folds", type=int, metavar="N", help="run the seeds after the first on only this many folds")

    add = _add_command(commands, "label", "turn YOLO boxes into model-labelled masks with SAM 2.1", ["--overwrite"])
    add("folder", type=Path, metavar="DIR", help="a folder with images/ and labels/")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="for the masks; a rerun brings them up to date")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    share_one_heap()
    try:
        options = build_parser().parse_args(arguments, argparse.Namespace(launched=time.monotonic()))
        if options.command in NEEDS:
            require(*NEEDS[options.command])
        if getattr(options, "scheduler", None):
            require("cluster", ("distributed",))
        with ExitStack() as options.until_the_end:  # for what a command holds, such as its claim on its outputs
            status: int = import_module(f"rtseg.cli.{options.command}").main(options)
        return status
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        for argument in sys.argv if arguments is None else arguments:  # argparse repeats what it rejects
            if is_url(url := argument.partition("=")[2] if argument.startswith("-") else argument):
                message = message.replace(url, without_secrets(url)).replace(str(Path(url)), without_secrets(url))
        print(f"rtseg: {message}", file=sys.stderr)
        return getattr(error, "exit_status", 1)
    except KeyboardInterrupt:
        return INTERRUPTED
