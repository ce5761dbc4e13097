"""Writes each result to all of a run's files."""

from collections.abc import Callable
from contextlib import ExitStack
from fractions import Fraction

from rtseg.core.errors import naming_failures
from rtseg.outputs.destinations import PICTURE_SUFFIXES, Destinations
from rtseg.outputs.masks import MaskFolder, MaskVideo
from rtseg.outputs.overlay import Overlay
from rtseg.outputs.pictures import write_picture
from rtseg.outputs.tracks import STANDARD_OUTPUT, TrackFile
from rtseg.outputs.video import OverlayVideo
from rtseg.pipeline.result import Result
from rtseg.video.source import Source


def open_writers(
    files: ExitStack, to: Destinations, source: Source, start: Fraction, overlay: Overlay, on_gpu: bool
) -> list[Callable[[Result], None]]:
    """A function for each file that takes the results in order. `files` closes them."""
    writers: list[Callable[[Result], None]] = []

    def add(name: object, write: Callable[[Result], None], close: Callable[[], None] | None = None) -> None:
        writers.append(naming_failures(name)(write))
        if close:
            files.callback(naming_failures(name)(close))

    if (path := to.overlay) and path.suffix.lower() in PICTURE_SUFFIXES:
        add(path, lambda result: write_picture(path, overlay.paint(result)))
    elif path:
        video = OverlayVideo(path, source, start, on_gpu)
        add(path, lambda result: video.write(overlay.paint(result)), video.close)
    if to.tracks:
        tracks = TrackFile(to.tracks)
        add("standard output" if to.tracks == STANDARD_OUTPUT else to.tracks, tracks.write, tracks.close)
    if to.mask_folder:
        add(to.masks, MaskFolder(to.mask_folder).write)
    elif to.masks:
        masks = MaskVideo(to.masks, source, start)
        add(to.masks, masks.write, masks.close)
    return writers
