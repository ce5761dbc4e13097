"""Runs a batch's sources side by side on this machine, each worker in a process of its own.

Threads would not do, because a source's tracking holds Python's lock.
"""

import logging
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

from rtseg.core.heap import share_one_heap
from rtseg.jobs.batch import run_entry
from rtseg.jobs.plan import Entry
from rtseg.jobs.reports import BatchRecord
from rtseg.jobs.shares import cores, take_a_gpu

POLL_S = 0.05
FRAMES_BETWEEN_PACES = 10
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_STOP = "stop"
log = logging.getLogger("rtseg")


class Pace(NamedTuple):
    frames: int
    elapsed_s: float


class _Notice(NamedTuple):
    level: int
    text: str


class _Uplink(logging.Handler):
    """All that a worker tells its parent, from any thread."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe, self._sending = pipe, threading.Lock()

    def send(self, message: Pace | _Notice | BatchRecord) -> None:
        with self._sending, suppress(OSError):  # the parent has gone, and `_listen` is about to end this process
            self._pipe.send(message)

    def emit(self, record: logging.LogRecord) -> None:
        self.send(_Notice(record.levelno, record.getMessage()))

    def on_frame(self, frames: int, elapsed_s: float) -> None:
        if frames % FRAMES_BETWEEN_PACES == 0:
            self.send(Pace(frames, elapsed_s))


def _listen(pipe: Connection, entries: queue.SimpleQueue[Entry], stop: threading.Event) -> None:
    """The pipe closes when the batch is over, or its parent is killed."""
    with suppress(EOFError, OSError):
        while True:
            if (message := pipe.recv()) == _STOP:
                stop.set()
            else:
                entries.put(message)
    os._exit(0)


def _serve(pipe: Connection, workers: int) -> None:
    for number in _SIGNALS:  # a terminal signals every process of the batch, and the parent decides for all
        signal.signal(number, signal.SIG_IGN)
    share_one_heap()
    entries, stop, uplink = queue.SimpleQueue[Entry](), threading.Event(), _Uplink(pipe)
    threading.Thread(target=_listen, args=(pipe, entries, stop), daemon=True).start()
    log.handlers, log.propagate = [uplink], False
    log.setLevel(logging.INFO)
    take_a_gpu()
    with suppress(ModuleNotFoundError):
        import_module("rtseg.backends.openvino").limit_threads(cores() // workers)
    while True:
        entry = entries.get()
        record = BatchRecord(entry.job.source, entry.key) if stop.is_set() else run_entry(entry, stop, uplink.on_frame)
        uplink.send(record)


@contextmanager
def _signals_held_back() -> Iterator[None]:
    """A child inherits this, so that Ctrl-C cannot reach it before it is ready to ignore it."""
    with ExitStack() as undo:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # starting it would let the signals through again
            undo.callback(
                signal.pthread_sigmask, signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
            )
        yield


def _start_worker(workers: int, at_the_end: ExitStack) -> Connection:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, workers))
    with theirs, _signals_held_back():
        process.start()
    at_the_end.callback(process.join)
    return at_the_end.enter_context(ours)


def _tell(pipe: Connection, message: Entry | str) -> None:
    with suppress(OSError):  # the worker has died, which reading from it will show
        pipe.send(message)


def run_side_by_side(
    entries: Sequence[Entry], workers: int, stop: threading.Event, on_paces: Callable[[dict[str, Pace]], None]
) -> Iterator[tuple[Entry, BatchRecord]]:
    """Each entry that was begun, with its record, as it ends. `on_paces` gets those of the running ones, by name."""
    waiting, idle, said = list(reversed(entries)), list[Connection](), set[_Notice]()
    running: dict[Connection, Entry] = {}
    paces: dict[str, Pace] = {}
    is_stopping = False
    with ExitStack() as at_the_end:
        while running or waiting:
            if stop.is_set() and not is_stopping:
                is_stopping, waiting = True, []
                for pipe in running:
                    _tell(pipe, _STOP)
            while waiting and len(running) < workers:
                pipe = idle.pop() if idle else _start_worker(workers, at_the_end)
                running[pipe] = waiting.pop()
                _tell(pipe, running[pipe])
            ready = wait(list(running), POLL_S)
            for pipe, entry in [item for item in running.items() if item[0] in ready]:
                try:
                    message = pipe.recv()
                except (EOFError, OSError):
                    died = f"{entry.job.source}: its process died; the system kills one when out of memory"
                    message = BatchRecord(entry.job.source, entry.key, error=died)
                else:
                    idle += [pipe] if isinstance(message, BatchRecord) else []
                if isinstance(message, Pace):
                    paces[entry.name] = message
                    on_paces(paces)
                elif isinstance(message, BatchRecord):
                    paces.pop(entry.name, None)
                    yield running.pop(pipe), message
                elif message not in said:  # each worker says the same of the machine
                    said.add(message)
                    log.log(message.level, "%s", message.text)
