"""Runs the stages over a source. For a recording each runs ahead of the next; for a feed none does."""

import itertools
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Shapes
from rtseg.camera.calibrator import UNPLACED, Calibrator
from rtseg.camera.motion import Camera
from rtseg.core.classes import Label
from rtseg.core.errors import UsageError
from rtseg.core.spaces import FrameSpaces, Region
from rtseg.core.stopwatch import Stopwatch
from rtseg.core.threads import run_ahead
from rtseg.detect.anomalies import LENT_MAPS, AnomalyScorer, anomaly_map, borrows_foreign_head
from rtseg.detect.instances import compile_other_looks
from rtseg.network.heads import Outputs
from rtseg.network.model import SOCCER, fit_input, load_model
from rtseg.pipeline import letterbox
from rtseg.pipeline.close_look import CloseLook
from rtseg.pipeline.composing import compile_close_ups
from rtseg.pipeline.far_look import FarLook
from rtseg.pipeline.finishing import Finisher
from rtseg.pipeline.numbers import open_number_engine
from rtseg.pipeline.pins import parse_team
from rtseg.pipeline.placing import compile_kernels, open_placer
from rtseg.pipeline.plain import PlainAnalyser
from rtseg.pipeline.result import Result
from rtseg.pipeline.scene import Analyser, Composing, Observation, Scene
from rtseg.pipeline.scout import Scout, Timetable
from rtseg.pipeline.second_look import SecondLook
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.sheets import SheetViewer
from rtseg.pipeline.soccer import SoccerAnalyser
from rtseg.pipeline.unknown import UnknownAnalyser
from rtseg.video.frame import Frame
from rtseg.video.live import LiveSource
from rtseg.video.source import Source

# Takes a picture and whether to start on it at once, and gives a way to wait for the network's maps.
_Submit = Callable[[Frame, bool], Callable[[], Outputs]]
FRAMES_AHEAD = 6  # of the trackers. The network takes several frames' time over a whole picture.


class Pipeline:
    """One source with its engines. What it learns of the teams lasts from one `results` to the next."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        engines: Engines | None = None,
        *,
        with_masks: bool = True,
        with_instances: bool = False,
        matte_of: Sequence[str] = (),
        with_logits: bool = False,
        refines_edges: bool = True,
    ) -> None:
        self.source, self.settings, self.model = source, settings, load_model(settings.model)
        self._with_logits = with_logits
        self._pins = parse_team(settings.team_a, "Team A"), parse_team(settings.team_b, "Team B")
        area = Region(*source.picture_area or (0, 0, *source.size))
        picture_size = area.width, area.height
        self.input_size = fit_input(settings.input_size or self.model.input_size, picture_size)
        maps = list(self.model.usual_maps)
        if settings.anomalies:
            maps.append(anomaly_map(self.model))
        if with_logits:
            maps.append("logits")
        shapes = Shapes(
            self.input_size,
            frame_size=picture_size,
            luma_shares=source.luma_shares,
            maps=tuple(maps),
            for_latency=source.is_live or source.is_picture,
        )
        engines = engines or Engines()
        engine = self.engine = engines.open(self.model, shapes, settings.backend, settings.precision, source)
        if not self.model.is_plain:
            spaces = FrameSpaces.of(source.size, area, picture_size, self.input_size)
            self._second_look = SecondLook(engines, engine, self.model, spaces)
            self._number_engine = open_number_engine(engines, engine)
        self._open_placer = open_placer(engines, engine, settings, source.size) if settings.calibration else None
        self._lender = None
        if settings.anomalies and borrows_foreign_head(self.model):
            self._lender = engines.open_beside(engine, load_model(SOCCER), replace(shapes, maps=LENT_MAPS))
        has_instances = "instances" in self.model.heads
        self._other_looks = [look(engines, engine, self.model) for look in (FarLook, CloseLook) if has_instances]
        self.on_gpu = engine.backend != "openvino"
        # A GPU takes less time over a whole picture than the trackers do, and need not wait for them.
        has_tiles = settings.tiles and has_instances and not (self.on_gpu or source.is_picture)
        self._viewer = SheetViewer(engines, engine, self.model) if has_tiles else None
        self.classes = dict(enumerate(self.model.mask_classes))
        if settings.anomalies:
            self.classes[max(int(Label.UNKNOWN), len(self.classes))] = str(Label.UNKNOWN)
        indices = {name: index for index, name in self.classes.items()}
        if strangers := [name for name in matte_of if name not in indices]:
            raise UsageError(f"a matte cannot be of {strangers[0]!r}; the classes are {', '.join(indices)}")
        with_masks = with_masks or with_instances or bool(matte_of)
        self._composing = Composing(
            with_masks, with_instances, tuple(indices[name] for name in matte_of), settings.smoothing, refines_edges
        )
        self._forget()
        # The stages already fill the cores, and OpenCV's own pool would only fight them.
        cv2.setNumThreads(0)

    def _forget(self) -> None:
        model, settings, stopwatch = self.model, self.settings, Stopwatch()
        self.stopwatch, self._scout = stopwatch, Scout(self._viewer, stopwatch)
        self._analyser: Analyser = (
            PlainAnalyser(model, self.input_size, self._pins, stopwatch, self._composing)
            if model.is_plain
            else SoccerAnalyser(
                model,
                self.input_size,
                self._pins,
                self._scout,
                self._second_look,
                self._number_engine,
                stopwatch,
                self._composing,
            )
        )
        calibrator, placer = self._open_placer() if self._open_placer else (None, None)
        self._calibrator: Calibrator | None = calibrator
        unknown = None
        if settings.anomalies:
            scorer = AnomalyScorer(model, self.engine.precision, settings.sensitivity, self._lender)
            label = max(self.classes) if model.is_plain else Label.UNKNOWN
            unknown = UnknownAnalyser(scorer, label, self.source.is_picture)
        self._finisher = Finisher(self.classes, self._composing, self._with_logits, unknown, placer, stopwatch)

    def warm_up(self, start_s: float, duration_s: float | None) -> Result:
        """Put the first frames through every stage, so that all is compiled. Return the first result."""
        if isinstance(self.source, LiveSource):
            frame = self.source.first_frame
            results = self._in_turn(replace(frame, time=step / self.source.rate) for step in range(2))
        else:
            results = self.results(start_s, duration_s)
        with closing(results):
            first, *_ = itertools.islice(results, 2)
        if self._calibrator:
            compile_kernels(first.picture)
        if self._other_looks:
            compile_other_looks()
        picture, _ = letterbox.cut_out(first.picture, self.source.picture_area)
        if self._viewer:
            self._viewer.rehearse(picture)
        if self.source.is_live and self._composing.masks and not self.model.is_plain:
            compile_close_ups(picture)
        self._forget()
        return first

    def results(self, start_s: float = 0, duration_s: float | None = None) -> Generator[Result]:
        if not 0 <= start_s < np.inf or (duration_s is not None and not 0 < duration_s < np.inf):
            raise UsageError(f"the start must be 0 or more and the duration above 0, not {start_s} and {duration_s}")
        frames = self.source.frames(start_s, duration_s, self.on_gpu)
        if self.source.is_live:  # a queue would only hold frames while they grow old
            return self._in_turn(frames)
        return run_ahead(self._overlapped(frames, start_s), 3, "finishing")

    def _in_turn(self, frames: Generator[Frame]) -> Generator[Result]:
        with closing(self._observe(frames, lambda picture, _: partial(self._infer, picture))) as observations:
            for seen in observations:
                yield self._finisher.finish(seen, self._analyser.prepare(seen)())

    def _overlapped(self, frames: Generator[Frame], start_s: float) -> Generator[Result]:
        result = None
        with ThreadPoolExecutor(self.engine.concurrency, "rtseg-engine") as pool:

            def submit(picture: Frame, at_once: bool) -> Callable[[], Outputs]:
                if at_once:
                    return pool.submit(self._infer, picture).result
                return lambda: pool.submit(self._infer, picture).result()

            with closing(run_ahead(self._analyse(self._observe(frames, submit)), 2, "objects")) as scenes:
                for seen, scene in scenes:
                    yield (result := self._finisher.finish(seen, scene))
        if result is None:
            lasts_s = self.source.duration_s or 0
            raise UsageError(f"{self.source.name}: no frames at {start_s:g} s; it lasts {lasts_s:.1f} s")

    def _analyse(self, observations: Generator[Observation]) -> Generator[tuple[Observation, Scene]]:
        prepared = self._prepare(observations)
        # Tiles are chosen by the trackers, so only whole pictures can be searched ahead of them.
        with closing(prepared if self._viewer else run_ahead(prepared, 2, "detector")) as ahead:
            for seen, analyse in ahead:
                yield seen, analyse()

    def _prepare(self, observations: Generator[Observation]) -> Generator[tuple[Observation, Callable[[], Scene]]]:
        with closing(run_ahead(observations, FRAMES_AHEAD, "decoder")) as ahead:
            for seen in ahead:
                yield seen, self._analyser.prepare(seen)

    def _observe(self, frames: Generator[Frame], submit: _Submit) -> Generator[Observation]:
        camera, timetable = Camera(self.input_size), Timetable(self.input_size)
        needs_all = self._composing.needs_whole_pictures or self.settings.anomalies or self._with_logits
        with closing(frames):
            while True:
                with self.stopwatch("decode"):
                    frame = next(frames, None)
                if frame is None:
                    return
                picture, shown = letterbox.cut_out(frame, self.source.picture_area)
                spaces, calibration = FrameSpaces.of(frame.size, shown, picture.size, self.input_size), UNPLACED
                with self.stopwatch("camera"):
                    motion = camera.update(picture)
                is_due = self._viewer is None or timetable.is_due(motion)
                infer = submit(picture, is_due or needs_all or self._scout.is_crowded)
                if self._calibrator:
                    with self.stopwatch("calibration"):
                        calibration = self._calibrator.update(picture, spaces, motion)
                yield Observation(frame, picture, spaces, motion, calibration, is_due, infer)

    def _infer(self, frame: Frame) -> Outputs:
        with self.stopwatch("inference"):
            outputs = self.engine.infer(frame)
            for look in self._other_looks:
                look.amend(outputs, frame)
            return outputs
