"""Runs a batch on a Dask cluster whose workers see the same files."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress

from distributed import Client, Future, wait

from rtseg.core.errors import UsageError
from rtseg.core.names import without_secrets
from rtseg.jobs.batch import Entry, run_entry
from rtseg.jobs.job import Report

CONNECT_TIMEOUT_S = 10


def run_on_cluster(address: str, entries: Sequence[Entry], stop: threading.Event) -> Iterator[tuple[Entry, Report]]:
    """Each entry with its report, as it ends. Dask gives a dead worker's job to another."""
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise UsageError(
            f"{without_secrets(address) if '://' in address else address}: no Dask scheduler answers"
        ) from None
    waiting = list(reversed(entries))
    running: dict[Future, Entry] = {}
    with client, client.as_current():
        while (waiting or running) and not stop.is_set():
            # One job fills a worker's cores, and a second would only wait there while another worker is idle.
            while waiting and len(running) < max(1, len(client.nthreads())):
                entry = waiting.pop()
                running[client.submit(run_entry, entry, pure=False)] = entry
            with suppress(TimeoutError):
                wait(list(running), timeout=0.2, return_when="FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                entry = running.pop(future)
                try:
                    report = future.result()
                except Exception as error:
                    report = {"source": entry.job.source, "finished": False, "error": f"on the cluster: {error!r}"}
                yield entry, report
