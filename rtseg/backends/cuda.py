"""The GPU backend for machines without TensorRT: the model's own weights through PyTorch."""

from collections.abc import Sequence

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from rtseg.backends.device_steps import Network
from rtseg.backends.engine import Shapes
from rtseg.backends.gpu import DEVICE, GpuEngine
from rtseg.errors import UsageError
from rtseg.model import WEIGHTS_FILE, Model
from rtseg.training.network import LeanUnetPlusPlus


def load_network(model: Model, precision: str, device: torch.device) -> Network:
    network = LeanUnetPlusPlus(model.encoder).eval()
    try:
        network.load_state_dict(load_file(model.folder / WEIGHTS_FILE))
    except (OSError, SafetensorError, RuntimeError):
        raise UsageError(f"{model.folder / WEIGHTS_FILE}: missing, or not this model's weights") from None
    kind = torch.float16 if precision == "fp16" else torch.float32
    network.to(device, kind, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def run(frames: torch.Tensor) -> Sequence[torch.Tensor]:
        # cuDNN would otherwise compute FP32 as TF32.
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
            return tuple(network(frames))

    return run


def open_engine(model: Model, shapes: Shapes, precision: str) -> GpuEngine:
    network = load_network(model, precision, DEVICE)
    return GpuEngine("cuda", precision, shapes, lambda: network)
