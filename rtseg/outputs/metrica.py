"""Writes positions as the two CSV files of Metrica Sports' tracking data."""

import heapq
from pathlib import Path

import numpy as np
import pandas as pd

from rtseg.core.errors import naming_failures
from rtseg.core.files import replacing
from rtseg.match.ends import period_indices
from rtseg.match.identities import SIDES
from rtseg.match.timeline import Timeline

RATE = 25  # kloppy takes every such file to have it, and frame n to be at n / 25 s
GROUNDS = dict(zip(SIDES, ("Home", "Away"), strict=True))
FIRST_SPARE_NUMBER = 101  # above any shirt's
SPARE_REST_S = 1.0  # a spare column stays empty this long between two tracks, so that they do not look like one
CHUNK_FRAMES = 10_000


def metrica_paths(folder: Path) -> dict[str, Path]:
    return {team: folder / f"{ground.lower()}.csv" for team, ground in GROUNDS.items()}


def write_metrica(folder: Path, match: Timeline) -> None:
    ball = (
        _resampled(match.ball.dropna(subset=["pitch_x", "pitch_y"]).reset_index(), match)
        .drop_duplicates("tick")
        .set_index("tick")
    )
    ticks = np.arange(max(1, np.ceil(match.start_s * RATE - 0.01)), match.end_s * RATE - 0.01).astype(np.int64)
    for team, path in metrica_paths(folder).items():
        people = _resampled(match.people[match.people["team"] == team], match)
        people["number"] = people["track_id"].map(_column_numbers(people, match.tracks))
        people = people.drop_duplicates(["tick", "number"]).sort_values("tick")
        numbers = sorted(people["number"].unique()) or [FIRST_SPARE_NUMBER]
        with naming_failures(path), replacing(path) as unfinished, unfinished.open("w", newline="") as file:
            file.write(_header(GROUNDS[team], numbers))
            for first in range(0, len(ticks), CHUNK_FRAMES):
                table = _table(ticks[first : first + CHUNK_FRAMES], people, numbers, ball, match)
                table.to_csv(file, header=False, index=False, na_rep="NaN", lineterminator="\n")


def _header(ground: str, numbers: list[int]) -> str:
    """Team names stay out of it: kloppy reads ASCII, and knows no quotes."""
    lines = (
        ["", "", "", *(f"{ground}," for _ in numbers), ","],
        ["", "", "", *(f"{number}," for number in numbers), ","],
        ["Period", "Frame", "Time [s]", *(f"Player{number}," for number in numbers), "Ball,"],
    )
    return "".join(f"{','.join(line)}\n" for line in lines)


def _resampled(rows: pd.DataFrame, match: Timeline) -> pd.DataFrame:
    """Each track's `x` and `y` as shares of the pitch, at each `tick` of 1 / RATE s at which it was in view."""
    rows = rows.sort_values(["track_id", "frame"])
    times, places = rows["time_s"].to_numpy(), rows[["pitch_x", "pitch_y"]].to_numpy()
    lasts_s = match.frames["seen_s"].reindex(rows["frame"]).to_numpy()
    first_ticks, end_ticks = (np.ceil(moment * RATE - 0.01).astype(np.int64) for moment in (times, times + lasts_s))
    counts = end_ticks - first_ticks
    before = np.repeat(np.arange(len(rows)), counts)
    ticks = first_ticks[before] + np.arange(len(before)) - np.repeat(counts.cumsum() - counts, counts)
    goes_on = (rows["track_id"].diff(-1) == 0).to_numpy() & (np.diff(times, append=np.inf) < 1.5 * lasts_s)
    after = before + goes_on[before]
    share = ((ticks / RATE - times[before]) / lasts_s[before]).astype(np.float32)[:, None]
    x, y = (places[before] + share * (places[after] - places[before])).T
    # kloppy turns y over as it reads, and then has (0, 0) at the camera's far left corner.
    shares = {"x": 0.5 + x / match.size[0], "y": 0.5 - y / match.size[1]}
    return pd.DataFrame({"tick": ticks, "track_id": rows["track_id"].to_numpy()[before], **shares})


def _column_numbers(people: pd.DataFrame, tracks: pd.DataFrame) -> dict[int, int]:
    """A match has thousands of unidentified tracks, so those take turns in as few spare columns as will do."""
    numbers = tracks["number"].dropna().astype(int).to_dict()
    spans = people.groupby("track_id")["tick"].agg(["min", "max"]).drop(list(numbers), errors="ignore")
    first_spare = max([FIRST_SPARE_NUMBER - 1, *numbers.values()]) + 1
    spares: list[tuple[float, int]] = []  # the tick from which each is free, and its number
    for track_id, first, last in spans.sort_values("min").itertuples():
        numbers[track_id] = heapq.heappop(spares)[1] if spares and spares[0][0] < first else first_spare + len(spares)
        heapq.heappush(spares, (last + SPARE_REST_S * RATE, numbers[track_id]))
    return dict(numbers)


def _table(
    ticks: np.ndarray, people: pd.DataFrame, numbers: list[int], ball: pd.DataFrame, match: Timeline
) -> pd.DataFrame:
    people = people.iloc[slice(*people["tick"].searchsorted([ticks[0], ticks[-1] + 1]))]
    places = np.full((len(ticks), len(numbers) + 1, 2), np.nan)
    places[people["tick"] - ticks[0], np.searchsorted(numbers, people["number"])] = people[["x", "y"]]
    places[:, -1] = ball[["x", "y"]].reindex(ticks)
    clock = {"period": period_indices(match.periods, ticks / RATE) + 1, "frame": ticks, "time": ticks / RATE}
    return pd.DataFrame(clock).join(pd.DataFrame(places.reshape(len(ticks), -1).round(5)))
