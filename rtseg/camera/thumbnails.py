"""A frame in brief, and how alike two of them are."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rtseg.core.jit import kernel
from rtseg.video.frame import Frame, resize

SMALL_SIZE = (128, 80)  # whatever the input's size, so that the limits mean the same. Turned for an upright picture.
MIN_ROWS_READ = 1.9  # of a frame, for each row of `half`: just under 2, as 1080 rows become 272
PATCH, BLOCK = 8, 16  # small pixels to a side of a patch of colour, and of a block of detail
REACH = 2  # small pixels that a block may lie from where the camera's motion puts it
# Detail is what lies between two blurs: broad shading is left out, because all pitches share it. It is clipped at a
# few levels, so that mown stripes count for as much as a crowd does.
FINE_BLUR, BROAD_BLUR, DETAIL_LEVELS = (2, 2), (6, 6), 2
YUV_WEIGHTS = np.array([0.5, 1, 1], np.float32)  # light changes within a shot more than colour does
# A still advert or graphic differs by no more than this many levels, averaged over a few pixels.
STILL_LEVELS, STILL_BLUR = 1, (3, 3)
EDGE_LEVELS = 8  # a stronger edge counts for no more, so that a post or a player does not pass for a longer one
REPEAT_LEVELS = 6  # the most by which coding a picture again changes a small pixel
BLACK, WHITE, BLANK_SHARE = 32, 215, 0.97  # a blank picture has this share of its pixels beyond one of these levels


@kernel
def _matched_share(old: np.ndarray, new: np.ndarray) -> float:
    """Each block of `new` takes its highest product with `old` within reach, out of what their strengths allow.

    `old` has a margin as wide as the reach.
    """
    height, width = new.shape
    best, sums = np.empty(width // BLOCK, np.float32), np.empty(width, np.float32)
    matched, possible = 0.0, 1e-3 * BLOCK**2
    for top in range(0, height, BLOCK):
        for shift in range((2 * REACH + 1) ** 2):
            down, right = divmod(shift, 2 * REACH + 1)
            for x in range(width):
                sums[x] = 0
            for y in range(top, top + BLOCK):
                theirs, ours = old[y + down, right:], new[y]
                for x in range(width):
                    sums[x] += theirs[x] * ours[x]
            for column in range(len(best)):
                total = np.float32(0)
                for x in range(BLOCK):
                    total += sums[column * BLOCK + x]
                if shift == 0 or total > best[column]:
                    best[column] = total
        for column in range(len(best)):
            their_squares = our_squares = np.float32(0)
            for y in range(top, top + BLOCK):
                theirs, ours = old[y + REACH, column * BLOCK + REACH :], new[y, column * BLOCK :]
                for x in range(BLOCK):
                    their_squares += theirs[x] * theirs[x]
                    our_squares += ours[x] * ours[x]
            most = np.sqrt(their_squares * our_squares)
            matched, possible = matched + min(best[column], most), possible + most
    return matched / possible


@kernel
def _step(far_before: np.uint8, before: np.uint8, after: np.uint8, far_after: np.uint8) -> np.int32:
    """Beyond a painted line the level is as before, so that is no step."""
    near, far = np.int32(np.int32(after) - np.int32(before)), np.int32(np.int32(far_after) - np.int32(far_before))
    return min(np.int32(abs(near)), np.int32(abs(far)), np.int32(EDGE_LEVELS))  # type: ignore[return-value]


@kernel
def _edges(luma: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The mean step in luma from each column to the next and from each row, but for two at each border; their means."""
    height, width = len(luma) - 5, luma.shape[1] - 5
    sums, columns, rows, along_x, along_y = np.zeros(width, np.int32), np.empty(width), np.empty(height), 0.0, 0.0
    for y in range(height):
        first, second, third, fourth, total = luma[y], luma[y + 2], luma[y + 3], luma[y + 5], np.int32(0)
        for x in range(width):
            sums[x] += _step(first[x], first[x + 2], first[x + 3], first[x + 5])
            total = np.int32(total + _step(first[x], second[x], third[x], fourth[x]))
        rows[y] = total / width
        along_y += rows[y] / height
    for x in range(width):
        columns[x] = sums[x] / height
        along_x += columns[x] / width
    return columns, rows, along_x, along_y


def _shrunk(luma: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Reading a large frame from memory is most of the work, and two evenly spaced rows do for each of the result's."""
    stride = int(len(luma) / (MIN_ROWS_READ * size[1]))
    if stride > 1:
        rows = luma[stride // 2 :: stride]
        luma = cv2.resize(rows, (max(rows.shape[1] // 2, 1), len(rows) // 2))
    return resize(luma, size)


def _share(is_so: np.ndarray) -> float:
    """Several times quicker than `mean` for a small array."""
    return np.count_nonzero(is_so) / is_so.size


def _middle(values: np.ndarray) -> np.ndarray:
    """The part that shows the match however an advert has squeezed it."""
    height, width = values.shape
    return values[height // 4 : -(height // 4), width // 4 : -(width // 4)]


@dataclass(frozen=True)
class Thumbnails:
    half: np.ndarray  # luma at half the network's input size
    quarter: np.ndarray
    small: np.ndarray  # luma at `SMALL_SIZE`
    colours: np.ndarray  # each patch's weighted Y, U and V
    edges: tuple[np.ndarray, np.ndarray]  # how strong an edge runs right across `quarter`, at each x and at each y
    sharpness: tuple[float, float]  # their means
    time_s: float

    @classmethod
    def of(cls, frame: Frame, half_size: tuple[int, int]) -> "Thumbnails":
        half = _shrunk(frame.planes[0], half_size)
        quarter = cv2.resize(half, None, fx=0.5, fy=0.5)
        width, height = SMALL_SIZE if half_size[0] >= half_size[1] else SMALL_SIZE[::-1]
        small = resize(quarter, (width, height))
        samples = cv2.merge([cv2.resize(plane, (width // 2, height // 2)) for plane in (small, *frame.planes[1:])])
        colours = cv2.resize(samples, (width // PATCH, height // PATCH), interpolation=cv2.INTER_AREA) * YUV_WEIGHTS
        columns, rows, along_x, along_y = _edges(quarter)
        return cls(half, quarter, small, colours, (columns, rows), (along_x, along_y), float(frame.time))

    @cached_property
    def detail(self) -> np.ndarray:
        """Of `small`, from -1 to 1."""
        fine, broad = (cv2.boxFilter(self.small, cv2.CV_32F, size) for size in (FINE_BLUR, BROAD_BLUR))
        return np.clip((fine - broad) / DETAIL_LEVELS, -1, 1)

    @cached_property
    def light(self) -> float:
        """The mean of the weighted luma."""
        return cv2.mean(self.colours)[0]

    @property
    def is_blank(self) -> bool:
        """Black or white, as in a flash or at the bottom of a fade."""
        shown = _middle(self.small)
        is_dark = cv2.mean(shown)[0] < (BLACK + WHITE) / 2
        return _share(shown < BLACK if is_dark else shown > WHITE) > BLANK_SHARE

    def repeats(self, old: "Thumbnails") -> bool:
        return cv2.norm(old.small, self.small, cv2.NORM_INF) <= REPEAT_LEVELS

    def colour_change(self, old: "Thumbnails") -> float:
        """In levels, place by place."""
        return cv2.norm(old.colours, self.colours, cv2.NORM_L1) * 3 / self.colours.size

    def tone_change(self, old: "Thumbnails") -> float:
        """In levels, wherever the colours lie, so that moving them about counts for nothing."""
        before, after = (np.sort(shown.colours.reshape(-1, 3), axis=0) for shown in (old, self))
        return float(np.abs(after - before).sum(1).mean())

    def shift_from(self, old: "Thumbnails") -> np.ndarray:
        """The likeliest plain shift, of up to half the picture, as a matrix for `likeness`."""
        shift, _ = cv2.phaseCorrelate(old.detail.copy(), self.detail.copy())
        return np.c_[np.eye(3, 2), (*np.divide(shift, self.detail.shape[::-1]), 1)]

    def likeness(self, old: "Thumbnails", matrix: np.ndarray) -> float:
        """How much of the old detail is here: about 0.25 for unrelated pictures, and 1 for the same.

        `matrix` takes the old picture to this one, in shares of their width and height. What stands still round a
        middle that does not is an advert or a graphic, and is left out.
        """
        before, after = old.detail, self.detail
        is_still = cv2.blur(cv2.absdiff(old.small, self.small), STILL_BLUR) <= STILL_LEVELS
        if _share(_middle(is_still)) < _share(is_still) / 2:
            before, after = before * ~is_still, after * ~is_still
        height, width = after.shape
        in_pixels = matrix[:2] * [[width], [height]] / (width, height, 1) + (0, 0, REACH)
        aligned = cv2.warpAffine(before, in_pixels, (width + 2 * REACH, height + 2 * REACH))
        return _matched_share(aligned, after)
