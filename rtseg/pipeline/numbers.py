"""Reads a few people's backs in each frame, for the vote on their shirt numbers."""

import numpy as np

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Engine, Shapes
from rtseg.core.geometry import heights
from rtseg.core.spaces import FrameSpaces
from rtseg.detect.numbers import clear_backs, cut_back, probabilities
from rtseg.network.model import load_model
from rtseg.network.number_heads import CROP_PX, NUMBERS
from rtseg.track.numbers import NumberVotes
from rtseg.video.frame import Frame

NUMBER_SHAPES = Shapes((CROP_PX, CROP_PX))
LOOKS_PER_FRAME = 3  # at most


def open_number_engine(engines: Engines, main: Engine) -> Engine:
    return engines.open_beside(main, load_model(NUMBERS, NUMBERS), NUMBER_SHAPES)


def read_backs(votes: NumberVotes, people: np.ndarray, picture: Frame, spaces: FrameSpaces, engine: Engine) -> None:
    """Add the readings that are due. `people` are the tracks that the user sees in this frame."""
    boxes = spaces.input_to_picture.boxes(people["box"])
    is_clear = clear_backs(boxes, picture.size[0]) & (people["unseen_s"] == 0)
    ids, boxes = people["id"][is_clear].tolist(), boxes[is_clear]
    for track_id in votes.due(dict(zip(ids, heights(boxes).tolist(), strict=True)))[:LOOKS_PER_FRAME]:
        (outputs,) = engine.run(cut_back(picture, boxes[ids.index(track_id)])[None])
        votes.add(track_id, probabilities(outputs[NUMBERS]))
