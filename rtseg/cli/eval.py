"""`rtseg eval`."""

from argparse import Namespace
from importlib import import_module
from pathlib import Path

from rich.table import Column, Table

from rtseg.cli.console import console
from rtseg.cli.run import open_pipeline
from rtseg.errors import UsageError
from rtseg.evaluation.clips import ClipScorer, Scores, pool
from rtseg.evaluation.labels import read_clips
from rtseg.evaluation.pictures import score_pictures
from rtseg.outputs.destinations import check_writable
from rtseg.outputs.report import write_report
from rtseg.results import Result
from rtseg.video.source import Source


def _score(path: Path, options: Namespace) -> dict[str, Scores]:
    def segment_picture(picture: Path) -> Result:
        (result,) = open_pipeline(Source(picture), options).results()
        return result

    if (path / "images").is_dir():
        return {path.resolve().name: score_pictures(path, segment_picture)}
    scores = {}
    for clip in read_clips(path):
        if clip.has_identities:
            import_module("trackeval")  # missing it should be said before the work, not after
        scorer = ClipScorer(clip, options.stability)
        for result in open_pipeline(Source(clip.video), options).results():
            scorer.add(result)
        scores[clip.name] = scorer.finish()
    return scores | ({"all": pool(scores.values())} if len(scores) > 1 else {})


def _table(title: str, columns: dict[str, dict[str, float]]) -> Table:
    table = Table(Column("score", no_wrap=True), title=title, title_justify="left", min_width=len(title))
    for name in columns:
        table.add_column(name, justify="right", overflow="fold")
    for score in dict.fromkeys(score for column in columns.values() for score in column):
        table.add_row(score, *(f"{column[score]:#.3g}" if score in column else "" for column in columns.values()))
    return table


def main(options: Namespace) -> int:
    for path in options.paths:
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
    if options.report:
        videos = [file for path in options.paths for file in ([path] if path.is_file() else path.glob("*.mp4"))]
        check_writable(options.report, options.overwrite, videos + [video.with_suffix(".json") for video in videos])
    sets = {}
    for path in options.paths:
        with console.status("scoring"):
            sets[str(path)] = {name: scores.flat() for name, scores in _score(path, options).items()}
        console.print(_table(str(path), sets[str(path)]))
    if options.report:
        settings = {name: getattr(options, name) for name in ("model", "backend", "precision", "smoothing")}
        write_report(options.report, settings | {"sets": sets})
    return 0
