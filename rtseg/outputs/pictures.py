"""Writes single pictures."""

from collections.abc import Callable
from pathlib import Path

import cv2

from rtseg.core.files import replacing
from rtseg.outputs.writer import Writer
from rtseg.pipeline.result import Result
from rtseg.video.frame import Frame


def write_picture(path: Path, frame: Frame) -> None:
    with replacing(path) as unfinished:
        unfinished.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2BGR))[1].tobytes())


class OverlayPicture(Writer):
    def __init__(self, path: Path, paint: Callable[[Result], Frame]) -> None:
        self._path, self._paint = path, paint

    def write(self, result: Result) -> None:
        write_picture(self._path, self._paint(result))
