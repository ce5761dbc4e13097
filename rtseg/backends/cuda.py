"""The GPU backend for machines without TensorRT: the model's own weights through PyTorch."""

from collections.abc import Collection

import torch

from rtseg.backends.device_steps import Network
from rtseg.backends.engine import Shapes
from rtseg.backends.gpu import DEVICE, GpuEngine
from rtseg.network import modules
from rtseg.network.heads import OPTIONAL_HEADS
from rtseg.network.model import Model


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


def open_engine(model: Model, shapes: Shapes, precision: str) -> GpuEngine:
    network = load_network(model, precision, DEVICE, model.heads_for(shapes.maps))
    return GpuEngine("cuda", precision, model, shapes, lambda: network)
