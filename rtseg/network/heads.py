"""The networks' heads, and the maps that the later stages read from them. Training and inference share this.

A head is one named, channels-last output of a graph. A model's description lists those that it has.

`logits`   stride 4: one channel for each class.
`detail`   stride 4: a cell's 2x2 person logits, its 2x2 ball logits, then the ball-centre logit.
`boxes_N`  stride N: for each prior, x and y offsets, log width and height, objectness, roles.
`instances` stride 4: the distances to the left, top, right and bottom of the cell's person; a score; roles.
`foreign`  stride 8: the 2x2 logits, at stride 4, of being a foreign object.

A head that is read as it is needs no entry in `MAPS`: it is a map under its own name.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from rtseg.core.classes import BACKGROUND_COUNT, ROLES

STRIDE, FINE_STRIDE = 4, 2
PERSON_DETAIL = slice(0, 4)
BALL_DETAIL = slice(4, 8)
BALL_CENTRE = 8
DETAIL_CHANNELS = 9

BOX_STRIDES = (8, 16, 32)
BOX_HEADS = tuple(f"boxes_{stride}" for stride in BOX_STRIDES)
PRIORS_PER_SCALE = 2
OBJECTNESS = 4
BOX_CHANNELS = OBJECTNESS + 1 + len(ROLES)

EDGES, INSTANCE_SCORE = slice(0, 4), 4
INSTANCE_ROLES = slice(INSTANCE_SCORE + 1, INSTANCE_SCORE + 1 + len(ROLES))
INSTANCE_CHANNELS = INSTANCE_ROLES.stop
# A distance is EDGE_UNIT * exp(output) - EDGE_OFFSET input pixels: a cell's centre may lie just outside the box.
EDGE_UNIT, EDGE_OFFSET, MAX_EDGE_LOGARITHM = 16.0, 4.0, 4.5

INPUT_NAME = "frames"
PLAIN_HEADS = ("logits",)
INSTANCE_HEADS = ("logits", "detail", "instances")
PRIOR_BOX_HEADS = ("logits", "detail", *BOX_HEADS)

# No class falls further than this behind the winner, so that smoothing soon outvotes a sure mistake.
MAX_LEAD = 6.0

# One picture's float32 maps by name. "picture" is the network's input, as (height, width, 3) uint8 RGB.
Outputs = dict[str, np.ndarray]


class Reduction(Enum):
    """How a head's channels become a map. `network.reduction` does each in numba, `backends.device_steps` in torch."""

    WHOLE = auto()  # the head as it is, whatever its shape
    CHANNELS = auto()  # (rows, columns, count)
    CHANNEL = auto()  # (rows, columns)
    UNFOLDED = auto()  # (2 * rows, 2 * columns): each cell's four channels are its 2x2 finer cells
    BEHIND_BEST = auto()  # (rows, columns, count): each logit less the best, from 0 down to -MAX_LEAD


@dataclass(frozen=True)
class Map:
    """`count` channels of a head, from the `first`, and what is done to them."""

    head: str
    reduction: Reduction = Reduction.WHOLE
    first: int = 0
    count: int = 1


MAPS = {
    "background": Map("logits", Reduction.BEHIND_BEST, count=BACKGROUND_COUNT),  # stride 4
    "people": Map("detail", Reduction.UNFOLDED, PERSON_DETAIL.start, 4),  # logits at stride 2
    "ball": Map("detail", Reduction.UNFOLDED, BALL_DETAIL.start, 4),  # logits at stride 2
    "ball_centres": Map("detail", Reduction.CHANNEL, BALL_CENTRE),  # logits at stride 4
    "foreign": Map("foreign", Reduction.UNFOLDED, count=4),  # logits at stride 4
}
# Cut from the graph unless a map of theirs is asked for. Each is the torch module's attribute of the same name.
OPTIONAL_HEADS = ("foreign",)


def find_map(name: str, heads: Collection[str]) -> Map:
    """How a model with these heads gives the map of this name."""
    if name in MAPS and MAPS[name].head in heads:
        return MAPS[name]
    if name not in heads:
        raise KeyError(f"no map {name!r} comes from the heads {', '.join(heads)}")
    return Map(name)


def usual_maps(heads: Collection[str]) -> tuple[str, ...]:
    """What a soccer model gives in every frame: the table's maps, and the heads that the table does not read."""
    wanted = [head for head in heads if head not in OPTIONAL_HEADS]
    reduced = [name for name, source in MAPS.items() if source.head in wanted]
    read = {MAPS[name].head for name in reduced}
    return (*reduced, *(head for head in wanted if head not in read))
