"""Turns a crop's labels into what each head should predict, and where it is not to be judged."""

import cv2
import numpy as np

from rtseg.core.classes import FIRST_ROLE_CHANNEL
from rtseg.network import heads
from rtseg.training.soccer.repair import blobs
from rtseg.training.soccer.sample import BALL, PERSON, ROLE_SET, TIGHT, Sample, maybe, surely, window

# People up to the first height go to the finest scale, and those above the second to the coarsest.
SCALE_HEIGHTS = (64, 160)
IGNORED_OVERLAP = 0.5
# Columns of the box targets, after the box.
STATE, BOX_WEIGHT, ROLES = 4, 5, 6
NEGATIVE, IGNORED, POSITIVE = 0, -1, 1


def _shape_iou(sizes: np.ndarray, priors: np.ndarray) -> np.ndarray:
    shared = np.minimum(sizes[:, None], priors).prod(-1)
    return shared / (sizes.prod(-1)[:, None] + priors.prod(-1) - shared)


def fit_priors(sizes: np.ndarray) -> np.ndarray:
    """k-means with distance 1 - IoU over (n, 2) box sizes, within each scale's band of heights."""
    bands = np.searchsorted(SCALE_HEIGHTS, sizes[:, 1])
    fitted = []
    for band, stride in enumerate(heads.BOX_STRIDES):
        # The extra box gives a sane prior to a band that the data leaves empty.
        members = np.vstack([sizes[bands == band], [2 * stride, 6 * stride]])
        priors = np.quantile(members, np.linspace(0.25, 0.75, heads.PRIORS_PER_SCALE), axis=0)
        for _ in range(20):
            nearest = _shape_iou(members, priors).argmax(1)
            for index in np.unique(nearest):
                priors[index] = members[nearest == index].mean(0)
        fitted.append(priors)
    return np.array(fitted, np.float32)


def _pool(mask: np.ndarray, stride: int) -> np.ndarray:
    return cv2.resize(mask.astype(np.float32), None, fx=1 / stride, fy=1 / stride, interpolation=cv2.INTER_AREA)


def _box_targets(crop: Sample, priors: np.ndarray) -> np.ndarray:
    """(cells x priors over all scales, 7)."""
    unboxed = maybe(crop.allowed, PERSON)
    for person in crop.people:
        unboxed[window(person, margin=2 + 0.05 * (person[3] - person[1]))] = False
    grids = []
    numbers, stats = blobs(surely(crop.allowed, PERSON)[::2, ::2])
    body_heights = np.r_[0, 2 * (stats[:, 3] - stats[:, 1])][numbers]
    for stride, tallest in zip(heads.BOX_STRIDES, (*SCALE_HEIGHTS, np.inf), strict=True):
        # Whoever has no box may be predicted or not, but a limb of theirs is never a small person.
        doubtful = _pool(unboxed[::2, ::2] & (body_heights < 2 * tallest), stride // 2) > 0.1
        grid = np.zeros((*doubtful.shape, heads.PRIORS_PER_SCALE, 7), np.float32)
        grid[..., 2:4] = 1
        grid[doubtful, :, STATE] = IGNORED
        grids.append(grid)
    overlaps = _shape_iou(crop.people[:, 2:4] - crop.people[:, :2], priors.reshape(-1, 2))
    claims = []
    for person, overlap in zip(crop.people, overlaps, strict=True):
        for prior in np.flatnonzero((overlap > IGNORED_OVERLAP) | (overlap == overlap.max())):
            scale, slot = divmod(prior, heads.PRIORS_PER_SCALE)
            centre = (person[:2] + person[2:4]) / 2 / heads.BOX_STRIDES[scale]
            cell = centre.astype(int)
            step = np.where(centre - cell < 0.5, -1, 1)
            state = POSITIVE if overlap[prior] == overlap.max() else IGNORED
            # The two nearest neighbours of the centre's cell share its job: three times the lessons.
            for x, y in (cell, cell + step * (1, 0), cell + step * (0, 1)):
                if 0 <= y < grids[scale].shape[0] and 0 <= x < grids[scale].shape[1]:
                    nearness = -np.hypot(*(centre - (x + 0.5, y + 0.5)))
                    claims.append(((state, nearness), grids[scale][y, x, slot], person))
    for (state, _), target, person in sorted(claims, key=lambda claim: claim[0]):
        weight = (1.0 if person[TIGHT] else 0.3) * (1.0 if state == POSITIVE else 0.5)
        target[:] = *person[:4], state, weight, int(person[ROLE_SET]) >> FIRST_ROLE_CHANNEL
    return np.concatenate([grid.reshape(-1, 7) for grid in grids])


def _ball_centres(crop: Sample) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian that is 1 in each ball's cell, and the cells that are judged."""
    unplaced = maybe(crop.allowed, BALL)
    heat = np.zeros([side // heads.STRIDE for side in unplaced.shape], np.float32)
    rows, columns = np.ogrid[: heat.shape[0], : heat.shape[1]]
    for ball in crop.balls:
        unplaced[window(ball, margin=2)] = False
        x, y = (ball[:2] + ball[2:]) / 2 / heads.STRIDE - 0.5
        sigma = max(0.8, (ball[2:] - ball[:2]).mean() / heads.STRIDE / 4)
        bump = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))
        heat = np.maximum(heat, bump / bump.max())
    return heat, (_pool(unplaced, heads.STRIDE) == 0) | (heat == 1)


def _fine_cells(mask: np.ndarray) -> np.ndarray:
    """The share of each stride-2 pixel, as the 2x2 channels of its cell."""
    half = _pool(mask, 2)
    return np.stack([half[0::2, 0::2], half[0::2, 1::2], half[1::2, 0::2], half[1::2, 1::2]], -1)


def make_targets(crop: Sample, priors: np.ndarray) -> dict[str, np.ndarray]:
    sure = [surely(crop.allowed, classes) for classes in (PERSON, BALL)]
    known = [mask | ~maybe(crop.allowed, classes) for mask, classes in zip(sure, (PERSON, BALL), strict=True)]
    heat, heat_known = _ball_centres(crop)
    middle = slice(heads.STRIDE // 2, None, heads.STRIDE)
    return {
        "frames": crop.image,
        "allowed": np.unpackbits(crop.allowed[middle, middle, None], -1, bitorder="little").astype(np.float32),
        "detail": np.dstack([*map(_fine_cells, sure), heat]).astype(np.float32),
        "detail_known": np.dstack([*(_fine_cells(mask) == 1 for mask in known), heat_known]).astype(np.float32),
        "boxes": _box_targets(crop, priors),
    }
