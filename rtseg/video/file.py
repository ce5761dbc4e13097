"""A video or picture in a file."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from rtseg.core.errors import RtsegError, UsageError
from rtseg.core.threads import codec_threads
from rtseg.video import bars, nvidia
from rtseg.video.containers import open_file
from rtseg.video.decode import MAX_BAD_RUN, decode
from rtseg.video.display import MIN_SIDE, Display, check_size
from rtseg.video.frame import Frame
from rtseg.video.numbering import NumberedPicture, Numbering
from rtseg.video.packets import Splicer, demuxed, video_packets
from rtseg.video.parts import latecomers, parts
from rtseg.video.source import Faults, Source, time_range
from rtseg.video.streams import (
    announce_choice,
    as_fraction,
    frame_rate,
    is_heif,
    is_tiled,
    sound_stream,
    time_base,
    video_stream,
)
from rtseg.video.tiled import read_tiled

BAR_SAMPLES = (0.2, 0.5, 0.8)  # shares of the duration
_INDEXED_SUFFIXES = (".mp4", ".mov", ".m4v")


def _from_keyframe_before(packets: Iterator[av.Packet], start_pts: float) -> Iterator[av.Packet]:
    """Reading the earlier packets, where a seek would jump them, lets each be counted."""
    held: list[av.Packet] = []
    for packet in packets:
        if packet.is_keyframe and packet.pts is not None and packet.pts <= start_pts:
            held.clear()
        held.append(packet)
        if packet.pts is None or (packet.dts is not None and packet.dts > start_pts):
            break
    return itertools.chain(held, packets)


class FileSource(Source):
    """A file that is known to decode. Raises `UsageError` if it does not."""

    path: Path
    _joined_tiles: Frame | None = None

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.stem, self.faults = path, str(path), path.stem, Faults()
        if not path.exists():
            raise UsageError(f"{path}: no such file")
        if not path.is_file():
            raise UsageError(f"{path}: not a file; to read a pipe, name - and send it to standard input")
        if path.stat().st_size == 0:
            raise UsageError(f"{path}: the file is empty")
        try:
            with open_file(path) as container:
                if is_tiled(container):
                    self._join_tiles()
                else:
                    self._probe(container)
        except PermissionError:
            raise UsageError(f"{path}: no permission to read it") from None
        except (av.FFmpegError, ValueError):
            is_indexed = path.suffix.lower() in _INDEXED_SUFFIXES
            hint = "; a recording cut off before its index has no frames that can be found" if is_indexed else ""
            raise UsageError(f"{path}: not a video or picture that can be decoded{hint}") from None

    def _join_tiles(self) -> None:
        picture = read_tiled(self.path)
        planes = Display(self, picture, None).planes(picture, VideoReformatter())
        self._joined_tiles = Frame(0, Fraction(0), planes, self.luma_shares)
        self.is_picture, self.picture_area = True, bars.picture_area(planes[0])

    def _probe(self, container: InputContainer) -> None:
        late = latecomers(self.path, container)
        stream = video_stream(container, late)
        check_size(self.name, stream.codec_context.width or MIN_SIDE, stream.codec_context.height or MIN_SIDE)
        packets = (read.packet for read in video_packets(demuxed(container), stream, Faults()))
        first, *others = itertools.islice(decode(packets, stream, Faults()), 2)
        announce_choice(self.name, stream, late)
        is_picture_format = "image2" in container.format.name or "_pipe" in container.format.name or is_heif(container)
        self.is_picture, self.has_sound = is_picture_format and not others, sound_stream(container, late) is not None
        self.rate, self.time_base, self._first_pts = frame_rate(stream), time_base(stream), first.pts
        self.origin = (first.pts or 0) * self.time_base
        length = stream.duration * self.time_base if stream.duration else (container.duration or 0) / av.time_base
        self.duration_s = float(length) or None
        self._display, reformatter = Display(self, first, as_fraction(stream.sample_aspect_ratio)), VideoReformatter()
        brightest = self._display.planes(first, reformatter)[0]
        # Bars in the first frame may be a title card's, and a black frame hides them.
        if not self.is_picture and (bars.picture_area(brightest) or np.median(brightest[::8, ::8]) <= bars.BLACK):
            for share in BAR_SAMPLES:
                with suppress(av.FFmpegError, StopIteration):
                    container.seek(int((self.origin + share * length) / self.time_base), stream=stream)
                    later = next(container.decode(stream))
                    brightest = np.maximum(brightest, self._display.planes(later, reformatter)[0])
        self.picture_area = bars.picture_area(brightest)

    def _pictures(self, start: Fraction, faults: Faults, on_gpu: bool) -> Generator[NumberedPicture]:
        """From a keyframe before `start` on."""
        numbering, splicer = None, Splicer()
        with closing(parts(self.path, video_stream, on_gpu)) as file_parts:
            for part in file_parts:
                stream, faults.ended_early = part.stream, False  # only the last part can
                stream.codec_context.thread_type = "AUTO"
                most_threads = nvidia.MAX_DECODER_THREADS if stream.codec_context.is_hwaccel else 0
                stream.codec_context.thread_count = codec_threads(*self.size) or most_threads
                decoder = nvidia.Decoder(stream.codec_context, on_gpu)
                numbering = numbering or Numbering(stream, faults, self._first_pts)
                packets = numbering.watch(video_packets(part.packets(), stream, faults, splicer))
                # AVI's packets have no times of their own, so there the frames before the start are decoded.
                if part.container.format.name != "avi" and start > 0:
                    packets = _from_keyframe_before(packets, float((start + self.origin) / self.time_base))
                yield from numbering.number(decode(packets, stream, faults, decoder))

    def frames(self, start_s: float = 0, duration_s: float | None = None, on_gpu: bool = False) -> Generator[Frame]:
        start, end = time_range(start_s, duration_s)
        reformatter, faults, time = VideoReformatter(), Faults(), Fraction(0)
        self.faults = faults
        if self._joined_tiles:
            yield from [self._joined_tiles] if start <= 0 < end else []
            return
        try:
            with closing(self._pictures(start, faults, on_gpu and not self.is_picture)) as pictures:
                for index, time, picture in pictures:
                    if time >= end:
                        faults.ended_early = False
                        return
                    if time >= start:
                        self._warn_if_estimated(time)
                        yield Frame(index, time, self._display.planes(picture, reformatter), self.luma_shares)
        except av.FFmpegError as error:
            reason = f"over {MAX_BAD_RUN} bad packets in a row" if faults.bad_packets > MAX_BAD_RUN else error.strerror
            raise RtsegError(f"{self.path}: cannot be decoded after {float(time):.2f} s ({reason})") from None
