"""Where people were and how fast they moved, without the jitter and the jumps of their tracks."""

import numpy as np
import pandas as pd

STEP_S = 0.2  # each track is reduced to its median place in steps of this length
MAX_GAP_S = 0.7  # between two steps of one stretch. How somebody moved in a longer gap is not known.
REACH = 4  # steps to each side that a median or a fit looks at
SMOOTHING_S = 0.4  # a Gaussian's deviation. It removes the sway of strides, as a mean over one second does.
FASTEST_M_S = 11.0  # just above the fastest sprints measured in matches
JUMP_M_S = 4.0  # legs cannot depart this far from the velocity around a step, and return
CROWD = 5  # when this many people are in view, a jolt that most of them share is the camera's
STANDING_M_S = 0.3  # a box that sways with the limbs moves this fast
STANDING_ERRORS = 2.5  # a speed within this many of its standard errors is jitter too
SPRINT_M_S, SPRINT_S = 7.0, 1.0  # 25.2 km/h, held for a second: the usual definition
FIRM_S = 0.55  # a speed nearer than this to the end of its stretch rests on one side, and is no top speed


def follow(rows: pd.DataFrame, frame_s: float) -> pd.DataFrame:
    """From placed rows with a `seen_s` each, a row for each track and `step` of the clock, in that order.

    The others are `time_s`, `pitch_x`, `pitch_y`, `seen_s`, `distance_m`, `starts_sprint`, and `firm_speed_m_s`,
    which is NaN where it cannot be relied on as a top speed.
    """
    groups = rows.groupby([rows["track_id"], np.floor(rows["time_s"] / STEP_S + 1e-3).astype(np.int64).rename("step")])
    steps = groups[["time_s", "pitch_x", "pitch_y"]].median().assign(seen_s=groups["seen_s"].sum()).reset_index()
    times = steps["time_s"].to_numpy()
    starts = (steps["track_id"].diff() != 0) | (steps["time_s"].diff() > max(MAX_GAP_S, 1.5 * frame_s))
    stretches = starts.cumsum().to_numpy()
    moves = _believable_moves(steps, starts.to_numpy(), stretches)
    speeds = _speeds(times, np.cumsum(moves, axis=0), stretches, max(SMOOTHING_S, frame_s / 2))
    # Speed times the time seen: a gap adds nothing, and the ends of a stretch lose nothing.
    steps["distance_m"] = np.nan_to_num(speeds) * steps["seen_s"]
    by_stretch = steps["time_s"].groupby(stretches)
    is_firm = np.minimum(times - by_stretch.transform("first"), by_stretch.transform("last") - times) >= FIRM_S
    steps["firm_speed_m_s"] = np.where(is_firm, speeds, np.nan)
    is_fast = pd.Series(speeds >= SPRINT_M_S)
    starts_run = starts | (is_fast != is_fast.shift())
    run_s = steps["seen_s"].groupby(starts_run.cumsum()).transform("sum")
    steps["starts_sprint"] = starts_run & is_fast & (run_s >= SPRINT_S - frame_s / 2)
    return steps


def _around(values: np.ndarray, stretches: np.ndarray, offset: int) -> np.ndarray:
    """Each step's neighbour at this offset, or NaN beyond its stretch."""
    others = np.arange(len(values)) + offset
    inside = others.clip(0, len(values) - 1)
    neighbours = values[inside]
    neighbours[(others != inside) | (stretches[inside] != stretches)] = np.nan
    return neighbours


def _running_median(velocities: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """Of an even count it takes the slower middle one, so that a jump in a very short stretch cannot be the median."""
    near = np.stack([_around(velocities.astype(np.float32), stretches, at) for at in range(-REACH, REACH + 1)], -1)
    near.sort()  # NaN goes last
    counts = np.isfinite(near).sum(-1, keepdims=True)
    low, high = (np.take_along_axis(near, middle, -1)[..., 0] for middle in ((counts - 1) // 2, counts // 2))
    return np.where(abs(low) < abs(high), low, high)


def _believable_moves(steps: pd.DataFrame, starts: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """The metres from each step's predecessor. Across a jump, somebody is taken to go on as before and after it."""
    places = steps[["pitch_x", "pitch_y"]].to_numpy(float)
    elapsed = np.where(starts, np.nan, steps["time_s"].diff())[:, None]
    velocities = (places - _around(places, stretches, -1)) / elapsed
    usual = _running_median(velocities, stretches)
    by_step = pd.DataFrame(velocities - usual).groupby(steps["step"])
    velocities -= np.where(by_step.transform("count") >= CROWD, by_step.transform("median"), 0)
    surprise = np.hypot(*(velocities - usual).T)
    # A tracker's own smoothing spreads a jump over the steps beside it.
    beside = np.fmax(_around(surprise, stretches, -1), _around(surprise, stretches, 1))
    is_jump = (surprise > JUMP_M_S) | ((beside > JUMP_M_S) & (surprise > JUMP_M_S / 4))
    velocities[is_jump] = usual[is_jump]
    velocities[np.hypot(*usual.T) > FASTEST_M_S] = 0  # the camera's fit is sliding away
    return np.nan_to_num(velocities * elapsed)


def _speeds(times: np.ndarray, path: np.ndarray, stretches: np.ndarray, smoothing_s: float) -> np.ndarray:
    """The slope of a line fitted around each step, which unlike a moving mean holds to the ends of a stretch."""
    total, mean_t, mean_tt = np.zeros((3, len(times), 1))
    mean_p, mean_tp = np.zeros((2, len(times), 2))
    for offset in range(-REACH, REACH + 1):
        t = (_around(times, stretches, offset) - times)[:, None]
        weight = np.nan_to_num(np.exp(-0.5 * (t / smoothing_s) ** 2))
        t, p = np.nan_to_num(t), np.nan_to_num(_around(path, stretches, offset) - path)
        total += weight
        mean_t += weight * t
        mean_tt += weight * t * t
        mean_p += weight * p
        mean_tp += weight * t * p
    mean_t, mean_tt, mean_p, mean_tp = mean_t / total, mean_tt / total, mean_p / total, mean_tp / total
    spread = mean_tt - mean_t**2
    speeds = np.hypot(*((mean_tp - mean_t * mean_p) / np.where(spread > 1e-6, spread, np.nan)).T)
    is_standing = speeds < np.maximum(STANDING_M_S, STANDING_ERRORS * _speed_errors(path, stretches, total, spread))
    return np.where(speeds > FASTEST_M_S, np.nan, np.where(is_standing, 0, speeds))


def _speed_errors(path: np.ndarray, stretches: np.ndarray, total: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """How fast jitter alone makes each fitted line. Third differences hold the jitter, and little of any real run."""
    third = _around(path, stretches, 2) - 3 * _around(path, stretches, 1) + 3 * path - _around(path, stretches, -1)
    jitter = pd.Series(np.hypot(*third.T) / np.sqrt(20)).groupby(stretches).transform("median").fillna(0)
    return jitter.to_numpy() / np.sqrt(2 * total * np.maximum(spread, 1e-6))[:, 0]
