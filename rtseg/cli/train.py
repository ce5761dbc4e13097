"""`rtseg train`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import cv2

from rtseg.training.augment import Crops
from rtseg.training.datasets import read_samples
from rtseg.training.export import export
from rtseg.training.loop import fit
from rtseg.training.recipe import read_recipe


def main(options: Namespace) -> int:
    say = partial(print, flush=True)
    recipe = read_recipe(options.recipe)
    work = options.output or Path("runs") / recipe.name
    work.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(0)  # its pool does not survive the loader's fork
    sets = []
    for dataset in recipe.sets:
        sets.append(read_samples(dataset, options.data, work))
        say(f"{dataset.folder}: {len(sets[-1])} pictures")
    crops = Crops(recipe, sets)
    export(fit(recipe, crops, work / "checkpoint.pt", say), recipe, crops, work / "model")
    say(f"Wrote {work / 'model'}; use it with rtseg run --model")
    return 0
