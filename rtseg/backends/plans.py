"""Builds TensorRT plans and keeps them. TensorRT is passed in, so that TensorRT-RTX can stand in for tests."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from filelock import FileLock

from rtseg.backends.engine import Shapes
from rtseg.backends.onnx_graphs import tensorrt_graph
from rtseg.backends.store import digest, engine_name
from rtseg.core.errors import UsageError
from rtseg.core.files import replacing
from rtseg.network.model import Model

OPTIMISATION_LEVEL = 3
log = logging.getLogger("rtseg")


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


class PlanStore:
    """A plan's file is TensorRT's bytes alone, as trtexec reads them. Its name holds its key and its checksum."""

    def __init__(self, trt: ModuleType, gpu: str, folders: list[Path]) -> None:
        self._trt, self._gpu, self._folders = trt, gpu, folders

    def obtain[Loaded](
        self, model: Model, precision: str, shapes: Shapes, load: Callable[[bytes], Loaded | None]
    ) -> tuple[Loaded, Path]:
        """The loaded plan and its file. `load` gives None for a plan that TensorRT refuses."""
        graph = tensorrt_graph(model, precision, shapes)
        built_with = f"{self._trt.__version__} {self._gpu} {OPTIMISATION_LEVEL}"
        stem = engine_name(model, precision, shapes, graph, built_with.encode())
        if found := self._find(stem, load):
            return found
        folder = self._folders[-1]
        folder.mkdir(parents=True, exist_ok=True)
        # A build times the GPU, so two at once mislead each other. And the workers of a batch must share one plan.
        with FileLock(folder / ".building.lock"):
            if found := self._find(stem, load):
                return found
            log.info("building the %s TensorRT engine for %dx%d, once", precision, *shapes.input_size)
            plan = build_plan(self._trt, graph)
            if (loaded := load(plan)) is None:
                raise UsageError("TensorRT cannot load the engine that it has just built; try --backend cuda")
            for unusable in folder.glob(f"{stem}.*"):  # with their verdicts
                unusable.unlink(missing_ok=True)
            with replacing(path := folder / f"{stem}.{digest(plan)}.plan") as unfinished:
                unfinished.write_bytes(plan)
        return loaded, path

    def _find[Loaded](self, stem: str, load: Callable[[bytes], Loaded | None]) -> tuple[Loaded, Path] | None:
        for path in (path for folder in self._folders for path in folder.glob(f"{stem}.*.plan")):
            plan = path.read_bytes()
            # TensorRT notices a damaged header, but would run damaged weights.
            if path.name == f"{stem}.{digest(plan)}.plan" and (loaded := load(plan)) is not None:
                return loaded, path
        return None
