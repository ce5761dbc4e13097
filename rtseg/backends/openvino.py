"""The CPU backend."""

import threading
from fractions import Fraction
from functools import cache

import numpy as np
import openvino

from rtseg.backends.engine import MAX_LEAD, Outputs, Shapes
from rtseg.core.classes import BACKGROUND_COUNT
from rtseg.core.errors import UsageError
from rtseg.core.jit import kernel
from rtseg.network import heads
from rtseg.network.model import Model
from rtseg.video.frame import Frame

_core = cache(openvino.Core)
# More streams than this only hold more frames in memory: the later stages are the limit by then.
MAX_STREAMS = 4


def native_precisions() -> tuple[str, ...]:
    """Only those that this CPU really computes in: OpenVINO would run the others as FP32 without a word."""
    native = _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return tuple(name for name in ("int8", "bf16", "fp16", "fp32") if name.upper() in native)


@kernel
def _background_scores(logits: np.ndarray) -> np.ndarray:
    scores = np.empty((*logits.shape[:2], BACKGROUND_COUNT), np.float32)
    for y in range(logits.shape[0]):
        for x in range(logits.shape[1]):
            best = logits[y, x, 0]
            for index in range(1, BACKGROUND_COUNT):
                best = max(best, logits[y, x, index])
            for index in range(BACKGROUND_COUNT):
                scores[y, x, index] = max(logits[y, x, index] - best, np.float32(-MAX_LEAD))
    return scores


@kernel
def _unfold(detail: np.ndarray, first_channel: int) -> np.ndarray:
    """Spread four channels of each cell over its 2x2 fine pixels."""
    fine = np.empty((2 * detail.shape[0], 2 * detail.shape[1]), np.float32)
    for y in range(len(fine)):
        cells, row = detail[y // 2, :, first_channel + 2 * (y % 2) :], fine[y]
        for x in range(len(cells)):
            row[2 * x], row[2 * x + 1] = cells[x, 0], cells[x, 1]
    return fine


class OpenVinoEngine:
    backend = "openvino"

    def __init__(self, model: Model, shapes: Shapes, precision: str) -> None:
        core = _core()
        self.precision, self._size, self._with_logits = precision, shapes.input_size, shapes.with_logits
        self._names = model.output_names(shapes.with_foreign)
        self.device: str = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        path = model.graph(precision)
        _, cores = core.get_property("CPU", "RANGE_FOR_STREAMS")
        # Whole frames side by side waste less than one frame split between the cores.
        self.concurrency: int = 1 if shapes.for_latency else min(cores, MAX_STREAMS)
        settings = {
            "NUM_STREAMS": self.concurrency,
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": {"bf16": "bf16", "fp16": "f16"}.get(precision, "f32"),
        }
        try:
            graph = core.read_model(path)
            graph = openvino.Model([graph.output(name).node for name in self._names], graph.get_parameters())
            graph.reshape([1, *self._size[::-1], 3])
            self._compiled = core.compile_model(graph, "CPU", settings)
        except RuntimeError:
            raise UsageError(f"{path}: missing, or not a graph that OpenVINO can load") from None
        self._local = threading.local()
        # OpenVINO's bindings can deadlock if two threads make the process's first call together.
        blank = np.zeros((2, 2), np.uint8)
        self.infer(Frame(0, Fraction(0), (blank, blank, blank), shapes.luma_shares))
        del self._local.request

    def infer(self, frame: Frame) -> Outputs:
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        picture = frame.rgb(self._size)
        answers = self._local.request.infer(picture[None], share_inputs=True, share_outputs=True)
        logits, *others = (answers[name][0] for name in self._names)
        if not others:
            return Outputs(picture, logits.copy())
        detail, *boxes = others[: len(heads.OUTPUT_NAMES) - 1]
        return Outputs(
            picture,
            logits.copy() if self._with_logits else np.empty(0),
            _background_scores(logits),
            _unfold(detail, heads.PERSON_DETAIL.start),
            _unfold(detail, heads.BALL_DETAIL.start),
            detail[..., heads.BALL_CENTRE].copy(),
            _unfold(others[-1], 0) if heads.FOREIGN_NAME in self._names else np.empty(0),
            tuple(scale.copy() for scale in boxes),
        )


open_engine = OpenVinoEngine
