"""Says who each track is. Tracks join into a player by team and shirt number."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from rtseg.core.class_names import is_person
from rtseg.core.classes import KEEPERS, TEAMS

SIDES = tuple(map(str, TEAMS))
KEEPER_CLASSES = tuple(map(str, KEEPERS))
TEAM_OF = dict(zip(SIDES + KEEPER_CLASSES, SIDES * 2, strict=True))
CLEAR_MAJORITY = 0.8  # of a track's rows with a number. With less, the id has probably passed between people.
MAX_SHARED_S = 0.5  # for which two tracks of one player may overlap, as when one is handed over to the next


class PlayerId(NamedTuple):
    team: str
    number: int

    def __str__(self) -> str:
        return f"{self.team[-1]}{self.number}"

    @classmethod
    def parse(cls, text: str) -> "PlayerId | None":
        """From a team's letter and a shirt number, such as `a10`."""
        found = re.fullmatch(r"([ab])\s*(\d{1,3})", text.strip().lower())
        return cls(f"team_{found[1]}", int(found[2])) if found else None


def _commonest(rows: pd.DataFrame, values: list[str]) -> pd.DataFrame:
    """For each track: its commonest combination of these columns, with its `rows` and their `share`."""
    counts = rows.groupby(["track_id", *values], observed=True).size().rename("rows").reset_index()
    counts["share"] = counts["rows"] / counts.groupby("track_id")["rows"].transform("sum")
    return counts.sort_values("rows", kind="stable").drop_duplicates("track_id", keep="last").set_index("track_id")


def teams_of(classes: pd.Series) -> pd.Series:
    return classes.map(TEAM_OF).astype(pd.CategoricalDtype(SIDES))


def identify(rows: pd.DataFrame) -> pd.DataFrame:
    """Each person's track, by `track_id`: its `class`, `team` and `number`, of which the last two may be NaN.

    A track is `person` until its evidence has built up, so any other class that it later gets holds for all of it.
    """
    rows = rows[["track_id", "time_s", "class", "number"]]
    classes = _commonest(rows, ["class"])["class"].astype(str)
    classes.update(_commonest(rows[rows["class"] != "person"], ["class"])["class"].astype(str))
    tracks = classes[classes.map(is_person).astype(bool)].to_frame()
    tracks["team"] = teams_of(tracks["class"])
    numbered = rows[rows["number"].notna()]
    read = _commonest(numbered.assign(team=teams_of(numbered["class"])), ["team", "number"])
    read = read[(read["share"] >= CLEAR_MAJORITY) & (read["team"] == tracks["team"].reindex(read.index))]
    tracks["number"] = read["number"].drop(_doubles(rows, read))
    return tracks


def _doubles(rows: pd.DataFrame, read: pd.DataFrame) -> list[int]:
    """Nobody is in two places at once. Of tracks that would be, the one whose number was read longest keeps it."""
    tick_s = 0.1
    rows_of = rows.groupby("track_id").indices
    ticks = (rows["time_s"].to_numpy() / tick_s).astype(np.int64)
    doubles = []
    for _, claims in read.sort_values("rows", ascending=False).groupby(["team", "number"], observed=True):
        taken: set[int] = set()
        for track_id in claims.index:
            own = set(ticks[rows_of[track_id]].tolist())
            if len(own & taken) > min(MAX_SHARED_S / tick_s, len(own) / 2):
                doubles.append(track_id)
            else:
                taken |= own
    return doubles


def tracks_of(player: PlayerId, tracks: pd.DataFrame) -> pd.Index:
    return tracks.index[(tracks["team"] == player.team) & (tracks["number"] == player.number)]
