"""How the work is spread over threads."""

import atexit
import queue
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from typing import cast

import cv2

_END = object()


def codec_threads(width: int, height: int) -> int:
    """For FFmpeg, where 0 is automatic. On two cores the stages already fill both, and spare threads cost a tenth."""
    if cv2.getNumberOfCPUs() > 2:
        return 0
    return 1 if width * height < 1920 * 1200 else 2


def run_ahead[Item](items: Generator[Item], depth: int, name: str) -> Generator[Item]:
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

    def stop() -> None:
        stopping.set()
        while thread.is_alive():
            with suppress(queue.Empty):
                waiting.get_nowait()
            thread.join(0.002)
        with suppress(queue.Full):  # in case the marker was drained from under a waiting reader
            waiting.put_nowait(_END)

    # A script may end with this generator still open. Python would wait for an ordinary thread for
    # ever, and a daemon that it kills inside OpenVINO aborts the process.
    thread = threading.Thread(target=work, name=f"rtseg-{name}", daemon=True)
    thread.start()
    atexit.register(stop)
    try:
        while (item := waiting.get()) is not _END:
            yield cast(Item, item)
        if errors:
            raise errors[0]
    finally:
        atexit.unregister(stop)
        stop()
