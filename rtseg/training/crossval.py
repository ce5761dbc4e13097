"""Cross-validation: one training for each loss, fold and seed, each kept as it ends."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from rtseg.core.errors import UsageError
from rtseg.core.files import replacing
from rtseg.datasets.labelled import Dataset
from rtseg.datasets.split import search_folds
from rtseg.training.loop import fit
from rtseg.training.plain.task import PlainTask, with_outlines
from rtseg.training.recipe import Recipe
from rtseg.training.workspace import claim, data_digest, labels_digest

Scores = dict[str, dict[str, float]]  # by score, then by class or "mean"


@dataclass(frozen=True)
class Trial:
    loss: str
    fold: int
    seed: int

    def __str__(self) -> str:
        return f"{self.loss}.fold{self.fold}.seed{self.seed}"


def plan(losses: Sequence[str], folds: int, seeds: Sequence[int], seed_folds: int) -> list[Trial]:
    """Every fold with the first seed, and the first `seed_folds` folds with the others."""
    return [
        Trial(loss, fold, seed)
        for seed in seeds
        for fold in range(folds if seed == seeds[0] else min(folds, seed_folds))
        for loss in losses
    ]


class Study:
    """Uses the train and val pictures. The test pictures are never read."""

    def __init__(self, recipe: Recipe, dataset: Dataset, folds: int, folder: Path) -> None:
        self._recipe, self._classes, self._folder = recipe, dataset.classes, folder
        chosen = dataset.part("train", "val") or dataset.part(None)
        if len(chosen) < folds:
            raise UsageError(f"{dataset.folder}: {len(chosen)} pictures outside test cannot make {folds} folds")
        self._pictures, self._census = with_outlines(chosen, len(dataset.classes), folder / "masks")
        self.folds = search_folds(self._census, folds)
        if len(set(self.folds)) < folds:
            raise UsageError(f"{dataset.folder}: too few distinct pictures for {folds} folds")
        data = data_digest(self._census, self.folds.tolist())
        claim(folder, recipe, ("loss", "seed", "dataset"), dataset=data, labelling=labels_digest(self._census))

    def run(self, trial: Trial, device: torch.device, on_step: Callable[[int], None]) -> Scores:
        """The last weights are scored, because picking the best on the fold would flatter it."""
        result, checkpoint = self._folder / f"{trial}.json", self._folder / f"{trial}.pt"
        if not result.exists():
            recipe = replace(self._recipe, loss=trial.loss, seed=trial.seed)
            roles = np.where(self.folds == trial.fold, "val", "train").tolist()
            task = PlainTask(recipe, self._classes, self._pictures, self._census, roles)
            scorer = task.score(fit(recipe, task, checkpoint, device, on_step), in_full=True)
            with replacing(result) as unfinished:
                unfinished.write_text(json.dumps(scorer.table(), indent=1))
            checkpoint.unlink()
        return json.loads(result.read_bytes())


def summarise(runs: Sequence[Scores]) -> dict[str, dict[str, dict[str, float]]]:
    """The mean and sample deviation of each score for each class, over the runs that have it."""
    gathered: dict[str, dict[str, list[float]]] = {}
    for run in runs:
        for score, by_class in run.items():
            for name, value in by_class.items():
                gathered.setdefault(score, {}).setdefault(name, []).append(value)
    return {
        score: {
            name: {"mean": float(np.mean(v)), "deviation": float(np.std(v, ddof=min(1, len(v) - 1))), "runs": len(v)}
            for name, v in by_class.items()
        }
        for score, by_class in gathered.items()
    }
