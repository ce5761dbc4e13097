"""`rtseg render`."""

import itertools
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pandas as pd

from rtseg.camera.pitch import parse_size
from rtseg.cli.console import progress_bar, say
from rtseg.cli.interrupts import INTERRUPTED, catching_interrupts
from rtseg.core.errors import UsageError, naming_failures
from rtseg.core.files import replacing
from rtseg.core.threads import run_ahead
from rtseg.jobs.render import FRAMES_AHEAD, Rendering
from rtseg.match.identities import PlayerId, identify, tracks_of
from rtseg.match.reading import BOX, PLACE, read_tracks
from rtseg.outputs.claims import check_suffix, claiming
from rtseg.outputs.destinations import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from rtseg.outputs.layers import UNSAVED_LAYERS, Style, choose_layers
from rtseg.outputs.overlay import Overlay
from rtseg.outputs.pictures import write_picture
from rtseg.outputs.video import OverlayVideo
from rtseg.pipeline.pins import parse_team
from rtseg.video.frame import Frame
from rtseg.video.opening import open_source
from rtseg.video.source import Source, time_range


def _span(rows: pd.DataFrame) -> str:
    return f"from {rows['time_s'].iloc[0]:.2f} s to {rows['time_s'].iloc[-1]:.2f} s"


def _highlighted(name: str, rows: pd.DataFrame, shown: pd.DataFrame, tracks: pd.DataFrame) -> set[int]:
    if player := PlayerId.parse(name):
        ids = set(tracks_of(player, tracks))
        known = sorted({PlayerId(team, int(n)) for team, n in tracks[["team", "number"]].dropna().to_numpy()})
        absence = f"the players are {', '.join(map(str, known))}" if known else "no shirt number was read"
    elif name.strip().isdecimal():
        ids, absence = {int(name)} & set(tracks.index), "no person's track has that id"
    else:
        raise UsageError(f"--highlight: {name!r} is neither a track's id nor a team and a shirt number, such as a10")
    if not ids:
        raise UsageError(f"--highlight {name}: not in these tracks; {absence}")
    if not shown["track_id"].isin(ids).any():
        raise UsageError(f"--highlight {name}: not in this stretch, but {_span(rows[rows['track_id'].isin(ids)])}")
    return ids


def _write(path: Path, source: Source, frames: Iterator[Frame], count: int, stop: threading.Event) -> None:
    """Under another name until the end, so that tracks which are refused part-way leave nothing."""
    first = next(frames)
    if path.suffix.lower() in PICTURE_SUFFIXES:
        next(frames, None)  # the last check comes after the last frame
        return write_picture(path, first)
    with (
        replacing(path, path.suffix) as unfinished,
        closing(OverlayVideo(unfinished, source, first.time, on_gpu=False)) as video,
        progress_bar() as progress,
    ):
        for frame in progress.track(itertools.chain([first], frames), count, description=""):
            video.write_frame(frame)
            if stop.is_set():
                break


def main(options: Namespace) -> int:
    layers = choose_layers(options.layers, Style.MARKERS)
    if unsaved := sorted(layers & UNSAVED_LAYERS):
        raise UsageError(f"--layers {unsaved[0]}: tracks do not hold that; rtseg run draws it")
    size = parse_size(options.pitch)
    teams = parse_team(options.team_a, "Team A"), parse_team(options.team_b, "Team B")
    source = options.until_the_end.enter_context(closing(open_source(options.source, options.fps)))
    output = options.output or Path(f"{source.stem}.clip{'.png' if source.is_picture else '.mp4'}")
    check_suffix(output, PICTURE_SUFFIXES + VIDEO_SUFFIXES if source.is_picture else VIDEO_SUFFIXES)
    options.until_the_end.enter_context(claiming([output], options.overwrite, [options.source, options.tracks]))

    rows = read_tracks(options.tracks, BOX, ("state", *PLACE))
    times, tracks = rows["time_s"], identify(rows)
    start_s = times.iloc[0] if options.start is None else options.start
    duration_s = times.iloc[-1] + 0.5 / source.rate - start_s if options.duration is None else options.duration
    shown = rows[times.between(*map(float, time_range(start_s, duration_s)), inclusive="left")]
    if shown.empty:
        raise UsageError(f"{options.tracks}: has no rows in that stretch; they run {_span(rows)}")
    highlighted = set() if options.highlight is None else _highlighted(options.highlight, rows, shown, tracks)
    overlay = Overlay(source.size, layers, Style.MARKERS, highlighted)
    painted = Rendering(source, options.tracks, rows, tracks, teams, size, overlay).frames(start_s, duration_s)

    stop, interrupted = threading.Event(), threading.Event()
    with (
        catching_interrupts(stop, interrupted),
        closing(run_ahead(painted, FRAMES_AHEAD, "painter")) as frames,
        naming_failures(output),
    ):
        _write(output, source, frames, round(duration_s * source.rate), stop)
    say(f"Wrote {output}")
    return INTERRUPTED if interrupted.is_set() else 0
