"""The CPU backend."""

import ctypes
import os
import platform
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import openvino
from llvmlite.binding import get_host_cpu_features

from rtseg.backends.compiled import find_compiled, keep_compiled
from rtseg.backends.engine import Engine, Shapes
from rtseg.backends.store import digest
from rtseg.core.errors import UsageError
from rtseg.network.heads import Outputs
from rtseg.network.model import Model
from rtseg.network.reduction import reduce
from rtseg.video.frame import Frame

_core = cache(openvino.Core)
# More streams than this only hold more frames in memory: the later stages are the limit by then.
MAX_STREAMS = 4
_has_own_threads = True


def _after_fork() -> None:
    """A child inherits OpenVINO's idle streams but not their threads, and would wait for those for ever."""
    global _has_own_threads
    if _core.cache_info().currsize:
        _has_own_threads = False
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(_core()))  # never freed, because joining the threads crashes


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_after_fork)


def native_precisions() -> tuple[str, ...]:
    """Only those that this CPU really computes in: OpenVINO would run the others as FP32 without a word."""
    native = _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    # On Arm it lists INT8, but runs the quantised graph in floating point: slower than FP32's own, and less exact.
    simulated = ("int8",) if platform.machine().lower().startswith(("arm", "aarch")) else ()
    return tuple(name for name in ("int8", "bf16", "fp16", "fp32") if name.upper() in native and name not in simulated)


def limit_threads(count: int) -> None:
    """For the engines opened from now on, in a process that shares the machine's cores with others."""
    _core().set_property("CPU", {"INFERENCE_NUM_THREADS": max(count, MAX_STREAMS)})


def _compile(
    path: Path, heads: tuple[str, ...], input_shape: tuple[int, ...], settings: dict[str, object]
) -> openvino.CompiledModel:
    core = _core()
    # A home folder may be shared by machines, and a graph is compiled for the instructions that oneDNN may use.
    processor = get_host_cpu_features().flatten(), sorted(item for item in os.environ.items() if "DNN" in item[0])
    key = digest(path.read_bytes(), repr((openvino.__version__, processor, heads, input_shape, settings)).encode())
    if kept := find_compiled(key):
        with suppress(RuntimeError):
            return core.import_model(kept, "CPU", settings)
    graph = core.read_model(path)
    graph = openvino.Model([graph.output(name).node for name in heads], graph.get_parameters())
    graph.reshape(list(input_shape))
    compiled = core.compile_model(graph, "CPU", settings)
    keep_compiled(key, compiled.export_model().getvalue())
    return compiled


class OpenVinoEngine(Engine):
    backend = "openvino"

    def __init__(self, model: Model, shapes: Shapes, precision: str) -> None:
        core = _core()
        self.precision, self.shapes, self._maps = precision, shapes, model.maps(shapes.maps)
        self.device = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        path = model.graph(precision)
        _, cores = core.get_property("CPU", "RANGE_FOR_STREAMS")
        # Whole frames side by side waste less than one frame split between the cores.
        self.concurrency = 1 if shapes.for_latency or shapes.has_one_caller else min(cores, MAX_STREAMS)
        settings = {
            "NUM_STREAMS": self.concurrency if _has_own_threads else 0,  # 0 runs it in the calling thread
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": {"bf16": "bf16", "fp16": "f16"}.get(precision, "f32"),
        }
        if shapes.has_one_caller and not shapes.for_latency:
            # With one thread it runs in the caller's. Waking another would take as long as a small network does.
            settings["INFERENCE_NUM_THREADS"] = max(1, cores // MAX_STREAMS)
        heads, input_shape = model.heads_for(shapes.maps), (shapes.batch, *shapes.input_size[::-1], 3)
        try:
            self._compiled = _compile(path, heads, input_shape, settings)
        except (OSError, RuntimeError):
            raise UsageError(f"{path}: missing, or not a graph that OpenVINO can load") from None
        self._local = threading.local()
        # OpenVINO's bindings can deadlock if two threads make the process's first call together.
        self._run(np.zeros(input_shape, np.uint8))
        del self._local.request

    def _infer(self, frame: Frame) -> Outputs:
        return self._run(frame.rgb(self.shapes.input_size)[None])[0]

    def _run(self, batch: np.ndarray) -> list[Outputs]:
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        heads = self._local.request.infer(batch, share_inputs=True, share_outputs=True)
        return [
            {"picture": picture} | {name: reduce(heads[s.head][index], s) for name, s in self._maps.items()}
            for index, picture in enumerate(batch)
        ]


open_engine = OpenVinoEngine
