"""Reads people from a network's heads. This is all that differs between the soccer architectures."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from rtseg.core.errors import UsageError
from rtseg.core.geometry import heights
from rtseg.detect import boxes
from rtseg.detect.close_ups import with_close_ups
from rtseg.detect.instances import assign_pixels, believe_outlines, decode_people
from rtseg.detect.owners import claim_pixels
from rtseg.network.heads import BOX_HEADS, BOX_STRIDES, Outputs
from rtseg.network.model import Model

# In a person's heights. The cells' mean box falls short of whichever hand or boot reaches furthest.
LIMB_MARGINS = np.array([-0.008, -0.005, 0.008, 0.005])


class PeopleDecoder(Protocol):
    def find(self, outputs: Outputs) -> np.ndarray:
        """An array of `boxes.PERSON`, with one item for each person."""
        ...

    def owners(self, outputs: Outputs, people: np.ndarray) -> np.ndarray:
        """For each cell of `outputs["people"]`, whose it is: an int16 index into `people`, or `owners.NOBODY`.

        `people` has the fields of `boxes.PERSON`: those of `find` for the kits, and the tracks' for the mask.
        """
        ...


class PriorBoxDecoder:
    """For the YOLOv3-style heads, which give boxes but no instances."""

    def __init__(self, model: Model) -> None:
        self._priors = model.priors

    def find(self, outputs: Outputs) -> np.ndarray:
        scales = zip(BOX_HEADS, BOX_STRIDES, self._priors, strict=True)
        rows = np.vstack([boxes.decode(outputs[head], stride, priors) for head, stride, priors in scales])
        return with_close_ups(boxes.as_people(boxes.suppress(rows)), outputs["people"])

    def owners(self, outputs: Outputs, people: np.ndarray) -> np.ndarray:
        return claim_pixels(np.ascontiguousarray(people["box"]), *outputs["people"].shape)


class InstanceDecoder:
    """For the head in which each cell of a person gives his box."""

    def find(self, outputs: Outputs) -> np.ndarray:
        people = decode_people(outputs["instances"])
        believe_outlines(people, outputs["people"])
        grown = people[:, :4] + heights(people)[:, None] * LIMB_MARGINS
        people[:, :4] = grown.clip(0, np.tile(outputs["picture"].shape[1::-1], 2))
        return boxes.as_people(people)

    def owners(self, outputs: Outputs, people: np.ndarray) -> np.ndarray:
        places, roles = (np.ascontiguousarray(people[name], np.float32) for name in ("box", "roles"))
        return assign_pixels(outputs["instances"], outputs["people"], places, roles)


# Each decoder, under a head that only its models have.
DECODERS: dict[str, Callable[[Model], PeopleDecoder]] = {
    BOX_HEADS[0]: PriorBoxDecoder,
    "instances": lambda _: InstanceDecoder(),
}


def people_decoder(model: Model) -> PeopleDecoder:
    for head, decoder in DECODERS.items():
        if head in model.heads:
            return decoder(model)
    raise UsageError(f"{model.name}: this rtseg cannot read people from {', '.join(model.heads)}; upgrade to use it")
