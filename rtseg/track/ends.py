"""Learns which end each team defends, which tells a keeper's team even when only attackers are near him."""

import math
from statistics import fmean

import numpy as np

from rtseg.core.classes import TEAMS

CLEAR_GAP_M = 3.0  # defenders stand goal-side of attackers, so the teams' centres lie about this far apart
KEEPER_FROM_HALFWAY_M = 20.0
MIN_PLAYERS = 3  # of each team
MEMORY_S = 30.0  # short enough to follow a change of ends
DOUBT_S = 2.0  # after watching for this long, half of what was seen is believed


class Ends:
    def __init__(self) -> None:
        self._a_defends_left_s = self._watched_s = 0.0

    def watch(self, players: np.ndarray, elapsed_s: float) -> None:
        """`players` are tracks."""
        kept = math.exp(-elapsed_s / MEMORY_S)
        self._a_defends_left_s, self._watched_s = kept * self._a_defends_left_s, kept * self._watched_s
        x, is_placed = players["place"][:, 0], players["is_placed"]
        of_a, of_b = (x[is_placed & (players["label"] == int(team))].tolist() for team in TEAMS)
        if min(len(of_a), len(of_b)) >= MIN_PLAYERS:
            self._a_defends_left_s += math.tanh((fmean(of_b) - fmean(of_a)) / CLEAR_GAP_M) * elapsed_s
            self._watched_s += elapsed_s

    def towards_b(self, keeper: np.void) -> float:
        """From -1 to 1: whether he stands at team B's end."""
        x = keeper["place"][0]
        if not keeper["is_placed"] or abs(x) < KEEPER_FROM_HALFWAY_M:
            return 0.0
        return math.copysign(1, x) * self._a_defends_left_s / (self._watched_s + DOUBT_S)
