"""Reads the command line, runs the command, and turns errors into one line and an exit status."""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from rtseg import __version__
from rtseg.errors import RtsegError, UsageError

INTERRUPTED = 130
_PRECISIONS = ("fp32", "fp16", "bf16", "int8")
_EXTRAS = {"train": "train", "label": "train", "eval": "eval"}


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


_SHARED: dict[str, dict[str, Any]] = {
    "--model": {"default": "soccer", "metavar": "NAME|PATH", "help": "a shipped model or a model folder"},
    "--backend": {"default": "auto", "choices": ["auto", "tensorrt", "cuda", "openvino"]},
    "--precision": {"default": "auto", "choices": ["auto", *_PRECISIONS]},
    "--no-smoothing": {"dest": "smoothing", "action": "store_false", "help": "do not steady the mask over time"},
    "--report": {"type": Path, "metavar": "FILE.json", "help": "write the figures as JSON"},
    "--overwrite": {"action": "store_true", "help": "replace outputs that already exist"},
    "--start": {"type": seconds, "default": 0.0, "metavar": "T", "help": "begin here (seconds or mm:ss)"},
}


def _add_command(commands: Any, name: str, summary: str, shared: Iterable[str] = ()) -> Callable[..., object]:
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    for option in shared:
        command.add_argument(option, **_SHARED[option])
    return command.add_argument


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="rtseg", description="Segment and track soccer video in real time.")
    parser.add_argument("--version", action="version", version=f"rtseg {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    add = _add_command(commands, "run", "segment and track a video or picture", _SHARED)
    add(
        "source",
        type=Path,
        metavar="SOURCE",
        help="with no output named, writes NAME.overlay.mp4 and NAME.tracks.csv here",
    )
    add("--show", action="store_true", help="watch in a window, at the source's pace")
    add("-o", "--output", type=Path, metavar="FILE.mp4", help="write the overlay as H.264, with the source's sound")
    add("--tracks", type=Path, metavar="FILE.csv", help="write tracks as .csv, .jsonl or MOTChallenge .txt")
    add("--masks", type=Path, metavar="DIR", help="write masks as numbered PNGs, or as one lossless .mkv")
    add("--duration", type=seconds, metavar="T", help="stop after this long")
    for team in "ab":
        add(f"--team-{team}", metavar="NAME:COLOUR", help=f"name team {team.upper()}, and pick it by its shirt colour")

    shared = ("--model", "--backend", "--report", "--overwrite", "--start")
    add = _add_command(commands, "bench", "compare engines on a clip: speed, steadiness and agreement", shared)
    add("source", type=Path, metavar="SOURCE")
    add("--precision", type=precisions, metavar="fp32,fp16,...", help="default: all that this machine has")
    add("--min-fps", type=rate, default=30.0, metavar="N", help="exit 1 if no engine reaches this (default: 30)")
    add("--duration", type=seconds, default=6.0, metavar="T", help="how much of the clip to use (default: 6 s)")
    add("--plot", type=Path, metavar="FILE.png", help="write a plot")

    add = _add_command(commands, "build", "compile TensorRT engines ahead of time", ["--model"])
    add("--precision", type=precisions, metavar="fp32,fp16,...", help="default: fp16")
    add("--size", type=size, default=(1920, 1080), metavar="WxH", help="the footage's size (default: 1920x1080)")
    add("-o", "--output", type=Path, default=Path("engines"), metavar="DIR", help="default: engines")

    _add_command(commands, "doctor", "show what is installed, and which engine will be used", ["--model"])

    add = _add_command(commands, "eval", "score a model on labelled footage", [o for o in _SHARED if o != "--start"])
    add("paths", type=Path, nargs="+", metavar="PATH", help="labelled clips, MOTChallenge sequences or YOLO folders")
    add("--stability", action="store_true", help="also measure stability and flicker, which takes longer")

    add = _add_command(commands, "train", "train a model from a recipe")
    add("recipe", type=Path, metavar="RECIPE.toml")
    add("--data", type=Path, required=True, metavar="DIR", help="the folder that holds the recipe's sets")
    add("-o", "--output", type=Path, metavar="DIR", help="for the checkpoint and the model (default: runs/NAME)")

    add = _add_command(commands, "label", "turn YOLO boxes into model-labelled masks with SAM 2.1")
    add("folder", type=Path, metavar="DIR", help="a folder with images/ and labels/")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="for the masks; those already there are kept")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        options = build_parser().parse_args(arguments, argparse.Namespace(launched=time.monotonic()))
        try:
            status: int = import_module(f"rtseg.cli.{options.command}").main(options)
        except ModuleNotFoundError as error:
            if options.command not in _EXTRAS:
                raise
            extra = _EXTRAS[options.command]
            raise UsageError(f'{error.name} is missing; install the {extra} extra: pip install ".[{extra}]"') from None
        return status
    except (RtsegError, OSError) as error:
        print(f"rtseg: {error}", file=sys.stderr)
        return getattr(error, "exit_status", 1)
    except KeyboardInterrupt:
        return INTERRUPTED
