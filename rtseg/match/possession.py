"""Which team has the ball: the one that last controlled it, for as long as the ball is followed."""

import numpy as np
import pandas as pd

from rtseg.match.identities import SIDES

REACH_M = 1.5  # from a player's feet, with room for the error of both positions
DUEL_M = 0.4  # if an opponent is no more than this further from the ball, neither controls it
CONTROL_S = 0.35  # a pass that only goes by is within reach for less
TOUCH_M_S, TOUCH_S = 6.0, 0.2  # a first-time touch changes the ball's velocity by this much, measured over this long
FASTEST_BALL_M_S = 45.0  # beyond it, the track has jumped to another object
MAX_PASS_S = 5.0  # after its last control, a ball is nobody's
MAX_HIDDEN_S = 1.0  # a ball that is out of sight for longer may have been touched
OUT_M = 1.0  # beyond the lines


def holders(frames: pd.DataFrame, ball: pd.DataFrame, players: pd.DataFrame, size: tuple[float, float]) -> pd.Series:
    """For each of `frames`, the team in possession, or NaN where that cannot be judged.

    `ball` is indexed by frame too. It has a row where the ball is seen, with no position if it may be in the air.
    """
    times = frames["time_s"]
    ball = ball[["pitch_x", "pitch_y"]].assign(time_s=times)
    seen_at = ball["time_s"].reindex(frames.index)
    is_followed = seen_at.bfill() - seen_at.ffill() <= MAX_HIDDEN_S
    is_out = (ball[["pitch_x", "pitch_y"]].abs() > np.array(size) / 2 + OUT_M).any(axis=1)
    is_judgeable = frames["is_main"] & is_followed & ~is_out.reindex(frames.index, fill_value=False)
    passages = (~is_judgeable | (frames["shot"].diff() != 0)).cumsum()
    controls = _controls(ball.dropna(), players).reindex(frames.index).where(is_judgeable)
    since_s = times - times.where(controls.notna()).ffill()
    return controls.groupby(passages).ffill().where(is_judgeable & (since_s <= MAX_PASS_S))


def _controls(ball: pd.DataFrame, players: pd.DataFrame) -> pd.Series:
    """By frame, the team of the player who has the ball at his feet."""
    at = ball[["pitch_x", "pitch_y"]].reindex(players["frame"]).to_numpy()
    gaps = np.hypot(players["pitch_x"] - at[:, 0], players["pitch_y"] - at[:, 1])
    near = players[gaps < REACH_M + DUEL_M].assign(gap=gaps)
    by_team = near.groupby(["frame", "team"], observed=True)["gap"].min().unstack().reindex(columns=SIDES)
    is_duel = (by_team[SIDES[0]] - by_team[SIDES[1]]).abs() < DUEL_M
    nearest = near.sort_values(["frame", "gap"]).drop_duplicates("frame").set_index("frame")
    nearest = nearest[(nearest["gap"] < REACH_M) & ~is_duel]
    times = ball["time_s"].reindex(nearest.index)
    spells = ((nearest["track_id"].diff() != 0) | (times.diff() > CONTROL_S)).cumsum()
    lasts_s = times.groupby(spells).transform("last") - times.groupby(spells).transform("first")
    is_touched = _is_deflected(ball).reindex(nearest.index).groupby(spells).transform("any")
    return nearest["team"][(lasts_s >= CONTROL_S) | is_touched]


def _is_deflected(ball: pd.DataFrame) -> pd.Series:
    times, places = ball["time_s"].to_numpy(), ball[["pitch_x", "pitch_y"]].to_numpy()

    def velocities(towards_s: float) -> np.ndarray:
        others = np.searchsorted(times, times + towards_s).clip(max=len(times) - 1)
        elapsed = times[others] - times
        return (places[others] - places) / np.where(abs(elapsed - towards_s) < TOUCH_S / 2, elapsed, np.nan)[:, None]

    before, after = velocities(-TOUCH_S), velocities(TOUCH_S)
    is_one_ball = np.maximum(np.hypot(*before.T), np.hypot(*after.T)) < FASTEST_BALL_M_S
    return pd.Series(is_one_ball & (np.hypot(*(after - before).T) > TOUCH_M_S), ball.index)
