"""`rtseg doctor`."""

from argparse import Namespace

from rtseg import __version__
from rtseg.backends.choice import BACKENDS, offer, open_engine
from rtseg.backends.engine import Shapes
from rtseg.cli.console import say
from rtseg.core import machine
from rtseg.network.model import load_model
from rtseg.video import nvidia

FULL_HD = (1920, 1080)


def main(options: Namespace) -> int:
    say(f"rtseg {__version__}", "bold")
    for name, value in (machine.hardware() | machine.versions()).items():
        say(f"  {name}: {value or 'not installed'}")
    say("Backends, fastest first", "bold")
    for backend in BACKENDS:
        say(f"  {backend}: {', '.join(offer(backend).precisions) or offer(backend).obstacle}")
    say("Video on the GPU", "bold")
    for name, opens in (("NVDEC", nvidia.can_decode()), ("NVENC", nvidia.can_encode(FULL_HD))):
        say(f"  {name}: {'opens, and is used with a GPU backend' if opens else 'does not open; the CPU does its work'}")
    model = load_model(options.model)
    engine = open_engine(model, Shapes(model.input_size_for(FULL_HD), frame_size=FULL_HD), "auto", "auto")
    say(f"rtseg run will use {engine.backend} {engine.precision} on {engine.device}: the fastest that starts.", "bold")
    return 0
