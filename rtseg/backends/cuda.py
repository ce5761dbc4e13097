"""The GPU backend for machines without TensorRT: the model's own weights through PyTorch."""

from collections.abc import Collection, Sequence

import numpy as np
import torch

from rtseg.backends.captures import alone
from rtseg.backends.device_steps import DeviceSteps, Network, as_outputs
from rtseg.backends.engine import Engine, Shapes
from rtseg.backends.gpu import DEVICE, GpuEngine
from rtseg.backends.store import engine_name
from rtseg.network import modules
from rtseg.network.heads import OPTIONAL_HEADS, Outputs
from rtseg.network.model import WEIGHTS_FILE, Model
from rtseg.video.frame import Frame


def load_network(model: Model, precision: str, device: torch.device, heads: Collection[str]) -> Network:
    """It gives at least `heads`."""
    network = modules.load_network(model)
    unwanted = [head for head in model.heads if head in OPTIONAL_HEADS and head not in heads]
    for head in unwanted:
        setattr(network, head, None)
    names = [head for head in model.heads if head not in unwanted]
    kind = torch.float16 if precision == "fp16" else torch.float32
    network.to(device, kind, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def run(pictures: torch.Tensor) -> dict[str, torch.Tensor]:
        # cuDNN would otherwise compute FP32 as TF32.
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
            return dict(zip(names, network(pictures), strict=True))

    return run


class TorchOnCpu(Engine):
    """The same steps in FP32 on the CPU: what a GPU is checked against on a machine without OpenVINO."""

    backend, precision, device, concurrency = "cuda", "fp32", "CPU", 1

    def __init__(self, model: Model, shapes: Shapes) -> None:
        cpu = torch.device("cpu")
        network = load_network(model, "fp32", cpu, model.heads_for(shapes.maps))
        self.shapes, self._steps = shapes, DeviceSteps(network, model.maps(shapes.maps), shapes, cpu)

    def _infer(self, frame: Frame) -> Outputs:
        return self._through_steps(frame.planes)[0]

    def _run(self, batch: np.ndarray) -> list[Outputs]:
        return self._through_steps([batch])

    @torch.no_grad()
    def _through_steps(self, inputs: Sequence[np.ndarray]) -> list[Outputs]:
        return as_outputs(self._steps([torch.tensor(values) for values in inputs]))


@alone()
def open_engine(model: Model, shapes: Shapes, precision: str) -> GpuEngine:
    network = load_network(model, precision, DEVICE, model.heads_for(shapes.maps))
    identity = engine_name(model, precision, shapes, (model.folder / WEIGHTS_FILE).read_bytes())
    return GpuEngine("cuda", precision, identity, model, shapes, lambda: network)
