"""`rtseg train`."""

import shlex
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import nn

from rtseg.cli.console import console, progress_bar, say
from rtseg.cli.training_options import data_folder, dataset_for, recipe_for, working_folder
from rtseg.core.errors import UsageError
from rtseg.datasets.census import Census
from rtseg.datasets.folder import SPLIT_FILE, read_split, write_split
from rtseg.datasets.labelled import file_digest
from rtseg.datasets.seen import MODEL_FOLDER, Splits, read_seen, write_seen
from rtseg.datasets.split import search_split
from rtseg.network.model import SOCCER, load_model
from rtseg.network.numbers import NumberNetwork
from rtseg.training.curves import write_curves
from rtseg.training.export import export
from rtseg.training.loop import Record, Task, fit
from rtseg.training.numbers.model import export_numbers, read_bank
from rtseg.training.numbers.task import NumbersTask
from rtseg.training.pitch.model import export_pitch, read_task, starting_network
from rtseg.training.plain.task import PlainTask, with_outlines
from rtseg.training.recipe import IMAGENET, NOTHING, Recipe
from rtseg.training.soccer.course import Course
from rtseg.training.workspace import SETTINGS_FILE, choose_device, claim, data_digest, labels_digest

_MAY_CHANGE = ("steps", "minutes", "foreign_steps", "dataset")


def _searched_split(names: list[str], census: Census, work: Path) -> list[str | None]:
    """A resumed run keeps its split, even if the search has changed since."""
    is_resumed = (work / "checkpoint.pt").exists() and (work / SPLIT_FILE).exists()
    earlier = dict(read_split(work / SPLIT_FILE)) if is_resumed else {}
    return [earlier[name] for name in names] if earlier.keys() == set(names) else search_split(census)


def _note_pictures(model_folder: Path, recipe: Recipe, own: Splits) -> None:
    """A copy of a training picture is one too, and so is whatever the starting model learned from."""
    has_start = recipe.start_from not in (IMAGENET, NOTHING)
    inherited = read_seen(load_model(recipe.start_from).folder) if has_start else {}
    trained_on = {digest: split for digest, split in (*own, *inherited.items()) if split == "train"}
    write_seen(model_folder, dict(own) | trained_on)


def _plain_task(recipe: Recipe, options: Namespace, work: Path) -> tuple[Task, Splits]:
    dataset = dataset_for(recipe, options)
    is_split = bool(dataset.part("train") and dataset.part("val", "test"))
    if not is_split and not (work / SETTINGS_FILE).exists() and (work / SPLIT_FILE).exists() and not options.overwrite:
        raise UsageError(f"{work / SPLIT_FILE}: already exists; use it with --split-file, or add --overwrite")
    chosen = dataset.part("train", "val") if is_split else dataset.part("train") or dataset.pictures
    pictures, census = with_outlines(chosen, len(dataset.classes), work / "masks")
    names = [dataset.name_of(picture) for picture in pictures]
    roles = [picture.split for picture in pictures] if is_split else _searched_split(names, census, work)
    task = PlainTask(recipe, dataset.classes, pictures, census, roles)
    claim(work, recipe, _MAY_CHANGE, dataset=data_digest(census, roles), labelling=labels_digest(census))
    if not is_split:
        write_split(work / SPLIT_FILE, names, roles)
    counts = f"{roles.count('train')} pictures to train on and {roles.count('val')} to validate"
    say(f"{dataset.folder}: {dataset.format}, {counts}{'' if is_split else ', by a searched split'}")
    say(f"Classes: {', '.join(dataset.classes)}")
    tests = [(file_digest(picture.path), picture.split) for picture in dataset.part("test")]
    return task, [*tests, *zip(census.digests, roles, strict=True)]


def _train(
    device: torch.device, recipe: Recipe, task: Task, folder: Path, begin: Callable[[], nn.Module] | None
) -> nn.Module:
    def report(history: list[Record]) -> None:
        last = history[-1]
        scores = ", ".join(f"{name} {last[name]:.3f}" for name in (*task.loss_names, "val_miou") if name in last)
        say(f"step {last['step']}/{recipe.steps}, {last['step_s']:.2f} s a step: {scores}")
        write_curves(folder, history, task.loss_names)

    folder.mkdir(exist_ok=True)
    with progress_bar() as progress:
        bar = progress.add_task(f"training on {device.type}", total=recipe.steps)
        return fit(
            recipe, task, folder / "checkpoint.pt", device, lambda n: progress.update(bar, completed=n), report, begin
        )


def main(options: Namespace) -> int:
    recipe, device = recipe_for(options, SOCCER), choose_device(options.device)
    work = working_folder(options, Path("runs") / recipe.name)
    model_folder = work / MODEL_FOLDER
    if model_folder.exists() and not options.overwrite:
        raise UsageError(f"{model_folder}: already exists; add --overwrite to replace it, or name another -o")
    if recipe.pitch:
        claim(work, recipe, _MAY_CHANGE)
        pitch_task = read_task(recipe, recipe.pitch, data_folder(options))
        network = _train(device, recipe, pitch_task, work, partial(starting_network, recipe))
        with console.status("exporting"):
            export_pitch(network, recipe, model_folder)
        say(f"Wrote {model_folder}; use it with rtseg run --pitch-model {shlex.quote(str(model_folder))}")
        return 0
    if recipe.numbers:
        claim(work, recipe, _MAY_CHANGE)
        numbers_task = NumbersTask(recipe, read_bank(recipe.numbers, data_folder(options)))
        network = _train(device, recipe, numbers_task, work, NumberNetwork)
        with console.status("exporting"):
            export_numbers(network, recipe.name, numbers_task, model_folder)
        say(f"Wrote {model_folder}")
        return 0
    if recipe.sets:
        course = Course(recipe, data_folder(options), work)
        claim(work, recipe, _MAY_CHANGE, dataset=course.data_digest())
        course.run(partial(_train, device), model_folder)
        splits = course.splits()
    else:
        task, splits = _plain_task(recipe, options, work)
        network = _train(device, recipe, task, work, None)
        with console.status("exporting"):
            export(network, recipe, task, model_folder)
    _note_pictures(model_folder, recipe, splits)
    model = shlex.quote(str(model_folder))
    say(f"Wrote {model_folder}; use it with rtseg run --model {model}, and score it with rtseg eval --model {model}")
    return 0
