"""Reads the command line, runs the command, and turns errors into one line and an exit status."""

import argparse
import re
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from rtseg import __version__
from rtseg.errors import RtsegError, UsageError

INTERRUPTED = 130
_EXTRAS = {"train": "train", "label": "train", "eval": "eval"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def seconds(text: str) -> float:
    if not re.fullmatch(r"\d+(:[0-5]?\d){0,2}(\.\d*)?|\.\d+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not seconds, mm:ss or hh:mm:ss")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def _add_engine_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--model", default="soccer", metavar="NAME|PATH", help="a shipped model or a model folder (default: soccer)")
    add("--backend", default="auto", choices=["auto", "tensorrt", "cuda", "openvino"])
    add("--precision", default="auto", choices=["auto", "fp32", "fp16", "bf16", "int8"])
    add("--no-smoothing", dest="smoothing", action="store_false", help="make each frame's mask from that frame alone")
    add("--report", type=Path, metavar="FILE.json", help="write the figures as JSON")
    add("--overwrite", action="store_true", help="replace outputs that already exist")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="rtseg", description="Segment and track soccer video in real time.")
    parser.add_argument("--version", action="version", version=f"rtseg {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    run = commands.add_parser(
        "run",
        help="segment and track a video or picture",
        epilog="With no output named, NAME.overlay.mp4 and NAME.tracks.csv are written to the working folder.",
    )
    add = run.add_argument
    add("source", type=Path, metavar="SOURCE", help="a video or a picture")
    add("--show", action="store_true", help="watch in a window, at the source's pace")
    add("-o", "--output", type=Path, metavar="FILE.mp4", help="write the overlay as H.264, with the source's sound")
    add("--tracks", type=Path, metavar="FILE.csv", help="write tracks as .csv, .jsonl or MOTChallenge .txt")
    add("--masks", type=Path, metavar="DIR", help="write masks as numbered PNGs, or as one lossless .mkv")
    add("--start", type=seconds, default=0.0, metavar="T", help="begin here (seconds or mm:ss)")
    add("--duration", type=seconds, metavar="T", help="stop after this long")
    for team in "ab":
        add(f"--team-{team}", metavar="NAME:COLOUR", help=f"name team {team.upper()}, and pick it by its shirt colour")
    _add_engine_options(run)

    evaluate = commands.add_parser("eval", help="score the model on labelled footage")
    add = evaluate.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="labelled clips, MOTChallenge sequences or YOLO folders")
    add("--stability", action="store_true", help="also measure stability and flicker, which takes longer")
    _add_engine_options(evaluate)

    add = commands.add_parser("train", help="train a model from a recipe").add_argument
    add("recipe", type=Path, metavar="RECIPE.toml")
    add("--data", type=Path, required=True, metavar="DIR", help="the folder that holds the recipe's sets")
    add("-o", "--output", type=Path, metavar="DIR", help="for the checkpoint and the model (default: runs/NAME)")

    add = commands.add_parser("label", help="turn YOLO boxes into model-labelled masks with SAM 2.1").add_argument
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
