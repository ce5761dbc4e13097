"""Keeps the rest of the process out of the way while a CUDA graph is captured.

A process may capture only one graph at a time, and a capture fails if anything meanwhile frees a graph or waits for
the whole device, as loading a network does. An engine is freed by whichever thread drops it, or collects garbage.
"""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
_stale: deque[list[Any]] = deque()


def _free_stale() -> None:
    """It never waits: the garbage collector may call it in the very thread that holds the lock."""
    while _stale and _lock.acquire(blocking=False):
        try:
            while _stale:
                _stale.pop().clear()
        finally:
            _lock.release()


def discard(held: list[Any]) -> None:
    """Empty this list as soon as nothing is being captured."""
    _stale.append(held)
    _free_stale()


@contextmanager
def alone() -> Iterator[None]:
    """For loading networks and capturing graphs. Engines that are already open run on."""
    try:
        with _lock:
            yield
    finally:
        _free_stale()
