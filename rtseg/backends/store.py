"""Where plans and verdicts are kept, and what they are called."""

import hashlib
import os
import re
from pathlib import Path

from platformdirs import user_cache_path

from rtseg.backends.engine import Shapes
from rtseg.network.model import Model


def cache_folder() -> Path:
    return user_cache_path("rtseg") / "engines"


def plan_folders() -> list[Path]:
    """Where plans are looked for. New ones go to the last. A plan is code, so the working folder is not searched."""
    named = os.environ.get("RTSEG_ENGINES")
    return [*([Path(named)] if named else []), cache_folder()]


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def engine_name(model: Model, precision: str, shapes: Shapes, *made_from: bytes) -> str:
    width, height = shapes.input_size
    return re.sub(r"[^\w-]", "_", f"{model.name}-{precision}-{width}x{height}-{digest(*made_from)}")
