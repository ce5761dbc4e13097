"""What every backend gives: a model's graph, compiled for one shape."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass

import numpy as np

from rtseg.network.heads import Outputs
from rtseg.video.frame import BT709, Frame


@dataclass(frozen=True)
class Shapes:
    """What an engine is made for. Sizes are width and height."""

    input_size: tuple[int, int]
    _: KW_ONLY
    # With a frame size the engine takes frames, through `infer`, so that a GPU can resize and convert them.
    # Without one it takes RGB pictures, through `run`.
    frame_size: tuple[int, int] | None = None
    luma_shares: tuple[float, float] = BT709
    batch: int = 1  # the pictures that `run` computes at once
    maps: tuple[str, ...] = ()  # the model's usual ones, if none are named
    has_one_caller: bool = False  # it serves one stage, among others that need the cores too
    for_latency: bool = False  # one call at a time, as soon as possible


class Engine(ABC):
    """Its calls are safe from any thread, and return when the device has finished."""

    backend: str
    precision: str
    device: str
    concurrency: int  # how many calls at once keep the device busy
    shapes: Shapes
    identity: str  # on a GPU: a file's name that changes with the network, and with its plan if it has one

    def infer(self, frame: Frame) -> Outputs:
        """The maps of one frame of `shapes.frame_size`, resized to the input."""
        if self.shapes.frame_size is None:
            raise ValueError("this engine was opened for pictures, not frames")
        return self._infer(frame)

    def run(self, pictures: np.ndarray) -> list[Outputs]:
        """The maps of each of any number of pictures, given as (count, height, width, 3) uint8 RGB."""
        if self.shapes.frame_size is not None:
            raise ValueError("this engine was opened for frames, not pictures")
        batch = self.shapes.batch
        spare = np.zeros((-len(pictures) % batch, *pictures.shape[1:]), np.uint8)
        padded = np.concatenate([pictures, spare])
        found = [outputs for first in range(0, len(padded), batch) for outputs in self._run(padded[first:][:batch])]
        return found[: len(pictures)]

    @abstractmethod
    def _infer(self, frame: Frame) -> Outputs: ...

    @abstractmethod
    def _run(self, batch: np.ndarray) -> list[Outputs]: ...
