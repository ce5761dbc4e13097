"""The buffers, streams and CUDA graphs that both GPU backends share."""

import logging
import queue
from collections.abc import Callable, Sequence

import numpy as np
import torch

from rtseg.backends.device_steps import DeviceSteps, Network, as_outputs
from rtseg.backends.engine import Engine, Shapes
from rtseg.core.errors import UsageError
from rtseg.network.heads import Outputs
from rtseg.network.model import Model
from rtseg.video.frame import Frame

DEVICE = torch.device("cuda")
# While one lane computes, the others copy a frame in and results out.
LANES = 3
WARM_UP_RUNS = 3


class _Lane:
    """One call's way through the GPU: pinned buffers, a stream of its own, and a captured graph."""

    @torch.no_grad()
    def __init__(self, steps: DeviceSteps) -> None:
        self._steps, self._stream = steps, torch.cuda.Stream()
        self._host_inputs = [torch.zeros(shape, dtype=torch.uint8, pin_memory=True) for shape in steps.input_shapes]
        self._inputs = [tensor.to(DEVICE) for tensor in self._host_inputs]
        torch.cuda.synchronize()
        # Libraries allocate and tune on their first runs, which a capture forbids.
        with torch.cuda.stream(self._stream):
            for _ in range(WARM_UP_RUNS):
                self._maps = self._steps(self._inputs)
        self._stream.synchronize()
        self._host_maps = {name: torch.empty(m.shape, dtype=m.dtype, pin_memory=True) for name, m in self._maps.items()}
        self._graph: torch.cuda.CUDAGraph | None = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._maps = self._steps(self._inputs)
        except RuntimeError as error:
            logging.getLogger("rtseg").warning("running without a CUDA graph: %s", str(error).splitlines()[0])
            self._graph = None

    @torch.no_grad()
    def run(self, inputs: Sequence[np.ndarray]) -> list[Outputs]:
        with torch.cuda.stream(self._stream):
            for values, host, device in zip(inputs, self._host_inputs, self._inputs, strict=True):
                np.copyto(host.numpy(), values)
                device.copy_(host, non_blocking=True)
            if self._graph:
                self._graph.replay()
            else:
                self._maps = self._steps(self._inputs)
            for name, host in self._host_maps.items():
                host.copy_(self._maps[name], non_blocking=True)
        self._stream.synchronize()
        return as_outputs(self._host_maps)


class GpuEngine(Engine):
    concurrency = LANES

    def __init__(
        self, backend: str, precision: str, model: Model, shapes: Shapes, new_network: Callable[[], Network]
    ) -> None:
        self.backend, self.precision, self.device = backend, precision, torch.cuda.get_device_name()
        self.shapes, self.new_network = shapes, new_network
        self._idle: queue.SimpleQueue[_Lane] = queue.SimpleQueue()
        try:
            for _ in range(LANES):
                self._idle.put(_Lane(DeviceSteps(new_network(), model.maps(shapes.maps), shapes, DEVICE)))
        except RuntimeError as error:
            reason = str(error).splitlines()[0]
            raise UsageError(f"{backend} cannot start on {self.device} ({reason}); try --backend openvino") from None

    def _infer(self, frame: Frame) -> Outputs:
        return self._on_a_lane(frame.planes)[0]

    def _run(self, batch: np.ndarray) -> list[Outputs]:
        return self._on_a_lane([batch])

    def _on_a_lane(self, inputs: Sequence[np.ndarray]) -> list[Outputs]:
        lane = self._idle.get()
        try:
            return lane.run(inputs)
        finally:
            self._idle.put(lane)
