"""A live feed. A thread keeps up with it, and hands over the newest frame when asked."""

import itertools
import logging
import re
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction

import av
from av.video.reformatter import VideoReformatter

from rtseg.errors import RtsegError, UsageError
from rtseg.video.address import Address, Pace
from rtseg.video.decode import decode
from rtseg.video.display import Display
from rtseg.video.frame import Frame
from rtseg.video.packets import MAX_GAP_S, frame_rate, video_stream
from rtseg.video.source import Faults, Source, time_range

FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 4.0
BACKLOG_S = 1.5  # the longest spent on what piled up while the engine was loading
GRACE_S = 2.0  # bursts are never late this early, before the reader has had time to get ahead
log = logging.getLogger("rtseg")


@dataclass(frozen=True)
class _Arrival:
    picture: av.VideoFrame
    clock_s: float  # when its last packet was read


class LiveSource(Source):
    """Raises `UsageError` unless a frame arrives. It can be read once."""

    is_live = True
    time_base = Fraction(1, 90000)

    def __init__(self, address: Address, reconnect_s: float) -> None:
        self._address, self._pace, self._reconnect_s = address, address.pace, reconnect_s
        self.name, self.faults = address.name, Faults()
        self.stem = re.sub(r"[^\w.-]+", "_", self.name.partition("://")[2] or self.name).strip("_.")[:80] or "feed"
        self.while_waiting: Callable[[], bool] = lambda: (
            True
        )  # called between frames while none comes; False ends the pass
        self._changed, self._is_closed = threading.Condition(), False
        self._newest: tuple[int, Fraction, _Arrival] | None = None
        self._outcome: list[Exception | None] = []
        self._thread = threading.Thread(target=self._read, name="rtseg-feed", daemon=True)
        self._connection = self._connect(is_first=True)
        try:
            self._first = next(self._connection)
        except (av.FFmpegError, ValueError, StopIteration) as error:
            hint = "; most MP4 files cannot be piped, so name the file or send MPEG-TS" if address.is_input else ""
            raise UsageError(f"{self.name}: no video arrives ({_reason(error)}){hint}") from None
        self.sets_its_own_pace = self._pace is Pace.REAL_TIME
        self._display = Display(self, self._first.picture, self._pixel_aspect)
        self.first_frame = self._frame(0, Fraction(0), self._first, VideoReformatter())

    def _connect(self, is_first: bool = False) -> Generator[_Arrival, None, None]:
        with self._address.open() as container:
            stream = video_stream(container)
            if is_first:
                self.rate, self._pixel_aspect = frame_rate(stream), stream.sample_aspect_ratio
                if self._pace is Pace.BURSTS and container.duration and not self._address.is_input:
                    self._pace, self.duration_s = Pace.RECORDING, container.duration / av.time_base
            clock_s, faults = 0.0, Faults()

            def packets() -> Generator[av.Packet, None, None]:
                nonlocal clock_s
                for packet in container.demux(stream):
                    clock_s = time.monotonic()
                    if self._is_closed:
                        return
                    if packet.size:
                        yield packet

            for count, picture in enumerate(decode(packets(), stream, faults)):
                # Joining between keyframes is no damage.
                self.faults.bad_packets, faults.bad_packets = (
                    self.faults.bad_packets + bool(count) * faults.bad_packets,
                    0,
                )
                yield _Arrival(picture, clock_s)

    def _arrivals(self) -> Generator[tuple[_Arrival, bool], None, None]:
        """Each with whether it follows a break."""
        waiting = [_Arrival(self._first.picture, time.monotonic())]  # it has waited for start-up, not in a queue
        connection, lost_at, delay_s = self._connection, None, FIRST_RETRY_S
        may_reconnect = self._pace is not Pace.RECORDING and not self._address.is_input
        while not self._is_closed:
            reason = "it ended"
            try:
                with closing(connection):
                    for arrival in itertools.chain(waiting, connection):
                        if lost_at is not None:
                            self.faults.reconnections += 1
                            log.info("%s: reconnected", self.name)
                        yield arrival, lost_at is not None
                        lost_at, delay_s = None, FIRST_RETRY_S
            except (av.FFmpegError, ValueError) as error:
                reason = _reason(error)
                if not may_reconnect:
                    raise RtsegError(f"{self.name}: cannot be read further ({reason})") from None
            if not may_reconnect or self._is_closed:
                return
            if lost_at is None:
                lost_at = time.monotonic()
                log.warning("%s: lost (%s); trying again for %g s", self.name, reason, self._reconnect_s)
            if time.monotonic() - lost_at >= self._reconnect_s:
                raise RtsegError(f"{self.name}: lost, and not back within {self._reconnect_s:g} s ({reason})")
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed, delay_s)
            connection, waiting, delay_s = self._connect(), [], min(2 * delay_s, LONGEST_RETRY_S)

    def _read(self) -> None:
        try:
            with closing(self._arrivals()) as arrivals:
                self._hand_over(arrivals)
            outcome = None
        except Exception as error:
            outcome = error
        with self._changed:
            self._outcome.append(outcome)
            self._changed.notify_all()

    def _hand_over(self, arrivals: Generator[tuple[_Arrival, bool], None, None]) -> None:
        started_s = epoch_s = asked_s = time.monotonic()
        index, shown, last_stamp = -1, Fraction(0), None
        for arrival, follows_break in arrivals:
            now_s, picture = time.monotonic(), arrival.picture
            waited_s, asked_s = now_s - asked_s, now_s
            stamp = None if picture.pts is None else picture.pts * (picture.time_base or 0)
            step, last_stamp = None if stamp is None or last_stamp is None else stamp - last_stamp, stamp
            if index < 0 and self.sets_its_own_pace and waited_s < 0.5 / self.rate and now_s < started_s + BACKLOG_S:
                continue
            if follows_break:
                step = Fraction(round(waited_s * 1000), 1000) + 1 / self.rate
            elif step is None or not 0 < step < MAX_GAP_S:
                step = 1 / self.rate
            index, shown = index + 1, shown + step * (index >= 0)
            if waited_s > 2 * step or follows_break:  # the feed was late, not its reader
                epoch_s = max(epoch_s, now_s - shown)
            due_s = max(epoch_s + shown, started_s + GRACE_S) if self._pace is Pace.BURSTS else now_s
            with self._changed:
                patience_s = None if self._pace is Pace.RECORDING else due_s - now_s
                self._changed.wait_for(lambda: self._newest is None or self._is_closed, patience_s)
                if self._is_closed:
                    return
                self._newest = index, shown, arrival
                self._changed.notify_all()
            asked_s = time.monotonic()

    def _frame(self, index: int, shown: Fraction, arrival: _Arrival, reformatter: VideoReformatter) -> Frame:
        planes = self._display.planes(arrival.picture, reformatter)
        return Frame(index, shown, planes, self.luma_shares, arrival.clock_s)

    def frames(
        self, start_s: float = 0, duration_s: float | None = None, on_gpu: bool = False
    ) -> Generator[Frame, None, None]:
        (start, end), reformatter, expected = time_range(start_s, duration_s), VideoReformatter(), 0
        self._thread.start()
        with closing(self):
            while not self._is_closed:
                with self._changed:
                    self._changed.wait_for(lambda: self._newest or self._outcome, 0.05)
                    newest, self._newest, outcome = self._newest, None, list(self._outcome)
                    self._changed.notify_all()
                if newest is None:
                    if outcome and outcome[0]:
                        raise outcome[0]
                    if outcome or not self.while_waiting():
                        return
                    continue
                if newest[1] >= end:
                    return
                if newest[1] >= start:
                    self.faults.dropped_frames += newest[0] - expected
                    yield self._frame(*newest, reformatter)
                expected = newest[0] + 1

    def close(self) -> None:
        with self._changed:
            was_closed, self._is_closed = self._is_closed, True
            self._changed.notify_all()
        if not self._thread.ident:
            self._connection.close()
        elif not was_closed:
            self._thread.join(1.0)  # one that is waiting on a silent feed ends at its time-out


def _reason(error: Exception) -> str:
    """Never the error's own text, which quotes the URL with its password."""
    if isinstance(error, av.ExitError):
        return "timed out"
    return str(error.strerror) if isinstance(error, av.FFmpegError) else "it holds no video"
