"""Counts what each picture holds, and finds the pictures that repeat."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import cv2
import imagehash
import numpy as np
from PIL import Image

from rtseg.datasets.labelled import Labels, Picture, Shape, class_areas, file_digest
from rtseg.datasets.shots import Appearance, find_runs, find_shots

NEAR_DISTANCE = 4  # bits of the 64 in a pHash
MIN_INSTANCE_SHARE = 1e-5  # of the picture; a smaller patch of a mask is a slip of the brush


@dataclass(frozen=True)
class Census:
    """Arrays have a row for each picture, and where they have columns, one for each class."""

    instances: np.ndarray
    areas: np.ndarray  # pixels; a bare box counts whole
    pixels: np.ndarray
    bare_boxes: np.ndarray
    digests: list[str]  # of the files
    near_pairs: np.ndarray  # (n, 2) rows of pictures within NEAR_DISTANCE, exact copies included
    runs: np.ndarray  # a number shared by neighbours that look alike, and by near-duplicates
    shots: np.ndarray  # a number shared by runs that look alike
    label_checksums: list[int]

    @property
    def measures(self) -> np.ndarray:
        """Instances, area and presence side by side: all that a split should balance."""
        return np.hstack([self.instances, self.areas, self.instances > 0])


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


@dataclass(frozen=True)
class _Count:
    """One picture's row of the census."""

    instances: np.ndarray
    areas: np.ndarray
    pixels: int
    bare_boxes: int
    digest: str
    label_checksum: int
    phash: int
    appearance: Appearance


def _count(classes: int, picture: Picture) -> _Count:
    image, labels = picture.read()
    instances = np.bincount([shape.class_index for shape in instances_of(labels, range(classes))], minlength=classes)
    areas, boxes = class_areas(labels.mask, classes), [shape for shape in labels.shapes or () if shape.is_box]
    for shape in boxes:
        areas[shape.class_index] += round(np.prod(shape.box[2:] - shape.box[:2]))
    phash = int(str(imagehash.phash(Image.fromarray(image))), 16)
    digest, checksum = file_digest(picture.path), zlib.crc32(labels.mask.data)
    return _Count(instances, areas, labels.mask.size, len(boxes), digest, checksum, phash, Appearance.of(image))


def _near_pairs(hashes: np.ndarray) -> np.ndarray:
    earlier = [np.flatnonzero(np.bitwise_count(hashes[:row] ^ own) <= NEAR_DISTANCE) for row, own in enumerate(hashes)]
    return np.c_[np.concatenate(earlier), np.repeat(np.arange(len(hashes)), list(map(len, earlier)))]


def take_census(pictures: Sequence[Picture], classes: int) -> Census:
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        counts = list(pool.map(partial(_count, classes), pictures))
    near_pairs = _near_pairs(np.array([count.phash for count in counts], np.uint64))
    appearances = [count.appearance for count in counts]
    runs = find_runs(appearances, near_pairs)
    return Census(
        instances=np.array([count.instances for count in counts]),
        areas=np.array([count.areas for count in counts]),
        pixels=np.array([count.pixels for count in counts]),
        bare_boxes=np.array([count.bare_boxes for count in counts]),
        digests=[count.digest for count in counts],
        near_pairs=near_pairs,
        runs=runs,
        shots=find_shots(appearances, runs),
        label_checksums=[count.label_checksum for count in counts],
    )
