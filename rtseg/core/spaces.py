"""The pixel grids that lie over a frame, and the only arithmetic between them.

In every space x runs right and y down from the top-left corner of the first pixel, whose centre is (0.5, 0.5).
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np


class Size(NamedTuple):
    width: int
    height: int


class Region(NamedTuple):
    """A rectangle of whole pixels."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Transform:
    """From one space to another. Both fields are x and y."""

    scale: np.ndarray
    offset: np.ndarray

    def points(self, points: np.ndarray | tuple[float, float]) -> np.ndarray:
        return points * self.scale + self.offset

    def sizes(self, sizes: np.ndarray) -> np.ndarray:
        return sizes * self.scale

    def boxes(self, boxes: np.ndarray | tuple[float, float, float, float]) -> np.ndarray:
        """The last axis is x0, y0, x1, y1."""
        return self.points(np.reshape(boxes, (-1, 2))).reshape(np.shape(boxes))

    @property
    def matrix(self) -> np.ndarray:
        """(3, 3), to chain with a homography."""
        return np.array([[self.scale[0], 0, self.offset[0]], [0, self.scale[1], self.offset[1]], [0, 0, 1]])

    def motion(self, affine: np.ndarray) -> np.ndarray:
        """A (2, 3) motion within the first space, as the same motion within the second."""
        linear = affine[:, :2] * self.scale[:, None] / self.scale
        return np.column_stack([linear, self.points(affine[:, 2]) - linear @ self.offset])


@dataclass(frozen=True)
class Space:
    """A grid of `size` pixels, stretched over a part of the displayed frame. Its pixels need not be square."""

    size: Size
    corner: tuple[float, float]  # of that part, in displayed pixels
    extent: tuple[float, float]  # its width and height, in displayed pixels

    @classmethod
    def displayed(cls, size: tuple[int, int]) -> "Space":
        return cls(Size(*size), (0, 0), size)

    def resized(self, size: tuple[int, int]) -> "Space":
        """Another grid over the same part."""
        return Space(Size(*size), self.corner, self.extent)

    def of_map(self, values: np.ndarray) -> "Space":
        """The cells of a (rows, columns, ...) array that spans this space."""
        return self.resized((values.shape[1], values.shape[0]))

    def cropped(self, region: Region) -> "Space":
        across, down = self.extent[0] / self.size.width, self.extent[1] / self.size.height
        corner = self.corner[0] + region.left * across, self.corner[1] + region.top * down
        return Space(Size(region.width, region.height), corner, (region.width * across, region.height * down))

    @lru_cache(maxsize=64)  # noqa: B019 (a space is a small value)
    def to(self, other: "Space") -> Transform:
        axes = (0, 1)
        # One division each, so that a whole ratio stays whole.
        scale = [self.extent[axis] * other.size[axis] / (self.size[axis] * other.extent[axis]) for axis in axes]
        offset = [(self.corner[axis] - other.corner[axis]) * other.size[axis] / other.extent[axis] for axis in axes]
        return Transform(np.array(scale), np.array(offset))


@dataclass(frozen=True)
class FrameSpaces:
    """One frame's spaces. A network's maps are `input.of_map(values)`."""

    # The frame as a player shows it. Everything that users get is in it, and only its pixels are sure to be square.
    displayed: Space
    # What is analysed: the frame without its black bars. Masks are composed in it.
    picture: Space
    # The picture as the network gets it. Detections, tracks and the camera's motion are in it.
    input: Space

    @classmethod
    @lru_cache(maxsize=16)
    def of(
        cls, frame_size: tuple[int, int], shown: Region, picture_size: tuple[int, int], input_size: tuple[int, int]
    ) -> "FrameSpaces":
        """For a picture that shows this region of the frame."""
        displayed = Space.displayed(frame_size)
        picture = displayed.cropped(shown).resized(picture_size)
        return cls(displayed, picture, picture.resized(input_size))

    @cached_property
    def input_to_displayed(self) -> Transform:
        return self.input.to(self.displayed)

    @cached_property
    def input_to_picture(self) -> Transform:
        return self.input.to(self.picture)
