"""`rtseg build`."""

import math
import shutil
from argparse import Namespace

from rtseg.backends.check import rendered_frame
from rtseg.backends.choice import Engines
from rtseg.backends.store import plan_folders
from rtseg.cli.console import console, say
from rtseg.core.files import replacing
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.source import HeldFrames


def main(options: Namespace) -> int:
    """Opening a pipeline builds and checks every plan that a run will need."""
    video = HeldFrames([rendered_frame().resized(options.size)] * 2, "the rendered frame")
    for precision in options.precision or ["auto"]:
        with console.status("building"):
            Pipeline(video, Settings(options.model, "tensorrt", precision), engines := Engines(most_kept=math.inf))
        options.output.mkdir(parents=True, exist_ok=True)
        for name in (f"{engine.identity}.plan" for engine in engines.kept):
            cached = next(folder / name for folder in plan_folders() if (folder / name).exists())
            with replacing(options.output / name) as unfinished:
                shutil.copy(cached, unfinished)
            say(f"Wrote {options.output / name}")
    return 0
