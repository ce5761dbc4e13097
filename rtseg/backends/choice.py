"""Chooses a backend and a precision. What is asked for is never substituted."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from rtseg.backends import nvidia
from rtseg.backends.check import check
from rtseg.backends.engine import Engine, Shapes
from rtseg.core.errors import UsageError
from rtseg.network.model import DESCRIPTION_FILE, Model
from rtseg.video.source import Source

BACKENDS = ("tensorrt", "cuda", "openvino")  # fastest first
USUALLY_KEPT = 16  # engines: a source's own, with room for another size of frame
_GPU_PRECISIONS = {"tensorrt": ("fp16", "int8", "fp32"), "cuda": ("fp16", "fp32")}


@dataclass(frozen=True)
class Offer:
    """What one backend can do on this machine."""

    precisions: tuple[str, ...] = ()  # the default first
    obstacle: str = ""  # why there are none, with the remedy


class Choice(NamedTuple):
    backend: str
    precision: str


@cache
def offer(backend: str) -> Offer:
    if backend == "openvino":
        if not find_spec("openvino"):
            return Offer(obstacle="openvino is not installed; pip install openvino")
        return Offer(import_module("rtseg.backends.openvino").native_precisions())
    if backend not in BACKENDS:
        raise UsageError(f"unknown backend {backend!r}; choose auto, {', '.join(BACKENDS)}")
    obstacle = nvidia.obstacle(backend)
    return Offer(obstacle=obstacle) if obstacle else Offer(_GPU_PRECISIONS[backend])


def _cannot_run(backend: str, reason: str) -> UsageError:
    return UsageError(f"the {backend} backend cannot run: {reason}")


def choices(backend: str, precision: str, has_int8: bool = True) -> list[Choice]:
    """The backends and precisions that fit the request, best first. Never empty."""
    offers = {name: offer(name) for name in (BACKENDS if backend == "auto" else (backend,))}
    if precision == "int8" and not has_int8:
        raise UsageError("this model has no INT8 graph, which needs its training pictures; choose another --precision")
    fitting = [
        Choice(name, next(p for p in found.precisions if has_int8 or p != "int8") if precision == "auto" else precision)
        for name, found in offers.items()
        if found.precisions and precision in ("auto", *found.precisions)
    ]
    if fitting:
        return fitting
    if backend != "auto" and offers[backend].obstacle:
        raise _cannot_run(backend, offers[backend].obstacle)
    usable = ", ".join(dict.fromkeys(name for found in offers.values() for name in found.precisions))
    subject = "no backend computes" if backend == "auto" else f"{backend} does not compute"
    raise UsageError(f"{subject} in {precision} on this machine; use --precision with one of {usable}")


@cache
def _say_once(line: str) -> None:
    logging.getLogger("rtseg").warning(line)


def _say_why_the_gpu_is_idle() -> None:
    """On a machine without one there is nothing to explain."""
    tensorrt, cuda = offer("tensorrt").obstacle, offer("cuda").obstacle
    if tensorrt and nvidia.driver():
        _say_once(f"the GPU is not used: {cuda}" if cuda else str(_cannot_run("tensorrt", tensorrt)))


def _open_one(model: Model, shapes: Shapes, choice: Choice, source: Source | None) -> Engine:
    backend, precision = choice
    try:
        engine: Engine = import_module(f"rtseg.backends.{backend}").open_engine(model, shapes, precision)
        if backend in _GPU_PRECISIONS:
            check(engine, model, source)
        return engine
    except Exception as error:  # the GPU's libraries have no error type in common: TensorRT even raises TypeError
        if backend not in _GPU_PRECISIONS:
            raise
        reason = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
    raise _cannot_run(backend, reason.splitlines()[0])


class Engines:
    """Opens engines, and keeps those last opened for sources that follow one another."""

    def __init__(self, most_kept: float = USUALLY_KEPT) -> None:
        self._most_kept = most_kept
        self._open: dict[object, Engine] = {}
        self._passed_over: set[tuple[Path, Choice]] = set()  # with the model's folder
        # Of the latest `open`, for the engines beside it:
        self._choices: list[Choice] = []
        self._source: Source | None = None

    @property
    def kept(self) -> list[Engine]:
        return list(self._open.values())

    def open(self, model: Model, shapes: Shapes, backend: str, precision: str, source: Source | None = None) -> Engine:
        """A GPU's engine is checked before its first use, also on a frame of `source`."""
        if backend == "auto":
            _say_why_the_gpu_is_idle()
        self._choices, self._source = choices(backend, precision, model.has_int8), source
        if source and source.is_picture:  # each shape needs its own plan, which takes far longer than any picture
            self._choices.sort(key=lambda choice: choice.backend == "tensorrt")
        return self._first_that_works(model, shapes, self._choices)

    def open_beside(self, main: Engine, model: Model, shapes: Shapes) -> Engine:
        """On the backend of `main` and in its precision, or in FP32 where that needs a graph that `model` lacks.

        Where `main` was opened under `auto`, this one too moves on to the next backend if it must.
        """
        first = Choice(main.backend, main.precision)
        fitting = self._choices[self._choices.index(first) :] if first in self._choices else [first]
        fitting = [Choice(name, "fp32" if p == "int8" and not model.has_int8 else p) for name, p in fitting]
        return self._first_that_works(model, replace(shapes, has_one_caller=True), fitting)

    def _first_that_works(self, model: Model, shapes: Shapes, fitting: Sequence[Choice]) -> Engine:
        for choice in fitting[:-1]:
            if (model.folder, choice) not in self._passed_over:
                try:
                    return self._obtain(model, shapes, choice)
                except UsageError as error:
                    self._passed_over.add((model.folder, choice))
                    logging.getLogger("rtseg").warning("%s. The %s model moves to the next backend", error, model.name)
        return self._obtain(model, shapes, fitting[-1])

    def _obtain(self, model: Model, shapes: Shapes, choice: Choice) -> Engine:
        key = model.folder.resolve(), (model.folder / DESCRIPTION_FILE).stat().st_mtime_ns, shapes, choice
        self._open[key] = engine = self._open.pop(key, None) or _open_one(model, shapes, choice, self._source)
        if len(self._open) > self._most_kept:
            del self._open[next(iter(self._open))]
        return engine


def open_engine(model: Model, shapes: Shapes, backend: str, precision: str) -> Engine:
    return Engines().open(model, shapes, backend, precision)
