"""Settles whose each pixel is where two near opponents overlap.

The network sees one frame, and is apt to give a head or a leg to whichever body it lies on. But a piece of kit has its
team's colours, and a head stays with the man whose it was a moment ago. Team-mates are left to the network,
because the flow cannot tell where one ends and the other begins.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.geometry import heights, intersections
from rtseg.detect.instances import DUEL_HEIGHT
from rtseg.masks.clothes import Clothes
from rtseg.network.heads import FINE_STRIDE
from rtseg.video.frame import Frame

REACH = 0.16  # of his height: how far beyond his box a pixel may be given to him
COLOUR_BLUR, NEIGHBOURHOOD = 0.012, 0.05  # of their height, each way. The first outvotes stripes and lettering.
# A cell's lead is its owner's over his rival. It is full where nobody disputes it, and fades into the network's word.
FULL_LEAD, NETWORK_LEAD, MEMORY_S = 2.0, 1.0, 1.5
FIRST_LEAD = 0.15  # of a cell that first shows in a duel
ALIKE_LEVELS = 14  # of luma. A cell that has changed by more shows something else.
# Hair and shadows lean a little to one team by chance, so only evidence beyond the first counts, times the second.
CHANCE_EVIDENCE, LEAD_PER_EVIDENCE = 1.2, 2.5
# Sides, in their height, under which a piece that joins no body is the network's to give: a head, and a shirt number.
REMEMBERED_SCRAP, COLOURED_SCRAP = 0.16, 0.08
MAX_DUELS = 3  # in a frame, so that a packed close-up stays live
MIN_FLOW_CELLS = 16  # across and down. The flow needs room for two of its patches.
COARSE_FLOW_HEIGHT = 320  # input pixels. Taller people are followed at half the size.

_Area = tuple[slice, slice]


class _Moment(NamedTuple):
    """One frame, on the grid of its outline."""

    luma: np.ndarray
    is_somebody: np.ndarray
    owners: np.ndarray  # indices into `ids`
    ids: list[int]
    leads: np.ndarray

    def sides(self, pair: np.ndarray, area: _Area) -> np.ndarray:
        """1 in the cells of the first of two tracks, -1 in the second's, and 0 elsewhere."""
        first, second = (self.owners[area] == self.ids.index(track_id) for track_id in pair["id"].tolist())
        return np.subtract(first, second, dtype=np.float32)


def _disputes(people: np.ndarray, shape: tuple[int, ...]) -> Iterator[tuple[np.ndarray, _Area]]:
    """Each two opponents with the cells that both can reach, from the most cells to the fewest."""
    boxes = (people["box"] + REACH * heights(people["box"])[:, None] * (-1, -1, 1, 1)) / FINE_STRIDE
    boxes = boxes.clip(0, np.tile(shape[::-1], 2)).round()
    shared = intersections(boxes, boxes) * (people["label"][:, None] < people["label"])
    for two in sorted(np.argwhere(shared).tolist(), key=lambda two: -shared[two[0], two[1]]):
        left, top, right, bottom = np.r_[boxes[two, :2].max(0), boxes[two, 2:].min(0)].astype(int).tolist()
        if min(right - left, bottom - top) >= MIN_FLOW_CELLS:
            yield people.take(two), np.s_[top:bottom, left:right]


def _mean_nearby(values: np.ndarray, is_counted: np.ndarray, reach: int) -> np.ndarray:
    weights = is_counted.astype(np.float32)
    totals, shares = (cv2.blur(layer, (2 * reach + 1,) * 2) for layer in (values * weights, weights))
    return np.asarray(totals / (shares + 1e-6))


def _carried_leads(past: _Moment, now: _Moment, pair: np.ndarray, area: _Area) -> tuple[np.ndarray, np.ndarray]:
    """The first one's lead over the second where each cell was in the last frame, and whether it was seen there."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
    flow.setFinestScale(int(heights(pair["box"]).min() > COARSE_FLOW_HEIGHT))
    moves = flow.calc(now.luma[area].copy(), past.luma[area].copy(), np.empty(0, np.float32))
    origins = cv2.merge(list(np.indices(moves.shape[:2], np.float32)[::-1])) + moves
    sides = past.sides(pair, area) * past.is_somebody[area]
    leads, shares, luma = (
        cv2.remap(layer, origins, None, cv2.INTER_LINEAR)
        for layer in (sides * past.leads[area], abs(sides), past.luma[area])
    )
    # What comes out from behind somebody must not inherit his lead.
    is_alike = cv2.blur(cv2.absdiff(luma, now.luma[area]), (3, 3)) < ALIKE_LEVELS
    return leads / (shares + 1e-6), (shares > 0.5) & is_alike


def _in_scraps(leads: np.ndarray, is_body: np.ndarray, side: float) -> np.ndarray:
    """The cells of either player's pieces that are smaller than a square with this side."""
    in_scraps = np.zeros_like(is_body)
    for is_owned in (is_body & (leads > 0), is_body & (leads < 0)):
        _, pieces, stats, _ = cv2.connectedComponentsWithStats(is_owned.view(np.uint8), connectivity=4)
        in_scraps |= is_owned & (stats[:, cv2.CC_STAT_AREA] < side**2).take(pieces.astype(np.intp))
    return in_scraps


class Duels:
    """Frames come in order. Unless it `remembers`, only the colours outlast a frame."""

    def __init__(self, remembers: bool) -> None:
        self._remembers, self._clothes = remembers, Clothes()
        self._past: _Moment | None = None

    def settle(self, owners: np.ndarray, outline: np.ndarray, people: np.ndarray, frame: Frame, motion: Motion) -> None:
        """Amend `owners`: indices into `people`, an array of `TRACK`, for each cell of `outline`."""
        (rows,) = (heights(people["box"]) > DUEL_HEIGHT).nonzero()
        self._clothes.age(motion)
        if motion.is_cut or len(rows) < 2:
            self._past = None
        if len(rows) < 2:
            return
        leads = np.full(owners.shape, FULL_LEAD, np.float32)
        now = _Moment(motion.fine_luma, outline > 0, owners, people["id"].tolist(), leads)
        picture = frame.rgb(owners.shape[::-1])
        self._clothes.learn(picture, now.is_somebody, owners, people, rows)
        for pair, area in itertools.islice(_disputes(people.take(rows), owners.shape), MAX_DUELS):
            self._settle_pair(now, picture, pair, area, motion.elapsed_s)
        self._past = now if self._remembers else None

    def _settle_pair(self, now: _Moment, picture: np.ndarray, pair: np.ndarray, area: _Area, elapsed_s: float) -> None:
        sides, ids = now.sides(pair, area), pair["id"].tolist()
        if not (is_body := (sides != 0) & now.is_somebody[area]).any():
            return
        carried, is_carried = np.zeros_like(sides), np.zeros_like(is_body)
        # While one of them had no track, the other held all the pixels of both.
        if self._past and set(ids) <= set(self._past.ids):
            carried, is_carried = _carried_leads(self._past, now, pair, area)
        word, height = sides, heights(pair["box"]).mean() / FINE_STRIDE
        # Where the network has found only one of them, it has nothing to say, and a cell goes with those around it.
        if pair["unseen_s"].any():
            word = np.sign(_mean_nearby(carried, is_carried, math.ceil(NEIGHBOURHOOD * height)) + 1e-3 * sides)
        aim = NETWORK_LEAD * word
        leads = np.where(is_carried, aim + math.exp(-elapsed_s / MEMORY_S) * (carried - aim), FIRST_LEAD * word)
        np.copyto(leads, FIRST_LEAD * word, where=_in_scraps(leads, is_body, REMEMBERED_SCRAP * height))
        colours = self._clothes.evidence(picture, is_body, (area[0].start, area[1].start), pair)
        colours = _mean_nearby(colours, is_body, math.ceil(COLOUR_BLUR * height))
        leads = _mean_nearby(leads, is_body, 1)
        leads += LEAD_PER_EVIDENCE * (colours - colours.clip(-CHANCE_EVIDENCE, CHANCE_EVIDENCE))
        np.copyto(leads, FIRST_LEAD * word, where=_in_scraps(leads, is_body, COLOURED_SCRAP * height))
        is_settled = (sides != 0) & (abs(leads) > 1e-3)
        np.copyto(now.owners[area], np.where(leads > 0, *map(now.ids.index, ids)), "unsafe", is_settled)
        np.copyto(now.leads[area], np.minimum(abs(leads), FULL_LEAD), where=is_settled)
