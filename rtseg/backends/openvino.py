"""The CPU backend."""

import threading
from functools import cache

import numpy as np
import openvino

from rtseg.backends.engine import Outputs
from rtseg.errors import UsageError
from rtseg.heads import OUTPUT_NAMES
from rtseg.model import Model

_core = cache(openvino.Core)
# More streams than this only hold more frames in memory: the later stages are the limit by then.
MAX_STREAMS = 4


class OpenVinoEngine:
    backend = "openvino"

    def __init__(self, model: Model, size: tuple[int, int], precision: str) -> None:
        core = _core()
        native = [name.lower() for name in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")]
        usable = [name for name in ("int8", "bf16", "fp16", "fp32") if name in native]
        self.precision = usable[0] if precision == "auto" else precision
        if self.precision not in usable:
            raise UsageError(f"this CPU does not compute in {precision}; use --precision {' or '.join(usable)}")
        path = model.graph("int8" if self.precision == "int8" else "fp32")
        _, cores = core.get_property("CPU", "RANGE_FOR_STREAMS")
        # Whole frames side by side waste less than one frame split between the cores.
        self.concurrency = min(cores, MAX_STREAMS)
        settings = {
            "NUM_STREAMS": self.concurrency,
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": {"bf16": "bf16", "fp16": "f16"}.get(self.precision, "f32"),
        }
        try:
            graph = core.read_model(path)
            graph.reshape([1, size[1], size[0], 3])
            self._compiled = core.compile_model(graph, "CPU", settings)
        except RuntimeError:
            raise UsageError(f"{path}: missing, or not a graph that OpenVINO can load") from None
        self._local = threading.local()

    def infer(self, picture: np.ndarray) -> Outputs:
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        answers = self._local.request.infer(picture[None], share_inputs=True)
        logits, detail, *boxes = (answers[name][0] for name in OUTPUT_NAMES)
        return Outputs(logits, detail, tuple(boxes))
