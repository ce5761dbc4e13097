"""Learns what each team wears in this shot, from head to foot, and says which of two a pixel's colour speaks for."""

import math

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.classes import Label
from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.network.heads import FINE_STRIDE

BANDS, LEVELS = 5, 5  # down a body, and of each of red, green and blue
# A limb swings from one band to the next, so each band's colours include some of its neighbours'.
BAND_MIX = np.array([[0.35 ** abs(band - other) for other in range(BANDS)] for band in range(BANDS)], np.float32)
MEMORY_S = 4.0
RARE_SHARE = 0.004  # added to every colour's, so that one which neither wears much says nothing
MIN_CELLS = 100  # of a kit, before anything is known of it
MAX_EVIDENCE = 3.0  # a log-likelihood ratio


@kernel
def is_skin(red: float, green: float, blue: float) -> bool:
    warmth, total = red - blue, red + green + blue + 30
    return 0.06 < warmth / total < 0.26 and 0.28 * warmth < red - green < 0.8 * warmth


@kernel
def _band_and_colour(picture: np.ndarray, box: np.ndarray, y: int, x: int) -> tuple[int, int]:
    band = min(max(int(BANDS * (y * FINE_STRIDE - box[Y0]) / (box[Y1] - box[Y0])), 0), BANDS - 1)
    colour = 0
    for channel in range(3):
        colour = colour * LEVELS + picture[y, x, channel] * LEVELS // 256
    return band, colour


@kernel
def _count_colours(
    counts: np.ndarray, picture: np.ndarray, is_somebody: np.ndarray, owners: np.ndarray, boxes: np.ndarray, index: int
) -> None:
    """Of his pixels that lie in nobody else's box."""
    box = boxes[index]
    for y in range(max(0, int(box[Y0] / FINE_STRIDE)), min(len(owners), int(box[Y1] / FINE_STRIDE))):
        for x in range(max(0, int(box[X0] / FINE_STRIDE)), min(owners.shape[1], int(box[X1] / FINE_STRIDE))):
            if owners[y, x] != index or not is_somebody[y, x]:
                continue
            claims = 0
            for other in range(len(boxes)):
                is_beside = boxes[other, X0] < x * FINE_STRIDE < boxes[other, X1]
                claims += other != index and is_beside and boxes[other, Y0] < y * FINE_STRIDE < boxes[other, Y1]
            counts[_band_and_colour(picture, box, y, x)] += not claims


@kernel
def _evidence(
    picture: np.ndarray, is_asked: np.ndarray, corner: tuple[int, int], boxes: np.ndarray, likelihoods: np.ndarray
) -> np.ndarray:
    evidence = np.zeros(is_asked.shape, np.float32)
    for row, column in np.ndindex(is_asked.shape):
        y, x = corner[0] + row, corner[1] + column
        pixel = picture[y, x]
        # A team in short sleeves shows more skin, but an arm may still be an opponent's.
        if is_asked[row, column] and not is_skin(float(pixel[0]), float(pixel[1]), float(pixel[2])):
            first = likelihoods[0][_band_and_colour(picture, boxes[0], y, x)]
            second = likelihoods[1][_band_and_colour(picture, boxes[1], y, x)]
            evidence[row, column] = min(max(first - second, -MAX_EVIDENCE), MAX_EVIDENCE)
    return evidence


def compile_clothes() -> None:
    picture, cells = np.zeros((1, 1, 3), np.uint8), np.zeros((1, 1), bool)
    boxes, counts = np.zeros((2, 4), np.float32), np.zeros((2, BANDS, LEVELS**3), np.float32)
    _count_colours(counts[0], picture, cells, cells.astype(np.int16), boxes, 0)
    _evidence(picture, cells, (0, 0), boxes, counts)


class Clothes:
    """`people` are arrays of `TRACK`, and a `picture` is RGB, with a pixel for each cell of the outline."""

    def __init__(self) -> None:
        self._counts = np.zeros((len(Label), BANDS, LEVELS**3), np.float32)

    def age(self, motion: Motion) -> None:
        """In every frame. Another shot has other light."""
        self._counts *= 0 if motion.is_cut else math.exp(-motion.elapsed_s / MEMORY_S)

    def learn(
        self, picture: np.ndarray, is_somebody: np.ndarray, owners: np.ndarray, people: np.ndarray, rows: np.ndarray
    ) -> None:
        """From the `people` in these `rows`. `owners` are indices into them."""
        boxes = np.ascontiguousarray(people["box"])
        for row, label in zip(rows.tolist(), people["label"][rows].tolist(), strict=True):
            if label != Label.PERSON:
                _count_colours(self._counts[label], picture, is_somebody, owners, boxes, row)

    def evidence(
        self, picture: np.ndarray, is_asked: np.ndarray, corner: tuple[int, int], pair: np.ndarray
    ) -> np.ndarray:
        """For the first of two people, in the cells of an area that starts at this row and column."""
        counts, labels = BAND_MIX @ self._counts[pair["label"]], pair["label"]
        if self._counts[labels].sum((1, 2)).min() < MIN_CELLS:
            return np.zeros(is_asked.shape, np.float32)
        likelihoods = np.log(counts / counts.sum(2, keepdims=True) + RARE_SHARE)
        return _evidence(picture, is_asked, corner, np.ascontiguousarray(pair["box"]), likelihoods)
