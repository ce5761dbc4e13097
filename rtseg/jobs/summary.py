"""Gathers a run's report, in memory that does not grow with its frames."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from rtseg.pipeline.result import Result
from rtseg.pipeline.stream import Pipeline


class Summary:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self.frames = pipeline, 0
        self._first_frame: int | None = None
        self._last: Result | None = None
        self._latencies_ms: Counter[int] = Counter()
        self._anomalies: dict[int, dict[str, Any]] = {}

    def add(self, result: Result, ready_s: float) -> None:
        self._first_frame = self._first_frame if self.frames else result.frame
        self.frames, self._last = self.frames + 1, result
        if result.picture.arrived_s:
            self._latencies_ms[round(1000 * (ready_s - result.picture.arrived_s))] += 1
        for found in result.objects if self._pipeline.settings.anomalies else ():
            if found.class_name == "unknown":
                box = [round(value, 1) for value in (found.x, found.y, found.w, found.h)]
                first = {"track_id": found.track_id, "frame": result.frame, "time_s": result.time_s, "box": box}
                self._anomalies.setdefault(found.track_id, first)["until_s"] = result.time_s

    def _latency(self) -> dict[str, dict[str, int]]:
        if not self._latencies_ms:
            return {}
        values, counts = np.transpose(sorted(self._latencies_ms.items()))
        ranks = {f"p{n}": int(values[np.searchsorted(counts.cumsum(), counts.sum() * n / 100)]) for n in (50, 95, 99)}
        return {"latency_ms": ranks}

    def report(self, elapsed_s: float, is_cut_short: bool) -> dict[str, Any]:
        pipeline, source, last = self._pipeline, self._pipeline.source, self._last
        # Just past the last frame's own time, so that none is skipped at a variable rate.
        resume_s = round(last.time_s + 0.0015, 3) if last and is_cut_short and not source.is_live else None
        return {
            "source": source.name,
            "size": source.size,
            "source_fps": float(source.rate),
            "model": pipeline.model.name,
            "classes": pipeline.classes,
            "backend": pipeline.engine.backend,
            "precision": pipeline.engine.precision,
            "device": pipeline.engine.device,
            "input_size": pipeline.input_size,
            "smoothing": pipeline.settings.smoothing,
            "first_frame": self._first_frame,
            "frames": self.frames,
            "shots": last.shot + 1 if last else 0,
            "teams": [{"name": team.name, "colour": team.colour} for team in last.teams] if last else [],
            "elapsed_s": elapsed_s,
            "fps": self.frames / elapsed_s,
            "resume_start_s": resume_s,
            **asdict(source.faults),
            **self._latency(),
            **({"anomalies": list(self._anomalies.values())} if pipeline.settings.anomalies else {}),
        }
