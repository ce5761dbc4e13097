"""Counts what each picture holds, and finds the pictures that repeat."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import cv2
import imagehash
import numpy as np
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rtseg.datasets.labelled import Labels, Picture, Shape, class_areas, file_digest

NEAR_DISTANCE = 4  # bits of the 64 in a pHash
MIN_INSTANCE_SHARE = 1e-5  # of the picture; a smaller patch of a mask is a slip of the brush


@dataclass(frozen=True)
class Census:
    """Arrays have a row for each picture, and where they have columns, one for each class."""

    instances: np.ndarray
    areas: np.ndarray  # pixels; a bare box counts whole
    pixels: np.ndarray
    bare_boxes: np.ndarray
    digests: list[str]
    near_pairs: np.ndarray  # (n, 2) rows of pictures within NEAR_DISTANCE, exact copies included

    @property
    def measures(self) -> np.ndarray:
        """Instances, area and presence side by side: all that a split should balance."""
        return np.hstack([self.instances, self.areas, self.instances > 0])

    @property
    def groups(self) -> np.ndarray:
        """A number for each picture, shared by near-duplicates."""
        links = coo_array((np.ones(len(self.near_pairs)), self.near_pairs.T), (len(self.digests),) * 2)
        return connected_components(links, directed=False)[1]


def instances_of(labels: Labels, classes: Sequence[int]) -> list[Shape]:
    """The labelled objects of these classes. In a mask, each connected patch is one."""
    if labels.shapes is not None:
        return [shape for shape in labels.shapes if shape.class_index in classes]
    shapes, areas = [], class_areas(labels.mask, 256)
    for index in (index for index in classes if areas[index]):
        outlines, nesting = cv2.findContours(
            (labels.mask == index).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
        )
        for outline, is_hole in zip(outlines, nesting[0, :, 3] >= 0, strict=True):
            if not is_hole and cv2.contourArea(outline) > MIN_INSTANCE_SHARE * labels.mask.size:
                x, y, width, height = cv2.boundingRect(outline)
                shapes.append(Shape(index, np.array([x, y, x + width, y + height], float)))
    return shapes


def _count(classes: int, picture: Picture) -> tuple[np.ndarray, np.ndarray, int, int, str, int]:
    image, labels = picture.read()
    instances = np.bincount([shape.class_index for shape in instances_of(labels, range(classes))], minlength=classes)
    areas, boxes = class_areas(labels.mask, classes), [shape for shape in labels.shapes or () if shape.is_box]
    for shape in boxes:
        areas[shape.class_index] += round(np.prod(shape.box[2:] - shape.box[:2]))
    digest = file_digest(picture.path)
    look = int(str(imagehash.phash(Image.fromarray(image))), 16)
    return instances, areas, labels.mask.size, len(boxes), digest, look


def take_census(pictures: Sequence[Picture], classes: int) -> Census:
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        instances, areas, pixels, boxes, digests, looks = zip(
            *pool.map(partial(_count, classes), pictures), strict=True
        )
    hashes = np.array(looks, np.uint64)
    pairs = [
        (other, row)
        for row in range(len(hashes))
        for other in np.flatnonzero(np.bitwise_count(hashes[:row] ^ hashes[row]) <= NEAR_DISTANCE)
    ]
    arrays = np.array(instances), np.array(areas), np.array(pixels), np.array(boxes)
    return Census(*arrays, list(digests), np.array(pairs, int).reshape(-1, 2))
