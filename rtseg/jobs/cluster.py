"""Runs a batch on a Dask cluster whose workers see the same files."""

import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress

from distributed import Client, Future, wait

from rtseg.core.errors import RtsegError, UsageError
from rtseg.core.heap import keep_freed_memory
from rtseg.core.names import without_secrets
from rtseg.jobs.batch import run_entry
from rtseg.jobs.plan import Entry
from rtseg.jobs.reports import BatchRecord
from rtseg.jobs.shares import take_a_gpu

CONNECT_TIMEOUT_S = 10
POLL_S = 0.2


def _run_on_a_worker(entry: Entry) -> BatchRecord:
    take_a_gpu()
    keep_freed_memory()
    return run_entry(entry)


def _check_connection(client: Client) -> None:
    if client.status != "running":
        raise ConnectionError


def _record(client: Client, future: Future, entry: Entry) -> BatchRecord:
    try:
        record: BatchRecord = future.result()
        return record
    except Exception as error:
        _check_connection(client)
        return BatchRecord(entry.job.source, entry.key, error=f"on the cluster: {error!r}")


def _run_all(client: Client, entries: Sequence[Entry], stop: threading.Event) -> Iterator[tuple[Entry, BatchRecord]]:
    waiting = list(reversed(entries))
    running: dict[Future, Entry] = {}
    while (waiting or running) and not stop.is_set():
        _check_connection(client)
        # One job fills a worker's cores, and a second would only wait there while another worker is idle.
        while waiting and len(running) < max(1, len(client.nthreads())):
            entry = waiting.pop()
            running[client.submit(_run_on_a_worker, entry, pure=False)] = entry
        with suppress(TimeoutError, CancelledError):
            wait(list(running), timeout=POLL_S, return_when="FIRST_COMPLETED")
        for future in [future for future in running if future.done()]:
            entry = running.pop(future)
            yield entry, _record(client, future, entry)


def run_on_cluster(
    address: str, entries: Sequence[Entry], stop: threading.Event
) -> Iterator[tuple[Entry, BatchRecord]]:
    """Each entry with its record, as it ends. Dask gives a dead worker's job to another."""
    name = without_secrets(address) if "://" in address else address
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs a lost scheduler as a traceback
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise UsageError(f"{name}: no Dask scheduler answers") from None
    with client, client.as_current():
        try:
            yield from _run_all(client, entries, stop)
        except Exception as error:
            # What Dask raises depends on which call first meets the closed connection.
            if client.status == "running" and not isinstance(error, OSError):
                raise
            advice = "the same command continues with the sources that did not finish"
            raise RtsegError(f"{name}: the Dask scheduler was lost; {advice}") from None
