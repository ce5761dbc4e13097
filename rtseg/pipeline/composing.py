"""Makes a soccer model's mask, instances and matte, once a frame's people and ball are known."""

import numpy as np

from rtseg.core.classes import Label
from rtseg.core.results import TrackedObject
from rtseg.core.stopwatch import Stopwatch
from rtseg.detect.decoders import PeopleDecoder
from rtseg.masks.background import BackgroundSmoother
from rtseg.masks.compose import paint_ball, paint_classes, paint_people
from rtseg.masks.edges import soft_coverage
from rtseg.masks.instances import instance_values
from rtseg.masks.matte import class_matte, lay_ball, lay_people
from rtseg.masks.outlines import OutlineSmoother
from rtseg.network.heads import Outputs
from rtseg.pipeline.ruling_out import rule_out_goals
from rtseg.pipeline.scene import Composing, Observation, Pictures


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
            paint_people(pictures.mask, outline, owners, labels)
            # A predicted ball is hidden.
            ball_box = spaces.displayed.to(spaces.picture).boxes(ball.box) if ball and ball.state == "seen" else None
            if ball_box is not None:
                paint_ball(pictures.mask, ball_box)
        if composing.instances:
            with self._stopwatch("instances"):
                pictures.owners, pictures.owner_ids = np.zeros_like(pictures.mask), tuple(people["id"].tolist())
                paint_people(pictures.owners, outline, owners, instance_values(len(people)))
        if wanted := composing.matte_of:
            with self._stopwatch("matte"):
                pictures.matte = class_matte(background, wanted, seen.picture.planes)
                is_wanted = np.isin(np.append(labels, Label.PERSON), wanted)
                lay_people(pictures.matte, soft_coverage(outline, *seen.picture.planes), owners, is_wanted)
                if ball_box is not None:
                    lay_ball(pictures.matte, ball_box, Label.BALL in wanted)
        return pictures
