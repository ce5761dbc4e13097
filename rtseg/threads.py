"""Runs one stage of the pipeline ahead of the next."""

import queue
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from typing import TypeVar, cast

_Item = TypeVar("_Item")
_END = object()


def run_ahead(items: Generator[_Item, None, None], depth: int, name: str) -> Generator[_Item, None, None]:
    """Yield `items`, made in a thread of their own at most `depth` ahead.

    The thread's error is raised here, after the items before it. Closing this generator closes
    `items` and ends the thread.
    """
    waiting: queue.Queue[object] = queue.Queue(depth)
    stopping = threading.Event()
    errors: list[BaseException] = []

    def work() -> None:
        try:
            with closing(items):
                for item in items:
                    waiting.put(item)
                    if stopping.is_set():
                        break
        except BaseException as error:
            errors.append(error)
        finally:
            waiting.put(_END)

    # A daemon, because a script may end with this generator still open.
    thread = threading.Thread(target=work, name=f"rtseg-{name}", daemon=True)
    thread.start()
    try:
        while (item := waiting.get()) is not _END:
            yield cast(_Item, item)
        if errors:
            raise errors[0]
    finally:
        stopping.set()
        while thread.is_alive():
            with suppress(queue.Empty):
                waiting.get_nowait()
            thread.join(0.002)
