"""Follows a file's video or sound where a broadcast moves it to another PID, programme or codec.

PyAV knows only the streams that a file has at its beginning, so the file is opened again at each move.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Stream

from rtseg.video.containers import open_file
from rtseg.video.packets import demuxed

MAX_PAUSE_S = 0.5  # after a longer pause in a stream, by the clock or in bytes, another may have stood in for it
MAX_PAUSE_BYTES = 4_000_000
# Streams that run side by side all show within this many packets of the first, and within FFmpeg's own probe.
LEAD_PACKETS, PROBED_BYTES = 50, 5_000_000
MAX_TURN_PACKETS = 20  # a stream that has more in a row stands in for the other, and does not run beside it

# It takes the indices of streams to pass over.
type Choose[AnyStream] = Callable[[InputContainer, Collection[int]], AnyStream | None]


class _Start(NamedTuple):
    byte: int
    passed_over: set[int]  # stream indices, in the file as opened at that byte


def _identity(stream: Stream) -> tuple[int, str | None]:
    """Unlike its index, this does not depend on where the file was opened."""
    return stream.id, stream.codec_context.name if stream.codec_context else None


def _first_bytes(container: InputContainer, streams: Iterable[Stream]) -> dict[int, int]:
    """By stream index, where the first of these streams begins, and those that run beside it."""
    wanted, positions = {stream.index for stream in streams}, defaultdict[int, list[int]](list)
    for packet in demuxed(container) if wanted else ():
        if packet.stream_index in wanted and packet.pos is not None:
            positions[packet.stream_index].append(packet.pos)
        leader = min(positions.values(), default=None)
        if leader and (len(leader) > LEAD_PACKETS or (packet.pos or 0) > leader[0] + PROBED_BYTES):
            break
    leader = min(positions.values(), default=[])

    def takes_turns(own: list[int]) -> bool:
        turn_ends = own[MAX_TURN_PACKETS] if len(own) > MAX_TURN_PACKETS else math.inf
        return any(own[0] <= position < turn_ends for position in leader)

    return {index: own[0] for index, own in positions.items() if takes_turns(own)}


def latecomers(path: Path, container: InputContainer) -> set[int]:
    """The indices of streams that FFmpeg has found further on, and that the file does not begin with."""
    late: set[int] = set()
    for streams in (container.streams.video, container.streams.audio):
        if container.format.name == "mpegts" and len(streams) > 1:
            with open_file(path) as again:
                late |= {stream.index for stream in streams} - _first_bytes(again, streams).keys()
    return late


class Part[AnyStream: (av.VideoStream, av.AudioStream)]:
    """A stretch of the file in which the stream stays where it is."""

    def __init__(self, path: Path, container: InputContainer, stream: AnyStream, choose: Choose[AnyStream]) -> None:
        self._path, self.container = path, container
        self.stream: AnyStream = stream
        self._choose: Choose[AnyStream] = choose
        self._first_bytes: dict[int, int] = {}
        self.next: _Start | None = None  # known once `packets` has ended

    def packets(self) -> Iterator[av.Packet]:
        """Those of every stream."""
        if self.container.format.name != "mpegts":
            yield from demuxed(self.container)
            return
        last_byte, last_s = None, 0.0
        for packet in demuxed(self.container):
            if packet.pos is not None:
                self._first_bytes.setdefault(packet.stream_index, packet.pos)
            if packet.stream_index == self.stream.index and packet.pos is not None:
                now_s = last_s if packet.dts is None else float(packet.dts * packet.time_base)
                runs_on = 0 <= now_s - last_s < MAX_PAUSE_S and packet.pos - (last_byte or 0) < MAX_PAUSE_BYTES
                if last_byte is not None and not runs_on and self._finds_successor(last_byte, packet.pos):
                    return
                last_byte, last_s = packet.pos, now_s
            yield packet
        if last_byte is not None:
            self._finds_successor(last_byte, self.container.size or 0)

    def _finds_successor(self, after_byte: int, by_byte: int) -> bool:
        running = {_identity(self.container.streams[i]) for i, byte in self._first_bytes.items() if byte <= after_byte}
        with suppress(av.FFmpegError, ValueError), open_file(self._path, from_byte=after_byte + 1) as rest:
            alike = [stream for stream in rest.streams if stream.type == self.stream.type]
            begins = _first_bytes(rest, (stream for stream in alike if _identity(stream) not in running))
            passed_over = {stream.index for stream in alike} - begins.keys()
            successor = self._choose(rest, passed_over)
            if successor and min(begins.values()) <= by_byte:
                self.next = _Start(after_byte + 1, passed_over)
        return self.next is not None


def parts[AnyStream: (av.VideoStream, av.AudioStream)](
    path: Path, choose: Choose[AnyStream], on_gpu: bool = False
) -> Generator[Part[AnyStream]]:
    """Each is open until the next is asked for, which its packets must have been read before."""
    start: _Start | None = _Start(0, set())
    while start:
        with open_file(path, on_gpu, start.byte) as container:
            stream = choose(container, start.passed_over if start.byte else latecomers(path, container))
            if stream is None:
                return
            yield (part := Part(path, container, stream, choose))
        start = part.next
