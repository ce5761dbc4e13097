"""The stages that make a soccer model: the teacher, the network itself, and its foreign head."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from torch import nn

from rtseg.core.errors import UsageError
from rtseg.datasets.labelled import file_digest
from rtseg.datasets.seen import Splits
from rtseg.network.model import INSTANCES, load_model
from rtseg.network.modules import load_network
from rtseg.training.export import export
from rtseg.training.loop import Task
from rtseg.training.recipe import Recipe
from rtseg.training.soccer import teacher
from rtseg.training.soccer.completion import complete
from rtseg.training.soccer.datasets import Entry, list_entries, split_entries
from rtseg.training.soccer.foreign_task import ForeignTask
from rtseg.training.soccer.sample import Sample
from rtseg.training.soccer.store import Store
from rtseg.training.soccer.task import SoccerTask
from rtseg.training.start import with_foreign_head

# Trains a task in a working folder, from the network that the last argument makes, or else the recipe's.
Trainer = Callable[[Recipe, Task, Path, Callable[[], nn.Module] | None], nn.Module]


class Course:
    """Listing the sets is quick, so that a run can be refused before any of them is read."""

    def __init__(self, recipe: Recipe, data: Path, work: Path) -> None:
        self._recipe, self._work = recipe, work
        self._teacher = load_model(recipe.teacher) if recipe.teacher and not recipe.teacher_steps else None
        if self._teacher and self._teacher.architecture != INSTANCES:
            raise UsageError(f"{recipe.teacher}: has no instance head, so it cannot be the teacher")
        self._train: list[list[Entry]] = []
        self._held_out: dict[str, list[Entry]] = {}
        for dataset in recipe.sets:
            entries = list_entries(dataset, data, work / "masks" if dataset.share else None)
            train, held_out = split_entries(dataset, data, entries)
            if dataset.share and not train:
                raise UsageError(f"{dataset.folder}: no picture is left to train on")
            self._train.append(train)
            self._held_out |= {dataset.folder: held_out} if held_out else {}
        if not any(self._train):
            raise UsageError("at least one set needs a share above 0")

    def data_digest(self) -> str:
        """Changes with any picture or label that is trained on."""
        files = [path for entries in self._train for entry in entries for path in (entry.path, entry.label_file)]
        return hashlib.sha256(repr([path.exists() and file_digest(path) for path in files]).encode()).hexdigest()[:16]

    def splits(self) -> Splits:
        parts = {"train": self._train, "val": list(self._held_out.values())}
        return [(file_digest(entry.path), split) for split, sets in parts.items() for each in sets for entry in each]

    def run(self, train: Trainer, model_folder: Path) -> None:
        recipe, work = self._recipe, self._work
        with TemporaryDirectory(prefix="pictures.", dir=work, ignore_cleanup_errors=True) as scratch:
            sets = [self._read(Path(scratch, f"train{n}"), entries) for n, entries in enumerate(self._train)]
            held_out = {
                folder: self._read(Path(scratch, f"val{n}"), entries)
                for n, (folder, entries) in enumerate(self._held_out.items())
            }
            if self._teacher:
                sets = self._completed(Path(scratch), sets, load_network(self._teacher))
            elif recipe.teacher:
                lessons = teacher.teacher_recipe(recipe)
                begin = partial(teacher.new_teacher, recipe)
                taught = train(lessons, SoccerTask(lessons, sets, held_out), work / "teacher", begin)
                sets = self._completed(Path(scratch), sets, taught)
            task = SoccerTask(recipe, sets, held_out)
            network = train(recipe, task, work, None)
            if recipe.foreign_steps:
                lessons = replace(recipe, steps=recipe.foreign_steps, minutes=0)
                # Named by the steps before it, because a head fits only the weights that it was trained on.
                folder = work / f"foreign-{recipe.steps}"
                begin = partial(with_foreign_head, network, recipe)
                network = train(lessons, ForeignTask(lessons, sets, {}), folder, begin)
            logging.getLogger("rtseg").info("exporting")
            export(network, recipe, task, model_folder)

    @staticmethod
    def _read(path: Path, entries: Sequence[Entry]) -> Store:
        if entries:
            logging.getLogger("rtseg").info("reading %d pictures of %s", len(entries), entries[0].path.parent)
        return Store(path, [entry.read for entry in entries])

    def _completed(self, scratch: Path, sets: Sequence[Store], taught: nn.Module) -> list[Store]:
        def relabel(sample: Sample, labels_format: str) -> Sample:
            return complete(sample, teacher.ask(taught, sample.image, self._recipe.input_size), labels_format)

        logging.getLogger("rtseg").info("completing the labels with the teacher")
        return [
            Store(scratch / f"completed{n}", [partial(relabel, sample, dataset.format) for sample in samples])
            for n, (dataset, samples) in enumerate(zip(self._recipe.sets, sets, strict=True))
        ]
