"""The connection to a live feed, made again whenever it is lost."""

import itertools
import logging
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

import av
from av.container import InputContainer

from rtseg.core.errors import RtsegError, UsageError
from rtseg.video.address import Address, Pace
from rtseg.video.decode import decode
from rtseg.video.packets import frame_rate, video_stream
from rtseg.video.source import Faults

FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 4.0
log = logging.getLogger("rtseg")


@dataclass(frozen=True)
class Arrival:
    picture: av.VideoFrame
    clock_s: float  # when its last packet was read
    follows_break: bool = False


def _reason(error: Exception) -> str:
    """Never the error's own text, which quotes the URL with its password."""
    if isinstance(error, av.ExitError):
        return "timed out"
    return str(error.strerror) if isinstance(error, av.FFmpegError) else "it holds no video"


def _has_an_end(container: InputContainer) -> bool:
    """A playlist's own size says nothing about its video."""
    return bool(container.duration) or (container.format.name != "hls" and (container.size or 0) > 0)


class Feed:
    """Raises `UsageError` unless a frame arrives."""

    def __init__(self, address: Address, reconnect_s: float) -> None:
        self._address, self._reconnect_s, self.pace = address, reconnect_s, address.pace
        self.faults, self.closing = Faults(), threading.Event()
        self.duration_s: float | None = None
        self._connection = self._connect(is_first=True)
        try:
            self.first = next(self._connection)
        except (av.FFmpegError, ValueError, StopIteration) as error:
            hint = "; most MP4 files cannot be piped, so name the file or send MPEG-TS" if address.is_input else ""
            raise UsageError(f"{address.name}: no video arrives ({_reason(error)}){hint}") from None

    def _connect(self, is_first: bool = False) -> Generator[Arrival, None, None]:
        with self._address.open() as container:
            stream = video_stream(container)
            if self.pace is Pace.BURSTS and not self._address.is_input and _has_an_end(container):
                self.pace, self.duration_s = Pace.RECORDING, (container.duration or 0) / av.time_base or None
                if not is_first:  # the broadcast is over, and this is its recording
                    return
            self.rate, self.pixel_aspect = frame_rate(stream), stream.sample_aspect_ratio
            clock_s, before_joining = 0.0, self.faults.bad_packets

            def packets() -> Iterator[av.Packet]:
                nonlocal clock_s
                for packet in itertools.takewhile(lambda _: not self.closing.is_set(), container.demux(stream)):
                    clock_s = time.monotonic()
                    if packet.size:
                        yield packet

            for count, picture in enumerate(decode(packets(), stream, self.faults)):
                if not count:  # joining between keyframes is no damage
                    self.faults.bad_packets = before_joining
                yield Arrival(picture, clock_s)

    def arrivals(self) -> Generator[Arrival, None, None]:
        """From the first frame on, until the feed is over or `closing` is set."""
        name, lost_at, delay_s = self._address.name, None, FIRST_RETRY_S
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
            if self.pace is Pace.RECORDING or self._address.is_input or self.closing.is_set():
                if failure:
                    raise RtsegError(f"{name}: cannot be read further ({failure})")
                return
            if lost_at is None:
                lost_at = time.monotonic()
                log.warning("%s: lost (%s); trying again for %g s", name, failure or "it ended", self._reconnect_s)
            if time.monotonic() - lost_at >= self._reconnect_s:
                raise RtsegError(f"{name}: lost, and not back within {self._reconnect_s:g} s")
            if self.closing.wait(delay_s):
                return
            self._connection, waiting, delay_s = self._connect(), [], min(2 * delay_s, LONGEST_RETRY_S)

    def close_unread(self) -> None:
        self._connection.close()
