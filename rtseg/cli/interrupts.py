"""Ctrl-C and SIGTERM."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130  # the exit status that shells give to Ctrl-C


@contextmanager
def catching_interrupts(*events: threading.Event) -> Iterator[None]:
    """The first signal only sets the events. A second one kills."""

    def note(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        for event in events:
            event.set()

    earlier = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
