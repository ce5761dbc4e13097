"""Writes masks losslessly, one class index a pixel."""

import re
from fractions import Fraction
from pathlib import Path

import av
import cv2

from rtseg.outputs.video import VideoFile
from rtseg.pipeline.result import Result
from rtseg.video.source import Source

_FAST_PNG = (
    cv2.IMWRITE_PNG_STRATEGY,
    cv2.IMWRITE_PNG_STRATEGY_RLE,
    cv2.IMWRITE_PNG_FILTER,
    cv2.IMWRITE_PNG_FILTER_NONE,
)


def masks_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.png") if re.fullmatch(r"\d{6,}", path.stem)]


class MaskFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)
        for earlier in masks_in(folder):  # or a longer run's masks would pass for this one's
            earlier.unlink()

    def write(self, result: Result) -> None:
        packed = cv2.imencode(".png", result.mask, _FAST_PNG)[1]
        unfinished = self._folder / ".mask.part"  # so that a killed run leaves no half-written picture
        unfinished.write_bytes(packed.tobytes())
        unfinished.replace(self._folder / f"{result.frame:06d}.png")


class MaskVideo:
    def __init__(self, path: Path, source: Source, start: Fraction) -> None:
        self._file = VideoFile(path, source, start, "ffv1", {})
        self._file.encoder.width, self._file.encoder.height = source.size
        self._file.encoder.pix_fmt = "gray"

    def write(self, result: Result) -> None:
        self._file.write(av.VideoFrame.from_ndarray(result.mask, "gray"), result.picture.time)

    def close(self) -> None:
        self._file.close()
