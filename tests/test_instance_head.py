"""Decoding the instance head, and joining another look's cells to it."""

import numpy as np
import pytest

from rtseg.core.classes import PLAYER_ROLE, REFEREE_ROLE
from rtseg.detect.instances import assign_pixels, decode_people, has_near_person, take_cells, take_near_people
from rtseg.network import heads


def head_of(size, *people):
    """Each person is a box, a role, and the box that his cells give if that is another."""
    head = np.zeros((size[1] // heads.STRIDE, size[0] // heads.STRIDE, heads.INSTANCE_CHANNELS), np.float32)
    head[..., heads.INSTANCE_SCORE] = -9
    y, x = (np.indices(head.shape[:2]) + 0.5) * heads.STRIDE
    for area, role, *given in people:
        x0, y0, x1, y1 = given[0] if given else area
        is_his = (area[0] < x) & (x < area[2]) & (area[1] < y) & (y < area[3])
        distances = np.dstack([x - x0, y - y0, x1 - x, y1 - y])[is_his]
        head[is_his, heads.EDGES] = np.log((distances + heads.EDGE_OFFSET) / heads.EDGE_UNIT)
        head[is_his, heads.INSTANCE_SCORE] = 3
        head[is_his, heads.INSTANCE_ROLES] = 8 * np.eye(3)[role]
    return head


def test_a_referee_s_shirt_on_a_player_s_legs_is_one_person():
    body = (40, 20, 60, 80)
    head = head_of((160, 128), ((40, 20, 60, 50), REFEREE_ROLE, body), ((40, 50, 60, 80), PLAYER_ROLE, body))
    assert decode_people(head)[:, :4] == pytest.approx(np.array([body]), abs=0.1)


def test_a_near_person_gets_the_arm_that_his_box_cuts_off_and_not_a_neighbour_with_no_box():
    body, arm, neighbour = (120, 40, 200, 280), (200, 100, 260, 120), (56, 40, 96, 280)
    head = head_of((320, 320), (body, PLAYER_ROLE), (arm, PLAYER_ROLE, (130, 40, 260, 280)), (neighbour, PLAYER_ROLE))
    outline = head[..., heads.INSTANCE_SCORE].repeat(2, 0).repeat(2, 1)
    owners = assign_pixels(head, outline, np.float32([body]), np.eye(3, dtype=np.float32)[[PLAYER_ROLE]])
    assert np.array_equal(owners == 0, (outline > 0) & (np.arange(160) >= 60))


def test_a_referee_half_behind_a_player_is_somebody_else():
    head = head_of((160, 128), ((40, 20, 60, 80), REFEREE_ROLE), ((42, 32, 62, 92), PLAYER_ROLE))
    assert sorted(decode_people(head)[:, heads.INSTANCE_ROLES].argmax(1)) == sorted([PLAYER_ROLE, REFEREE_ROLE])


@pytest.mark.parametrize("seed", range(5))
def test_a_look_from_further_off_joins_the_parts_of_a_large_person_and_leaves_a_small_one(seed):
    left, top = 8 * np.random.default_rng(seed).integers(1, 12, 2)
    body, small = np.array([left, top, left + 96, top + 280]), (300, 40, 316, 80)
    parts = body - (0, 0, 0, 100), body + np.array([0, 180, 0, 0])
    head = head_of((384, 384), *((box, PLAYER_ROLE) for box in (*parts, small)))
    outline = head[..., heads.INSTANCE_SCORE].repeat(2, 0).repeat(2, 1)
    assert has_near_person(head)
    assert not has_near_person(head_of((384, 384), (small, PLAYER_ROLE)))
    take_near_people(head, head_of((192, 192), (body / 2, PLAYER_ROLE)), outline, 1.0)
    assert sorted(decode_people(head)[:, :4].tolist()) == pytest.approx(np.array([body, small]), abs=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_a_closer_look_puts_a_far_person_where_he_is_in_the_picture(seed):
    corner = np.random.default_rng(seed).uniform(10, 70, 2)
    in_tile, head = np.array([22, 24, 42, 72]), head_of((160, 128))
    take_cells(head, head_of((64, 96), (in_tile, PLAYER_ROLE)), np.full(2, 2.0), -2 * corner)
    assert decode_people(head)[:, :4] == pytest.approx(in_tile[None] / 2 + np.tile(corner, 2), abs=0.1)
