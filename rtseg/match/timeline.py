"""A match as tables over time, holding only what the main camera saw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rtseg.core.class_names import is_ball
from rtseg.match.ends import Period, find_periods
from rtseg.match.identities import identify
from rtseg.match.movement import follow
from rtseg.match.possession import holders

LONGEST_FRAME_S = 0.25  # at a variable rate. A longer wait for the next row is frames with nobody in them.
USUAL_FRAME_S = 0.04
MARGIN_M = 10.0  # a position further outside the lines than this is a fault of the camera's fit


@dataclass(frozen=True)
class Timeline:
    """Times are seconds of the source, and positions are metres on the axes of the tracks.

    Attributes:
        size: The pitch's length and width.
        frame_s: The usual time from one frame to the next.
        frames: By `frame`: `time_s`, `shot`, `seen_s` (how long it lasts), `is_main` (a placed view of the main
            camera), and `holder`, the team in possession.
        tracks: Each person's, as `identify` gives them.
        people: Their placed rows, with `team`.
        ball: By `frame`, where it is seen.
        steps: As `follow` gives them, with each track's `class`, `team` and `number`.
        periods: Between changes of ends.
    """

    size: tuple[float, float]
    frame_s: float
    frames: pd.DataFrame
    tracks: pd.DataFrame
    people: pd.DataFrame
    ball: pd.DataFrame
    steps: pd.DataFrame
    periods: list[Period]

    @property
    def start_s(self) -> float:
        return self.periods[0].start_s

    @property
    def end_s(self) -> float:
        return self.periods[-1].end_s


def build_timeline(rows: pd.DataFrame, size: tuple[float, float]) -> Timeline:
    frames = rows[["frame", "time_s", "shot"]].drop_duplicates("frame").set_index("frame")
    waits = -frames["time_s"].diff(-1)
    frame_s = float(waits.median()) if len(frames) > 1 else USUAL_FRAME_S
    frames["seen_s"] = waits.where(waits <= max(LONGEST_FRAME_S, 1.5 * frame_s), frame_s)
    tracks = identify(rows)

    is_main = rows["view"] == "main"
    is_placed = (rows["pitch_x"].abs() < size[0] / 2 + MARGIN_M) & (rows["pitch_y"].abs() < size[1] / 2 + MARGIN_M)
    rows = rows.assign(foot_x=rows["x"] + rows["w"] / 2, foot_y=rows["y"] + rows["h"])
    columns = ["frame", "time_s", "track_id", "pitch_x", "pitch_y", "foot_x", "foot_y", "h"]
    people = rows.loc[is_main & is_placed & rows["track_id"].isin(tracks.index), columns].reset_index(drop=True)
    people["team"] = tracks["team"].reindex(people["track_id"]).array
    frames["is_main"] = frames.index.isin(people["frame"].unique())
    is_ball_row = rows["class"].isin([name for name in rows["class"].cat.categories if is_ball(name)])
    ball = rows.loc[is_main & is_ball_row & (rows["state"] != "predicted"), columns]
    ball = ball.drop_duplicates("frame").set_index("frame")
    frames["holder"] = holders(frames, ball, people, size)

    steps = follow(people.assign(seen_s=frames["seen_s"].reindex(people["frame"]).to_numpy()), frame_s)
    steps = steps.join(tracks.astype({"class": "category"}), on="track_id")
    times = frames["time_s"].to_numpy()
    cuts_s = times[1:][np.diff(frames["shot"]) != 0]
    periods = find_periods(steps, cuts_s, float(times[0]), float(times[-1]) + frame_s)
    return Timeline(size, frame_s, frames, tracks, people, ball, steps, periods)
