"""Measures how steady each engine's masks are, and how well they agree with FP32's."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

import numpy as np

from rtseg.evaluation.bench.speed import Trial
from rtseg.evaluation.metrics.masks import confusion, iou
from rtseg.evaluation.metrics.objects import Tally, tally_ball
from rtseg.evaluation.metrics.stability import Steadiness, dense_flow
from rtseg.network.model import load_model
from rtseg.pipeline.result import Result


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


def _ball_box(result: Result) -> np.ndarray:
    return np.reshape([result.ball.box] if result.ball else [], (-1, 4))


def measure_quality(trials: Sequence[Trial]) -> list[Quality]:
    """The trials share a backend and a clip. They run in step, so that the optical flow is computed once."""
    reference = replace(trials[0], precision="fp32")
    classes = load_model(reference.model).mask_classes
    runs = [(trial, smoothing) for trial in trials for smoothing in (True, False)]
    steadiness = {run: Steadiness(len(classes)) for run in runs}
    counts = {trial: np.zeros((len(classes), len(classes)), np.int64) for trial in trials}
    balls, last = dict.fromkeys(trials, Tally()), None
    with ExitStack() as stack:
        streams = {
            (trial, smoothing): stack.enter_context(
                closing(trial.open(smoothing).results(trial.start_s, trial.duration_s))
            )
            for trial, smoothing in {*runs, (reference, True)}
        }
        for together in zip(*streams.values(), strict=True):
            results = dict(zip(streams, together, strict=True))
            exact = results[reference, True]
            flow = (
                dense_flow(last.picture.planes[0], exact.picture.planes[0])
                if last and last.shot == exact.shot
                else None
            )
            last = exact
            for run, scores in steadiness.items():
                scores.add(results[run].mask, flow)
            for trial in trials:
                counts[trial] += confusion(exact.mask, results[trial, True].mask, len(classes))
                balls[trial] += tally_ball(_ball_box(exact), _ball_box(results[trial, True]), len(exact.mask))
    return [
        Quality(
            _steady(steadiness[trial, True], classes),
            _steady(steadiness[trial, False], classes),
            Agreement(
                float(counts[trial].trace() / counts[trial].sum()),
                _number(balls[trial].f1),
                _by_class(iou(counts[trial]), classes),
            ),
        )
        for trial in trials
    ]
