"""Shows a benchmark as tables and as a plot."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from rich.table import Table

from rtseg.core.plots import new_figure
from rtseg.evaluation.bench.quality import Quality
from rtseg.evaluation.bench.speed import Speed
from rtseg.evaluation.bench.verdict import Measured

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _table(title: str, engines: Sequence[Measured], columns: Sequence[Mapping[str, str]]) -> Table:
    table = Table(title)
    for engine in engines:
        table.add_column(engine.name, justify="right")
    for row in dict.fromkeys(row for column in columns for row in column):
        table.add_row(row, *(column.get(row, "-") for column in columns))
    return table


def _speed_column(speed: Speed, min_fps: float) -> dict[str, str]:
    return {
        f"reaches {min_fps:g} FPS": "yes" if speed.end_to_end_fps >= min_fps else "NO",
        "end-to-end FPS": f"{speed.end_to_end_fps:.1f}",
        "inference FPS": f"{speed.inference_fps:.1f}",
        **{f"latency {rank}, ms": f"{value:.1f}" for rank, value in speed.latency_ms.items()},
        **{f"in {stage}, ms": f"{value:.1f}" for stage, value in speed.stage_ms.items()},
        "memory, MiB": f"{speed.memory_mib:.0f}",
        **({} if speed.gpu_memory_mib is None else {"GPU memory, MiB": f"{speed.gpu_memory_mib:.0f}"}),
    }


def _steady_column(quality: Quality, score: str, form: str) -> dict[str, str]:
    raw, smoothed = (
        {"all": getattr(s, score)} | getattr(s, f"{score}_by_class") for s in (quality.raw, quality.smoothed)
    )
    return {name: f"{_shown(raw.get(name), form)} / {_shown(value, form)}" for name, value in smoothed.items()}


def _agreement_column(quality: Quality) -> dict[str, str]:
    agreement = quality.agreement_with_fp32
    column = {"ball position, F1": _shown(agreement.ball_f1, ".3f"), "all pixels": f"{agreement.pixels:.3%}"}
    return column | {f"{name} IoU": f"{value:.3f}" for name, value in agreement.iou_by_class.items()}


def tables(engines: Sequence[Measured], min_fps: float) -> Iterator[Table]:
    yield _table("speed", engines, [_speed_column(engine.speed, min_fps) for engine in engines])
    yield _table("agreement with FP32", engines, [_agreement_column(engine.quality) for engine in engines])
    yield _table("stability, raw / smoothed", engines, [_steady_column(e.quality, "stability", ".3f") for e in engines])
    yield _table("flicker, raw / smoothed", engines, [_steady_column(e.quality, "flicker", ".2%") for e in engines])


def write_plot(path: Path, engines: Sequence[Measured], min_fps: float) -> None:
    with new_figure(path, 15, 4.8) as figure:
        _draw(figure, engines, min_fps)


def _draw(figure: "Figure", engines: Sequence[Measured], min_fps: float) -> None:
    panels = {
        "Frames a second": [
            {"end to end": e.speed.end_to_end_fps, "inference": e.speed.inference_fps} for e in engines
        ],
        "Stability, smoothed (lines: raw)": [e.quality.smoothed.stability_by_class for e in engines],
        "IoU with FP32": [e.quality.agreement_with_fp32.iou_by_class for e in engines],
    }
    all_axes = speed, stability, _ = figure.subplots(1, 3, width_ratios=(2, 3, 3))
    width = 0.8 / len(engines)
    for axes, (title, series) in zip(all_axes, panels.items(), strict=True):
        names = list(dict.fromkeys(name for values in series for name in values))
        for index, (engine, values) in enumerate(zip(engines, series, strict=True)):
            places = np.arange(len(names)) - 0.4 + (index + 0.5) * width
            bars = axes.bar(places, [values.get(name, np.nan) for name in names], width, label=engine.name)
            if axes is speed:
                axes.bar_label(bars, fmt="%.0f")
            elif axes is stability:
                raw = [engine.quality.raw.stability_by_class.get(name, np.nan) for name in names]
                axes.hlines(raw, places - width / 2, places + width / 2, color="black")
        axes.set_xticks(range(len(names)), names, rotation=35, ha="right")
        axes.set_title(title)
    speed.axhline(min_fps, color="black", linestyle="--", label=f"{min_fps:g} FPS")
    figure.legend(*speed.get_legend_handles_labels(), loc="outside upper center", ncols=len(engines) + 1)
