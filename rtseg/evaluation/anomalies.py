"""Scores anomaly detection by pixel, on frames with foreign objects pasted in."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.backends.choice import Engines
from rtseg.core.class_names import ground_index, is_person
from rtseg.core.errors import UsageError
from rtseg.datasets.labelled import area_of, read_rgb
from rtseg.detect.sml import sml_steps, top_logits
from rtseg.evaluation.foreign import blend_in, draw_foreign
from rtseg.evaluation.metrics.masks import ranking_scores
from rtseg.evaluation.pixels import softmax
from rtseg.pipeline.result import Result
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.frame import Frame
from rtseg.video.opening import open_source
from rtseg.video.source import HeldFrames

FRAMES = 100
OBJECTS_A_FRAME = 2
LENGTHS_AT_1080P = (40, 200)
GRID_HEIGHT = 270  # scores and labels are compared on this many rows
METHODS = ("max softmax", "max logit", "SML", "SML + boundary suppression", "SML + both steps", "rtseg")


def _images(videos: Sequence[Path], pictures: Sequence[Path]) -> Iterator[np.ndarray]:
    yield from map(read_rgb, pictures[:: 1 + len(pictures) // FRAMES])
    for source in map(open_source, videos):
        step = max(1, round((source.duration_s or 0) * source.rate * len(videos) / FRAMES))
        yield from (frame.rgb() for frame in itertools.islice(source.frames(), 0, None, step))


def free_grass(clean: Result) -> np.ndarray:
    """(n, 2) points on the ground, clear of everybody."""
    is_ground = clean.mask[::8, ::8] == ground_index(clean.classes.values())
    is_clear = cv2.erode(is_ground.view(np.uint8), np.ones((9, 9), np.uint8), borderValue=0)
    return np.argwhere(is_clear)[:, ::-1] * 8.0


def paste_controls(image: np.ndarray, clean: Result, places: np.ndarray, rng: Generator) -> None:
    """A patch of grass and a player from this very picture. They have the same seams, and are not anomalies."""
    original, (source, feet) = image.copy(), rng.choice(places, 2)
    outline = draw_foreign(int(rng.integers(100)), rng)[..., 3]
    target = places[np.abs(np.linalg.norm(places - source, axis=1) - 100).argmin()]
    grass = cv2.resize(cv2.getRectSubPix(original, (64, 64), source.tolist()), outline.shape[::-1])
    blend_in(image, np.dstack([grass, outline]), target, 64)
    people = [o for o in clean.objects if is_person(o.class_name) and min(o.w, o.h) > 8 and min(o.x, o.y) > 2]
    if people:
        person = people[rng.integers(len(people))]
        area = area_of(np.array(person.box))
        blend_in(
            image, np.dstack([original[area], (clean.mask[area] == person.label) * 255]), feet, max(person.w, person.h)
        )


def score_anomalies(
    videos: Sequence[Path], pictures: Sequence[Path], settings: Settings
) -> dict[str, dict[str, float]]:
    """AUROC, AP and FPR95 for each of `METHODS`, over all pixels of all frames."""
    engines, rng, kinds = Engines(), np.random.default_rng(0), itertools.count()
    labels, scores = [], []

    def pipeline(image: np.ndarray) -> Pipeline:
        source = HeldFrames([Frame.from_rgb(image)], "picture")
        return Pipeline(source, replace(settings, anomalies=True), engines, with_logits=True)

    for image in _images(videos, pictures):
        (clean,) = pipeline(image).results()
        if len(places := free_grass(clean)) < 100:
            continue
        paste_controls(image, clean, places, rng)
        is_foreign = np.zeros(image.shape[:2], bool)
        for centre in rng.choice(places, OBJECTS_A_FRAME):
            length = np.exp(rng.uniform(*np.log(LENGTHS_AT_1080P))) * min(image.shape[:2]) / 1080
            is_foreign |= blend_in(image, draw_foreign(next(kinds), rng), centre, length)
        compressed = np.asarray(
            cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)
        )
        run = pipeline(compressed)
        (result,) = run.results()
        assert result.logits is not None and result.anomaly_scores is not None
        steps = sml_steps(result.logits, run.model.statistics_for(run.engine.precision))[1]
        maps = (
            -softmax(result.logits.astype(np.float64)).max(2),
            -top_logits(result.logits)[0],
            *steps,
            result.anomaly_scores,
        )
        grid = round(GRID_HEIGHT * image.shape[1] / len(image)), GRID_HEIGHT
        labels.append(cv2.resize(is_foreign.view(np.uint8), grid, interpolation=cv2.INTER_NEAREST_EXACT).ravel() > 0)
        scores.append([cv2.resize(values, grid).astype(np.float32).ravel() for values in maps])
    if not labels:
        raise UsageError("no frame shows enough open ground to paste objects on")
    by_method = zip(METHODS, zip(*scores, strict=True), strict=True)
    return {method: ranking_scores(np.concatenate(labels), np.concatenate(parts)) for method, parts in by_method}
