"""Opens FFmpeg's containers."""

import warnings
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from rtseg.video import nvidia


def open_input(target: Any, form: str | None, options: dict[str, str], **settings: Any) -> InputContainer:
    """`target` is a URL or an open file, and `settings` go to `av.open`."""
    # Options are given before the format is known, so some go unused. `catch_warnings` is not safe among threads.
    warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)
    return av.open(target, "r", form, container_options=options, **settings)


def open_file(path: Path, on_gpu: bool = False, from_byte: int = 0) -> InputContainer:
    """Only MPEG-TS can be opened `from_byte` on."""
    decoder = nvidia.decoder() if on_gpu and nvidia.can_decode() else None
    # Without the prefix and the option, FFmpeg reads ":" as a protocol and "%d" as a pattern.
    options = {"pattern_type": "none", "skip_initial_bytes": str(from_byte)}
    return open_input(f"file:{path}", "mpegts" if from_byte else None, options, hwaccel=decoder)
