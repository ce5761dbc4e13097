"""Writes each result to all of a run's files."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from fractions import Fraction

from rtseg.outputs.destinations import PICTURE_SUFFIXES, Destinations
from rtseg.outputs.masks import MaskFolder, MaskVideo
from rtseg.outputs.overlay import Overlay
from rtseg.outputs.pictures import write_picture
from rtseg.outputs.tracks import TrackFile
from rtseg.outputs.video import OverlayVideo
from rtseg.results import Result
from rtseg.video.source import Source


def open_writers(
    files: ExitStack, to: Destinations, source: Source, start: Fraction, overlay: Overlay, on_gpu: bool
) -> list[Callable[[Result], None]]:
    """A function for each file that takes the results in order. `files` closes them."""
    writers: list[Callable[[Result], None]] = []
    if (path := to.overlay) and path.suffix.lower() in PICTURE_SUFFIXES:
        writers.append(lambda result: write_picture(path, overlay.paint(result)))
    elif path:
        video = files.enter_context(closing(OverlayVideo(path, source, start, on_gpu)))
        writers.append(lambda result: video.write(overlay.paint(result)))
    if to.tracks:
        writers.append(files.enter_context(closing(TrackFile(to.tracks))).write)
    if to.mask_folder:
        writers.append(MaskFolder(to.mask_folder).write)
    elif to.masks:
        writers.append(files.enter_context(closing(MaskVideo(to.masks, source, start))).write)
    return writers
