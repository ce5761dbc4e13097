"""Turns a crop's labels into what each head should predict, and where it is not to be judged."""

import cv2
import numpy as np

from rtseg.core.jit import kernel
from rtseg.network.heads import FINE_STRIDE, STRIDE
from rtseg.training.soccer.sample import ANYTHING, BALL, MAX_PEOPLE, PERSON, Sample, around

UNKNOWN = 255  # in place of a count of pixels
CENTRE_DEVIATION = 0.33  # of the box's width and height
LOOSE_BOX_WEIGHT = 0.1
CROWDED_WEIGHT = 2.5  # where boxes overlap, the cells decide whose each pixel is
# Columns of the table of people, after the box.
ROLES, BOX_TRUST = 4, 5


@kernel
def _fine_labels(allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each 2x2 pixels: the classes allowed at one of them, and how many are a person and the ball."""
    rows, columns = len(allowed) // FINE_STRIDE, allowed.shape[1] // FINE_STRIDE
    classes, counts = np.empty((rows, columns), np.int16), np.zeros((rows, columns, 2), np.uint8)
    for row in range(rows):
        for column in range(columns):
            y, x = 2 * row, 2 * column
            # Each of the four takes its turn, or every edge would be learned half a pixel off.
            classes[row, column] = allowed[y + column % 2, x + row % 2]
            four = allowed[y, x], allowed[y, x + 1], allowed[y + 1, x], allowed[y + 1, x + 1]
            if (four[0] | four[1] | four[2] | four[3]) & (PERSON | BALL):
                for channel, wanted in enumerate((PERSON, BALL)):
                    sure = doubtful = 0
                    for pixel in four:
                        if pixel & (ANYTHING ^ wanted) == 0:
                            sure += 1
                        elif pixel & wanted:
                            doubtful += 1
                    counts[row, column, channel] = UNKNOWN if doubtful > 1 else sure
    return classes, counts


@kernel
def _cell_owners(allowed: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each cell: who has most of it, his share of it, and whether somebody unknown may be in it."""
    shape = len(owners) // STRIDE, owners.shape[1] // STRIDE
    winners, shares, is_doubtful = np.zeros(shape, np.uint8), np.zeros(shape, np.float32), np.zeros(shape, np.bool_)
    counts = np.zeros(MAX_PEOPLE + 1, np.int32)
    for row, column in np.ndindex(shape):
        top, left, best, unknown = row * STRIDE, column * STRIDE, 0, 0
        for y in range(top, top + STRIDE):
            for x in range(left, left + STRIDE):
                if owners[y, x]:
                    counts[owners[y, x]] += 1
                    if counts[owners[y, x]] > counts[best]:
                        best = owners[y, x]
                elif allowed[y, x] & PERSON:
                    unknown += 1
        winners[row, column], shares[row, column] = best, counts[best] / STRIDE**2
        is_doubtful[row, column] = unknown > STRIDE and not best
        if best:
            counts[:] = 0
    return winners, shares, is_doubtful


@kernel
def _cell_weights(winners: np.ndarray, shares: np.ndarray, is_doubtful: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(rows, columns, 3): how central each cell is to its owner, and its weights for the score and for the box.

    A near person counts for more than a far one, but for far less than his many cells would make him.
    """
    found = np.zeros((*winners.shape, 3), np.float32)
    totals, centres = np.full(len(boxes) + 1, 1e-6), np.zeros((len(boxes) + 1, 2))
    for y, x in np.ndindex(winners.shape):
        number, share = winners[y, x], shares[y, x]
        totals[number] += share
        centres[number, 0] += share * x
        centres[number, 1] += share * y
    peaks = np.full(len(boxes) + 1, 1e-6)
    for y, x in np.ndindex(winners.shape):
        number = winners[y, x]
        if not number:
            found[y, x, 1] = not is_doubtful[y, x]
            continue
        x0, y0, x1, y1 = boxes[number - 1] / STRIDE
        across = (x - centres[number, 0] / totals[number]) / (CENTRE_DEVIATION * (x1 - x0) + 0.3)
        down = (y - centres[number, 1] / totals[number]) / (CENTRE_DEVIATION * (y1 - y0) + 0.3)
        found[y, x, 0] = np.exp(-0.5 * (across**2 + down**2)) * min(1.5 * shares[y, x], 1)
        peaks[number] = max(peaks[number], found[y, x, 0])
        found[y, x, 1] = min(1, (16 / totals[number]) ** 0.6)
        boxes_here = 0
        for box in boxes:
            boxes_here += box[0] < (x + 0.5) * STRIDE < box[2] and box[1] < (y + 0.5) * STRIDE < box[3]
        weight = (0.15 + shares[y, x]) * (0.5 + found[y, x, 0]) / max(totals[number], 6) ** 0.8
        found[y, x, 2] = weight * (CROWDED_WEIGHT if boxes_here > 1 else 1)
    for y, x in np.ndindex(winners.shape):
        found[y, x, 0] /= peaks[winners[y, x]]
    return found


def _ball_centres(crop: Sample, ball_counts: np.ndarray) -> np.ndarray:
    """A Gaussian that is 1 in each ball's cell, and -1 where there may be a ball whose centre is not known."""
    unplaced = (ball_counts > 0).view(np.uint8)
    for ball in crop.balls:
        unplaced[around(ball / FINE_STRIDE, 2)] = 0
    heat = -cv2.resize(unplaced.astype(np.float32), None, fx=0.5, fy=0.5).clip(0, 0.25) * 4
    for ball in crop.balls / STRIDE:
        x, y = (ball[:2] + ball[2:]) / 2 - 0.5
        sigma = max(0.8, (ball[2:] - ball[:2]).mean() / 4)
        rows, columns = area = around(ball, 3)
        down, across = np.arange(len(heat))[rows, None] - y, np.arange(heat.shape[1])[columns] - x
        if (bump := np.exp(-(across**2 + down**2) / (2 * sigma**2))).size:
            heat[area] = np.maximum(heat[area], bump / bump.max())
    return heat


def make_targets(crop: Sample) -> dict[str, np.ndarray]:
    classes, counts = _fine_labels(crop.allowed)
    winners, shares, is_doubtful = _cell_owners(crop.allowed, crop.owners)
    boxes = np.ascontiguousarray(crop.people["box"])
    table = np.zeros((MAX_PEOPLE + 1, 6), np.float32)
    table[:, 2:4] = 1
    trust = np.where(crop.people["is_tight"], 1, LOOSE_BOX_WEIGHT)
    table[1 : len(boxes) + 1] = np.c_[boxes, crop.people["roles"], trust]
    return {
        "frames": crop.image,
        "allowed": classes,
        "counts": counts,
        "ball_heat": _ball_centres(crop, counts[..., 1]),
        "owners": winners,
        "cell_weights": _cell_weights(winners, shares, is_doubtful, boxes).astype(np.float16),
        "people": table,
    }
