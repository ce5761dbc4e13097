"""Writes one 8-bit picture a frame, such as the mask of classes, losslessly."""

import re
from collections import deque
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from rtseg.core.files import replacing
from rtseg.outputs.video import VideoFile
from rtseg.outputs.writer import REWIND_FRAMES, Writer
from rtseg.pipeline.result import Result
from rtseg.video.source import Source

MASK_VIDEO_SUFFIX = ".mkv"
MaskOf = Callable[[Result], np.ndarray]  # gives (height, width) uint8
_FAST_PNG = (
    cv2.IMWRITE_PNG_STRATEGY,
    cv2.IMWRITE_PNG_STRATEGY_RLE,
    cv2.IMWRITE_PNG_FILTER,
    cv2.IMWRITE_PNG_FILTER_NONE,
)


def has_mask_name(path: Path) -> bool:
    return bool(re.fullmatch(r"\d{6,}\.png", path.name))


def masks_in(folder: Path) -> list[Path]:
    return list(filter(has_mask_name, folder.glob("*.png")))


class MaskFolder(Writer):
    def __init__(self, folder: Path, mask_of: MaskOf) -> None:
        self._folder, self._mask_of, self._frames = folder, mask_of, 0
        self._latest: deque[Path] = deque(maxlen=REWIND_FRAMES + 1)
        folder.mkdir(exist_ok=True)

    def write(self, result: Result) -> None:
        path = self._folder / f"{result.frame:06d}.png"
        with replacing(path) as unfinished:
            unfinished.write_bytes(cv2.imencode(".png", self._mask_of(result), _FAST_PNG)[1].tobytes())
        self._frames += 1
        self._latest.append(path)

    def keep_only(self, frames: int) -> None:
        for _ in range(self._frames - frames):
            self._latest.pop().unlink(missing_ok=True)


class MaskVideo(Writer):
    def __init__(self, path: Path, source: Source, start: Fraction, mask_of: MaskOf) -> None:
        self._file, self._mask_of = VideoFile(path, source, start, "ffv1", {}), mask_of
        self._file.encoder.width, self._file.encoder.height = source.size
        self._file.encoder.pix_fmt = "gray"

    def write(self, result: Result) -> None:
        self._file.write(av.VideoFrame.from_ndarray(self._mask_of(result), "gray"), result.picture.time)

    def close(self) -> None:
        self._file.close()

    def frames_held(self, frames_written: int) -> int:
        return self._file.count_frames()


def open_masks(path: Path, source: Source, start: Fraction, mask_of: MaskOf) -> Writer:
    is_video = path.suffix.lower() == MASK_VIDEO_SUFFIX
    return MaskVideo(path, source, start, mask_of) if is_video else MaskFolder(path, mask_of)
