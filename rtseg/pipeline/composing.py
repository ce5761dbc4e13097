"""Makes a soccer model's mask, instances and matte, once a frame's people and ball are known."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from rtseg.core.classes import Label
from rtseg.core.geometry import heights
from rtseg.core.results import TrackedObject
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.decoders import PeopleDecoder
from rtseg.detect.instances import NEAR_HEIGHT
from rtseg.masks.background import BackgroundSmoother
from rtseg.masks.clothes import compile_clothes
from rtseg.masks.compose import paint_ball, paint_classes, paint_people, paint_refined_people
from rtseg.masks.duels import Duels
from rtseg.masks.edges import soft_coverage
from rtseg.masks.instances import instance_values
from rtseg.masks.matte import class_matte, lay_ball, lay_people
from rtseg.masks.outlines import OutlineSmoother
from rtseg.network.heads import Outputs
from rtseg.pipeline.ruling_out import rule_out_goals
from rtseg.pipeline.scene import Composing, Observation, Pictures
from rtseg.video.frame import Frame

EDGE_BLUR = 1 / 300  # of the picture's height, each way. Without it, a refined edge would follow the codec's blocks.
_Painter = Callable[[np.ndarray, np.ndarray], None]  # takes a mask, and a label for each person


def _plain_painter(outline: np.ndarray, owners: np.ndarray) -> _Painter:
    return lambda mask, labels: paint_people(mask, outline, owners, labels)


def _refined_painter(coverage: np.ndarray, owners: np.ndarray) -> _Painter:
    side = 2 * int(EDGE_BLUR * len(coverage)) + 1
    blurred = cv2.blur(coverage, (side, side))
    return lambda mask, labels: paint_refined_people(mask, blurred, owners, labels)


def compile_close_ups(picture: Frame) -> None:
    """So that a feed does not stall at its first close-up."""
    compile_clothes()
    coverage = soft_coverage(np.zeros((2, 2), np.float32), *picture.planes)
    _refined_painter(coverage, np.zeros((2, 2), np.int16))(coverage, np.zeros(1, np.uint8))


class SoccerComposer:
    def __init__(self, decoder: PeopleDecoder, composing: Composing, stopwatch: Stopwatch) -> None:
        self._decoder, self._composing, self._stopwatch = decoder, composing, stopwatch
        self._background, self._outlines = BackgroundSmoother(), OutlineSmoother()
        self._duels = Duels(remembers=composing.smoothing)

    def compose(self, seen: Observation, outputs: Outputs, people: np.ndarray, ball: TrackedObject | None) -> Pictures:
        """`outputs` are the maps in which `people`, an array of `TRACK`, were found. Frames come in order."""
        spaces, composing = seen.spaces, self._composing
        if composing.needs_whole_pictures and "background" not in outputs:
            outputs = seen.outputs
            rule_out_goals(outputs["background"], seen.calibration, spaces)
        outline = outputs["people"]
        owners = self._decoder.owners(outputs, people)
        with self._stopwatch("mask"):
            self._duels.settle(owners, outline, people, seen.picture, seen.motion)
        if composing.smoothing:
            with self._stopwatch("smoothing"):
                background = self._background.update(outputs.get("background"), outline, seen.motion)
                outline = self._outlines.update(outline, seen.motion)
        else:
            background = outputs["background"]
        coverage = cache(lambda: soft_coverage(outline, *seen.picture.planes))
        with self._stopwatch("mask"):
            pictures = Pictures(paint_classes(background, spaces.picture.size.height, spaces.picture.size.width))
            labels = np.ascontiguousarray(people["label"], np.uint8)
            # A far person's edge would flicker if it were refined.
            if composing.refines_edges and heights(people["box"]).max(initial=0) > NEAR_HEIGHT:
                paint = _refined_painter(coverage(), owners)
            else:
                paint = _plain_painter(outline, owners)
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
                lay_people(pictures.matte, coverage(), owners, is_wanted)
                if ball_box is not None:
                    lay_ball(pictures.matte, ball_box, Label.BALL in wanted)
        return pictures
