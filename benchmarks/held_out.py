"""Scores the whole pipeline on the matches that the soccer recipe holds out, one picture at a time.

    python benchmarks/held_out.py DATA [MODEL]

It needs the train extra. Instance IoU is the mean over the people who have a labelled outline, with 0 for one with no
instance. Goal precision is the share of `goal_bar` pixels near the lines between the labelled corners, and recall the
share of those lines near such a pixel.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from rtseg.backends.choice import Engines
from rtseg.core.classes import KEEPERS, Label
from rtseg.core.geometry import box_iou, match
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.training.recipe import read_recipe
from rtseg.training.soccer.datasets import list_entries, split_entries
from rtseg.training.soccer.sample import KEEPER
from rtseg.training.soccer.validation import instance_ious
from rtseg.video.frame import Frame
from rtseg.video.source import HeldFrames

RECIPE = Path(__file__).parent.parent / "engines" / "soccer" / "recipe.toml"
GOAL_REACH = 4 / 960  # of the picture's width
LOOSE_IOU = 0.25  # the keepers' boxes are padded outlines of body points


def held_out(folder, data, model):
    (dataset,) = [dataset for dataset in read_recipe(RECIPE).sets if dataset.folder == folder]
    engines = Engines()
    for entry in split_entries(dataset, data, list_entries(dataset, data, None))[1]:
        sample = entry.read()
        source = HeldFrames([Frame.from_rgb(sample.image)], entry.path.name)
        (result,) = Pipeline(source, Settings(model), engines, with_instances=True).results()
        yield entry, sample, result


def instance_iou(pictures):
    ious = [instance_ious(sample, result.instances)[sample.people["is_tight"]] for _, sample, result in pictures]
    return {"instance_iou": np.concatenate(ious).mean()}


def keepers_named(pictures):
    keepers = named = mistaken = 0
    for _, sample, result in pictures:
        boxes = np.reshape([found.box for found in result.objects], (-1, 4))
        rows, columns = match(1 - box_iou(sample.people["box"], boxes), 1 - LOOSE_IOU)
        is_named = np.isin([result.objects[column].label for column in columns], KEEPERS)
        is_keeper = sample.people["roles"] == KEEPER
        keepers += is_keeper.sum()
        named += (is_named & is_keeper[rows]).sum()
        mistaken += (is_named & ~is_keeper[rows]).sum()
    return {"keepers": keepers, "keepers_named": named / keepers, "players_named_keepers": mistaken}


def goal_f1(pictures):
    right = found = covered = labelled = 0
    for entry, _, result in pictures:
        (goals,) = [row["goals"] for row in json.loads(entry.label_file.read_bytes()) if row["file"] == entry.path.name]
        if not goals:  # one may be partly in view
            continue
        lines = cv2.polylines(np.zeros_like(result.mask), list(np.round(goals).astype(np.int32)), False, 1) > 0
        bars, reach = result.mask == Label.GOAL_BAR, GOAL_REACH * result.mask.shape[1]
        to_lines, to_bars = (
            cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for mask in (lines, bars)
        )
        right, found = right + (to_lines[bars] <= reach).sum(), found + bars.sum()
        covered, labelled = covered + (to_bars[lines] <= reach).sum(), labelled + lines.sum()
    precision, recall = right / found, covered / labelled
    return {"goal_precision": precision, "goal_recall": recall, "goal_f1": 2 / (1 / precision + 1 / recall)}


def main(data, model="soccer"):
    for folder, score in (("polygons/train", instance_iou), ("offside", keepers_named), ("pitch/soccernet", goal_f1)):
        for name, value in score(held_out(folder, Path(data), model)).items():
            print(f"{name}: {value:.3g}")


if __name__ == "__main__":
    main(*sys.argv[1:])
