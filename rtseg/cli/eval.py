"""`rtseg eval`."""

import re
from argparse import Namespace
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from rtseg.cli.console import console, say, show_table
from rtseg.cli.extras import require
from rtseg.core.errors import UsageError
from rtseg.core.plots import PLOT_SUFFIXES
from rtseg.datasets.cameras import LabelledCamera, find_camera
from rtseg.datasets.clips import LabelledClip
from rtseg.datasets.folder import open_dataset
from rtseg.datasets.labelled import Dataset, Picture, read_rgb
from rtseg.datasets.seen import splits_in_training
from rtseg.evaluation import tradeoff
from rtseg.evaluation.anomalies import score_anomalies
from rtseg.evaluation.clips import score_clip
from rtseg.evaluation.figures import KINDS, write_figures
from rtseg.evaluation.labels import read_clips
from rtseg.evaluation.pictures import score_pictures
from rtseg.evaluation.scores import Scores, pool
from rtseg.network.model import load_model, shipped_models
from rtseg.outputs.claims import check_suffix, claiming
from rtseg.outputs.report import write_report
from rtseg.pipeline.settings import Settings
from rtseg.video.frame import Frame
from rtseg.video.opening import open_source
from rtseg.video.source import DEFAULT_RATE, HeldFrames, Source


@dataclass(frozen=True)
class _Labelled:
    """What one path holds: clips, or a dataset and the pictures of it to score."""

    path: Path
    clips: list[LabelledClip]
    dataset: Dataset | None
    pictures: list[Picture]
    cameras: dict[str, LabelledCamera] = field(default_factory=dict)  # by the clip's name
    tells_pitch: bool = True  # whether a clip is run with its labelled pitch's size

    @property
    def names(self) -> list[str]:
        return [clip.name for clip in self.clips] or [self.path.resolve().name]

    def _with_pitch(self, settings: Settings, clip: LabelledClip) -> Settings:
        camera = self.cameras.get(clip.name)
        return replace(settings, pitch=camera.pitch) if camera and self.tells_pitch else settings

    def score(self, settings: Settings, stability: bool = False, as_roles: bool = False) -> dict[str, Scores]:
        if self.dataset:
            return {self.names[0]: score_pictures(self.dataset, self.pictures, settings, as_roles)}
        scores = {
            clip.name: score_clip(clip, self._with_pitch(settings, clip), stability, self.cameras.get(clip.name))
            for clip in self.clips
        }
        return scores | ({"all": pool(scores.values())} if len(scores) > 1 else {})

    def footage(self) -> Source:
        """Something to time."""
        if self.clips:
            return open_source(self.clips[0].video)
        frames = [Frame.from_rgb(read_rgb(picture.path)) for picture in self.pictures[:10]]
        held = [frame.resized(frames[0].size) for frame in frames for _ in range(150 // len(frames))]
        return HeldFrames(
            [replace(f, index=n, time=Fraction(n) / DEFAULT_RATE) for n, f in enumerate(held)], "pictures"
        )


def _open(path: Path, options: Namespace) -> _Labelled:
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder")
    if clips := read_clips(path):
        cameras = {clip.name: camera for clip in clips if (camera := find_camera(clip, options.cameras))}
        return _Labelled(path, clips, None, [], cameras, not options.estimate_pitch)
    if path.is_file():
        raise UsageError(f"{path}: a clip is NAME.mp4 with its labels in NAME.json")
    dataset = open_dataset(path, options.classes, options.split_file)
    return _Labelled(path, [], dataset, _pictures_to_score(dataset, options))


def _pictures_to_score(dataset: Dataset, options: Namespace) -> list[Picture]:
    """Those that the model was trained on are scored only if `--split` asks for them."""
    in_training = splits_in_training(dataset, load_model(options.model).folder)
    trained = {picture.path for picture, split in zip(dataset.pictures, in_training, strict=True) if split == "train"}
    is_mostly_known = 2 * in_training.count(None) < len(in_training)
    if is_mostly_known and not dataset.part("val", "test"):
        dataset = dataset.with_splits(in_training)
        if unknown := dataset.part(None):
            say(
                f"{dataset.folder}: {len(unknown)} pictures were not in the training's split, as {unknown[0].path.name}"
            )
    split = options.split or next((name for name in ("test", "val") if dataset.part(name)), "all")
    if not (pictures := dataset.pictures if split == "all" else dataset.part(split)):
        raise UsageError(f"{dataset.folder}: has no {split} pictures")
    unseen = [picture for picture in pictures if picture.path not in trained]
    if options.split not in ("train", "all") and len(unseen) < len(pictures):
        if not unseen:
            raise UsageError(f"{dataset.folder}: the model was trained on these pictures; --split all scores them")
        say(f"{dataset.folder}: leaving out {len(pictures) - len(unseen)} pictures that the model was trained on")
        pictures = unseen
    say(f"{dataset.folder}: {dataset.format}; scoring {len(pictures)} pictures ({split})")
    return pictures


def _figure_names(sets: list[_Labelled]) -> dict[tuple[Path, str], str]:
    """Two paths may each hold a `val`."""
    names = {(labelled.path, name): name for labelled in sets for name in labelled.names}
    is_unique = len(set(names.values())) == len(names)
    return names if is_unique else {key: re.sub(r"\W+", "-", "-".join(map(str, key))).strip("-") for key in names}


def _show(path: Path, by_name: dict[str, Scores]) -> None:
    for name, scores in by_name.items() if len(by_name) == 1 else ():
        if scores.pixels:
            table = {score.replace("boundary_iou_", "boundary "): row for score, row in scores.pixels.table().items()}
            rows = {title: {s: row[title] for s, row in table.items() if title in row} for title in table["iou"]}
            show_table(f"{name}: pixels", "class", rows)
        if scores.objects:
            show_table(f"{name}: objects, at box IoU 0.5", "class", scores.objects)
    flat = {name: scores.flat() for name, scores in by_name.items()}
    titles = dict.fromkeys(score for column in flat.values() for score in column)
    show_table(str(path), "score", {s: {name: column.get(s, "") for name, column in flat.items()} for s in titles})
    for name, scores in by_name.items():
        for lost in scores.pixels.lost_classes() if scores.pixels else ():
            advice = "it is found, but loses the argmax. Try training with --loss weighted_ce_dice."
            say(f"{name}: {lost} has high pixel AP and no IoU: {advice}", "bold")


def _scores(sets: list[_Labelled], settings: Settings, options: Namespace) -> dict[str, Any]:
    names, found = _figure_names(sets), {}
    if options.figures:
        options.figures.mkdir(parents=True, exist_ok=True)
        figures = [options.figures / f"{name}.{kind}.png" for name in names.values() for kind in KINDS]
        options.until_the_end.enter_context(claiming(figures, options.overwrite))
    for labelled in sets:
        with console.status("scoring"):
            by_name = found[str(labelled.path)] = labelled.score(settings, options.stability)
        _show(labelled.path, by_name)
        for name in labelled.names if options.figures else ():
            write_figures(options.figures, names[labelled.path, name], by_name[name])
    return {
        key: {path: {name: describe(scores) for name, scores in by_name.items()} for path, by_name in found.items()}
        for key, describe in (("sets", Scores.flat), ("details", Scores.details))
    }


def _tradeoff(labelled: _Labelled, settings: Settings, options: Namespace) -> dict[str, Any]:
    def score(settings: Settings) -> Scores:
        return list(labelled.score(settings, as_roles=True).values())[-1]

    source = open_source(options.clip) if options.clip else labelled.footage()
    with console.status("timing and scoring"):
        points = [
            tradeoff.measure(replace(settings, model=model), size, score, source)
            for model in dict.fromkeys([*shipped_models(), options.model])
            for size in options.sizes
        ]
    rows = {"{} {}x{}".format(p.model, *p.input_size): {"FPS": f"{p.fps:.1f}", p.score: p.accuracy} for p in points}
    show_table(f"Scored on {labelled.path}, timed on {source.name}", "model", rows)
    tradeoff.write_plot(options.plot, points, labelled.path.resolve().name)
    return {"timed_on": source.name, "tradeoff": [asdict(point) for point in points]}


def _anomalies(sets: list[_Labelled], settings: Settings) -> dict[str, Any]:
    found = {}
    for labelled in sets:
        with console.status("pasting and scoring"):
            videos, pictures = [clip.video for clip in labelled.clips], [picture.path for picture in labelled.pictures]
            found[str(labelled.path)] = scores = score_anomalies(videos, pictures, settings)
        show_table(f"{labelled.path}: pasted objects, by pixel", "method", scores)
    return {"anomalies": found}


def main(options: Namespace) -> int:
    if sum(map(bool, (options.plot, options.anomalies, options.figures))) > 1:
        raise UsageError("--plot, --anomalies and --figures each need a run of their own")
    if options.plot and len(options.paths) > 1:
        raise UsageError("--plot takes one path")
    check_suffix(options.plot, PLOT_SUFFIXES)
    settings, sets = Settings.from_options(options), [_open(path, options) for path in options.paths]
    inputs = [file for s in sets for clip in s.clips for file in (clip.video, clip.labels_file)]
    cameras = [camera.path for labelled in sets for camera in labelled.cameras.values()]
    if options.cameras and not any(path.parent == options.cameras for path in cameras):
        raise UsageError(f"--cameras {options.cameras}: must be a folder with a NAME.json for one of the clips")
    if any(clip.has_identities for labelled in sets for clip in labelled.clips):
        require("eval", ("trackeval",))
    files = [path for path in (options.report, options.plot) if path]
    options.until_the_end.enter_context(claiming(files, options.overwrite, inputs + cameras))
    if options.plot:
        found = _tradeoff(sets[0], settings, options)
    else:
        found = _anomalies(sets, settings) if options.anomalies else _scores(sets, settings, options)
    if options.report:
        write_report(options.report, asdict(settings) | found)
    for path in filter(None, (*files, options.figures)):
        say(f"Wrote {path}")
    return 0
