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
# A ball that may be in the air has no metres. Its gap to a player is then measured in the picture, against his height.
PLAYER_HEIGHT_M = 1.8
FORESHORTENING = 2.5  # the least by which a main camera shrinks the ground along its line of sight
OUT_M = 1.0  # beyond the lines


def holders(frames: pd.DataFrame, ball: pd.DataFrame, players: pd.DataFrame, size: tuple[float, float]) -> pd.Series:
    """For each of `frames`, the team in possession, or NaN where that cannot be judged.

    `ball` is indexed by frame too. It has a row where the ball is seen, with no position if it may be in the air.
    Both it and `players` have `foot_x` and `foot_y`, the middle of the box's lower edge in pixels.
    """
    times = frames["time_s"]
    seen_at = ball["time_s"].reindex(frames.index)
    is_followed = seen_at.bfill() - seen_at.ffill() <= MAX_HIDDEN_S
    is_out = (ball[["pitch_x", "pitch_y"]].abs() > np.array(size) / 2 + OUT_M).any(axis=1)
    is_judgeable = frames["is_main"] & is_followed & ~is_out.reindex(frames.index, fill_value=False)
    passages = (~is_judgeable | (frames["shot"].diff() != 0)).cumsum()
    controls = _controls(ball, players).reindex(frames.index).where(is_judgeable)
    since_s = times - times.where(controls.notna()).ffill()
    return controls.groupby(passages).ffill().where(is_judgeable & (since_s <= MAX_PASS_S))


def _gaps_m(ball: pd.DataFrame, players: pd.DataFrame) -> np.ndarray:
    def offsets(name: str) -> np.ndarray:
        return players[name].to_numpy() - ball[name].reindex(players["frame"]).to_numpy()

    on_ground = np.hypot(offsets("pitch_x"), offsets("pitch_y"))
    in_picture = np.hypot(offsets("foot_x"), FORESHORTENING * offsets("foot_y")) * PLAYER_HEIGHT_M / players["h"]
    return np.where(np.isnan(on_ground), in_picture, on_ground)


def _controls(ball: pd.DataFrame, players: pd.DataFrame) -> pd.Series:
    """By frame, the team of the player who has the ball at his feet."""
    gaps = _gaps_m(ball, players)
    near = players[gaps < REACH_M + DUEL_M].assign(gap=gaps[gaps < REACH_M + DUEL_M])
    by_team = near.groupby(["frame", "team"], observed=True)["gap"].min().unstack().reindex(columns=SIDES)
    is_duel = (by_team[SIDES[0]] - by_team[SIDES[1]]).abs() < DUEL_M
    nearest = near.dropna(subset="team").sort_values(["frame", "gap"]).drop_duplicates("frame").set_index("frame")
    nearest = nearest[(nearest["gap"] < REACH_M) & ~is_duel]
    times = nearest["time_s"]
    spells = ((nearest["track_id"].diff() != 0) | (times.diff() > CONTROL_S)).cumsum()
    lasts_s = times.groupby(spells).transform("last") - times.groupby(spells).transform("first")
    on_ground, in_picture = (
        _swerves(ball, axes).reindex(nearest.index) for axes in (["pitch_x", "pitch_y"], ["foot_x", "foot_y"])
    )
    swerves = on_ground.fillna(in_picture.mul(PLAYER_HEIGHT_M / nearest["h"], axis=0))
    is_touch = (swerves["change"] > TOUCH_M_S) & (swerves["speed"] < FASTEST_BALL_M_S)
    return nearest["team"][(lasts_s >= CONTROL_S) | is_touch.groupby(spells).transform("any")]


def _swerves(ball: pd.DataFrame, axes: list[str]) -> pd.DataFrame:
    """By frame, the `change` from the velocity before to the velocity after, and the higher `speed` of the two."""
    times, places = ball["time_s"].to_numpy(), ball[axes].to_numpy()

    def velocities(towards_s: float) -> np.ndarray:
        others = np.searchsorted(times, times + towards_s).clip(max=len(times) - 1)
        elapsed = times[others] - times
        return (places[others] - places) / np.where(abs(elapsed - towards_s) < TOUCH_S / 2, elapsed, np.nan)[:, None]

    before, after = velocities(-TOUCH_S), velocities(TOUCH_S)
    speeds = np.maximum(np.hypot(*before.T), np.hypot(*after.T))
    return pd.DataFrame({"change": np.hypot(*(after - before).T), "speed": speeds}, ball.index)
