"""What the loop needs to train the soccer network."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rtseg.core.classes import NETWORK_CLASSES
from rtseg.core.errors import UsageError
from rtseg.network.model import INSTANCES
from rtseg.pipeline.tiles import SHEET_WIDTH
from rtseg.training.loop import Batch, Record, Task
from rtseg.training.recipe import Recipe
from rtseg.training.soccer import losses, targets
from rtseg.training.soccer.augment import UNIT_AREA, Crops
from rtseg.training.soccer.store import Store
from rtseg.training.soccer.validation import score_set

# Width and height, in turn. Small crops see more scenes; a keeper's goal and a close-up need a large one.
CROP_SIZES = ((SHEET_WIDTH, 256), (SHEET_WIDTH, 256), (544, 416))


class SoccerTask(Task):
    architecture = INSTANCES
    classes: tuple[str, ...] = NETWORK_CLASSES
    loss_names: tuple[str, ...] = losses.LOSS_NAMES

    def __init__(self, recipe: Recipe, sets: Sequence[Store], held_out: Mapping[str, Store]) -> None:
        """`sets` are in the order of the recipe's."""
        if len(recipe.class_weights) != len(self.classes):
            raise UsageError(f"class_weights needs a number for each of {', '.join(self.classes)}")
        self._recipe, self._sets, self._held_out, self._crops = recipe, sets, held_out, Crops(recipe, sets)

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng((self._recipe.seed, step))
        width, height = CROP_SIZES[step % len(CROP_SIZES)]
        count = max(2, round(self._recipe.batch * UNIT_AREA / (width * height)))
        crops = [targets.make_targets(self._crops.draw((width, height), rng)) for _ in range(count)]
        return torch.utils.data.default_collate(crops) | {"class_weights": torch.tensor(self._recipe.class_weights)}

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        return losses.all_losses(outputs, batch)

    def validate(self, network: nn.Module) -> Record:
        """These scores choose nothing, so that the held-out pictures stay unseen."""
        return {
            f"{folder} {name}": score
            for folder, samples in self._held_out.items()
            for name, score in score_set(network, samples, self._recipe.input_size).items()
        }

    def training_images(self) -> Iterator[np.ndarray]:
        return (sample.image for samples in self._sets for sample in samples)

    def calibration_images(self, count: int) -> list[np.ndarray]:
        rng = np.random.default_rng(self._recipe.seed)
        return [self._crops.draw(CROP_SIZES[index % len(CROP_SIZES)], rng).image for index in range(count)]
