"""A match's figures, as in stats.json. Each covers only the time for which the main camera showed its subject."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from rtseg.match.ends import Period, attacking_right
from rtseg.match.identities import KEEPER_CLASSES, SIDES, PlayerId
from rtseg.match.timeline import Timeline

SHAPE_PLAYERS = 7  # outfield players in view. Fewer say little about a team's width and depth.
OUTFIELD_PLAYERS = 10
INTERVALS_S, MAX_INTERVALS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900), 30


@dataclass(frozen=True)
class Movement:
    """`top_speed_m_s` is None if never seen for long enough to tell.

    `mean_position_m` has the team attacking to the right, and is None if never seen.
    """

    seen_s: float
    distance_m: float
    top_speed_m_s: float | None
    sprints: int
    mean_position_m: tuple[float, float] | None


@dataclass(frozen=True)
class TrackStats(Movement):
    """`player` is such as `a10`, or None for a track that is unidentified."""

    track_id: int
    class_name: str
    team: str | None
    number: int | None
    player: str | None


@dataclass(frozen=True)
class PlayerStats(Movement):
    player: str
    team: str
    number: int
    is_keeper: bool
    track_ids: list[int]


@dataclass(frozen=True)
class TeamStats:
    """`seen_s` and `distance_m` are sums over its people, of which `unidentified_s` belongs to no player.

    `width_m` and `depth_m` are the mean extent of the outfield players in view, over the `shape_s` with enough of them.
    """

    name: str
    seen_s: float
    distance_m: float
    unidentified_s: float
    width_m: float | None
    depth_m: float | None
    shape_s: float


@dataclass(frozen=True)
class Possession:
    """`team_a` and `team_b` are shares of the judged time, or None if there is none."""

    start_s: float
    end_s: float
    team_a: float | None
    team_b: float | None
    team_a_s: float
    team_b_s: float
    unjudged_s: float


@dataclass(frozen=True)
class MatchStats:
    """`duration_s` runs from the first row to the last, and `main_view_s` is the part of it that counts."""

    duration_s: float
    main_view_s: float
    pitch_m: tuple[float, float]
    periods: list[Period]
    possession: Possession
    possession_over_time: list[Possession]
    teams: dict[str, TeamStats]
    players: list[PlayerStats]
    tracks: list[TrackStats]

    def to_json(self) -> dict[str, Any]:
        def stored(fields: list[tuple[str, Any]]) -> dict[str, Any]:
            return {"class" if name == "class_name" else name: _rounded(value) for name, value in fields}

        return asdict(self, dict_factory=stored)


def _rounded(value: object) -> object:
    if isinstance(value, tuple):
        return [_rounded(part) for part in value]
    return round(value, 3) if isinstance(value, float) else value


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _movements(steps: pd.DataFrame, keys: list[str]) -> dict[Any, dict[str, Any]]:
    """The fields of `Movement` for each group of steps."""
    weighted = steps.assign(x=steps["pitch_x"] * steps["seen_s"], y=steps["pitch_y"] * steps["seen_s"])
    groups = weighted.groupby(keys, observed=True)
    sums = groups[["seen_s", "distance_m", "starts_sprint", "x", "y"]].sum().assign(top=groups["firm_speed_m_s"].max())
    return {
        row.Index: vars(
            Movement(
                row.seen_s, row.distance_m, _known(row.top), row.starts_sprint, (row.x / row.seen_s, row.y / row.seen_s)
            )
        )
        for row in sums.itertuples()
    }


_UNSEEN = vars(Movement(0.0, 0.0, None, 0, None))


def _tracks(tracks: pd.DataFrame, steps: pd.DataFrame) -> list[TrackStats]:
    movements, listed = _movements(steps, ["track_id"]), []
    for track_id, class_name, team, number in tracks[["class", "team", "number"]].sort_index().itertuples():
        player = None if math.isnan(number) else PlayerId(team, int(number))
        listed.append(
            TrackStats(
                track_id=track_id,
                class_name=class_name,
                team=team if team in SIDES else None,
                number=player.number if player else None,
                player=str(player) if player else None,
                **movements.get(track_id, _UNSEEN),
            )
        )
    return listed


def _players(tracks: pd.DataFrame, steps: pd.DataFrame) -> list[PlayerStats]:
    movements = _movements(steps, ["team", "number"])
    keeping = steps["class"].isin(KEEPER_CLASSES).groupby([steps["team"], steps["number"]], observed=True).mean()
    return [
        PlayerStats(
            player=str(PlayerId(team, int(number))),
            team=team,
            number=int(number),
            is_keeper=bool(keeping[team, number] > 0.5),
            track_ids=sorted(own.index.tolist()),
            **movements[team, number],
        )
        for (team, number), own in tracks.groupby(["team", "number"], observed=True)
        if (team, number) in movements
    ]


def _team(name: str, steps: pd.DataFrame) -> TeamStats:
    by_step = steps[~steps["class"].isin(KEEPER_CLASSES)].groupby("step")
    # More than a team can field means that somebody else is counted in, who may stand anywhere.
    has_shape = by_step.size().between(SHAPE_PLAYERS, OUTFIELD_PLAYERS)
    extents = (by_step[["pitch_x", "pitch_y"]].max() - by_step[["pitch_x", "pitch_y"]].min())[has_shape].mean()
    return TeamStats(
        name,
        seen_s=float(steps["seen_s"].sum()),
        distance_m=float(steps["distance_m"].sum()),
        unidentified_s=float(steps["seen_s"][steps["number"].isna()].sum()),
        width_m=_known(extents["pitch_y"]),
        depth_m=_known(extents["pitch_x"]),
        shape_s=float(by_step["seen_s"].max()[has_shape].sum()),
    )


def _possession(frames: pd.DataFrame, start_s: float, end_s: float) -> Possession:
    times = frames["time_s"]
    inside_s = ((times + frames["seen_s"]).clip(upper=end_s) - times.clip(lower=start_s)).clip(lower=0)
    a, b = (float(inside_s[frames["holder"] == team].sum()) for team in SIDES)
    share_a, share_b = (a / (a + b), b / (a + b)) if a + b > 1e-6 else (None, None)
    return Possession(start_s, end_s, share_a, share_b, a, b, max(0.0, end_s - start_s - a - b))


def _possession_over_time(match: Timeline) -> list[Possession]:
    duration_s = match.end_s - match.start_s
    interval_s = next((s for s in INTERVALS_S if duration_s <= s * MAX_INTERVALS), duration_s / MAX_INTERVALS)
    starts = np.arange(match.start_s, match.end_s - match.frame_s / 2, interval_s).tolist()
    return [_possession(match.frames, start, min(start + interval_s, match.end_s)) for start in starts]


def measure(match: Timeline, names: list[str]) -> MatchStats:
    """`names` are those of teams A and B."""
    steps = attacking_right(match.steps, match.periods)
    return MatchStats(
        duration_s=match.end_s - match.start_s,
        main_view_s=float(match.frames["seen_s"][match.frames["is_main"]].sum()),
        pitch_m=(match.size[0], match.size[1]),
        periods=match.periods,
        possession=_possession(match.frames, match.start_s, match.end_s),
        possession_over_time=_possession_over_time(match),
        teams={team: _team(name, steps[steps["team"] == team]) for team, name in zip(SIDES, names, strict=True)},
        players=_players(match.tracks, steps),
        tracks=_tracks(match.tracks, steps),
    )
