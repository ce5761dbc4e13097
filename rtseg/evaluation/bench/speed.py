"""Times one engine, and records what it finds."""

import itertools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil

from rtseg.backends.choice import Engines, choices
from rtseg.backends.engine import Engine
from rtseg.evaluation.bench.recording import Recorded, Recording
from rtseg.pipeline.result import Result
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.frame import Frame
from rtseg.video.opening import open_source

HELD_FRAMES = 8
LATENCY_S, MIN_CALLS = 0.8, 20  # at least
BUSY_S = 0.5
# Optical flow costs several times what the pipeline does, so stability is measured on the stretch's beginning.
STEADY_SHARE, MIN_STEADY_FRAMES = 1 / 3, 40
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

    def open(self, engines: Engines | None = None, smoothing: bool = True) -> Pipeline:
        settings = Settings(self.model, self.backend, self.precision, smoothing=smoothing)
        return Pipeline(open_source(self.path), settings, engines)

    def record(self, pipeline: Pipeline, most_frames: int | None = None) -> list[Recorded]:
        with closing(pipeline.results(self.start_s, self.duration_s)) as results:
            return [Recorded.of(result) for result in itertools.islice(results, most_frames)]


@dataclass(frozen=True)
class Speed:
    backend: str  # the one that ran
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
    pipeline: Pipeline, start_s: float, duration_s: float, on_frame: Callable[[Result], None] = lambda _: None
) -> tuple[int, float]:
    """The frames in that stretch, and how many a second go from decoding to results once all is warm."""
    pipeline.warm_up(start_s, duration_s)
    frames, started = 0, time.perf_counter()
    for result in pipeline.results(start_s, duration_s):
        frames += 1
        on_frame(result)
    return frames, frames / (time.perf_counter() - started)


def _call_times_ms(engine: Engine, frames: Sequence[Frame], seconds: float, fewest: int = 1) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (started := time.perf_counter()) < deadline or len(times) < fewest:
        engine.infer(frames[len(times) % len(frames)])
        times.append(1000 * (time.perf_counter() - started))
    return times


def _inference_fps(engine: Engine, frames: Sequence[Frame]) -> float:
    def keep_busy(_: int) -> float:
        engine.infer(frames[0])  # a thread's first call allocates
        return 1000 / float(np.mean(_call_times_ms(engine, frames, BUSY_S)))

    with ThreadPoolExecutor(engine.concurrency) as pool:
        return sum(pool.map(keep_busy, range(engine.concurrency)))


def record_untimed(trial: Trial) -> list[Recorded]:
    return trial.record(trial.open())


def run_trial(trial: Trial) -> tuple[Speed, Recording]:
    """Run this in a process of its own, or another engine's memory counts as this one's."""
    tries_gpu = choices(trial.backend, trial.precision)[0].backend != "openvino"
    gpu_before = _gpu_bytes_used() if tries_gpu else 0
    # This pass comes first, so that whatever only later frames need is compiled before the timing.
    rough = trial.open(engines := Engines(), smoothing=False)
    seconds = min(trial.duration_s, (rough.source.duration_s or np.inf) - trial.start_s)
    raw = trial.record(rough, max(MIN_STEADY_FRAMES, round(STEADY_SHARE * seconds * rough.source.rate)))
    del rough
    pipeline, process = trial.open(engines), psutil.Process()
    memory: list[int] = []
    smoothed: list[Recorded] = []

    def keep(result: Result) -> None:
        smoothed.append(Recorded.of(result))
        memory.append(process.memory_info().rss)

    frames, end_to_end_fps = time_pipeline(pipeline, trial.start_s, trial.duration_s, keep)
    engine = pipeline.engine
    with closing(pipeline.source.frames(trial.start_s)) as decoded:
        held = [
            frame.resized(engine.shapes.frame_size or frame.size) for frame in itertools.islice(decoded, HELD_FRAMES)
        ]
    engine.infer(held[0])
    latencies = _call_times_ms(engine, held, LATENCY_S, MIN_CALLS)
    speed = Speed(
        engine.backend,
        engine.device,
        frames,
        _inference_fps(engine, held),
        end_to_end_fps,
        {f"p{rank}": float(np.percentile(latencies, rank)) for rank in (50, 95, 99)},
        {stage: 1000 * seconds / frames for stage, seconds in pipeline.stopwatch.seconds.items()},
        max(memory) / MEBIBYTE,
        (_gpu_bytes_used() - gpu_before) / MEBIBYTE if pipeline.on_gpu else None,
    )
    return speed, Recording(smoothed, raw)
