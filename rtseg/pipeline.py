"""Joins the stages. Decoding, inference and post-processing each run ahead of the caller."""

import itertools
import os
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from rtseg import heads
from rtseg.backends.choice import open_engine
from rtseg.backends.engine import Outputs, Shapes
from rtseg.classes import Label
from rtseg.compose import compose_mask
from rtseg.errors import UsageError
from rtseg.model import load_model
from rtseg.objects.ball_finder import LOOK_SIZE, find_candidates, look_closer, look_shapes
from rtseg.objects.ball_tracker import BallTracker
from rtseg.objects.people import find_people
from rtseg.objects.roles import Roles
from rtseg.objects.tracker import PeopleTracker
from rtseg.pins import parse_team
from rtseg.results import Result, Team, TrackedObject
from rtseg.stopwatch import Stopwatch
from rtseg.temporal.background import BackgroundSmoother
from rtseg.temporal.camera import Camera, Motion
from rtseg.temporal.outlines import OutlineSmoother
from rtseg.threads import run_ahead
from rtseg.video.frame import Frame
from rtseg.video.source import Source


@dataclass(frozen=True)
class _Prepared:
    frame: Frame
    motion: Motion
    outputs: Future[Outputs]


class Pipeline:
    """One source with its engines. What it learns of the teams lasts from one `results` to the next."""

    def __init__(
        self,
        source: Source,
        *,
        model: str | Path = "soccer",
        backend: str = "auto",
        precision: str = "auto",
        smoothing: bool = True,
        team_a: str | None = None,
        team_b: str | None = None,
    ) -> None:
        self.source, self.model, self.smoothing = source, load_model(model), smoothing
        self._pins = parse_team(team_a, "Team A"), parse_team(team_b, "Team B")
        self.input_size = self.model.input_size_for(source.size)
        self._shapes = Shapes(source.size, self.input_size, source.luma_shares)
        engine = self.engine = open_engine(self.model, self._shapes, backend, precision)
        self._look_engine = open_engine(self.model, look_shapes(self._shapes), engine.backend, engine.precision)
        self.on_gpu = engine.backend != "openvino"
        self._to_frame = np.array(source.size) / self.input_size
        self._forget()
        # The stages already fill the cores, and OpenCV's own pool would only fight them.
        cv2.setNumThreads(0)

    def _forget(self) -> None:
        self.stopwatch = Stopwatch()
        self._background, self._outlines = BackgroundSmoother(), OutlineSmoother()
        self._people = PeopleTracker(self.input_size)
        self._roles = Roles((self._pins[0].colour, self._pins[1].colour))
        self._ball = BallTracker(self.input_size)
        self._shot, self._ball_id = -1, 0

    def warm_up(self, start_s: float, duration_s: float | None) -> Result:
        """Put the first frames through every stage, so that all is compiled. Return the first result."""
        with closing(self.results(start_s, duration_s)) as results:
            first, *_ = itertools.islice(results, 2)
        self._forget()
        return first

    def results(self, start_s: float = 0, duration_s: float | None = None) -> Generator[Result, None, None]:
        if not 0 <= start_s < np.inf or (duration_s is not None and not 0 < duration_s < np.inf):
            raise UsageError(f"the start must be 0 or more and the duration above 0, not {start_s} and {duration_s}")
        return run_ahead(self._process(start_s, duration_s), 3, "objects")

    def _process(self, start_s: float, duration_s: float | None) -> Generator[Result, None, None]:
        workers, result = self.engine.concurrency, None
        with (
            ThreadPoolExecutor(workers, "rtseg-engine") as pool,
            closing(run_ahead(self._prepare(start_s, duration_s, pool), workers + 2, "decoder")) as prepared,
        ):
            for item in prepared:
                yield (result := self._analyse(item.frame, item.motion, item.outputs.result()))
        if result is None:
            raise UsageError(
                f"{self.source.path}: no frames at {start_s:g} s; it lasts {self.source.duration_s or 0:.1f} s"
            )

    def _prepare(
        self, start_s: float, duration_s: float | None, pool: ThreadPoolExecutor
    ) -> Generator[_Prepared, None, None]:
        camera = Camera(self.input_size)
        with closing(self.source.frames(start_s, duration_s, self.on_gpu)) as frames:
            while True:
                with self.stopwatch("decode"):
                    frame = next(frames, None)
                if frame is None:
                    return
                outputs = pool.submit(self._infer, frame)
                with self.stopwatch("camera"):
                    motion = camera.update(frame)
                yield _Prepared(frame, motion, outputs)

    def _infer(self, frame: Frame) -> Outputs:
        with self.stopwatch("inference"):
            return self.engine.infer(frame)

    def _analyse(self, frame: Frame, motion: Motion, outputs: Outputs) -> Result:
        if motion.is_cut:
            self._shot, self._ball_id = self._shot + 1, 0
        with self.stopwatch("people"):
            # From the frame's own scores, so that objects are the same with and without smoothing.
            ground = outputs.background[..., Label.GROUND] == 0
            goal = np.argwhere(outputs.background[::2, ::2, Label.GOAL_BAR] == 0)[:, ::-1] * 2 * heads.STRIDE
            self._people.update(find_people(outputs, ground, self.model.priors), motion)
            self._roles.update(self._people.tracks, goal, motion)
            people = self._people.tracks[self._people.reported()]
            rows = zip(*(people[name].tolist() for name in ("id", "label", "box", "score", "unseen_s")), strict=True)
            objects = [self._object(*row) for row in rows]
        with self.stopwatch("ball"):
            ball = self._follow_ball(frame, outputs, people["box"], ground, motion)
        with self.stopwatch("smoothing"):
            background, outline = outputs.background, outputs.people
            if self.smoothing:
                background = self._background.update(background, outline, motion)
                outline = self._outlines.update(outline, motion)
        with self.stopwatch("mask"):
            mask = compose_mask(frame.size, background, outline, people, ball)
        camera = motion.matrix * self._to_frame[:, None] / (*self._to_frame, 1)
        found = (*objects, ball) if ball else tuple(objects)
        return Result(frame.index, float(frame.time), self._shot, mask, found, self._teams(), camera, frame)

    def _follow_ball(
        self, frame: Frame, outputs: Outputs, people: np.ndarray, ground: np.ndarray, motion: Motion
    ) -> TrackedObject | None:
        candidates = find_candidates(outputs)
        expected = self._ball.predict(motion)
        places = [] if expected is None else [expected]
        places += [c[:2] for c in candidates if expected is None or np.abs(c[:2] - expected).max() > LOOK_SIZE / 5][:1]
        for place in places:
            candidates = look_closer(self._look_engine, frame, self._shapes, place, candidates)
        path = self._ball.update(candidates, people, ground, motion.elapsed_s)
        if path is None:
            return None
        self._ball_id = self._ball_id or self._people.new_id()
        box = np.r_[path.position - path.size / 2, path.position + path.size / 2].tolist()
        return self._object(self._ball_id, Label.BALL, box, path.probability, path.unseen_s)

    def _object(self, track_id: int, label: int, box: list[float], score: float, unseen_s: float) -> TrackedObject:
        (width, height), (across, down) = self.source.size, self._to_frame.tolist()
        x, y = max(box[0] * across, 0.0), max(box[1] * down, 0.0)
        w, h = min(box[2] * across, width) - x, min(box[3] * down, height) - y
        confidence = score * 0.5 ** (unseen_s / 0.25)
        return TrackedObject(track_id, Label(label), x, y, w, h, confidence, "predicted" if unseen_s else "seen")

    def _teams(self) -> tuple[Team, Team]:
        if self._roles.teams.kits is None:
            return self._pins
        first, second = (
            replace(pin, colour=pin.colour or (red, green, blue))
            for pin, (red, green, blue) in zip(self._pins, self._roles.teams.shirts.astype(int).tolist(), strict=True)
        )
        return first, second


def segment(
    source: str | os.PathLike[str],
    *,
    start_s: float = 0,
    duration_s: float | None = None,
    model: str | Path = "soccer",
    backend: str = "auto",
    precision: str = "auto",
    smoothing: bool = True,
    team_a: str | None = None,
    team_b: str | None = None,
) -> Generator[Result, None, None]:
    """Yield a `Result` for each frame of a video, or one for a picture.

    Raises `UsageError` at once for a source, model or engine that cannot be used. The threads end
    when the generator is exhausted, closed or dropped.
    """
    pipeline = Pipeline(
        Source(Path(source)),
        model=model,
        backend=backend,
        precision=precision,
        smoothing=smoothing,
        team_a=team_a,
        team_b=team_b,
    )
    return pipeline.results(start_s, duration_s)
