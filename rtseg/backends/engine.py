"""The engine protocol."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from rtseg.video.frame import Frame

# No class falls further than this behind the winner, so that smoothing soon outvotes a sure mistake.
MAX_LEAD = 6.0


@dataclass(frozen=True)
class Shapes:
    """What an engine is made for. Sizes are width and height."""

    frame_size: tuple[int, int]
    input_size: tuple[int, int]
    luma_shares: tuple[float, float]
    with_logits: bool = False  # a plain model always gives them
    with_foreign: bool = False
    for_latency: bool = False  # one frame at a time, as soon as possible


def _absent() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True)
class Outputs:
    """One frame's results, reduced to what the later stages read. `rtseg.network.heads` gives the layouts.

    A plain model fills only the first two.
    """

    picture: np.ndarray  # the network's input, as uint8 RGB
    logits: np.ndarray = field(default_factory=_absent)
    background: np.ndarray = field(default_factory=_absent)  # its logits less the best: 0 down to -MAX_LEAD
    people: np.ndarray = field(default_factory=_absent)  # person logits at stride 2
    ball: np.ndarray = field(default_factory=_absent)  # ball logits at stride 2
    ball_centres: np.ndarray = field(default_factory=_absent)  # logits at stride 4
    foreign: np.ndarray = field(default_factory=_absent)  # logits at stride 4
    boxes: tuple[np.ndarray, ...] = ()


class Engine(Protocol):
    backend: str
    precision: str
    device: str
    concurrency: int  # how many calls at once keep the device busy

    def infer(self, frame: Frame) -> Outputs:
        """Resize, run and reduce one frame. Returns when the device has finished. Safe from any thread."""
        ...
