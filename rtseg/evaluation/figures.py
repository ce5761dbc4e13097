"""Draws a set's scores: the confusion matrix, PR curves, the worst frames and missed objects."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rtseg.core.plots import new_figure
from rtseg.evaluation.metrics.masks import precision_recall
from rtseg.evaluation.pixels import PixelScorer
from rtseg.evaluation.scores import Scores

KINDS = ("confusion", "pr", "worst", "missed")


def _confusion(path: Path, pixels: PixelScorer) -> None:
    counts = pixels.confusion[:-1] if pixels.confusion[:, -1].any() else pixels.confusion[:-1, :-1]
    shares, names = counts / np.maximum(counts.sum(1, keepdims=True), 1), [*pixels.classes, "other"]
    side = min(30, 3 + 0.55 * len(counts))
    with new_figure(path, side, side) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(shares >= 0.005):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, f"{100 * shares[row, column]:.0f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(counts.shape[1]), names[: counts.shape[1]], rotation=45, ha="right")
        axes.set_yticks(range(len(counts)), pixels.classes)
        axes.set(title="Percent of each labelled class", xlabel="predicted", ylabel="labelled")


def _curves(path: Path, scores: Scores) -> None:
    panels = {
        "Objects, at box IoU 0.5": {n: (p, np.linspace(0, 1, len(p))) for n, p in scores.precision_curves.items()}
    }
    if pixels := scores.pixels:
        by_class = zip(pixels.classes, pixels.score_counts, strict=True)
        panels["Pixels"] = {name: precision_recall(counts) for name, counts in by_class if counts[1].any()}  # type: ignore[misc]
    if not (panels := {title: curves for title, curves in panels.items() if curves}):
        return
    with new_figure(path, 6 * len(panels), 5) as figure:
        for axes, (title, curves) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
        ):
            for name, (precision, recall) in curves.items():
                axes.plot(recall[recall > 0], np.array(precision)[recall > 0], label=name)
            axes.set(title=title, xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
            axes.legend(fontsize="small", loc="lower left")


def _sheet(
    path: Path, title: str, pictures: Sequence[tuple[str, np.ndarray]], across: int, cell: tuple[float, float]
) -> None:
    rows = -(-len(pictures) // across)
    with new_figure(path, across * cell[0], rows * cell[1] + 0.4) as figure:
        figure.suptitle(title)
        for place, (caption, image) in enumerate(pictures, 1):
            axes = figure.add_subplot(rows, across, place)
            axes.imshow(image)
            axes.set_title(caption, fontsize="small")
            axes.axis("off")


def write_figures(folder: Path, name: str, scores: Scores) -> None:
    confusion, curves, worst, missed = (folder / f"{name}.{kind}.png" for kind in KINDS)
    if scores.pixels:
        _confusion(confusion, scores.pixels)
    _curves(curves, scores)
    gallery = scores.gallery
    if gallery.worst:
        title = "Worst frames. Magenta: wrong pixels. Red: missed objects. Cyan: found objects."
        _sheet(worst, title, [(f"{frame}: {score:.3f}", image) for score, frame, image in gallery.worst], 2, (8, 4.9))
    if gallery.missed:
        _sheet(missed, f"{len(gallery.missed)} of {gallery.missed_count} missed objects", gallery.missed, 8, (1.9, 2.1))
