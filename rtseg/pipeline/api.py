"""The Python API."""

import os
from collections.abc import Generator, Sequence
from pathlib import Path

from rtseg.pipeline.result import Result
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.opening import open_source


def segment(
    source: str | os.PathLike[str],
    *,
    start_s: float = 0,
    duration_s: float | None = None,
    model: str | Path = "soccer",
    backend: str = "auto",
    precision: str = "auto",
    input_size: tuple[int, int] | None = None,
    smoothing: bool = True,
    team_a: str | None = None,
    team_b: str | None = None,
    anomalies: bool = False,
    sensitivity: float = 1.0,
    calibration: bool = True,
    pitch: str | tuple[float, float] | None = None,
    landmarks: str | os.PathLike[str] | Sequence[Sequence[float]] | None = None,
    pitch_model: str | Path = "pitch",
    tiles: bool = True,
    masks: bool = True,
    instances: bool = False,
    matte_of: str | Sequence[str] = (),
    fps: float | None = None,
    reconnect_s: float = 30,
) -> Generator[Result]:
    """Yield a `Result` for each frame of a video, folder of frames or feed, or one for a picture.

    Raises `UsageError` at once for a source, model or engine that cannot be used. The threads end
    when the generator is exhausted, closed or dropped.
    """
    segmenting = model, backend, precision, input_size, smoothing, team_a, team_b, anomalies, sensitivity
    settings = Settings(*segmenting, calibration, pitch, landmarks, pitch_model, tiles)
    matte_of = (matte_of,) if isinstance(matte_of, str) else matte_of
    opened = open_source(source, fps, reconnect_s)
    pipeline = Pipeline(opened, settings, with_masks=masks, with_instances=instances, matte_of=matte_of)
    if pipeline.source.is_live:  # or the feed would run on while the first frame compiles
        pipeline.warm_up(start_s, duration_s)
    return pipeline.results(start_s, duration_s)
