"""Runs the stages over a source. For a recording each runs ahead of the next; for a feed none does."""

import itertools
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Shapes
from rtseg.camera.motion import Camera, Motion
from rtseg.core.classes import Label
from rtseg.core.errors import UsageError
from rtseg.core.results import Result
from rtseg.core.stopwatch import Stopwatch
from rtseg.core.threads import run_ahead
from rtseg.detect.ball import look_shapes
from rtseg.network.heads import Outputs
from rtseg.network.model import fit_input, load_model
from rtseg.pipeline import letterbox
from rtseg.pipeline.pins import parse_team
from rtseg.pipeline.plain import PlainAnalyser
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.soccer import SoccerAnalyser
from rtseg.pipeline.unknown import UnknownAnalyser
from rtseg.video.frame import Frame
from rtseg.video.live import LiveSource
from rtseg.video.source import Area, Source


@dataclass(frozen=True)
class _Prepared:
    whole: Frame
    area: Area | None
    frame: Frame  # without black bars
    motion: Motion
    outputs: Callable[[], Outputs]


class Pipeline:
    """One source with its engines. What it learns of the teams lasts from one `results` to the next."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        engines: Engines | None = None,
        *,
        with_masks: bool = True,
        with_logits: bool = False,
    ) -> None:
        self.source, self.settings, self.model = source, settings, load_model(settings.model)
        self._with_masks, self._with_logits = with_masks, with_logits
        self._pins = parse_team(settings.team_a, "Team A"), parse_team(settings.team_b, "Team B")
        size = source.picture_area[2:] if source.picture_area else source.size
        self.input_size = fit_input(settings.input_size or self.model.input_size, size)
        is_alone = source.is_live or source.is_picture
        maps = list(self.model.usual_maps)
        if settings.anomalies:
            maps.append("foreign" if self.model.has_foreign_head else "logits")
        if with_logits:
            maps.append("logits")
        self._shapes = Shapes(
            self.input_size, frame_size=size, luma_shares=source.luma_shares, maps=tuple(maps), for_latency=is_alone
        )
        open_engine = partial((engines or Engines()).open, self.model)
        engine = self.engine = open_engine(self._shapes, settings.backend, settings.precision)
        if not self.model.is_plain:
            self._look_engine = open_engine(look_shapes(self._shapes), engine.backend, engine.precision)
        self.on_gpu = engine.backend != "openvino"
        self.classes = dict(enumerate(self.model.mask_classes))
        if settings.anomalies:
            self.classes[max(int(Label.UNKNOWN), len(self.classes))] = str(Label.UNKNOWN)
        self._forget()
        # The stages already fill the cores, and OpenCV's own pool would only fight them.
        cv2.setNumThreads(0)

    def _forget(self) -> None:
        self.stopwatch, self._shot = Stopwatch(), -1
        self._analyser = (
            PlainAnalyser(self.model, self._shapes, self._pins, self.stopwatch)
            if self.model.is_plain
            else SoccerAnalyser(self.model, self._shapes, self._look_engine, self._pins, self.stopwatch)
        )
        self._unknown = None
        if self.settings.anomalies:
            index, sensitivity = max(self.classes), self.settings.sensitivity
            self._unknown = UnknownAnalyser(
                self.model, self.engine.precision, self._shapes, index, sensitivity, self.source.is_picture
            )

    def warm_up(self, start_s: float, duration_s: float | None) -> Result:
        """Put the first frames through every stage, so that all is compiled. Return the first result."""
        if isinstance(self.source, LiveSource):
            frame = self.source.first_frame
            results = self._in_turn(replace(frame, time=step / self.source.rate) for step in range(2))
        else:
            results = self.results(start_s, duration_s)
        with closing(results):
            first, *_ = itertools.islice(results, 2)
        self._forget()
        return first

    def results(self, start_s: float = 0, duration_s: float | None = None) -> Generator[Result, None, None]:
        if not 0 <= start_s < np.inf or (duration_s is not None and not 0 < duration_s < np.inf):
            raise UsageError(f"the start must be 0 or more and the duration above 0, not {start_s} and {duration_s}")
        frames = self.source.frames(start_s, duration_s, self.on_gpu)
        if self.source.is_live:  # a queue would only hold frames while they grow old
            return self._in_turn(frames)
        return run_ahead(self._overlapped(frames, start_s), 3, "objects")

    def _in_turn(self, frames: Generator[Frame, None, None]) -> Generator[Result, None, None]:
        with closing(self._prepare(frames, lambda frame: partial(self._infer, frame))) as prepared:
            yield from map(self._analyse, prepared)

    def _overlapped(self, frames: Generator[Frame, None, None], start_s: float) -> Generator[Result, None, None]:
        workers, result = self.engine.concurrency, None
        with ThreadPoolExecutor(workers, "rtseg-engine") as pool:
            ahead = self._prepare(frames, lambda frame: pool.submit(self._infer, frame).result)
            with closing(run_ahead(ahead, workers + 2, "decoder")) as prepared:
                for item in prepared:
                    yield (result := self._analyse(item))
        if result is None:
            lasts_s = self.source.duration_s or 0
            raise UsageError(f"{self.source.name}: no frames at {start_s:g} s; it lasts {lasts_s:.1f} s")

    def _prepare(
        self, frames: Generator[Frame, None, None], submit: Callable[[Frame], Callable[[], Outputs]]
    ) -> Generator[_Prepared, None, None]:
        camera = Camera(self.input_size)
        with closing(frames):
            while True:
                with self.stopwatch("decode"):
                    whole = next(frames, None)
                if whole is None:
                    return
                frame, area = letterbox.cut_out(whole, self.source.picture_area)
                outputs = submit(frame)
                with self.stopwatch("camera"):
                    motion = camera.update(frame)
                yield _Prepared(whole, area, frame, motion, outputs)

    def _infer(self, frame: Frame) -> Outputs:
        with self.stopwatch("inference"):
            return self.engine.infer(frame)

    def _analyse(self, item: _Prepared) -> Result:
        frame, motion, outputs, scores = item.frame, item.motion, item.outputs(), None
        self._shot += motion.is_cut
        scene = self._analyser.analyse(frame, motion, outputs, self._with_masks, self.settings.smoothing)
        if self._unknown:
            with self.stopwatch("anomalies"):
                scores = self._unknown.flag(scene, motion, outputs)
        to_frame = np.divide(frame.size, self.input_size)
        camera = motion.matrix * to_frame[:, None] / (*to_frame, 1)
        moment = frame.index, float(frame.time), self._shot
        logits = outputs["logits"] if self._with_logits else None
        result = Result(
            *moment, scene.mask, tuple(scene.objects), scene.teams, camera, frame, self.classes, scores, logits
        )
        return letterbox.put_back(result, item.whole, item.area) if item.area else result
