"""Finds which end each team defends, and when they change ends."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rtseg.match.identities import KEEPER_CLASSES, SIDES
from rtseg.track.ends import CLEAR_GAP_M, KEEPER_FROM_HALFWAY_M

BREAK_S = 5  # without play in view
# What a change of ends must explain, in seconds of clear evidence. In a short file a share of all of it will do,
# but only at a cut or a break: teams do not change ends in plain view.
CHANGE_S, LEAST_CHANGE_S, CHANGE_SHARE = 90.0, 4.0, 0.2


@dataclass(frozen=True)
class Period:
    """A time between changes of ends. `team_a_attacks` is `right`, `left`, or None if nothing tells."""

    start_s: float
    end_s: float
    team_a_attacks: str | None


def _evidence(steps: pd.DataFrame) -> pd.Series:
    """By second, from -1 to 1: whether team A attacks to the right."""
    second = np.floor(steps["time_s"]).astype(np.int64)
    centres = steps.groupby([second, "class"], observed=True)["pitch_x"].mean().unstack()
    centres = centres.reindex(columns=[*SIDES, *KEEPER_CLASSES])
    team_a, team_b, keeper_a, keeper_b = (centres[name] for name in centres)
    signs = [np.tanh((team_b - team_a) / CLEAR_GAP_M)]
    signs += [np.sign(x).where(x.abs() > KEEPER_FROM_HALFWAY_M) for x in (-keeper_a, keeper_b)]
    return pd.concat(signs, axis=1).mean(axis=1).dropna()


def _likeliest_signs(evidence: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm for two states, of which only the lead of one over the other need be kept."""
    leads, lead = np.empty(len(evidence)), 0.0
    for index, (value, cost) in enumerate(zip(evidence, change_costs, strict=True)):
        leads[index] = lead = min(max(lead, -cost), cost) + value
    signs = np.where(leads >= 0, 1, -1)
    for index in range(len(signs) - 2, -1, -1):
        if abs(leads[index]) <= change_costs[index + 1]:
            signs[index] = signs[index + 1]
    return signs


def find_periods(steps: pd.DataFrame, cuts_s: np.ndarray, start_s: float, end_s: float) -> list[Period]:
    evidence = _evidence(steps)
    if not evidence.any():
        return [Period(start_s, end_s, None)]
    seconds = evidence.index.to_numpy()
    follows_break = (np.diff(seconds, prepend=seconds[0]) > BREAK_S) | np.isin(seconds, np.round(cuts_s))
    at_break = np.clip(CHANGE_SHARE * evidence.abs().sum(), LEAST_CHANGE_S, CHANGE_S / 2)
    signs = _likeliest_signs(evidence.to_numpy(), np.where(follows_break, at_break, CHANGE_S))
    firsts = np.flatnonzero(np.diff(signs, prepend=0))
    changes_s = [float(next(iter(cuts_s[abs(cuts_s - second) < 1]), second)) for second in seconds[firsts[1:]]]
    bounds = zip([start_s, *changes_s], [*changes_s, end_s], signs[firsts], strict=True)
    return [Period(start, end, "right" if sign > 0 else "left") for start, end, sign in bounds]


def period_indices(periods: list[Period], times_s: np.ndarray) -> np.ndarray:
    return np.searchsorted([period.start_s for period in periods[1:]], times_s + 1e-6, side="right")


def attacking_right(steps: pd.DataFrame, periods: list[Period]) -> pd.DataFrame:
    """With the pitch turned round wherever somebody's team attacks to the left."""
    directions = np.array([period.team_a_attacks for period in periods])[period_indices(periods, steps["time_s"])]
    turn = np.where(directions == np.where(steps["team"] == SIDES[0], "left", "right"), -1, 1)
    return steps.assign(pitch_x=steps["pitch_x"] * turn, pitch_y=steps["pitch_y"] * turn)
