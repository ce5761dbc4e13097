"""In a close-up, the network looks again at half the size.

A cell sees only so far around it, and takes a large person's chest for a whole body. From further off it sees all of
him. His outline still comes from the first look.
"""

from dataclasses import replace

import cv2

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Engine
from rtseg.detect.instances import has_near_person, take_near_people
from rtseg.network.heads import MAPS, Outputs
from rtseg.network.model import Model, fit_input
from rtseg.network.reduction import reduce
from rtseg.video.frame import Frame

FAR_MAPS = ("instances", "background")
FAR_SHARE = 0.5  # of the background's scores


class FarLook:
    """`main` is the engine for whole frames."""

    def __init__(self, engines: Engines, main: Engine, model: Model) -> None:
        width, height = main.shapes.input_size
        size = fit_input((width // 2, height // 2), (width, height))
        self._engine = engines.open_beside(main, model, replace(main.shapes, input_size=size, maps=FAR_MAPS))

    def amend(self, outputs: Outputs, frame: Frame) -> None:
        """Correct the maps of a whole `frame`, if they show a large person."""
        if not has_near_person(outputs["instances"]):
            return
        far = self._engine.infer(frame)
        take_near_people(outputs["instances"], far["instances"], outputs["people"])
        near = outputs["background"]
        mixed = cv2.addWeighted(near, 1 - FAR_SHARE, cv2.resize(far["background"], near.shape[1::-1]), FAR_SHARE, 0)
        outputs["background"] = reduce(mixed, MAPS["background"])
