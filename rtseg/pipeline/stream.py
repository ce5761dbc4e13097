"""Runs the stages over a source. For a recording each runs ahead of the next; for a feed none does."""

import itertools
from collections.abc import Callable, Generator, Sequence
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
from rtseg.core.spaces import FrameSpaces, Region
from rtseg.core.stopwatch import Stopwatch
from rtseg.core.threads import run_ahead
from rtseg.detect.anomalies import AnomalyScorer, anomaly_map
from rtseg.masks.edges import FULL
from rtseg.masks.instances import number_instances
from rtseg.network.heads import Outputs
from rtseg.network.model import fit_input, load_model
from rtseg.pipeline import letterbox
from rtseg.pipeline.numbers import NumberReader, open_number_engine
from rtseg.pipeline.pins import parse_team
from rtseg.pipeline.placing import compile_kernels, open_placer
from rtseg.pipeline.plain import PlainAnalyser
from rtseg.pipeline.result import Result
from rtseg.pipeline.scene import Analyser, Composing, Observation, Scene
from rtseg.pipeline.second_look import SecondLook
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.soccer import SoccerAnalyser
from rtseg.pipeline.unknown import UnknownAnalyser
from rtseg.video.frame import Frame
from rtseg.video.live import LiveSource
from rtseg.video.source import Source


@dataclass(frozen=True)
class _Prepared:
    whole: Frame
    picture: Frame  # without black bars
    spaces: FrameSpaces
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
        with_instances: bool = False,
        matte_of: Sequence[str] = (),
        with_logits: bool = False,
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
        engine = self.engine = engines.open(self.model, shapes, settings.backend, settings.precision)
        if not self.model.is_plain:
            spaces = FrameSpaces.of(source.size, area, picture_size, self.input_size)
            self._second_look = SecondLook(engines, engine, self.model, spaces)
            self._number_engine = open_number_engine(engines, engine)
        self._open_placer = open_placer(engines, engine, settings, source.size) if settings.calibration else None
        self.on_gpu = engine.backend != "openvino"
        self.classes = dict(enumerate(self.model.mask_classes))
        if settings.anomalies:
            self.classes[max(int(Label.UNKNOWN), len(self.classes))] = str(Label.UNKNOWN)
        indices = {name: index for index, name in self.classes.items()}
        self._bars_label = indices.get("audience", indices.get("background", 0))
        if strangers := [name for name in matte_of if name not in indices]:
            raise UsageError(f"a matte cannot be of {strangers[0]!r}; the classes are {', '.join(indices)}")
        with_masks = with_masks or with_instances or bool(matte_of)
        self._composing = Composing(
            with_masks, with_instances, tuple(indices[name] for name in matte_of), settings.smoothing
        )
        self._forget()
        # The stages already fill the cores, and OpenCV's own pool would only fight them.
        cv2.setNumThreads(0)

    def _forget(self) -> None:
        self.stopwatch, self._shot = Stopwatch(), -1
        model, settings = self.model, self.settings
        self._analyser: Analyser = (
            PlainAnalyser(model, self.input_size, self._pins, self.stopwatch, self._composing)
            if model.is_plain
            else SoccerAnalyser(model, self.input_size, self._pins, self._second_look, self.stopwatch, self._composing)
        )
        self._calibrator, self._placer = self._open_placer() if self._open_placer else (None, None)
        self._numbers = None if model.is_plain else NumberReader(self._number_engine)
        self._unknown = None
        if settings.anomalies:
            scorer = AnomalyScorer(model, self.engine.precision, settings.sensitivity)
            label = max(self.classes) if model.is_plain else Label.UNKNOWN
            self._unknown = UnknownAnalyser(scorer, label, self.source.is_picture)

    def warm_up(self, start_s: float, duration_s: float | None) -> Result:
        """Put the first frames through every stage, so that all is compiled. Return the first result."""
        if isinstance(self.source, LiveSource):
            frame = self.source.first_frame
            results = self._in_turn(replace(frame, time=step / self.source.rate) for step in range(2))
        else:
            results = self.results(start_s, duration_s)
        with closing(results):
            first, *_ = itertools.islice(results, 2)
        if self._placer:
            compile_kernels(first.picture)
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
                picture, shown = letterbox.cut_out(whole, self.source.picture_area)
                outputs = submit(picture)
                with self.stopwatch("camera"):
                    motion = camera.update(picture)
                spaces = FrameSpaces.of(whole.size, shown, picture.size, self.input_size)
                yield _Prepared(whole, picture, spaces, motion, outputs)

    def _infer(self, frame: Frame) -> Outputs:
        with self.stopwatch("inference"):
            return self.engine.infer(frame)

    def _analyse(self, item: _Prepared) -> Result:
        seen, spaces = Observation(item.picture, item.spaces, item.motion, item.outputs()), item.spaces
        if seen.motion.starts_shot:
            self._shot += 1
        if self._calibrator:
            with self.stopwatch("calibration"):
                seen = replace(seen, calibration=self._calibrator.update(seen.picture, spaces, seen.motion))
        scene, calibration = self._analyser.analyse(seen), seen.calibration
        if self._numbers:
            with self.stopwatch("numbers"):
                scene.objects = self._numbers.numbered(scene.objects, seen.picture, spaces)
        mask, scores, logits = np.empty((0, 0), np.uint8), None, None
        if self._unknown:
            with self.stopwatch("anomalies"):
                scores = letterbox.put_back(self._unknown.flag(scene, seen), spaces, 0)
        if self._placer:
            with self.stopwatch("positions"):
                calibration = self._placer.place(scene, seen)
        if scene.mask is not None:
            mask = letterbox.put_back(scene.mask, spaces, self._bars_label, per_pixel=True)
        if self._with_logits:
            logits = letterbox.put_back(seen.outputs["logits"], spaces, 0)
        return Result(
            frame=item.whole.index,
            time_s=float(item.whole.time),
            shot=self._shot,
            objects=tuple(scene.objects),
            teams=scene.teams,
            camera=spaces.input_to_displayed.motion(seen.motion.matrix),
            classes=self.classes,
            view=calibration.view,
            homography=calibration.homography,
            pitch_size=calibration.pitch_size,
            mask=mask,
            instances=self._instances(scene, mask, spaces) if self._composing.instances else None,
            matte=self._matte(scene, mask, spaces),
            picture=item.whole,
            anomaly_scores=scores,
            logits=logits,
        )

    def _instances(self, scene: Scene, mask: np.ndarray, spaces: FrameSpaces) -> np.ndarray:
        with self.stopwatch("instances"):
            owners = None if scene.owners is None else letterbox.put_back(scene.owners, spaces, 0, per_pixel=True)
            return number_instances(mask, scene.objects, owners, scene.owner_ids)

    def _matte(self, scene: Scene, mask: np.ndarray, spaces: FrameSpaces) -> np.ndarray | None:
        if scene.matte is None:
            return None
        wanted, unknown = self._composing.matte_of, max(self.classes)
        matte = letterbox.put_back(scene.matte, spaces, FULL if self._bars_label in wanted else 0, per_pixel=True)
        if self._unknown:
            matte[mask == unknown] = FULL if unknown in wanted else 0
        return matte
