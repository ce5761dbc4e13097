"""The engine protocol, and the choice of a backend."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rtseg.errors import UsageError
from rtseg.model import Model


@dataclass(frozen=True)
class Outputs:
    """One picture's float32 outputs, laid out as `rtseg.heads` describes."""

    logits: np.ndarray
    detail: np.ndarray
    boxes: tuple[np.ndarray, ...]


class Engine(Protocol):
    backend: str
    precision: str
    concurrency: int  # how many calls at once keep the device busy

    def infer(self, picture: np.ndarray) -> Outputs:
        """Run one (height, width, 3) uint8 RGB picture of the engine's size. Safe from any thread."""
        ...


def open_engine(model: Model, size: tuple[int, int], backend: str, precision: str) -> Engine:
    """An engine for pictures of `size` (width, height). What is asked for is never substituted."""
    if backend not in ("auto", "openvino"):
        raise UsageError(f"this release has no {backend} backend; use --backend openvino")
    from rtseg.backends.openvino import OpenVinoEngine

    return OpenVinoEngine(model, size, precision)
