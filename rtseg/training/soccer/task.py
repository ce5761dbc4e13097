"""What the loop needs to train the soccer network."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rtseg.core.classes import NETWORK_CLASSES
from rtseg.core.errors import UsageError
from rtseg.network.model import SOCCER
from rtseg.training.loop import Task
from rtseg.training.recipe import Recipe
from rtseg.training.soccer import losses, targets
from rtseg.training.soccer.augment import Crops
from rtseg.training.soccer.sample import Sample

# (count, width, height). Small crops see more scenes; every fourth batch has room for a close-up.
BATCH_SHAPES = ((12, 256, 256),) * 3 + ((5, 352, 448),)
CALIBRATION_SIZE = (512, 384)


class SoccerTask(Task):
    architecture = SOCCER
    classes: tuple[str, ...] = NETWORK_CLASSES
    objects: tuple[str, ...] = ()
    loss_names: tuple[str, ...] = losses.LOSS_NAMES

    def __init__(self, recipe: Recipe, sets: Sequence[Sequence[Sample]]) -> None:
        if len(recipe.class_weights) != len(self.classes):
            raise UsageError(f"class_weights needs a number for each of {', '.join(self.classes)}")
        self._recipe, self._sets, self._crops = recipe, sets, Crops(recipe, sets)

    def prepare(self, network: nn.Module, is_new: bool) -> None:
        self._priors = network.get_buffer("priors")
        if is_new:
            rng = np.random.default_rng(self._recipe.seed)
            people = np.vstack([self._crops.draw(shape[1:], rng).people for shape in BATCH_SHAPES * 150])
            self._priors.copy_(torch.from_numpy(targets.fit_priors(people[:, 2:4] - people[:, :2])))
        self._host_priors = self._priors.cpu().numpy()
        self._weights = torch.tensor(self._recipe.class_weights, device=self._priors.device)

    def batch(self, step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng((self._recipe.seed, step))
        count, width, height = BATCH_SHAPES[step % len(BATCH_SHAPES)]
        crops = [self._crops.draw((width, height), rng) for _ in range(count)]
        return torch.utils.data.default_collate([targets.make_targets(crop, self._host_priors) for crop in crops])

    def losses(self, outputs: tuple[Tensor, ...], batch: dict[str, Tensor]) -> Tensor:
        return losses.all_losses(outputs, batch, self._priors, self._weights)

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Nothing: this network is judged through the whole pipeline, by `rtseg eval`."""
        return {}

    def least_leads(self, network: nn.Module) -> dict[str, float]:
        """None: its objects come from heads of their own."""
        return {}

    def training_images(self) -> Iterator[np.ndarray]:
        return (sample.image for samples in self._sets for sample in samples)

    def calibration_images(self, count: int) -> list[np.ndarray]:
        rng = np.random.default_rng(self._recipe.seed)
        return [self._crops.draw(CALIBRATION_SIZE, rng).image for _ in range(count)]
