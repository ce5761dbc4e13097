"""Real-time segmentation and tracking of soccer video."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# These dependencies report usage, or print a greeting, unless told not to before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"

from rtseg.core.classes import Label
from rtseg.core.errors import RtsegError, UsageError

if TYPE_CHECKING:
    from rtseg.core.results import FrameRecord, Team, TrackedObject
    from rtseg.pipeline.api import segment
    from rtseg.pipeline.result import Result

__version__ = "0.1.0"
__all__ = ["FrameRecord", "Label", "Result", "RtsegError", "Team", "TrackedObject", "UsageError", "segment"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `rtseg --help` does not wait for numba and FFmpeg.
    if name not in __all__:
        raise AttributeError(f"module 'rtseg' has no attribute {name!r}")
    module = {"segment": "pipeline.api", "Result": "pipeline.result"}.get(name, "core.results")
    return getattr(import_module(f"rtseg.{module}"), name)
