"""Chooses a backend and a precision. What is asked for is never substituted."""

import ctypes
import logging
import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from rtseg.backends.engine import Engine, Shapes
from rtseg.core.errors import UsageError
from rtseg.network.model import DESCRIPTION_FILE, Model

BACKENDS = ("tensorrt", "cuda", "openvino")  # fastest first
_GPU_PACKAGES = {"tensorrt": ("torch", "tensorrt", "onnx"), "cuda": ("torch", "segmentation_models_pytorch")}
_GPU_PRECISIONS = {"tensorrt": ("fp16", "int8", "fp32"), "cuda": ("fp16", "fp32")}
log = logging.getLogger("rtseg")


@dataclass(frozen=True)
class Offer:
    """What one backend can do on this machine."""

    precisions: tuple[str, ...] = ()  # the default first
    obstacle: str = ""  # why there are none, with the remedy


def _has_driver() -> bool:
    """Asked of the driver itself, because importing torch to ask would double the start-up."""
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


@cache
def offer(backend: str) -> Offer:
    if backend == "openvino":
        if not find_spec("openvino"):
            return Offer(obstacle="openvino is not installed; pip install openvino")
        return Offer(import_module("rtseg.backends.openvino").native_precisions())
    if backend not in BACKENDS:
        raise UsageError(f"unknown backend {backend!r}; choose auto, {', '.join(BACKENDS)}")
    # TensorRT can crash the process when there is no device, so none of it is touched before this.
    if not _has_driver():
        return Offer(obstacle="no NVIDIA GPU with a working driver was found; install one, or use --backend openvino")
    if missing := [package for package in _GPU_PACKAGES[backend] if not find_spec(package)]:
        return Offer(obstacle=f'{missing[0]} is not installed; install the gpu extra: pip install ".[gpu]"')
    if not import_module("torch").cuda.is_available():
        return Offer(obstacle="this build of torch cannot use the GPU; install one for your driver's CUDA version")
    return Offer(_GPU_PRECISIONS[backend])


def choices(backend: str, precision: str, has_int8: bool = True) -> list[tuple[str, str]]:
    """The backends and precisions that fit the request, best first. Never empty."""
    offers = {name: offer(name) for name in (BACKENDS if backend == "auto" else (backend,))}
    if precision == "int8" and not has_int8:
        raise UsageError("this model has no INT8 graph, which needs its training pictures; choose another --precision")
    fitting = [
        (name, next(p for p in found.precisions if has_int8 or p != "int8") if precision == "auto" else precision)
        for name, found in offers.items()
        if found.precisions and precision in ("auto", *found.precisions)
    ]
    if fitting:
        return fitting
    if backend != "auto" and offers[backend].obstacle:
        raise UsageError(f"the {backend} backend cannot run: {offers[backend].obstacle}")
    usable = ", ".join(dict.fromkeys(name for found in offers.values() for name in found.precisions))
    subject = "no backend computes" if backend == "auto" else f"{backend} does not compute"
    raise UsageError(f"{subject} in {precision} on this machine; use --precision with one of {usable}")


def open_engine(model: Model, shapes: Shapes, backend: str, precision: str) -> Engine:
    def open_one(name: str, precision: str) -> Engine:
        engine: Engine = import_module(f"rtseg.backends.{name}").open_engine(model, shapes, precision)
        return engine

    *preferred, last = choices(backend, precision, model.has_int8)
    for name, its_precision in preferred:
        try:
            return open_one(name, its_precision)
        except UsageError as error:
            log.warning("passing over the %s backend: %s", name, error)
    return open_one(*last)


class Engines:
    """Keeps the engines last opened, for sources that follow one another."""

    KEPT = 8

    def __init__(self) -> None:
        self._open: dict[object, Engine] = {}

    def open(self, model: Model, shapes: Shapes, backend: str, precision: str) -> Engine:
        key = model.folder.resolve(), (model.folder / DESCRIPTION_FILE).stat().st_mtime_ns, shapes, backend, precision
        self._open[key] = engine = self._open.pop(key, None) or open_engine(model, shapes, backend, precision)
        if len(self._open) > self.KEPT:
            del self._open[next(iter(self._open))]
        return engine

    def open_beside(self, main: Engine, model: Model, shapes: Shapes) -> Engine:
        """On the backend of `main` and in its precision, or in FP32 where that needs a graph that `model` lacks."""
        precision = "fp32" if main.precision == "int8" and not model.has_int8 else main.precision
        return self.open(model, shapes, main.backend, precision)
