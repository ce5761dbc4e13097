"""In a close-up, the network looks again at smaller sizes.

A cell sees only so far around it, and takes a large person's chest for a whole body. From further off it sees all of
him. Each size splits other poses in two, which their mean seldom does. His outline still comes from the first look.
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

MAPS_BY_ZOOM = {1 / 2: ("instances", "background"), 1 / 3: ("instances",)}
FAR_SHARE = 0.5  # of the background's scores


class FarLook:
    """`main` is the engine for whole frames."""

    def __init__(self, engines: Engines, main: Engine, model: Model) -> None:
        width, height = main.shapes.input_size
        self._engines = []
        for zoom, maps in MAPS_BY_ZOOM.items():
            size = fit_input((round(zoom * width), round(zoom * height)), (width, height))
            self._engines.append(engines.open_beside(main, model, replace(main.shapes, input_size=size, maps=maps)))

    def amend(self, outputs: Outputs, frame: Frame) -> None:
        """Correct the maps of a whole `frame`, if they show a large person."""
        if not has_near_person(outputs["instances"]):
            return
        looks = [engine.infer(frame) for engine in self._engines]
        for count, look in enumerate(looks, 1):
            take_near_people(outputs["instances"], look["instances"], outputs["people"], 1 / count)
        near, far = outputs["background"], looks[0]["background"]
        mixed = cv2.addWeighted(near, 1 - FAR_SHARE, cv2.resize(far, near.shape[1::-1]), FAR_SHARE, 0)
        outputs["background"] = reduce(mixed, MAPS["background"])
