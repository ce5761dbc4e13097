"""From a recipe's `numbers` table to a task, and from the trained network to a model folder."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from rtseg.core.errors import UsageError
from rtseg.network.model import Model
from rtseg.network.number_heads import CROP_PX, NUMBERS, UNREADABLE
from rtseg.training.export import export_network
from rtseg.training.loop import Task
from rtseg.training.numbers.bank import Bank, make_bank, read_patches
from rtseg.training.numbers.glyphs import font_glyphs
from rtseg.training.numbers.torsos import upper_bodies
from rtseg.training.recipe import NumberSources

CANDIDATE_CROPS, CALIBRATION_CROPS = 1500, 100


def read_bank(sources: NumberSources, data: Path) -> Bank:
    installed = {path.name: path for folder in sources.font_folders for path in sorted((data / folder).rglob("*.?tf"))}
    if missing := [name for name in sources.fonts if name not in installed]:
        raise UsageError(f"{missing[0]}: no such font under {' or '.join(sources.font_folders)}; install it")
    patches = read_patches(data / sources.crops)
    people = [person for folder in sources.people for person in upper_bodies(data / folder)]
    return make_bank(people, [font_glyphs(installed[name]) for name in sources.fonts], patches)


def _clearest(network: nn.Module, crops: list[np.ndarray]) -> list[np.ndarray]:
    """INT8 ranges are means over the calibration crops, and those of average ones would clip the sure readings."""
    with torch.no_grad():
        (logits,) = network.eval().cpu()(torch.from_numpy(np.stack(crops)))
    return [crops[index] for index in logits[:, UNREADABLE + 1 :].amax(1).topk(CALIBRATION_CROPS).indices.tolist()]


def export_numbers(network: nn.Module, name: str, task: Task, folder: Path) -> None:
    model = Model(folder, name, architecture=NUMBERS, input_size=(CROP_PX, CROP_PX), task=NUMBERS)
    export_network(network, model, _clearest(network, task.calibration_images(CANDIDATE_CROPS)))
