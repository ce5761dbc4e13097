"""Marks each pixel with the row, among a frame's objects, of the one that it shows."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from rtseg.core.results import TrackedObject

MAX_INSTANCES = 255
MARGIN = 2  # pixels by which an outline may pass its box


def instance_values(count: int) -> np.ndarray:
    """1 to `count` as bytes, with 0 for those that a byte cannot hold."""
    values = np.arange(1, count + 1)
    return np.where(values <= MAX_INSTANCES, values, 0).astype(np.uint8)


def number_instances(
    mask: np.ndarray, objects: Sequence[TrackedObject], owners: np.ndarray | None, owner_ids: Sequence[int]
) -> np.ndarray:
    """`owners` marks the pixels of the tracks `owner_ids`, from 1. Any other object has its class's in its box."""
    values = dict(zip((found.track_id for found in objects), instance_values(len(objects)), strict=True))
    table = np.zeros(MAX_INSTANCES + 1, np.uint8)
    table[1 : len(owner_ids) + 1] = [values.get(track_id, 0) for track_id in owner_ids[:MAX_INSTANCES]]
    instances = np.zeros_like(mask) if owners is None else cv2.LUT(owners, table)
    others = [found for found in objects if found.track_id not in owner_ids and found.state == "seen"]
    for found in sorted(others, key=lambda found: -found.w * found.h):  # the smaller lies on top
        left, top = (max(0, math.floor(edge) - MARGIN) for edge in found.box[:2])
        right, bottom = (math.ceil(edge) + MARGIN for edge in found.box[2:])
        area = np.s_[top:bottom, left:right]
        instances[area][mask[area] == found.label] = values[found.track_id]
    return instances
