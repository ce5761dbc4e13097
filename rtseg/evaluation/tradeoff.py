"""Accuracy against speed, for several models at several input sizes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rtseg.core.plots import new_figure
from rtseg.core.stopwatch import REAL_TIME_FPS
from rtseg.evaluation.bench.speed import time_pipeline
from rtseg.evaluation.scores import Scores
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.source import Source

TIMED_S = 6.0


@dataclass(frozen=True)
class Point:
    model: str
    input_size: tuple[int, int]
    fps: float
    score: str
    accuracy: float


def measure(settings: Settings, size: tuple[int, int], score: Callable[[Settings], Scores], source: Source) -> Point:
    settings = replace(settings, input_size=size)
    pipeline = Pipeline(source, settings)
    _, fps = time_pipeline(pipeline, 0, TIMED_S)
    scores = score(settings).flat()
    name = next((name for name in ("miou", "people_f1", "map50") if name in scores), "nothing")
    return Point(pipeline.model.name, size, fps, name, scores.get(name, 0))


def write_plot(path: Path, points: Sequence[Point], title: str) -> None:
    with new_figure(path, 7, 4.8) as figure:
        axes = figure.subplots()
        for model in dict.fromkeys(point.model for point in points):
            axes.plot(*zip(*((p.fps, p.accuracy) for p in points if p.model == model), strict=True), "o-", label=model)
        for p in points:
            axes.annotate("{}x{}".format(*p.input_size), (p.fps, p.accuracy), (4, 4), textcoords="offset points")
        axes.axvline(REAL_TIME_FPS, color="black", linestyle="--", label=f"{REAL_TIME_FPS} FPS")
        axes.set(title=title, xlabel="frames a second, with masks", ylabel=points[0].score, xmargin=0.12, ymargin=0.1)
        axes.set_xlim(left=0)
        axes.legend()
