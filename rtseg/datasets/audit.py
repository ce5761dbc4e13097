"""Sums up a dataset: its classes, its duplicates, and how fairly a split shares them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rtseg.core.plots import new_figure
from rtseg.datasets.census import Census
from rtseg.datasets.labelled import SPLITS, Dataset
from rtseg.datasets.split import SHARES

MEASURES = ("instances", "pixel_share", "images")


def _by_class(classes: Sequence[str], census: Census, rows: np.ndarray) -> dict[str, dict[str, float]]:
    """`pixel_share` is of all pixels of all pictures."""
    instances, areas, images = np.split(census.measures[rows].sum(0), 3)
    columns = zip(classes, instances.tolist(), (areas / census.pixels.sum()).tolist(), images.tolist(), strict=True)
    return {name: dict(zip(MEASURES, values, strict=True)) for name, *values in columns}


def audit(dataset: Dataset, census: Census, split: Sequence[str | None]) -> dict[str, Any]:
    names = np.array([dataset.name_of(picture) for picture in dataset.pictures])
    copies = defaultdict(list)
    for name, digest in zip(names.tolist(), census.digests, strict=True):
        copies[digest].append(name)
    own = [picture.split for picture in dataset.pictures]
    leaks = [pair for pair in census.near_pairs.tolist() if own[pair[0]] != own[pair[1]] and all(own[n] for n in pair)]
    held_out = np.array([part in ("val", "test") for part in own])
    seen = held_out & np.isin(census.shots, census.shots[[part == "train" for part in own]])
    rows = {part: np.array(split) == part for part in SPLITS}
    return {
        "dataset": str(dataset.folder),
        "format": dataset.format,
        "pictures": len(names),
        "classes": _by_class(dataset.classes, census, np.ones(len(names), bool)),
        "exact_duplicates": [group for group in copies.values() if len(group) > 1],
        "near_duplicates": names[np.unique(census.near_pairs)].tolist(),
        "leaks": [names[pair].tolist() for pair in leaks],
        "shots": int(census.shots.max()) + 1,
        "held_out_of_trained_shots": names[seen].tolist(),
        "split": {part: names[chosen].tolist() for part, chosen in rows.items()},
        "split_classes": {part: _by_class(dataset.classes, census, chosen) for part, chosen in rows.items()},
    }


def write_plot(path: Path, found: dict[str, Any]) -> None:
    names = list(found["classes"])
    with new_figure(path, 14, 3 + 0.5 * len(names)) as figure:
        for (totals, shares), measure in zip(figure.subplots(2, 3, sharey=True).T, MEASURES, strict=True):
            whole = np.array([found["classes"][name][measure] for name in names])
            bars = totals.barh(range(len(names)), whole, color="grey")
            totals.bar_label(bars, fmt="{:.2%}" if measure == "pixel_share" else "{:.0f}", padding=2)
            totals.set(title=measure.replace("_", " "), xmargin=0.15, yticks=range(len(names)), yticklabels=names)
            left = np.zeros(len(names))
            for part, by_class in found["split_classes"].items():
                share = np.array([by_class[name][measure] for name in names]) / np.maximum(whole, 1e-12)
                shares.barh(range(len(names)), share, left=left, label=f"{part} ({len(found['split'][part])})")
                left += share
            for edge in np.cumsum(SHARES[:2]):
                shares.axvline(edge, color="black", linestyle="--")
            shares.set_title("share in the searched split")
        totals.invert_yaxis()
        figure.legend(*shares.get_legend_handles_labels(), loc="outside lower center", ncols=3)
