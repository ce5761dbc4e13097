"""Writes a training's history as a table and a plot."""

import csv
from collections.abc import Sequence
from pathlib import Path

from rtseg.core.files import replacing
from rtseg.core.plots import new_figure
from rtseg.training.loop import Record


def write_curves(folder: Path, history: list[Record], loss_names: Sequence[str]) -> None:
    columns = list(dict.fromkeys(name for record in history for name in record))
    with replacing(folder / "history.csv") as path, path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(history)
    panels = {"Training loss": loss_names, "Validation IoU": [name for name in columns if "iou" in name]}
    panels = {title: names for title, names in panels.items() if names}
    with new_figure(folder / "curves.png", 6.5 * len(panels), 4.5) as figure:
        for axes, (title, names) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
            for name in names:
                points = [(record["step"], record[name]) for record in history if name in record]
                style = {"color": "black", "linewidth": 2.5} if name == "val_miou" else {}
                axes.plot(*zip(*points, strict=True), ".-", label=name.removeprefix("iou "), **style)
            axes.set(title=title, xlabel="step")
            axes.legend(fontsize="small")
