"""Gathers what a run's report says of its frames, in memory that does not grow with them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from rtseg.jobs.reports import Anomaly, ReportedTeam
from rtseg.pipeline.result import Result

PERCENTILES = (50, 95, 99)


class Summary:
    def __init__(self, with_anomalies: bool) -> None:
        self.first_frame: int | None = None
        self._last: Result | None = None
        self._latencies_ms: Counter[int] = Counter()
        self._anomalies: dict[int, Anomaly] | None = {} if with_anomalies else None

    def add(self, result: Result, ready_s: float) -> None:
        """`ready_s` is the monotonic clock's reading when the result came."""
        if self._last is None:
            self.first_frame = result.frame
        self._last = result
        if result.picture.arrived_s:
            self._latencies_ms[round(1000 * (ready_s - result.picture.arrived_s))] += 1
        if self._anomalies is not None:
            for found in (found for found in result.objects if found.class_name == "unknown"):
                box = [round(value, 1) for value in (found.x, found.y, found.w, found.h)]
                sighting = Anomaly(found.track_id, result.frame, result.time_s, box, result.time_s)
                first = self._anomalies.get(found.track_id, sighting)
                self._anomalies[found.track_id] = replace(first, until_s=result.time_s)

    @property
    def shots(self) -> int:
        return self._last.shot + 1 if self._last else 0

    @property
    def teams(self) -> list[ReportedTeam]:
        return [ReportedTeam(team.name, team.colour) for team in self._last.teams] if self._last else []

    @property
    def anomalies(self) -> list[Anomaly] | None:
        return None if self._anomalies is None else list(self._anomalies.values())

    @property
    def latency_ms(self) -> dict[str, int] | None:
        if not self._latencies_ms:
            return None
        values, counts = zip(*self._latencies_ms.items(), strict=True)
        ranked = np.percentile(values, PERCENTILES, weights=counts, method="inverted_cdf")
        return {f"p{rank}": int(value) for rank, value in zip(PERCENTILES, ranked, strict=True)}
