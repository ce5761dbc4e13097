"""Measures how steady each engine's masks are, and how well they agree with FP32's."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from rtseg.core.threads import run_ahead
from rtseg.evaluation.bench.recording import Recorded, Recording
from rtseg.evaluation.bench.speed import Trial
from rtseg.evaluation.metrics.masks import confusion, iou
from rtseg.evaluation.metrics.objects import Tally, tally_ball
from rtseg.evaluation.metrics.stability import Steadiness, dense_flow
from rtseg.network.model import load_model
from rtseg.video.opening import open_source


@dataclass(frozen=True)
class Steady:
    """A figure is None where the clip gave nothing to measure."""

    stability: float | None
    flicker: float | None
    stability_by_class: dict[str, float]
    flicker_by_class: dict[str, float]


@dataclass(frozen=True)
class Agreement:
    pixels: float
    ball_f1: float | None
    iou_by_class: dict[str, float]


@dataclass(frozen=True)
class Quality:
    smoothed: Steady
    raw: Steady
    agreement_with_fp32: Agreement


def _by_class(values: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    return {name: value for name, value in zip(classes, values.tolist(), strict=True) if not np.isnan(value)}


def _number(value: float) -> float | None:
    return None if np.isnan(value) else value


def _steady(scores: Steadiness, classes: Sequence[str]) -> Steady:
    return Steady(
        _number(scores.stability),
        _number(scores.flicker),
        _by_class(scores.stability_by_class, classes),
        _by_class(scores.flicker_by_class, classes),
    )


def _agreement(exact: Sequence[Recorded], found: Sequence[Recorded], classes: Sequence[str]) -> Agreement:
    counts, balls = np.zeros((len(classes), len(classes)), np.int64), Tally()
    for theirs, ours in zip(exact, found, strict=True):
        counts += confusion(theirs.mask(), ours.mask(), len(classes))
        balls += tally_ball(theirs.ball, ours.ball, theirs.shape[0])
    return Agreement(float(counts.trace() / counts.sum()), _number(balls.f1), _by_class(iou(counts), classes))


def _flows(trial: Trial, exact: Sequence[Recorded]) -> Generator[np.ndarray | None]:
    """Into each of these frames from the one before; None where a shot starts."""
    last_luma, last_shot = np.empty(0), None
    with closing(open_source(trial.path).frames(trial.start_s, trial.duration_s)) as frames:
        for recorded, frame in zip(exact, frames, strict=False):
            yield dense_flow(last_luma, frame.planes[0]) if recorded.shot == last_shot else None
            last_luma, last_shot = frame.planes[0], recorded.shot


def measure_quality(
    trial: Trial, recordings: Sequence[Recording], exact: list[Recorded]
) -> tuple[list[Quality], Steady]:
    """Of each recording of the trial's clip, and how steady FP32's own is, which is `exact`."""
    classes = load_model(trial.model).mask_classes
    passes = {id(frames): frames for each in recordings for frames in (each.smoothed, each.raw)} | {id(exact): exact}
    scores = {key: Steadiness(len(classes)) for key in passes}
    for index, flow in enumerate(run_ahead(_flows(trial, exact[: len(recordings[0].raw)]), 2, "flow")):
        for key, frames in passes.items():
            scores[key].add(frames[index].mask(), flow)
    steady = {key: _steady(score, classes) for key, score in scores.items()}
    qualities = [
        Quality(steady[id(each.smoothed)], steady[id(each.raw)], _agreement(exact, each.smoothed, classes))
        for each in recordings
    ]
    return qualities, steady[id(exact)]
