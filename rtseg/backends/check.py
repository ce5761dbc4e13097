"""Compares a GPU's engine with the CPU before its first use, and keeps the verdict beside its plan."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from rtseg.backends import nvidia
from rtseg.backends.engine import Engine, Shapes
from rtseg.backends.store import cache_folder, digest
from rtseg.core import machine
from rtseg.core.errors import UsageError
from rtseg.core.files import replacing
from rtseg.network.heads import Outputs
from rtseg.network.model import Model
from rtseg.video.frame import Frame
from rtseg.video.source import Source

# The most that a map may depart from the CPU's in FP32. docs/gpus.md has what rounding alone causes.
MAX_DEPARTURE = {"fp32": 0.01, "fp16": 0.05, "int8": 0.7}
SURE_LOGIT = 4.0  # beyond it a difference changes no decision, and INT8's are large
MAX_PICTURE_LEVELS = 2.0  # the mean difference between the GPU's resized picture and the CPU's, out of 255
AGREES = "agrees with the CPU"


def rendered_frame() -> Frame:
    """One of the sample match. It has people, a ball and lines, where a source's first frame may be blank."""
    stored = np.fromfile(Path(__file__).with_name("check.jpg"), np.uint8)
    return Frame.from_rgb(np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR_RGB)))


def departure(found: np.ndarray, expected: np.ndarray) -> float:
    """The RMS difference, as a share of the map's own spread. A nearly flat map counts as spreading by one logit."""
    if found.shape != expected.shape or not np.isfinite(found).all():
        return np.inf
    found, expected = (values.clip(-SURE_LOGIT, SURE_LOGIT) for values in (found, expected))
    return float(np.sqrt(np.square(found - expected).mean()) / max(expected.std(), 1))


def _on_the_cpu(model: Model, shapes: Shapes) -> Engine:
    shapes = replace(shapes, frame_size=None, batch=1, for_latency=True)
    engine: Engine = (
        import_module("rtseg.backends.openvino").open_engine(model, shapes, "fp32")
        if find_spec("openvino")
        else import_module("rtseg.backends.cuda").TorchOnCpu(model, shapes)
    )
    return engine


def _answers(engine: Engine, frame: Frame) -> Iterator[Outputs]:
    """Calls take the engine's lanes in turn, so each gives one."""
    for _ in range(engine.concurrency):
        if engine.shapes.frame_size:
            yield engine.infer(frame)
        else:
            yield engine.run(np.stack([frame.rgb(engine.shapes.input_size)] * engine.shapes.batch))[-1]


def _compare(engine: Engine, cpu: Engine, frames: Sequence[Frame]) -> str:
    shapes, allowed = engine.shapes, MAX_DEPARTURE[engine.precision]
    for frame in frames:
        if shapes.frame_size:
            frame = replace(frame.resized(shapes.frame_size), luma_shares=shapes.luma_shares)
        answers = list(_answers(engine, frame))
        # The CPU is shown the GPU's own picture, so that the resizing's rounding does not count against the network.
        (expected,) = cpu.run(answers[0]["picture"][None])
        for found in answers:
            if (levels := cv2.absdiff(found["picture"], frame.rgb(shapes.input_size)).mean()) > MAX_PICTURE_LEVELS:
                return f"resizes a frame to a picture that is {levels:.0f} levels off the CPU's"
            for name in sorted(expected.keys() - {"picture"}):
                if (share := departure(found[name], expected[name])) > allowed:
                    return f"departs from the CPU by {share:.0%} in its {name!r} map, where {allowed:.0%} is allowed"
    return AGREES


def _verdict_path(engine: Engine, has_footage: bool) -> Path:
    """It changes with all that could change the verdict."""
    work = engine.shapes.maps, engine.shapes.batch, engine.shapes.frame_size is None, has_footage
    circumstances = engine.backend, engine.device, nvidia.driver(), machine.versions(), work
    own_code = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return cache_folder() / f"{engine.identity}.{digest(ascii(circumstances).encode(), *own_code)}.verdict"


def check(engine: Engine, model: Model, source: Source | None) -> None:
    """Raises `UsageError` if the engine disagrees with the CPU, or did so earlier."""
    path, verdict = _verdict_path(engine, source is not None), ""
    with suppress(OSError):
        verdict = path.read_text("utf-8", "replace").strip()
    if not verdict:
        frames = [rendered_frame(), *([source.opening_frame()] if source else [])]
        verdict = _compare(engine, _on_the_cpu(model, engine.shapes), frames)
        with suppress(OSError):  # with nowhere to keep it, each start checks again
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as unfinished:
                unfinished.write_text(f"{verdict}\n", "utf-8")
    if verdict != AGREES:
        raise UsageError(f"its {engine.precision} engine {verdict} (delete {path} to check again)")
