"""Opens whatever a user names as a source."""

import os
from fractions import Fraction
from pathlib import Path

from rtseg.core.errors import UsageError
from rtseg.video.address import parse_address
from rtseg.video.file import FileSource
from rtseg.video.live import LiveSource
from rtseg.video.sequence import SequenceSource
from rtseg.video.source import MAX_RATE, Source


def open_source(source: str | os.PathLike[str], fps: float | None = None, reconnect_s: float = 30) -> Source:
    """Only text can name a feed; a `Path` is always a file or folder."""
    if isinstance(source, str) and (address := parse_address(source)):
        return LiveSource(address, reconnect_s)
    if fps is not None and not 0 < fps < MAX_RATE:
        raise UsageError(f"a folder's frame rate must lie between 0 and {MAX_RATE}, not {fps}")
    if os.path.isdir(source):
        return SequenceSource(Path(source), Fraction(fps).limit_denominator(1001) if fps else None)
    return FileSource(Path(source))
