"""A live source. A thread keeps up with the feed, and hands over the newest frame when asked."""

import re
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from fractions import Fraction

from av.video.reformatter import VideoReformatter

from rtseg.video.address import Address, Pace
from rtseg.video.display import Display
from rtseg.video.feed import Arrival, Feed
from rtseg.video.frame import Frame
from rtseg.video.packets import MAX_GAP_S
from rtseg.video.source import Source, time_range
from rtseg.video.streams import as_fraction

BACKLOG_S = 1.5  # the longest spent on passing over what piled up while the engine was loading
GRACE_S = 2.0  # bursts are never late this early, before the reader has had time to get ahead

_Numbered = tuple[int, Fraction, Arrival]


class LiveSource(Source):
    """It can be read once. `while_waiting` is called while no frame comes, and ends the reading with False."""

    is_live = True
    time_base = Fraction(1, 90000)

    def __init__(self, address: Address, reconnect_s: float) -> None:
        feed = self._feed = Feed(address, reconnect_s)
        self.name, self.faults, self.rate, self.duration_s = address.name, feed.faults, feed.rate, feed.duration_s
        self.stem = re.sub(r"[^\w.-]+", "_", self.name.partition("://")[2] or self.name).strip("_.")[:80] or "feed"
        self.sets_its_own_pace = feed.pace is Pace.REAL_TIME
        self._display = Display(self, feed.first.picture, as_fraction(feed.pixel_aspect))
        self.first_frame = self._frame((0, Fraction(0), feed.first), VideoReformatter())
        self.while_waiting: Callable[[], bool] = lambda: True
        self._changed = threading.Condition()
        self._newest: _Numbered | None = None
        self._on_gpu = False
        self._outcome: list[Exception | None] = []
        self._thread = threading.Thread(target=self._read, name="rtseg-feed", daemon=True)

    def _timed(self, arrivals: Iterator[Arrival]) -> Iterator[tuple[_Numbered, float]]:
        """Each frame with its number and time, and the clock's reading at which it is due."""
        started_s = epoch_s = asked_s = time.monotonic()
        index, shown, last_stamp = -1, Fraction(0), None
        for arrival in arrivals:
            now_s, picture = time.monotonic(), arrival.picture
            waited_s, asked_s = now_s - asked_s, now_s
            stamp = None if picture.pts is None else picture.pts * (picture.time_base or 0)
            step, last_stamp = None if stamp is None or last_stamp is None else stamp - last_stamp, stamp
            if index < 0 and self.sets_its_own_pace and waited_s < 0.5 / self.rate and now_s < started_s + BACKLOG_S:
                self.faults.frames_before_ready += 1
                continue
            if arrival.follows_break:
                step = Fraction(round(waited_s * 1000), 1000) + 1 / self.rate
            elif step is None or step <= 0 or (step >= MAX_GAP_S and not arrival.lost_before):
                step = 1 / self.rate
            if index < 0:
                index = 0
            else:
                index, shown = index + 1 + arrival.lost_before, shown + step
            if waited_s > 2 * step or arrival.follows_break:  # the feed was late, not its reader
                epoch_s = max(epoch_s, now_s - shown)
            yield (
                (index, shown, arrival),
                now_s if self.sets_its_own_pace else max(epoch_s + shown, started_s + GRACE_S),
            )
            asked_s = time.monotonic()

    def _read(self) -> None:
        outcome = None
        try:
            with closing(self._feed.arrivals(self._on_gpu)) as arrivals:
                for numbered, due_s in self._timed(arrivals):
                    with self._changed:
                        patience_s = None if self._feed.pace is Pace.RECORDING else due_s - time.monotonic()
                        self._changed.wait_for(lambda: not self._newest or self._feed.closing.is_set(), patience_s)
                        self._newest = numbered
                        self._changed.notify_all()
        except Exception as error:
            outcome = error
        with self._changed:
            self._outcome.append(outcome)
            self._changed.notify_all()

    def _frame(self, numbered: _Numbered, reformatter: VideoReformatter) -> Frame:
        index, shown, arrival = numbered
        planes = self._display.planes(arrival.picture, reformatter)
        return Frame(index, shown, planes, self.luma_shares, arrival.clock_s)

    def opening_frame(self) -> Frame:
        return self.first_frame

    def frames(self, start_s: float = 0, duration_s: float | None = None, on_gpu: bool = False) -> Generator[Frame]:
        (start, end), reformatter, expected = time_range(start_s, duration_s), VideoReformatter(), 0
        self._on_gpu = on_gpu
        self._thread.start()
        with closing(self):
            while True:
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
                index, shown, arrival = newest
                if shown >= end:
                    self.faults.ended_early = False
                    return
                if shown >= start:
                    self.faults.dropped_frames += max(0, index - expected - arrival.lost_before)
                    self._warn_if_estimated(shown)
                    yield self._frame(newest, reformatter)
                expected = index + 1

    def close(self) -> None:
        if self._feed.closing.is_set():
            return
        with self._changed:
            self._feed.closing.set()
            self._changed.notify_all()
        if self._thread.ident:
            self._thread.join(1.0)  # one that is waiting on a silent feed ends at its time-out
        else:
            self._feed.close_unread()
