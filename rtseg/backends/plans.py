"""Builds TensorRT plans and keeps them. TensorRT is passed in, so that TensorRT-RTX can stand in for tests."""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from platformdirs import user_cache_path

from rtseg.backends.engine import Shapes
from rtseg.backends.onnx_graphs import tensorrt_graph
from rtseg.core.errors import UsageError
from rtseg.core.files import replacing
from rtseg.network.model import Model

_Loaded = TypeVar("_Loaded")
OPTIMISATION_LEVEL = 3


@cache
def logger_for(trt: ModuleType) -> Any:
    """TensorRT keeps the first logger it is given for the life of the process."""
    return trt.Logger(trt.Logger.ERROR)


def build_plan(trt: ModuleType, graph: bytes) -> bytes:
    builder = trt.Builder(logger_for(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger_for(trt))
    if not parser.parse(graph):
        raise UsageError(f"TensorRT cannot read the model's graph ({parser.get_error(0)}); try --backend cuda")
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # on by default, and FP32 would not be FP32
    config.builder_optimization_level = OPTIMISATION_LEVEL
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise UsageError("TensorRT could not build the engine; free some GPU memory, or try --backend cuda")
    return bytes(plan)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def plan_folders() -> list[Path]:
    """Where plans are looked for. New ones go to the last. A plan is code, so the working folder is not searched."""
    named = os.environ.get("RTSEG_ENGINES")
    return [*([Path(named)] if named else []), user_cache_path("rtseg") / "engines"]


class PlanStore:
    """A plan's file is TensorRT's bytes alone, as trtexec reads them. Its name holds its key and its checksum."""

    def __init__(self, trt: ModuleType, gpu: str, folders: list[Path]) -> None:
        self._trt, self._gpu, self._folders = trt, gpu, folders

    def obtain(
        self, model: Model, precision: str, shapes: Shapes, load: Callable[[bytes], _Loaded | None]
    ) -> tuple[_Loaded, Path]:
        """The loaded plan and its file. `load` gives None for a plan that TensorRT refuses."""
        graph, size = tensorrt_graph(model, precision, shapes), shapes.input_size
        key = _digest(graph, f"{self._trt.__version__} {self._gpu} {OPTIMISATION_LEVEL}".encode())
        stem = re.sub(r"[^\w-]", "_", f"{model.name}-{precision}-{size[0]}x{size[1]}-{key}")
        for path in (path for folder in self._folders for path in folder.glob(f"{stem}.*.plan")):
            plan = path.read_bytes()
            # TensorRT notices a damaged header, but would run damaged weights.
            if path.name == f"{stem}.{_digest(plan)}.plan" and (loaded := load(plan)) is not None:
                return loaded, path
        folder = self._folders[-1]
        folder.mkdir(parents=True, exist_ok=True)
        logging.getLogger("rtseg").info("building the %s TensorRT engine for %dx%d, once", precision, *size)
        plan = build_plan(self._trt, graph)
        if (loaded := load(plan)) is None:
            raise UsageError("TensorRT cannot load the engine that it has just built; try --backend cuda")
        for unusable in folder.glob(f"{stem}.*.plan"):
            unusable.unlink(missing_ok=True)
        with replacing(path := folder / f"{stem}.{_digest(plan)}.plan") as unfinished:
            unfinished.write_bytes(plan)
        return loaded, path
