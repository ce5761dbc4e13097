import numpy as np
import pytest

from rtseg.core.spaces import FrameSpaces, Region, Space

PILLARBOXED = FrameSpaces.of((1920, 1080), Region(240, 0, 1440, 1080), (1440, 1080), (832, 640))


def test_each_axis_has_its_own_scale_and_the_bars_their_offset():
    assert PILLARBOXED.input_to_displayed.boxes((0, 0, 832, 640)).tolist() == [240, 0, 1680, 1080]
    assert PILLARBOXED.input_to_picture.points((416, 320)).tolist() == [720, 540]
    cells = PILLARBOXED.input.of_map(np.empty((160, 208, 4)))
    assert cells.to(PILLARBOXED.input).scale.tolist() == [4, 4]


def test_a_crop_of_a_resized_picture_knows_where_it_lies():
    look = Space.displayed((1920, 1080)).resized((960, 360)).cropped(Region(100, 50, 48, 48)).resized((96, 96))
    assert look.to(Space.displayed((1920, 1080))).boxes((0, 0, 96, 96)).tolist() == [200, 150, 296, 294]


@pytest.mark.parametrize("seed", range(5))
def test_transforms_invert_chain_and_carry_motion(seed):
    rng = np.random.default_rng(seed)
    first, second, third = (
        Space.displayed((1920, 1080)).cropped(Region(*rng.integers(1, 500, 4))).resized(rng.integers(1, 999, 2))
        for _ in range(3)
    )
    points, affine, there = rng.uniform(0, 99, (7, 2)), rng.normal(size=(2, 3)), first.to(second)
    assert second.to(first).points(there.points(points)) == pytest.approx(points)
    assert second.to(third).matrix @ there.matrix == pytest.approx(first.to(third).matrix)

    def moved(matrix, points):
        return points @ matrix[:, :2].T + matrix[:, 2]

    assert moved(there.motion(affine), there.points(points)) == pytest.approx(there.points(moved(affine, points)))
