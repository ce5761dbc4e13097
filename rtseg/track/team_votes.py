"""Each track's running vote on whether it is in team A, team B or neither."""

import math

import numpy as np

from rtseg.core.classes import KEEPER_ROLE, KEEPERS, REFEREE_ROLE, TEAMS, Label
from rtseg.core.geometry import Y0, Y1
from rtseg.core.jit import kernel
from rtseg.detect.kits import KIT_SIZE, SHIRT_LIGHTNESS, SHIRT_REDNESS, SHIRT_SIZE, SHIRT_YELLOWNESS
from rtseg.track.kit_clusters import DRESS_SIZE

TEAM_SHARPNESS = 8  # the log-odds between the teams, over the distance from one kit to the other
BLEND_REACH = 0.75  # of that distance, either way from half-way. A blend of the two kits is not odd.
# A near camera sees purer colours than the distant one that the kits were learned from. So a kit's distance from
# the teams' is divided by this power of how many times taller than usual its wearer is, up to a limit.
NEARNESS_POWER, MAX_NEARNESS = 0.75, 4
# The distance at which a kit begins to be odd: a base, and so many of the teams' radius, which has a least value.
ODD_DISTANCE, ODD_RADII, MIN_RADIUS = 0.17, 1.3, 0.12
# The log-odds of being in neither team: for the logarithm of that distance, for the network's log-odds, and a bias.
ODD_WEIGHT, ROLE_WEIGHT, ODD_BIAS = 4.0, 0.8, 0.7
OFFICIAL_RANGE = (0.03, 0.97)  # the network is never believed beyond these probabilities

UNDECIDED, NEITHER = -1, 2  # beside the teams' 0 and 1, as columns of a track's votes
VOTE_MEMORY_S = 1.2
ABSTENTIONS = 0.02  # counted with the votes, so that one poor view decides nothing
INCUMBENCY, MAJORITY = 0.15, 0.5  # shares of the votes
# Somebody who has played for so long is made an official by a change of kit alone, against these log-odds.
PROVED_S, PROVED_PLAYER_ODDS = 1.0, 1.5
# A shirt is in a team's colour within this cosine of hue, difference of lightness and factor of vividness.
SAME_HUE, SAME_LIGHTNESS, SAME_VIVIDNESS, MIN_VIVIDNESS = 0.97, 0.3, 1.7, 0.35
TEAM_COLOUR_ODDS = 5.0  # against being in neither team, for amateurs share no more than a bib

# The column that each label votes in.
_COLUMNS = np.full(len(Label), UNDECIDED)
_COLUMNS[list(TEAMS)], _COLUMNS[[Label.REFEREE, *KEEPERS]] = (0, 1), NEITHER


@kernel
def _logistic(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


@kernel
def _wears_a_team_s_colour(kit: np.ndarray, dresses: np.ndarray) -> bool:
    """No official does. Black, grey and white are left out, since a dark blue passes for them."""
    red, yellow = kit[SHIRT_REDNESS], kit[SHIRT_YELLOWNESS]
    for team in range(len(dresses)):
        team_red, team_yellow = dresses[team, SHIRT_REDNESS], dresses[team, SHIRT_YELLOWNESS]
        vividness, team_vividness = math.hypot(red, yellow), math.hypot(team_red, team_yellow)
        is_same_hue = red * team_red + yellow * team_yellow > SAME_HUE * vividness * team_vividness
        is_same_shade = abs(kit[SHIRT_LIGHTNESS] - dresses[team, SHIRT_LIGHTNESS]) < SAME_LIGHTNESS
        is_as_vivid = 1 / SAME_VIVIDNESS < vividness / team_vividness < SAME_VIVIDNESS
        if team_vividness > MIN_VIVIDNESS and is_same_hue and is_same_shade and is_as_vivid:
            return True
    return False


@kernel
def _between_teams(track: np.void, dresses: np.ndarray, scales: np.ndarray) -> tuple[float, float]:
    """Where its latest dress lies, from -0.5 at team A's to 0.5 at B's, and its average's distance from any blend."""
    squared_gap, latest_along, mean_along, squared_mean = 1e-12, 0.0, 0.0, 0.0
    for index in range(DRESS_SIZE):
        is_kit = index < KIT_SIZE
        scale = scales[index] * (track["shows_legs"] if is_kit and index >= SHIRT_SIZE else 1.0)
        middle, a_to_b = (dresses[0, index] + dresses[1, index]) / 2, (dresses[1, index] - dresses[0, index]) * scale
        latest = ((track["look"][index] if is_kit else track["pattern"]) - middle) * scale
        mean = ((track["kit"][index] if is_kit else track["pattern"]) - middle) * scale
        squared_gap, squared_mean = squared_gap + a_to_b * a_to_b, squared_mean + mean * mean
        latest_along, mean_along = latest_along + latest * a_to_b, mean_along + mean * a_to_b
    blend = min(max(mean_along / squared_gap, -BLEND_REACH), BLEND_REACH)
    squared_distance = squared_mean - 2 * blend * mean_along + blend * blend * squared_gap
    return latest_along / squared_gap, math.sqrt(max(squared_distance, 1e-12))


@kernel
def vote(
    tracks: np.ndarray, dresses: np.ndarray, scales: np.ndarray, radius: float, usual_height: float, elapsed_s: float
) -> np.ndarray:
    """Add this frame to the tracks' `votes`, and return the column that wins for each, or `UNDECIDED`.

    The teams are described as in `Opponents`.
    """
    winners = np.empty(len(tracks), np.int64)
    for row in range(len(tracks)):
        track = tracks[row]
        along, distance = _between_teams(track, dresses, scales)
        nearness = min(max((track["box"][Y1] - track["box"][Y0]) / usual_height, 1.0), MAX_NEARNESS)
        odd_distance = (ODD_DISTANCE + ODD_RADII * max(radius, MIN_RADIUS)) * nearness**NEARNESS_POWER
        official = track["roles"][REFEREE_ROLE] + track["roles"][KEEPER_ROLE]
        official = min(max(official, OFFICIAL_RANGE[0]), OFFICIAL_RANGE[1])
        by_role = ROLE_WEIGHT * math.log(official / (1 - official))
        if 0 <= _COLUMNS[track["role"]] < NEITHER and track["role_s"] > PROVED_S:
            by_role = min(by_role, 0.0) - PROVED_PLAYER_ODDS
        by_shirt = -TEAM_COLOUR_ODDS if _wears_a_team_s_colour(track["kit"], dresses) else 0.0
        neither = _logistic(ODD_WEIGHT * math.log(distance / odd_distance) + by_role + by_shirt + ODD_BIAS)
        towards_b = _logistic(TEAM_SHARPNESS * along)
        shown = (1 - neither) * (1 - towards_b), (1 - neither) * towards_b, neither

        votes, total = track["votes"], ABSTENTIONS
        for column in range(len(shown)):
            votes[column] = votes[column] * math.exp(-elapsed_s / VOTE_MEMORY_S) + shown[column] * track["visibility"]
            total += votes[column]
        winners[row], best = UNDECIDED, MAJORITY
        for column in range(len(shown)):
            share = votes[column] / total + (INCUMBENCY if column == _COLUMNS[track["label"]] else 0.0)
            if share > best:
                winners[row], best = column, share
    return winners
