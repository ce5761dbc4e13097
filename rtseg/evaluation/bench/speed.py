"""Times one engine."""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil

from rtseg.pipeline.letterbox import cut_out
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.opening import open_source

HELD_FRAMES = 8
TIMING_S = 1.5
MIN_CALLS = 100  # fewer have no 99th percentile
MEBIBYTE = 2**20


@dataclass(frozen=True)
class Trial:
    """One engine on one stretch of a clip."""

    path: Path
    start_s: float
    duration_s: float
    model: str
    backend: str
    precision: str

    def open(self, smoothing: bool = True) -> Pipeline:
        return Pipeline(open_source(self.path), Settings(self.model, self.backend, self.precision, smoothing=smoothing))


@dataclass(frozen=True)
class Speed:
    device: str
    frames: int
    inference_fps: float
    end_to_end_fps: float
    latency_ms: dict[str, float]
    stage_ms: dict[str, float]
    memory_mib: float
    gpu_memory_mib: float | None


def _gpu_bytes_used() -> int:
    free, total = import_module("torch").cuda.mem_get_info()
    return int(total - free)


def time_pipeline(
    pipeline: Pipeline, start_s: float, duration_s: float, on_frame: Callable[[], None] = lambda: None
) -> tuple[int, float]:
    """The frames in that stretch, and how many a second go from decoding to results once all is warm."""
    pipeline.warm_up(start_s, duration_s)
    frames, started = 0, time.perf_counter()
    for _ in pipeline.results(start_s, duration_s):
        frames += 1
        on_frame()
    return frames, frames / (time.perf_counter() - started)


def measure_speed(trial: Trial) -> Speed:
    """Run this in a process of its own, or another engine's memory counts as this one's."""
    gpu_before = None if trial.backend == "openvino" else _gpu_bytes_used()
    pipeline, process = trial.open(), psutil.Process()
    memory: list[int] = []
    frames, end_to_end_fps = time_pipeline(
        pipeline, trial.start_s, trial.duration_s, lambda: memory.append(process.memory_info().rss)
    )

    engine = pipeline.engine
    latencies: list[float] = []
    with closing(pipeline.source.frames(trial.start_s)) as decoded:
        area = pipeline.source.picture_area
        held = itertools.cycle([cut_out(frame, area)[0] for frame in itertools.islice(decoded, HELD_FRAMES)])
    engine.infer(next(held))
    deadline = time.perf_counter() + TIMING_S
    while (started := time.perf_counter()) < deadline or len(latencies) < MIN_CALLS:
        engine.infer(next(held))
        latencies.append(1000 * (time.perf_counter() - started))

    def keep_busy(share: int) -> None:
        for frame in itertools.islice(held, share):
            engine.infer(frame)

    with ThreadPoolExecutor(engine.concurrency) as pool:
        list(pool.map(keep_busy, [2] * engine.concurrency))
        started = time.perf_counter()
        list(pool.map(keep_busy, [len(latencies) // 2] * engine.concurrency))
        inference_fps = len(latencies) // 2 * engine.concurrency / (time.perf_counter() - started)
    return Speed(
        engine.device,
        frames,
        inference_fps,
        end_to_end_fps,
        {f"p{rank}": float(np.percentile(latencies, rank)) for rank in (50, 95, 99)},
        {stage: 1000 * seconds / frames for stage, seconds in pipeline.stopwatch.seconds.items()},
        max(memory) / MEBIBYTE,
        None if gpu_before is None else (_gpu_bytes_used() - gpu_before) / MEBIBYTE,
    )
