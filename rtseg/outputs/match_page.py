"""Writes a match's figures as one HTML page that needs no other file, no network and no script."""

import math
from collections.abc import Sequence
from pathlib import Path

import jinja2

from rtseg import __version__
from rtseg.core.errors import naming_failures
from rtseg.core.files import replacing
from rtseg.core.results import Colour, Team
from rtseg.match import movement, statistics
from rtseg.match.ends import attacking_right
from rtseg.match.identities import SIDES
from rtseg.match.statistics import MatchStats, TrackStats
from rtseg.match.timeline import Timeline
from rtseg.outputs import heat_maps
from rtseg.outputs.palette import luma

USUAL_COLOURS = ((31, 95, 191), (217, 95, 2), (40, 40, 48))  # colour-blind readers can tell them apart
LIGHTEST = 110  # luma. Anything lighter is lost on white paper, and cannot carry a white number.
DISTINCT = 110  # RGB distance
TEAM_SIZE = 11
LISTED_TRACKS = 25  # of a team's unidentified ones; stats.json has them all


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02d}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def _inks(teams: Sequence[Team]) -> list[Colour]:
    """The pinned colours, darkened as far as paper needs, and others where they are not given or too alike."""
    inks: dict[int, Colour] = {}
    for index, team in sorted(enumerate(teams), key=lambda entry: entry[1].colour is None):
        options = [*USUAL_COLOURS[index:], *USUAL_COLOURS[:index]]
        if team.colour:
            red, green, blue = team.colour
            scale = min(1, LIGHTEST / (luma(team.colour) + 1))
            options.insert(0, (round(red * scale), round(green * scale), round(blue * scale)))
        inks[index] = max(options, key=lambda ink: min([DISTINCT, *(math.dist(ink, used) for used in inks.values())]))
    return [inks[0], inks[1]]


def _unidentified(stats: MatchStats, team: str) -> list[TrackStats]:
    tracks = [track for track in stats.tracks if track.team == team and track.seen_s and not track.player]
    return sorted(tracks, key=lambda track: -track.seen_s)


def write_page(path: Path, match: Timeline, stats: MatchStats, teams: Sequence[Team], source: str) -> None:
    steps, sides = attacking_right(match.steps, match.periods), []
    for team, ink in zip(SIDES, _inks(teams), strict=True):
        own, unidentified = steps[steps["team"] == team], _unidentified(stats, team)
        players = [player for player in stats.players if player.team == team]
        regulars = sorted(players, key=lambda player: -player.seen_s)[:TEAM_SIZE]
        sides.append(
            {
                "key": team,
                "stats": stats.teams[team],
                "colour": "#{:02x}{:02x}{:02x}".format(*ink),
                "heat_map": heat_maps.heat_map(own, match.size, ink),
                "players": [(p, heat_maps.heat_map(own[own["number"] == p.number], match.size, ink)) for p in players],
                "regulars": regulars,
                "stand_ins": unidentified[: TEAM_SIZE - len(regulars)],
                "unidentified": unidentified,
            }
        )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("rtseg.outputs", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"clock": clock, "duration": duration}
    page = templates.get_template("match_page.html").render(
        stats=stats,
        sides=sides,
        source=source,
        version=__version__,
        pitch=heat_maps.pitch_picture(match.size),
        margin_m=heat_maps.MARGIN_M,
        listed_tracks=LISTED_TRACKS,
        shape_players=statistics.SHAPE_PLAYERS,
        sprint_m_s=movement.SPRINT_M_S,
    )
    with naming_failures(path), replacing(path) as unfinished:
        unfinished.write_text(page, encoding="utf-8", errors="replace")
