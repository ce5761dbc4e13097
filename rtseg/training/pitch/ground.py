"""Where each pixel's ray meets the ground, and how far that is from each kind of marking.

Tensors are (batch, channels, height, width), with ones for the sides along which they do not vary.
"""

import torch
from torch import Tensor

from rtseg.camera import pitch

FAR_M = 300.0  # how deep a ray above the horizon is taken to go


def per_scene(values: Tensor) -> Tensor:
    return values.reshape(len(values), -1, 1, 1)


def transform(matrices: Tensor, points: Tensor) -> Tensor:
    """Not a matrix product, which a GPU would round to too few bits."""
    first, second, third = (per_scene(column) for column in matrices.unbind(2))
    return torch.addcmul(torch.addcmul(third, first, points[:, :1]), second, points[:, 1:])


class Ground:
    def __init__(self, scenes: dict[str, Tensor], points: Tensor, pixel: float) -> None:
        """`points` are in picture coordinates, in which a pixel is `pixel` wide."""
        self.half_size, self.position = per_scene(scenes["half_size"]), per_scene(scenes["position"])
        self.rays = transform(scenes["rays"], points)
        height = -self.position[:, 2:]
        drop = torch.maximum(self.rays[:, 2:], height / FAR_M)
        self.depth = height / drop
        self.places = torch.addcmul(self.position[:, :2], self.depth, self.rays[:, :2])
        self.folded = self.places.abs()
        slope = self.rays[:, :2] / drop
        steps = [per_scene(scenes["rays"][:, :, axis] * pixel) for axis in (0, 1)]
        # The metres of x and y that one pixel to the right, and one down, move over the ground.
        self.rightward, self.downward = (self.depth * (step[:, :2] - slope * step[:, 2:]) for step in steps)
        self.metres_per_pixel = torch.hypot(self.rightward, self.downward).clamp_min(1e-4)

    def within(self, margin: Tensor | float) -> Tensor:
        return (self.folded < self.half_size + margin).all(1, keepdim=True)

    def markings(self) -> list[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """For each Marking: the signed metres from it, the metres that a pixel right and a pixel down add to them,
        and whether the line is painted this far along."""
        x, y = self.folded.split(1, 1)
        half_length, half_width = self.half_size.split(1, 1)
        signs = self.places.sign()
        rightward, downward = self.rightward * signs, self.downward * signs
        across, along = (rightward[:, :1], downward[:, :1]), (rightward[:, 1:], downward[:, 1:])
        from_end, inside = half_length - x, x < half_length + 0.06

        def circle(dx: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            radius = torch.hypot(dx, y).clamp_min(1e-3)
            right, down = ((dx * first + y * second) / radius for first, second in zip(across, along, strict=True))
            return radius - pitch.CIRCLE_RADIUS_M, right, down

        return [
            (x, *across, y < half_width),
            (-from_end, *across, y < half_width),
            (pitch.PENALTY_AREA_DEPTH_M - from_end, *across, y < pitch.PENALTY_AREA_HALF_WIDTH_M),
            (pitch.GOAL_AREA_DEPTH_M - from_end, *across, y < pitch.GOAL_AREA_HALF_WIDTH_M),
            (y - half_width, *along, inside),
            (y - pitch.PENALTY_AREA_HALF_WIDTH_M, *along, inside & (from_end < pitch.PENALTY_AREA_DEPTH_M)),
            (y - pitch.GOAL_AREA_HALF_WIDTH_M, *along, inside & (from_end < pitch.GOAL_AREA_DEPTH_M)),
            (*circle(x), x < 2 * pitch.CIRCLE_RADIUS_M),
            (*circle(pitch.PENALTY_SPOT_M - from_end), from_end > pitch.PENALTY_AREA_DEPTH_M),
        ]

    def standard_places(self) -> Tensor:
        """As if the pitch were 105x68. Only bare grass is stretched, so each marking has one place on any pitch."""
        x, y = self.folded.split(1, 1)
        half_length, half_width = self.half_size.split(1, 1)
        arc_depth = pitch.PENALTY_SPOT_M + pitch.CIRCLE_RADIUS_M
        along = (x - pitch.CIRCLE_RADIUS_M) / (half_length - arc_depth - pitch.CIRCLE_RADIUS_M)
        across = (y - pitch.PENALTY_AREA_HALF_WIDTH_M) / (half_width - pitch.PENALTY_AREA_HALF_WIDTH_M)
        x = x + along.clamp(0, 1) * (pitch.STANDARD_LENGTH_M / 2 - half_length)
        y = y + across.clamp(0, 1) * (pitch.STANDARD_WIDTH_M / 2 - half_width)
        return torch.cat([x, y], 1) * self.places.sign()
