"""The connection to a live feed, made again whenever it is lost."""

import errno
import itertools
import logging
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction

import av
from av.container import InputContainer
from av.stream import Discard

from rtseg.core.errors import RtsegError, UsageError
from rtseg.video.address import Address, Pace
from rtseg.video.decode import decode
from rtseg.video.numbering import Numbering
from rtseg.video.nvidia import Decoder
from rtseg.video.packets import VideoPacket, demuxed, video_packets
from rtseg.video.source import Faults
from rtseg.video.streams import announce_choice, frame_rate, video_stream

FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 4.0
# Without a stated length, a recording is told by its speed. A live server may begin with a burst, but not this long.
MAX_LIVE_LEAD_S, MIN_RECORDING_SPEED, SPEED_WINDOW_S = 30, 2, 0.5
log = logging.getLogger("rtseg")


@dataclass(frozen=True)
class Arrival:
    picture: av.VideoFrame
    clock_s: float  # when its last packet was read
    follows_break: bool = False  # it is the first after a reconnection
    lost_before: int = 0  # frames that damage took between it and the one before


def _reason(error: Exception) -> str:
    """Never the text of FFmpeg's error, which quotes the URL with its password."""
    if isinstance(error, av.ExitError):
        return "timed out"
    if isinstance(error, av.FFmpegError):
        return str(error.strerror)
    return str(error) if type(error) is ValueError else "it holds no video"


def _hint(address: Address, error: Exception) -> str:
    if address.is_input:
        return "; most MP4 files cannot be piped, so name the file or send MPEG-TS"
    # FFmpeg has no other word for a refused certificate.
    if address.is_encrypted and getattr(error, "errno", None) == errno.EIO:
        return "; its certificate may not be trusted, or not be for this host. SSL_CERT_FILE can name one to trust"
    return ""


def _has_an_end(container: InputContainer) -> bool:
    """A playlist's own size says nothing about its video."""
    return bool(container.duration) or (container.format.name != "hls" and (container.size or 0) > 0)


def _read_ahead(packets: Iterator[VideoPacket], rate: Fraction, held: list[VideoPacket]) -> bool:
    """Whether the packets, which go to `held`, are a recording's: they keep coming much faster than they play."""
    checked_s, checked_count = time.monotonic(), 0
    for packet in packets:
        held.append(packet)
        if len(held) > MAX_LIVE_LEAD_S * rate:
            break
        if (elapsed_s := time.monotonic() - checked_s) > SPEED_WINDOW_S:
            if len(held) - checked_count < MIN_RECORDING_SPEED * rate * elapsed_s:
                return False
            checked_s, checked_count = time.monotonic(), len(held)
    return True


class Feed:
    """Raises `UsageError` unless a frame arrives."""

    def __init__(self, address: Address, reconnect_s: float) -> None:
        self._address, self._reconnect_s, self.pace = address, reconnect_s, address.pace
        self.faults, self.closing = Faults(), threading.Event()
        self.duration_s: float | None = None
        self._beginning: list[tuple[int | None, bytes]] = []  # the first packet's time and content
        self._is_repeating = False
        self._on_gpu: bool | None = None  # not known until the frames are asked for
        self._connection = self._connect(is_first=True)
        try:
            self.first = next(self._connection)
        except (av.FFmpegError, ValueError, StopIteration) as error:
            raise UsageError(f"{address.name}: no video arrives ({_reason(error)}){_hint(address, error)}") from None

    def _packets(self, container: InputContainer, stream: av.VideoStream, is_first: bool) -> Iterator[VideoPacket]:
        """Finds out on the way whether a web server sends a recording."""
        packets = video_packets(demuxed(container), stream, self.faults)
        if self.pace is not Pace.BURSTS or self._address.is_input:
            return packets
        if _has_an_end(container):
            self.pace, self.duration_s = Pace.RECORDING, (container.duration or 0) / av.time_base or None
            return packets if is_first else iter(())  # the broadcast is over, and this is its recording
        if container.format.name == "hls":
            return packets
        held = list(itertools.islice(packets, 1))
        beginning = [(first.packet.pts, bytes(first.packet)) for first in held]
        if is_first:
            self._beginning = beginning
            try:
                if _read_ahead(packets, self.rate, held):
                    self.pace = Pace.RECORDING
            except av.FFmpegError:  # what came before the connection broke is still good
                self.faults.ended_early = True
        elif beginning == self._beginning:  # a recording after all, which came too slowly to tell
            self._is_repeating = True
            return iter(())
        return itertools.chain(held, packets)

    def _connect(self, is_first: bool = False) -> Generator[Arrival]:
        with self._address.open(self.faults) as container:
            stream = video_stream(container)
            if is_first:
                announce_choice(self._address.name, stream)
            if container.format.name == "hls":  # or every variant would be downloaded
                for other in container.streams:
                    other.discard = Discard.default if other.index == stream.index else Discard.all
            self.rate, self.pixel_aspect = frame_rate(stream), stream.sample_aspect_ratio
            numbering, clock_s, before_joining = Numbering(stream, self.faults), 0.0, self.faults.bad_packets

            def packets() -> Iterator[av.Packet]:
                nonlocal clock_s
                for packet in numbering.watch(self._packets(container, stream, is_first)):
                    if self.closing.is_set():
                        return
                    clock_s = time.monotonic()
                    yield packet

            expected, self._decoder = 0, Decoder(stream.codec_context, self._on_gpu)
            for index, _, picture in numbering.number(decode(packets(), stream, self.faults, self._decoder)):
                if not expected and self.pace is not Pace.RECORDING:  # joining between keyframes is no damage
                    self.faults.bad_packets = before_joining
                yield Arrival(picture, clock_s, lost_before=index - expected)
                expected = index + 1

    def arrivals(self, on_gpu: bool) -> Generator[Arrival]:
        """From the first frame on, until the feed is over or `closing` is set."""
        self._on_gpu = self._decoder.on_gpu = on_gpu
        name, lost_at, was_cut, delay_s = self._address.name, None, False, FIRST_RETRY_S
        waiting = [replace(self.first, clock_s=time.monotonic())]  # it has waited for start-up, not in a queue
        while True:
            failure = None
            try:
                with closing(self._connection):
                    for arrival in itertools.chain(waiting, self._connection):
                        if lost_at is not None:
                            self.faults.reconnections += 1
                            log.info("%s: reconnected", name)
                        yield replace(arrival, follows_break=lost_at is not None)
                        lost_at, delay_s = None, FIRST_RETRY_S
            except (av.FFmpegError, ValueError) as error:
                failure = _reason(error)
            if self._is_repeating:
                log.warning("%s: it starts again from its beginning, so it is a recording, and over", name)
                self.faults.ended_early = was_cut
                return
            if self.pace is Pace.RECORDING or self._address.is_input or self.closing.is_set():
                if failure:
                    raise RtsegError(f"{name}: cannot be read further ({failure})")
                return
            if lost_at is None:
                lost_at, was_cut = time.monotonic(), self.faults.ended_early or failure is not None
                log.warning("%s: lost (%s); trying again for %g s", name, failure or "it ended", self._reconnect_s)
            self.faults.ended_early = False  # a live feed has no end to fall short of
            if time.monotonic() - lost_at >= self._reconnect_s:
                raise RtsegError(f"{name}: lost, and not back within {self._reconnect_s:g} s")
            if self.closing.wait(delay_s):
                return
            self._connection, waiting, delay_s = self._connect(), [], min(2 * delay_s, LONGEST_RETRY_S)

    def close_unread(self) -> None:
        self._connection.close()
