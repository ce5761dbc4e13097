"""The recipe and dataset that `rtseg train` and `rtseg crossval` are asked for."""

import logging
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from rtseg.core.errors import UsageError
from rtseg.core.files import locking
from rtseg.datasets.folder import open_dataset
from rtseg.datasets.labelled import Dataset
from rtseg.network.model import load_model
from rtseg.training.recipe import IMAGENET, NOTHING, Recipe, read_recipe

_OVERRIDES = ("start_from", "architecture", "encoder", "steps", "input_size", "loss", "seed")


def recipe_for(options: Namespace, usual_start: str) -> Recipe:
    """A bare folder starts from `usual_start`, unless another network is asked for."""
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns that an encoder has no use for a classifier
    path, changes = (
        options.recipe,
        {n: getattr(options, n) for n in _OVERRIDES if getattr(options, n, None) is not None},
    )
    if not path.exists():
        raise UsageError(f"{path}: no such folder or recipe")
    recipe = (
        Recipe(path.resolve().name, start_from=usual_start, dataset=str(path)) if path.is_dir() else read_recipe(path)
    )
    if changes.get("start_from", IMAGENET) not in (IMAGENET, NOTHING):
        model = load_model(changes["start_from"])
        recipe = replace(recipe, encoder=model.encoder, architecture=model.architecture if model.is_plain else "lean")
    elif any(changes.get(name, getattr(recipe, name)) != getattr(recipe, name) for name in ("encoder", "architecture")):
        recipe = replace(recipe, start_from=IMAGENET)
    return replace(recipe, **changes)


def working_folder(options: Namespace, usual: Path) -> Path:
    """No other run may use it until this command ends."""
    folder = options.output or usual
    folder.parent.mkdir(parents=True, exist_ok=True)
    options.until_the_end.enter_context(locking(folder, is_folder=True))
    return folder


def data_folder(options: Namespace) -> Path:
    return Path() if options.recipe.is_dir() else options.data or options.recipe.parent


def dataset_for(recipe: Recipe, options: Namespace) -> Dataset:
    if not recipe.dataset:
        raise UsageError(f"{options.recipe}: this needs a recipe with one dataset, not sets")
    return open_dataset(data_folder(options) / recipe.dataset, options.classes, options.split_file)
