"""The TensorRT backend."""

from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import torch

from rtseg.backends.captures import alone
from rtseg.backends.engine import Shapes
from rtseg.backends.gpu import DEVICE, GpuEngine
from rtseg.backends.plans import PlanStore, logger_for
from rtseg.backends.store import plan_folders
from rtseg.core.errors import UsageError
from rtseg.network.heads import INPUT_NAME
from rtseg.network.model import Model


@cache
def _runtime() -> tuple[ModuleType, Any]:
    """Cached, because a runtime must outlive its engines."""
    try:
        trt = import_module("tensorrt")
    except ImportError as error:
        raise UsageError(f"TensorRT is installed but does not load ({error}); reinstall it") from None
    if int(trt.__version__.split(".")[0]) < 11:
        raise UsageError(f"TensorRT {trt.__version__} is too old; install version 11 or later")
    try:
        return trt, trt.Runtime(logger_for(trt))
    except TypeError:  # how its bindings say that CUDA did not start
        raise UsageError(f"TensorRT {trt.__version__} cannot start CUDA; install the one for your driver") from None


class PlanNetwork:
    """An execution context with its own buffers. Their addresses never change, as a CUDA graph needs."""

    def __init__(self, engine: Any, heads: tuple[str, ...]) -> None:
        context = engine.create_execution_context()
        if context is None:
            raise RuntimeError("no memory for an execution context")
        self._engine, self._context = engine, context
        self._buffers = {}
        for name in (INPUT_NAME, *heads):
            kind = torch.uint8 if name == INPUT_NAME else torch.float32
            self._buffers[name] = torch.empty(tuple(engine.get_tensor_shape(name)), dtype=kind, device=DEVICE)
            if not context.set_tensor_address(name, self._buffers[name].data_ptr()):
                raise RuntimeError(f"TensorRT refused the buffer for {name}")

    def __call__(self, frames: torch.Tensor) -> dict[str, torch.Tensor]:
        context = self._context
        self._buffers[INPUT_NAME].copy_(frames)
        if not context.execute_async_v3(torch.cuda.current_stream().cuda_stream):
            raise RuntimeError("TensorRT could not run the engine")
        return self._buffers


def load_plan(model: Model, precision: str, shapes: Shapes) -> tuple[Any, str]:
    """TensorRT's engine, and the stem of its file."""
    trt, runtime = _runtime()
    store = PlanStore(trt, f"{torch.cuda.get_device_name()} {torch.cuda.get_device_capability()}", plan_folders())
    loaded, path = store.obtain(model, precision, shapes, runtime.deserialize_cuda_engine)
    return loaded, path.stem


@alone()
def open_engine(model: Model, shapes: Shapes, precision: str) -> GpuEngine:
    (engine, identity), heads = load_plan(model, precision, shapes), model.heads_for(shapes.maps)
    return GpuEngine("tensorrt", precision, identity, model, shapes, lambda: PlanNetwork(engine, heads))
