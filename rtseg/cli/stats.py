"""`rtseg stats`."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from rtseg.camera.pitch import parse_size
from rtseg.cli.console import say, show_table
from rtseg.core.errors import UsageError
from rtseg.core.files import locking
from rtseg.match.reading import BOX, PLACE, read_tracks
from rtseg.match.statistics import MatchStats, measure
from rtseg.match.timeline import build_timeline
from rtseg.outputs.claims import check_suffix, claiming, names_a_file
from rtseg.outputs.match_page import clock, duration, write_page
from rtseg.outputs.metrica import metrica_paths, write_metrica
from rtseg.outputs.report import write_report
from rtseg.pipeline.pins import parse_team

_UNKNOWN = "-"


def _check_metres(rows: pd.DataFrame, path: Path) -> None:
    is_placed = rows["pitch_x"].notna() & rows["pitch_y"].notna()
    if not is_placed.any() and rows["view"].isna().all():
        lack = "no metres (pitch_x, pitch_y) and no view, like those of rtseg 0.1; make them again with rtseg run"
    elif not is_placed.any():
        lack = "no metres (pitch_x, pitch_y), as when the pitch's lines were not found; try rtseg run --landmarks"
    elif rows["view"].isna().all():
        lack = "no view column, which tells the main camera from replays and close-ups"
    elif not (is_placed & (rows["view"] == "main")).any():
        lack = "no metres from the main camera, and other views do not count"
    else:
        return
    raise UsageError(f"{path}: these tracks have {lack}")


def _figure(value: float | None, form: str) -> str:
    return _UNKNOWN if value is None else format(value, form)


def _summarise(stats: MatchStats) -> None:
    say(f"The main camera showed the pitch for {duration(stats.main_view_s)} of {duration(stats.duration_s)}.")
    for period in stats.periods[1:]:
        say(f"The teams had changed ends at {clock(period.start_s)}.")
    teams = {
        f"{key[-1]}: {team.name}": {
            "possession": _figure(getattr(stats.possession, key), ".0%"),
            "width, m": _figure(team.width_m, ".0f"),
            "depth, m": _figure(team.depth_m, ".0f"),
            "distance, m": f"{team.distance_m:,.0f}",
            "unidentified": _figure(team.unidentified_s / team.seen_s if team.seen_s else None, ".0%"),
        }
        for key, team in stats.teams.items()
    }
    show_table("Teams, while in view", "team", teams)
    say(f"Possession could not be judged for {duration(stats.possession.unjudged_s)}; its shares are of the rest.")
    players = {
        player.player: {
            "seen": duration(player.seen_s),
            "distance, m": f"{player.distance_m:,.0f}",
            "top speed, m/s": _figure(player.top_speed_m_s, ".1f"),
            "sprints": player.sprints,
        }
        for player in stats.players
    }
    if players:
        show_table("Players, while in view: not their whole match", "player", players)
    unidentified = sum(1 for track in stats.tracks if track.team and track.seen_s and not track.player)
    say(f"Unidentified tracks, with no sure shirt number: {unidentified:,}.")


def main(options: Namespace) -> int:
    size = parse_size(options.pitch)
    teams = parse_team(options.team_a, "Team A"), parse_team(options.team_b, "Team B")
    page, report, folder = options.output, options.report, options.metrica
    if not (page or report or folder):
        stem = options.tracks.stem.removesuffix(".tracks")
        page, report = Path(f"{stem}.html"), Path(f"{stem}.stats.json")
    check_suffix(page, (".html", ".htm"))
    outputs = [path for path in (page, report) if path]
    if folder:
        if names_a_file(folder):
            raise UsageError(f"{folder}: names a file, not a folder; --metrica writes home.csv and away.csv into one")
        if not folder.absolute().parent.is_dir():
            raise UsageError(f"{folder}: cannot be written (its folder does not exist)")
        options.until_the_end.enter_context(locking(folder, is_folder=True))
        outputs += metrica_paths(folder).values()
    options.until_the_end.enter_context(claiming(outputs, options.overwrite, [options.tracks]))

    rows = read_tracks(options.tracks, optional=(*BOX, "state", *PLACE))
    _check_metres(rows, options.tracks)
    match = build_timeline(rows, size)
    del rows  # the largest table, which nothing below needs
    stats = measure(match, [team.name for team in teams])
    if report:
        write_report(report, stats.to_json())
    if page:
        write_page(page, match, stats, teams, options.tracks.name)
    if folder:
        write_metrica(folder, match)
    _summarise(stats)
    for path in outputs:
        say(f"Wrote {path}")
    return 0
