"""Computes in BF16 only on a device that really has it. Emulated, it is several times slower than FP32."""

import torch

from rtseg.backends.choice import offer


def has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return "bf16" in offer("openvino").precisions


def bf16_where_native(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device))
