"""The buffers, streams and CUDA graphs that both GPU backends share."""

import logging
import queue
from collections.abc import Callable

import numpy as np
import torch

from rtseg.backends.device_steps import DeviceSteps, Network, as_outputs
from rtseg.backends.engine import Outputs, Shapes
from rtseg.core.errors import UsageError
from rtseg.video.frame import Frame

DEVICE = torch.device("cuda")
# While one lane computes, the others copy a frame in and results out.
LANES = 3
WARM_UP_RUNS = 3


class _Lane:
    """One frame's way through the GPU: pinned buffers, a stream of its own, and a captured graph."""

    @torch.no_grad()
    def __init__(self, network: Network, shapes: Shapes) -> None:
        width, height = shapes.frame_size
        sizes = [(height, width), *[((height + 1) // 2, (width + 1) // 2)] * 2]
        self._stream = torch.cuda.Stream()
        self._host_planes = [torch.zeros(size, dtype=torch.uint8, pin_memory=True) for size in sizes]
        self._planes = [plane.to(DEVICE) for plane in self._host_planes]
        self._steps = DeviceSteps(network, shapes, DEVICE)
        torch.cuda.synchronize()
        # Libraries allocate and tune on their first runs, which a capture forbids.
        with torch.cuda.stream(self._stream):
            for _ in range(WARM_UP_RUNS):
                self._fields = self._steps(self._planes)
        self._stream.synchronize()
        self._host_fields = [torch.empty(f.shape, dtype=f.dtype, pin_memory=True) for f in self._fields]
        self._graph: torch.cuda.CUDAGraph | None = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._fields = self._steps(self._planes)
        except RuntimeError as error:
            logging.getLogger("rtseg").warning("running without a CUDA graph: %s", str(error).splitlines()[0])
            self._graph = None

    @torch.no_grad()
    def infer(self, frame: Frame) -> Outputs:
        with torch.cuda.stream(self._stream):
            for plane, host, device in zip(frame.planes, self._host_planes, self._planes, strict=True):
                np.copyto(host.numpy(), plane)
                device.copy_(host, non_blocking=True)
            if self._graph:
                self._graph.replay()
            else:
                self._fields = self._steps(self._planes)
            for host, device in zip(self._host_fields, self._fields, strict=True):
                host.copy_(device, non_blocking=True)
        self._stream.synchronize()
        return as_outputs(self._host_fields)


class GpuEngine:
    concurrency = LANES

    def __init__(self, backend: str, precision: str, shapes: Shapes, new_network: Callable[[], Network]) -> None:
        self.backend, self.precision, self.device = backend, precision, torch.cuda.get_device_name()
        self.new_network = new_network
        self._idle: queue.SimpleQueue[_Lane] = queue.SimpleQueue()
        try:
            for _ in range(LANES):
                self._idle.put(_Lane(new_network(), shapes))
        except RuntimeError as error:
            reason = str(error).splitlines()[0]
            raise UsageError(f"{backend} cannot start on {self.device} ({reason}); try --backend openvino") from None

    def infer(self, frame: Frame) -> Outputs:
        lane = self._idle.get()
        try:
            return lane.infer(frame)
        finally:
            self._idle.put(lane)
