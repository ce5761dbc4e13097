"""The eight ways in which a picture can be stored: turned, mirrored, or both."""

from dataclasses import dataclass
from typing import Self

import av
import numpy as np


@dataclass(frozen=True)
class Orientation:
    """What makes the stored picture upright, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, picture: av.VideoFrame) -> Self:
        """From the display matrix, in which FFmpeg also gives a picture's EXIF orientation."""
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        (x_by_x, y_by_x, _), (x_by_y, y_by_y, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
        if abs(y_by_x) > abs(x_by_x):
            return cls(True, x_by_y < 0, y_by_x < 0)
        return cls(False, x_by_x < 0, y_by_y < 0)

    def turned(self, size: tuple[int, int]) -> tuple[int, int]:
        """The displayed size of a stored one, and the reverse."""
        return (size[1], size[0]) if self.transpose else size

    def upright(self, plane: np.ndarray) -> np.ndarray:
        if self == Orientation():
            return plane
        plane = plane.T if self.transpose else plane
        return np.ascontiguousarray(plane[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1])
