"""Opens a video or picture with PyAV and decodes it."""

import itertools
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Colorspace, VideoReformatter

from rtseg.errors import RtsegError, UsageError
from rtseg.video import nvidia
from rtseg.video.frame import BT601, BT709, BT2020, Frame

MIN_SIDE, MAX_SIDE = 16, 8192
DEFAULT_RATE = Fraction(25)
# FFmpeg will draw a text file as a video.
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}
# FFmpeg's numbers for colour matrices and ranges.
_MATRIX_709, _MATRIX_601, _FULL_RANGE = 1, 6, 2
_LUMA_SHARES = {_MATRIX_709: BT709, 5: BT601, _MATRIX_601: BT601, 9: BT2020, 10: BT2020}


@dataclass(frozen=True)
class ColourTags:
    matrix: int
    primaries: int
    transfer: int


def open_file(path: Path, on_gpu: bool = False) -> InputContainer:
    # Without the prefix and the option, FFmpeg reads ":" as a protocol and "%d" as a pattern.
    return av.open(
        f"file:{path}",
        container_options={"pattern_type": "none"},
        metadata_errors="replace",
        hwaccel=nvidia.decoder() if on_gpu and nvidia.can_decode() else None,
    )


def plane_arrays(picture: av.VideoFrame) -> list[np.ndarray]:
    """Views of an 8-bit planar picture's memory."""
    return [np.ndarray((p.height, p.width), np.uint8, p, strides=(p.line_size, 1)) for p in picture.planes]  # type: ignore[arg-type]


def _video_stream(container: InputContainer) -> av.VideoStream:
    for stream in container.streams.video:
        is_cover = stream.disposition & av.stream.Disposition.attached_pic
        if not is_cover and stream.codec_context and stream.codec_context.name not in _TEXT_CODECS:
            return stream
    raise ValueError("no video stream")


class Source:
    """A file that is known to decode. Raises `UsageError` if it does not."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise UsageError(f"{path}: no such file")
        if not path.is_file():
            raise UsageError(f"{path}: not a file; name a video or a picture")
        if path.stat().st_size == 0:
            raise UsageError(f"{path}: the file is empty")
        try:
            with open_file(path) as container:
                self._probe(container)
        except PermissionError:
            raise UsageError(f"{path}: no permission to read it") from None
        except (av.FFmpegError, ValueError):
            raise UsageError(f"{path}: not a video or picture that can be decoded") from None

    def _probe(self, container: InputContainer) -> None:
        stream = _video_stream(container)
        self._check_size(stream.codec_context.width or MIN_SIDE, stream.codec_context.height or MIN_SIDE)
        first, *others = itertools.islice(container.decode(stream), 2)
        self._check_size(first.width, first.height)
        self.is_picture = not others and ("image2" in container.format.name or "_pipe" in container.format.name)
        self.rate = stream.guessed_rate or stream.average_rate or DEFAULT_RATE
        self.time_base = stream.time_base or 1 / self.rate
        self.origin = (first.pts or 0) * self.time_base  # the container's clock at the first frame
        length = stream.duration * self.time_base if stream.duration else (container.duration or 0) / av.time_base
        self.duration_s = float(length) or None
        self._quarter_turns = round(first.rotation / 90) % 4
        self._stored_size = (round(first.width * (stream.sample_aspect_ratio or 1)), first.height)
        self.size = (self._stored_size[1], self._stored_size[0]) if self._quarter_turns % 2 else self._stored_size
        self._is_rgb = first.format.is_rgb or first.format.has_palette
        self.tags = ColourTags(
            _MATRIX_709 if self._is_rgb else first.colorspace, first.color_primaries, first.color_trc
        )
        # Players take untagged HD for BT.709.
        self.luma_shares = _LUMA_SHARES.get(self.tags.matrix, BT709 if max(self.size) >= 1280 else BT601)

    def _check_size(self, width: int, height: int) -> None:
        if not MIN_SIDE <= min(width, height) <= max(width, height) <= MAX_SIDE:
            raise UsageError(f"{self.path}: {width}x{height} is outside {MIN_SIDE} to {MAX_SIDE} pixels a side")

    def frames(
        self, start_s: float = 0, duration_s: float | None = None, on_gpu: bool = False
    ) -> Generator[Frame, None, None]:
        """The frames shown from `start_s` on, numbered and timed from the source's start."""
        # The margin keeps a frame whose time was rounded when it was written down.
        start = Fraction(start_s) - Fraction(1, 2000)
        end = None if duration_s is None else start + Fraction(duration_s)
        reformatter = VideoReformatter()
        time = -1 / self.rate
        try:
            with open_file(self.path, on_gpu and not self.is_picture) as container:
                stream = _video_stream(container)
                stream.codec_context.thread_type = "AUTO"
                packets, index = self._skip(container.demux(stream), (start + self.origin) / self.time_base)
                counted = index > 0
                for picture in (picture for packet in packets for picture in packet.decode()):
                    stamp = None if picture.pts is None else picture.pts * self.time_base - self.origin
                    time = stamp if stamp is not None and stamp > time else time + 1 / self.rate
                    if end is not None and time >= end:
                        return
                    if time >= start:
                        yield self._displayed(picture, reformatter, index, time)
                    index += time >= start or not counted
        except av.FFmpegError as error:
            raise RtsegError(
                f"{self.path}: cannot be decoded after {max(0, float(time)):.2f} s ({error.strerror})"
            ) from None

    @staticmethod
    def _skip(packets: Iterator[av.Packet], start_pts: Fraction) -> tuple[Iterator[av.Packet], int]:
        """Packets from the last keyframe before the start, and how many frames come before the start.

        Counting packets, where a seek would estimate, keeps frame numbers exact at a variable rate.
        """
        held: list[av.Packet] = []
        earlier = 0
        for packet in packets:
            if packet.pts is None:
                held.append(packet)
                break
            if packet.is_keyframe and packet.pts <= start_pts:
                held.clear()
            held.append(packet)
            earlier += packet.pts < start_pts and not packet.is_discard
            if packet.dts is not None and packet.dts > start_pts:
                break
        return itertools.chain(held, packets), earlier

    def _displayed(self, picture: av.VideoFrame, reformatter: VideoReformatter, index: int, time: Fraction) -> Frame:
        is_ready = picture.format.name == "yuv420p" and picture.color_range != _FULL_RANGE
        if not is_ready or (picture.width, picture.height) != self._stored_size:
            picture = reformatter.reformat(
                picture,
                *self._stored_size,
                "yuv420p",
                dst_colorspace=Colorspace.ITU709 if self._is_rgb else None,
                src_color_range="JPEG" if self._is_rgb or picture.color_range == _FULL_RANGE else "MPEG",
                dst_color_range="MPEG",
            )
        y, u, v = plane_arrays(picture)
        if self._quarter_turns:
            y, u, v = (np.ascontiguousarray(np.rot90(plane, self._quarter_turns)) for plane in (y, u, v))
        return Frame(index, time, (y, u, v), self.luma_shares)
