"""A video or picture in a file."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from rtseg.core.errors import RtsegError, UsageError
from rtseg.core.threads import codec_threads
from rtseg.video import bars
from rtseg.video.containers import open_file
from rtseg.video.decode import MAX_BAD_RUN, decode
from rtseg.video.display import MIN_SIDE, Display, check_size
from rtseg.video.frame import Frame
from rtseg.video.packets import frame_rate, spliced, video_packets, video_stream
from rtseg.video.source import Faults, Source, time_range

BAR_SAMPLES = (0.2, 0.5, 0.8)  # shares of the duration
_INDEXED_SUFFIXES = (".mp4", ".mov", ".m4v")


class FileSource(Source):
    """A file that is known to decode. Raises `UsageError` if it does not."""

    path: Path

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
                self._probe(container)
        except PermissionError:
            raise UsageError(f"{path}: no permission to read it") from None
        except (av.FFmpegError, ValueError):
            is_indexed = path.suffix.lower() in _INDEXED_SUFFIXES
            hint = "; a recording cut off before its index has no frames that can be found" if is_indexed else ""
            raise UsageError(f"{path}: not a video or picture that can be decoded{hint}") from None

    def _probe(self, container: InputContainer) -> None:
        stream = video_stream(container)
        check_size(self.name, stream.codec_context.width or MIN_SIDE, stream.codec_context.height or MIN_SIDE)
        first, *others = itertools.islice(decode(video_packets(container, stream, Faults()), stream, Faults()), 2)
        self.is_picture = not others and ("image2" in container.format.name or "_pipe" in container.format.name)
        self.has_sound = any(sound.codec_context for sound in container.streams.audio[:1])
        self.rate = frame_rate(stream)
        self.time_base = Fraction(stream.time_base or 1 / self.rate)
        self.origin = (first.pts or 0) * self.time_base
        length = stream.duration * self.time_base if stream.duration else (container.duration or 0) / av.time_base
        self.duration_s = float(length) or None
        self._display, reformatter = Display(self, first, stream.sample_aspect_ratio), VideoReformatter()
        brightest = self._display.planes(first, reformatter)[0]
        # Bars in the first frame may be a title card's, and a black frame hides them.
        if not self.is_picture and (bars.picture_area(brightest) or np.median(brightest[::8, ::8]) <= bars.BLACK):
            for share in BAR_SAMPLES:
                with suppress(av.FFmpegError, StopIteration):
                    container.seek(int((self.origin + share * length) / self.time_base), stream=stream)
                    later = next(container.decode(stream))
                    brightest = np.maximum(brightest, self._display.planes(later, reformatter)[0])
        self.picture_area = bars.picture_area(brightest)

    def frames(
        self, start_s: float = 0, duration_s: float | None = None, on_gpu: bool = False
    ) -> Generator[Frame, None, None]:
        start, end = time_range(start_s, duration_s)
        reformatter, faults = VideoReformatter(), Faults()
        self.faults, time, accounted = faults, -1 / self.rate, 0
        try:
            with open_file(self.path, on_gpu and not self.is_picture) as container:
                stream = video_stream(container)
                stream.codec_context.thread_type = "AUTO"
                stream.codec_context.thread_count = codec_threads(*self.size)
                packets, index = spliced(video_packets(container, stream, faults), container), 0
                # AVI's packets have no times to count by, so there the frames before the start are decoded.
                if container.format.name != "avi":
                    packets, index = self._skip(packets, float((start + self.origin) / self.time_base))
                counted = index > 0
                for picture in decode(packets, stream, faults):
                    stamp = None if picture.pts is None else picture.pts * self.time_base - self.origin
                    step = stamp - time if stamp is not None and stamp > time else 1 / self.rate
                    if time >= start - 1 / self.rate:  # a frame lost to damage keeps its number
                        lost = min(max(round(step * self.rate) - 1, 0), faults.bad_packets - accounted)
                        index, accounted = index + lost, accounted + lost
                    if (time := time + step) >= end:
                        faults.ended_early = False
                        return
                    if time >= start:
                        yield Frame(index, time, self._display.planes(picture, reformatter), self.luma_shares)
                    index += time >= start or not counted
        except av.FFmpegError as error:
            reason = f"over {MAX_BAD_RUN} bad packets in a row" if faults.bad_packets > MAX_BAD_RUN else error.strerror
            raise RtsegError(f"{self.path}: cannot be decoded after {max(0, float(time)):.2f} s ({reason})") from None

    @staticmethod
    def _skip(packets: Iterator[av.Packet], start_pts: float) -> tuple[Iterator[av.Packet], int]:
        """Packets from the last keyframe before the start, and how many frames come before the start.

        Counting packets, where a seek would estimate, keeps frame numbers exact at a variable rate.
        """
        held: list[av.Packet] = []
        earlier, first_pts = 0, None
        for packet in packets:
            if packet.pts is None:
                held.append(packet)
                break
            if packet.is_keyframe and packet.pts <= start_pts:
                held.clear()
            held.append(packet)
            # A recording that begins between keyframes has packets that never become frames.
            first_pts = packet.pts if first_pts is None and packet.is_keyframe else first_pts
            earlier += first_pts is not None and first_pts <= packet.pts < start_pts and not packet.is_discard
            if packet.dts is not None and packet.dts > start_pts:
                break
        return itertools.chain(held, packets), earlier
