"""Numbers and times a stream's pictures, so that a frame has the same number however much before it was decoded."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import av

from rtseg.video.packets import MAX_GAP_S, VideoPacket
from rtseg.video.source import Faults
from rtseg.video.streams import frame_rate, time_base

# How many packets after a sign of damage may still border on a missing frame.
REACH, REORDERED_REACH = 3, 16
# A rate is steady if at least this many of the latest steps, and all but a few, took one period.
STEADY_WINDOW, MIN_STEADY_STEPS, MAX_UNSTEADY_STEPS = 25, 10, 3
STEADY_TOLERANCE = 0.25  # of a period
# Made for a constant rate, and too loosely packed for every loss to show in their bytes.
_CONSTANT_RATE_FORMATS = ("mpegts", "mpeg", "hls")
_PROGRESSIVE_FIELD_ORDERS = (0, 1)  # FFmpeg's numbers for "unknown" and "progressive"


class NumberedPicture(NamedTuple):
    number: int
    time: Fraction  # seconds since the first picture
    picture: av.VideoFrame


@dataclass
class _Stretch:
    """Presentation times, in ticks, between which frames may be missing."""

    after: int
    until: int


class Numbering:
    """Every frame that the container lists takes a number, decoded or not, which is exact at a variable rate too.

    Where damage has taken the packets themselves, or a steady broadcast skips some, the clock tells how many.
    Packets go through `watch` on their way to the decoder, and its pictures through `number`.
    """

    def __init__(self, stream: av.VideoStream, faults: Faults, first_pts: int | None = None) -> None:
        """`first_pts` is the first picture's, and is needed if that picture may not be decoded."""
        self._faults, self._first_pts, self._last_pts = faults, first_pts, first_pts
        self._time_base, self._period = time_base(stream), 1 / frame_rate(stream)
        self._reach = REORDERED_REACH if stream.codec_context.has_b_frames else REACH
        self._is_interlaced = stream.codec_context.field_order not in _PROGRESSIVE_FIELD_ORDERS
        self._unnumbered: list[int] = []  # a heap of the packets' presentation times
        self._expects_constant_rate = stream.container.format.name in _CONSTANT_RATE_FORMATS
        self._damaged: deque[_Stretch] = deque()
        self._steps_were_steady: deque[bool] = deque(maxlen=STEADY_WINDOW)
        # For how many more pictures the decoder may lose some, or their order: after damage; after any missing frame.
        self._recovering_for = self._upset_for = 0
        self._index, self._time = -1, -self._period

    def watch(self, packets: Iterable[VideoPacket]) -> Iterator[av.Packet]:
        stretch, within_reach, last_dts = None, 0, None
        for packet, near_damage in packets:
            if near_damage and last_dts is not None:
                if not within_reach:
                    self._damaged.append(stretch := _Stretch(last_dts, last_dts))
                within_reach = self._reach
            if packet.pts is not None and not packet.is_discard:
                heapq.heappush(self._unnumbered, packet.pts)
                last_dts = packet.pts if packet.dts is None else packet.dts
                if stretch and within_reach:
                    stretch.until, within_reach = max(stretch.until, packet.pts), within_reach - 1
            yield packet

    def number(self, pictures: Iterable[av.VideoFrame]) -> Iterator[NumberedPicture]:
        is_first, known_bad = True, self._faults.bad_packets
        for picture in pictures:
            pts, newly_bad = picture.pts, max(0, self._faults.bad_packets - known_bad)
            if self._first_pts is None and pts is not None:
                self._first_pts = self._last_pts = pts - round((self._time + self._period) / self._time_base)
            is_upset = newly_bad > 0 or (pts is not None and any(damage.after < pts for damage in self._damaged))
            self._recovering_for = self._reach if is_upset else max(0, self._recovering_for - 1)
            self._upset_for = max(self._recovering_for, self._upset_for - 1)
            if pts is None:
                self._faults.frame_numbers_estimated |= is_upset and not is_first and self._first_pts is None
            elif self._upset_for and not is_first and -MAX_GAP_S < self._periods_until(pts) * self._period <= 0:
                known_bad = self._faults.bad_packets  # later frames are out already, and its number has gone by
                continue
            else:
                undecoded = self._listed_before(pts)
                # In a sound stream, a packet without a picture is a second field or a hidden reference.
                if is_first or self._upset_for:
                    passed = self._pass_over(undecoded)
                    self._faults.bad_packets += 0 if is_first else max(0, passed - newly_bad)
            self._advance(pts)
            is_first, known_bad = False, self._faults.bad_packets
            yield NumberedPicture(self._index, self._time, picture)

    def _listed_before(self, pts: int) -> list[int]:
        """Takes the times up to `pts` off the heap, and gives those since the last picture, in order."""
        earlier = []
        while self._unnumbered and self._unnumbered[0] < pts:
            earlier.append(heapq.heappop(self._unnumbered))
        if self._unnumbered and self._unnumbered[0] == pts:
            heapq.heappop(self._unnumbered)
        return [listed for listed in earlier if listed >= (self._last_pts or 0)]

    def _pass_over(self, undecoded: list[int]) -> int:
        """Gives the number of frames that these packets held."""
        count = 0
        for pts in undecoded:
            is_second_field = self._is_interlaced and self._periods_until(pts) < 1 - STEADY_TOLERANCE
            if not is_second_field:
                self._advance(pts)
                count += 1
        return count

    def _periods_until(self, pts: int) -> Fraction:
        return ((pts - (self._first_pts or 0)) * self._time_base - self._time) / self._period

    def _is_damaged(self, pts: int) -> bool:
        """Whether frames may be missing just before `pts`."""
        while self._damaged and self._damaged[0].until < pts:
            self._damaged.popleft()
        return any(stretch.after < pts <= stretch.until for stretch in self._damaged)

    def _unsteady_steps(self) -> int:
        return self._steps_were_steady.count(False)

    def _is_steady(self) -> bool:
        return sum(self._steps_were_steady) >= MIN_STEADY_STEPS and self._unsteady_steps() <= MAX_UNSTEADY_STEPS

    def _advance(self, pts: int | None) -> None:
        self._index += 1
        if pts is None or (periods := self._periods_until(pts)) <= 0:
            self._time += self._period
            return
        self._time, self._last_pts = self._time + periods * self._period, pts
        missing, is_whole = round(periods) - 1, abs(periods - round(periods)) < STEADY_TOLERANCE
        if self._is_damaged(pts):
            are_lost = True
            self._faults.frame_numbers_estimated |= missing > 0 and self._unsteady_steps() > MAX_UNSTEADY_STEPS
        else:
            if not self._recovering_for or len(self._steps_were_steady) < MIN_STEADY_STEPS:
                self._steps_were_steady.append(is_whole and not missing)
            are_lost = (self._expects_constant_rate or self._upset_for > 0) and is_whole and self._is_steady()
        if are_lost and missing > 0:
            self._index, self._upset_for = self._index + missing, self._reach
            self._faults.bad_packets += missing
