"""Makes a soccer model's mask, instances and matte, once a frame's people and ball are known."""

from collections.abc import Callable

import cv2
import numpy as np

from rtseg.core.classes import Label
from rtseg.core.geometry import heights
from rtseg.core.results import TrackedObject
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.decoders import PeopleDecoder
from rtseg.detect.instances import NEAR_HEIGHT
from rtseg.masks.background import BackgroundSmoother
from rtseg.masks.compose import paint_ball, paint_classes, paint_people, paint_refined_people
from rtseg.masks.edges import soft_coverage
from rtseg.masks.instances import instance_values
from rtseg.masks.matte import class_matte, lay_ball, lay_people
from rtseg.masks.outlines import OutlineSmoother
from rtseg.network.heads import Outputs
from rtseg.pipeline.ruling_out import rule_out_goals
from rtseg.pipeline.scene import Composing, Observation, Pictures
from rtseg.video.frame import Frame

EDGE_BLUR = 1 / 300  # of the picture's height, each way. Without it, a refined edge would follow the codec's blocks.


class SoccerComposer:
    def __init__(self, decoder: PeopleDecoder, composing: Composing, stopwatch: Stopwatch) -> None:
        self._decoder, self._composing, self._stopwatch = decoder, composing, stopwatch
        self._background, self._outlines = BackgroundSmoother(), OutlineSmoother()

    def compose(self, seen: Observation, outputs: Outputs, people: np.ndarray, ball: TrackedObject | None) -> Pictures:
        """`outputs` are the maps in which `people`, an array of `TRACK`, were found. Frames come in order."""
        spaces, composing = seen.spaces, self._composing
        if composing.needs_whole_pictures and "background" not in outputs:
            outputs = seen.outputs
            rule_out_goals(outputs["background"], seen.calibration, spaces)
        outline = outputs["people"]
        owners = self._decoder.owners(outputs, people)
        if composing.smoothing:
            with self._stopwatch("smoothing"):
                background = self._background.update(outputs.get("background"), outline, seen.motion)
                outline = self._outlines.update(outline, seen.motion)
        else:
            background = outputs["background"]
        with self._stopwatch("mask"):
            pictures = Pictures(paint_classes(background, spaces.picture.size.height, spaces.picture.size.width))
            labels = np.ascontiguousarray(people["label"], np.uint8)
            paint = self._people_painter(outline, owners, people, seen.picture)
            paint(pictures.mask, labels)
            # A predicted ball is hidden.
            ball_box = spaces.displayed.to(spaces.picture).boxes(ball.box) if ball and ball.state == "seen" else None
            if ball_box is not None:
                paint_ball(pictures.mask, ball_box)
        if composing.instances:
            with self._stopwatch("instances"):
                pictures.owners, pictures.owner_ids = np.zeros_like(pictures.mask), tuple(people["id"].tolist())
                paint(pictures.owners, instance_values(len(people)))
        if wanted := composing.matte_of:
            with self._stopwatch("matte"):
                pictures.matte = class_matte(background, wanted, seen.picture.planes)
                is_wanted = np.isin(np.append(labels, Label.PERSON), wanted)
                lay_people(pictures.matte, soft_coverage(outline, *seen.picture.planes), owners, is_wanted)
                if ball_box is not None:
                    lay_ball(pictures.matte, ball_box, Label.BALL in wanted)
        return pictures

    def _people_painter(
        self, outline: np.ndarray, owners: np.ndarray, people: np.ndarray, picture: Frame
    ) -> Callable[[np.ndarray, np.ndarray], None]:
        """It takes a mask and a label for each person. A far person's edge would flicker if it were refined."""
        if self._composing.refines_edges and heights(people["box"]).max(initial=0) > NEAR_HEIGHT:
            side = 2 * int(EDGE_BLUR * picture.size[1]) + 1
            coverage = cv2.blur(soft_coverage(outline, *picture.planes), (side, side))
            return lambda mask, labels: paint_refined_people(mask, coverage, owners, labels)
        return lambda mask, labels: paint_people(mask, outline, owners, labels)
