"""Reads a few people's backs in each frame, and gives the tracks their shirt numbers."""

from dataclasses import replace

import numpy as np

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Engine, Shapes
from rtseg.core.classes import Label
from rtseg.core.results import TrackedObject
from rtseg.core.spaces import FrameSpaces
from rtseg.detect.numbers import clear_backs, cut_back, probabilities
from rtseg.network.model import load_model
from rtseg.network.number_heads import CROP_PX, NUMBERS
from rtseg.track.numbers import NumberVotes, wears_number
from rtseg.video.frame import Frame

NUMBER_SHAPES = Shapes((CROP_PX, CROP_PX))
LOOKS_PER_FRAME = 3  # at most


def open_number_engine(engines: Engines, main: Engine) -> Engine:
    return engines.open_beside(main, load_model(NUMBERS, NUMBERS), NUMBER_SHAPES)


class NumberReader:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._votes = engine, NumberVotes()

    def numbered(self, objects: list[TrackedObject], picture: Frame, spaces: FrameSpaces) -> list[TrackedObject]:
        """The same objects, with `number` set where it is sure. Frames come in order."""
        people = [found for found in objects if found.label != Label.BALL]
        self._votes.follow(people, float(picture.time))
        to_picture = spaces.displayed.to(spaces.picture)
        is_clear = clear_backs(to_picture.boxes(np.reshape([person.box for person in people], (-1, 4))), picture.size)
        clear = [person for person, keep in zip(people, is_clear, strict=True) if keep and person.state == "seen"]
        for person in self._votes.due([person for person in clear if wears_number(person)])[:LOOKS_PER_FRAME]:
            (outputs,) = self._engine.run(cut_back(picture, to_picture.boxes(person.box))[None])
            self._votes.add(person.track_id, probabilities(outputs[NUMBERS]))
        numbers = self._votes.numbers()
        return [
            replace(found, number=numbers[found.track_id]) if found.track_id in numbers else found for found in objects
        ]
