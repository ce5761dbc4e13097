"""What a pass over a clip made of each frame, small enough to keep, so that it can be scored after the timing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rtseg.pipeline.result import Result


@dataclass(frozen=True)
class Recorded:
    """One frame's mask, as runs of equal pixels, and its ball."""

    shot: int
    ball: np.ndarray  # (0 or 1, 4): its box
    shape: tuple[int, ...]
    labels: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, result: Result) -> Self:
        pixels = result.mask.ravel()
        ends = np.append(np.flatnonzero(pixels[1:] != pixels[:-1]), len(pixels) - 1)
        ball = np.reshape([result.ball.box] if result.ball else [], (-1, 4))
        return cls(result.shot, ball, result.mask.shape, pixels[ends], np.diff(ends, prepend=-1).astype(np.int32))

    def mask(self) -> np.ndarray:
        return np.repeat(self.labels, self.lengths).reshape(self.shape)


@dataclass(frozen=True)
class Recording:
    smoothed: list[Recorded]  # the whole stretch
    raw: list[Recorded]  # without smoothing: the beginning, on which stability is measured
