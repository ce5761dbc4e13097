"""The buffers, streams and CUDA graphs that both GPU backends share."""

import logging
import queue
import weakref
from collections.abc import Callable, Sequence

import numpy as np
import torch

from rtseg.backends.captures import discard
from rtseg.backends.device_steps import DeviceSteps, Network, as_outputs
from rtseg.backends.engine import Engine, Shapes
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
        # torch hands out the same 32 streams of a priority again and again. No lane runs on those of this one, so
        # no other thread's work can land in the capture.
        capturing = torch.cuda.Stream(priority=-1)
        # Libraries allocate and tune on their first runs, which a capture forbids.
        with torch.cuda.stream(capturing):
            for _ in range(WARM_UP_RUNS):
                self._maps = self._steps(self._inputs)
        capturing.synchronize()
        self._host_maps = {name: torch.empty(m.shape, dtype=m.dtype, pin_memory=True) for name, m in self._maps.items()}
        self._graph: torch.cuda.CUDAGraph | None = torch.cuda.CUDAGraph()
        try:
            # The outer block puts the thread's stream back, which a failed capture does not.
            with torch.cuda.stream(capturing), torch.cuda.graph(self._graph, None, capturing, "thread_local"):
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
    """Make it inside `captures.alone`."""

    def __init__(
        self,
        backend: str,
        precision: str,
        identity: str,
        model: Model,
        shapes: Shapes,
        new_network: Callable[[], Network],
    ) -> None:
        self.backend, self.precision, self.device = backend, precision, torch.cuda.get_device_name()
        self.identity, self.shapes, self.concurrency = identity, shapes, 1 if shapes.for_latency else LANES
        self._lanes: list[_Lane] = []  # the only hold on what lies on the GPU, so that `discard` decides when it goes
        weakref.finalize(self, discard, self._lanes).atexit = False
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        for index in range(self.concurrency):
            self._lanes.append(_Lane(DeviceSteps(new_network(), model.maps(shapes.maps), shapes, DEVICE)))
            self._idle.put(index)

    def _infer(self, frame: Frame) -> Outputs:
        return self._on_a_lane(frame.planes)[0]

    def _run(self, batch: np.ndarray) -> list[Outputs]:
        return self._on_a_lane([batch])

    def _on_a_lane(self, inputs: Sequence[np.ndarray]) -> list[Outputs]:
        index = self._idle.get()
        try:
            return self._lanes[index].run(inputs)
        finally:
            self._idle.put(index)
