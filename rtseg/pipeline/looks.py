"""Shows the network a region of a frame, from the frame's own pixels."""

from dataclasses import dataclass

import numpy as np

from rtseg.backends.engine import Engine
from rtseg.core.spaces import Region, Space
from rtseg.network.heads import Outputs
from rtseg.video.frame import Frame


@dataclass(frozen=True)
class Look:
    """What the network made of one region."""

    outputs: Outputs
    space: Space  # its input's pixels, which know where in the frame they lie


def enlarged_size(size: tuple[int, int], zoom: float, space: Space, picture: Space) -> tuple[int, int]:
    """Of the picture's region that fills `size` at `zoom` times the scale of `space`. It is even, and fits."""
    wanted = space.to(picture).sizes(np.divide(size, zoom)).tolist()
    width, height = (
        2 * min(max(1, round(length / 2)), whole // 2) for length, whole in zip(wanted, picture.size, strict=True)
    )
    return width, height


def region_around(point: tuple[float, float], size: tuple[int, int], picture: Space) -> Region:
    """Of this size and inside the picture, with its centre as near to the point as an even corner allows.

    The corner is even because colour is kept at half size.
    """
    left, top = (
        int(min(max(middle - length / 2, 0), whole - length)) // 2 * 2
        for middle, length, whole in zip(point, size, picture.size, strict=True)
    )
    return Region(left, top, *size)


def look_at(region: Region, frame: Frame, picture: Space, engine: Engine) -> Look:
    """`picture` is the frame's space, and `engine` is made for frames of the region's size."""
    return Look(engine.infer(frame.crop(*region)), picture.cropped(region).resized(engine.shapes.input_size))
