"""Reads a container's packets through splices, damage and a missing end."""

import errno
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av
from av.container import InputContainer

from rtseg.video.source import Faults
from rtseg.video.streams import frame_rate, time_base

MAX_GAP_S = 10  # in a broadcast stream, a longer jump of the clock is a splice, unless the bytes for it are there
MAX_STALL_S = 5.0  # for this long FFmpeg may ask to be called again
POLL_S = 0.002  # between two calls to a camera that has no frame yet
SKIPPING_RATIO = 1.75  # between two steps of the clock: more than film's 3:2, less than for a missing frame
TS_PACKET_SIZES = (188, 192, 204)
# These cut frames into small packets, between tables and padding, and their clocks may jump.
_BROADCAST_FORMATS = ("mpegts", "mpeg")
# These store each frame whole, in the order in which it is read.
_SEQUENTIAL_FORMATS = ("matroska,webm", "flv", "avi")


class VideoPacket(NamedTuple):
    packet: av.Packet
    near_damage: bool  # packets may be missing next to it


def demuxed(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """The packets of `streams`, or of all.

    EAGAIN means "call again": a camera has no frame yet, or the reader is still searching through damage.
    """
    stalled_since = None
    while True:
        try:
            for packet in container.demux(*streams):
                stalled_since = None
                if packet.size:
                    yield packet
            return
        except av.BlockingIOError:
            stalled_since = stalled_since or time.monotonic()
            if not container.size:  # in a file every call gets further, and the end comes
                if time.monotonic() - stalled_since > MAX_STALL_S:
                    raise
                time.sleep(POLL_S)
        except av.error.OSError as error:
            # This is how FFmpeg tells the end of an HTTP response that stated no length.
            if error.errno != errno.EIO or container.size:
                raise
            return


class Splicer:
    """Carries one stream's clock on wherever a broadcast stream's jumps."""

    def __init__(self) -> None:
        self._offset = self._last_byte = self._step = 0
        self._first_dts: int | None = None
        self._last_dts = self._latest_pts = 0

    def _is_splice(self, dts: int, packet: av.Packet) -> bool:
        assert self._first_dts is not None
        jump = dts - self._last_dts
        if jump * packet.time_base < MAX_GAP_S:
            return jump < 0
        # Unreadable bytes took their time too. The bit rate may have fallen to a quarter among them.
        usual_bytes = self._last_byte * jump / max(self._last_dts - self._first_dts, 1)
        return (packet.pos or 0) - self._last_byte <= usual_bytes / 4

    def retime(self, packet: av.Packet) -> int:
        """Gives the ticks since the packet before, or 0 in a format whose clock cannot jump."""
        assert packet.stream is not None
        if packet.stream.container.format.name not in _BROADCAST_FORMATS or packet.dts is None or not packet.time_base:
            return 0
        if self._first_dts is None:
            self._first_dts = self._last_dts = self._latest_pts = packet.dts
        elif self._is_splice(packet.dts + self._offset, packet):
            # By presentation times, because the parts may reorder their frames to different depths.
            self._offset = self._latest_pts + self._step - (packet.dts if packet.pts is None else packet.pts)
        elapsed = max(0, packet.dts + self._offset - self._last_dts)
        packet.dts = self._last_dts = packet.dts + self._offset
        packet.pts = None if packet.pts is None else packet.pts + self._offset
        self._latest_pts = max(self._latest_pts, packet.pts or packet.dts)
        self._step, self._last_byte = packet.duration or 1, packet.pos or self._last_byte
        return elapsed


class _AviClock:
    """AVI stores no times. FFmpeg counts the frames that it finds, so only the index tells of those it missed."""

    def __init__(self, stream: av.VideoStream, faults: Faults) -> None:
        self._index, self._faults, self._missed = stream.index_entries, faults, 0
        self._indexed = len(self._index)  # FFmpeg adds its own count to the index as it reads
        # Pictures leave the decoder this many packets late, and those from before the damage keep their times.
        self._missed_in_decoder = deque([0] * stream.codec_context.reorder_depth)

    def retime(self, packet: av.Packet, near_damage: bool) -> None:
        """Its `dts` becomes the time of the picture that leaves the decoder as this packet goes in."""
        if packet.dts is None:
            return
        if near_damage and packet.pos:
            place = bisect_right(self._index, packet.pos, hi=self._indexed, key=lambda entry: entry.pos)  # type: ignore[call-overload]
            entry = self._index[place - 1] if place else None
            if entry and packet.pos < entry.pos + entry.size:
                self._missed = entry.timestamp - packet.dts
            else:
                self._faults.frame_numbers_estimated = True
        self._missed_in_decoder.append(self._missed)
        packet.pts = packet.dts = packet.dts + self._missed_in_decoder.popleft()


class _ByteAccount:
    """Finds the stretches that FFmpeg passes over in silence: bytes that no packet accounts for."""

    HEADER_BYTES = 32  # around each packet
    SEQUENTIAL_SLACK = 1024  # a cluster's header, or a tag
    BROADCAST_SLACK = 4096  # padding, and sound that FFmpeg still holds
    BROADCAST_OVERHEAD, TABLE_BYTES_PER_S = 1.1, 6000  # each small packet's header; the repeated programme tables

    def __init__(self, container: InputContainer) -> None:
        self._is_broadcast = container.format.name in _BROADCAST_FORMATS
        self._applies = self._is_broadcast or container.format.name in _SEQUENTIAL_FORMATS
        self.last_video_byte: int | None = None
        # Packets do not come out in the order in which they are stored, so each counts by its position.
        self._open: list[tuple[int, int]] = []  # (position, size)
        self._positions: dict[int, int] = {}  # the latest of each stream, for packets that share one

    def add(self, packet: av.Packet) -> None:
        if packet.pos is not None:
            self._positions[packet.stream_index] = packet.pos
        if self._applies:
            self._open.append((self._positions.get(packet.stream_index, 0), packet.size + self.HEADER_BYTES))

    def missing_before(self, byte: int | None, elapsed_s: float = 0) -> float:
        """How many bytes between the last video packet and `byte` belong to nothing."""
        if not self._applies or byte is None or self.last_video_byte is None:
            return 0
        used: float = sum(size for position, size in self._open if position < byte)
        if self._is_broadcast:
            used = used * self.BROADCAST_OVERHEAD + self.BROADCAST_SLACK + self.TABLE_BYTES_PER_S * elapsed_s
        else:
            used += self.SEQUENTIAL_SLACK
        return max(0, byte - self.last_video_byte - used)

    def is_left_over(self, packet: av.Packet) -> bool:
        """When a feed's video moves to another PID, the old one's last packet comes out long after its time."""
        return self._is_broadcast and packet.pos is not None and packet.pos < (self.last_video_byte or 0)

    def add_video(self, packet: av.Packet) -> None:
        if packet.pos is not None:
            self.last_video_byte = packet.pos
            self._open = [(position, size) for position, size in self._open if position >= packet.pos]
        self.add(packet)


def _promised_end_s(container: InputContainer, stream: av.VideoStream) -> float:
    """Only from formats whose header states a length; FFmpeg guesses the others'."""
    if container.format.name == "avi":
        return float(stream.frames * time_base(stream))
    if container.format.name.startswith(("mov,", "matroska,", "flv")):
        return (container.duration or 0) / av.time_base
    return 0.0


def _stops_before_the_end(container: InputContainer, account: _ByteAccount, played_s: float) -> bool:
    """Whether a broadcast recording is cut inside a packet, or goes on for over a second without its video."""
    if container.format.name not in _BROADCAST_FORMATS or not (size := container.size):
        return False
    if container.format.name == "mpegts" and all(size % packet_size for packet_size in TS_PACKET_SIZES):
        return True
    return account.missing_before(size) > (account.last_video_byte or 0) / max(played_s, 1)


def video_packets(
    packets: Iterable[av.Packet], stream: av.VideoStream, faults: Faults, splicer: Splicer | None = None
) -> Iterator[VideoPacket]:
    """The video's share of all streams' `packets`, on a clock that runs on through splices and damage.

    Notes in `faults` a recording that ends early. `splicer` carries the clock on from an earlier part of the file.
    """
    container = stream.container
    assert isinstance(container, InputContainer)
    ticks_s = {other.index: float(other.time_base or 0) for other in container.streams}
    period_s, account, splicer = float(1 / frame_rate(stream)), _ByteAccount(container), splicer or Splicer()
    avi_clock = _AviClock(stream, faults) if container.format.name == "avi" else None
    is_broadcast = container.format.name in _BROADCAST_FORMATS
    seen_streams: set[int] = set()
    beside_video: set[int] = set()
    elapsed_s = 0.0
    end_s, video_count, near_damage, doubtful = 0.0, 0, False, None
    try:
        for packet in packets:
            is_video = packet.stream_index == stream.index
            if is_video and account.is_left_over(packet):
                continue
            near_damage |= packet.is_corrupt
            if is_video:
                step_before_s, elapsed_s = elapsed_s, splicer.retime(packet) * ticks_s[stream.index]
                # A broadcast may be padded to a constant bit rate, so there the clock must skip too.
                may_have_lost = not is_broadcast or 0 < step_before_s < elapsed_s / SKIPPING_RATIO
                near_damage |= may_have_lost and account.missing_before(packet.pos, elapsed_s) > 0
                account.add_video(packet)
                beside_video |= seen_streams
                if avi_clock:
                    avi_clock.retime(packet, near_damage)
            else:
                seen_streams.add(packet.stream_index)
                if packet.stream_index in beside_video:  # a stream that takes the video's place explains nothing
                    account.add(packet)
            tick_s, stamp = ticks_s.get(packet.stream_index, 0.0), packet.dts if packet.pts is None else packet.pts
            end_s = max(end_s, (end_s if stamp is None else stamp * tick_s) + (packet.duration or 0) * tick_s)
            if not is_video:
                continue
            if doubtful:
                yield doubtful
            # Half a packet at the end would take the decoder's waiting frames down with it.
            doubtful = VideoPacket(packet, True) if packet.is_corrupt else None
            if not doubtful:
                yield VideoPacket(packet, near_damage)
            video_count, near_damage = video_count + 1, False
    except (av.InvalidDataError, av.EOFError):
        faults.ended_early = True
    faults.ended_early |= (
        doubtful is not None
        or end_s < _promised_end_s(container, stream) - 2.5 * period_s
        or _stops_before_the_end(container, account, video_count * period_s)
    )
