"""The GPU backend for machines without TensorRT: the model's own weights through PyTorch."""

from collections.abc import Sequence

import torch

from rtseg.backends.device_steps import Network
from rtseg.backends.engine import Shapes
from rtseg.backends.gpu import DEVICE, GpuEngine
from rtseg.network import modules as networks
from rtseg.network.model import Model


def load_network(model: Model, precision: str, device: torch.device, with_foreign: bool = False) -> Network:
    network = networks.load_network(model)
    if isinstance(network, networks.SoccerNetwork) and not with_foreign:
        network.foreign = None
    kind = torch.float16 if precision == "fp16" else torch.float32
    network.to(device, kind, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def run(frames: torch.Tensor) -> Sequence[torch.Tensor]:
        # cuDNN would otherwise compute FP32 as TF32.
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
            return tuple(network(frames))

    return run


def open_engine(model: Model, shapes: Shapes, precision: str) -> GpuEngine:
    network = load_network(model, precision, DEVICE, shapes.with_foreign)
    return GpuEngine("cuda", precision, shapes, lambda: network)
