"""Learns which end each team defends, which tells a keeper's team even when only attackers are near him."""

import math

import numpy as np

from rtseg.core.classes import Label
from rtseg.core.homography import transform
from rtseg.track.positions import feet_of

CLEAR_GAP_M = 3.0  # defenders stand goal-side of attackers, so the teams' centres lie about this far apart
KEEPER_FROM_HALFWAY_M = 20.0
MIN_PLAYERS = 3  # of each team
MEMORY_S = 30.0  # short enough to follow a change of ends
DOUBT_S = 2.0  # after watching for this long, half of what was seen is believed


class Ends:
    def __init__(self) -> None:
        self._a_defends_left_s = self._watched_s = 0.0
        self._to_pitch: np.ndarray | None = None

    def watch(self, players: np.ndarray, to_pitch: np.ndarray | None, elapsed_s: float) -> None:
        """`players` are tracks. `to_pitch` takes input pixels to metres, if this is the main camera and is placed."""
        self._to_pitch, kept = to_pitch, math.exp(-elapsed_s / MEMORY_S)
        self._a_defends_left_s, self._watched_s = kept * self._a_defends_left_s, kept * self._watched_s
        is_b = players["label"] == Label.TEAM_B
        if to_pitch is None or not MIN_PLAYERS <= is_b.sum() <= len(players) - MIN_PLAYERS:
            return
        x = transform(to_pitch, feet_of(players["box"]))[:, 0]
        if math.isfinite(gap_m := x[is_b].mean() - x[~is_b].mean()):
            self._a_defends_left_s += math.tanh(gap_m / CLEAR_GAP_M) * elapsed_s
            self._watched_s += elapsed_s

    def towards_b(self, keeper: np.ndarray) -> float:
        """From -1 to 1: whether he stands at team B's end."""
        x = 0.0 if self._to_pitch is None else transform(self._to_pitch, feet_of(keeper["box"][None]))[0, 0]
        if not abs(x) > KEEPER_FROM_HALFWAY_M:
            return 0.0
        return math.copysign(1, x) * self._a_defends_left_s / (self._watched_s + DOUBT_S)
