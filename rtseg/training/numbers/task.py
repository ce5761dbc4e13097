"""Learning shirt numbers: from composed samples, and later also from the real players that it has become sure of."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rtseg.network.number_heads import CLASSES, NUMBERS, UNREADABLE
from rtseg.training.loop import Batch, Record, Task
from rtseg.training.numbers.bank import Bank
from rtseg.training.numbers.camera import as_input, filmed, loose_view, view_tiles
from rtseg.training.numbers.compose import compose
from rtseg.training.numbers.dice import Dice
from rtseg.training.recipe import Recipe

REAL_SHARE = 0.14  # of a batch, once real players have labels
REAL_NUMBERED_SHARE = 0.35  # of those
SELF_LABELLING_FROM_STEP = 1200
SELF_LABELLING_VIEWS = 6
SURE_OF_NUMBER, SURE_OF_NONE = 0.85, 0.7  # mean probabilities over the views
VALIDATION_SAMPLES = 1024
SURE = 0.9


class NumbersTask(Task):
    architecture = NUMBERS
    loss_names = ("number", "digits")
    has_workers = False

    def __init__(self, recipe: Recipe, bank: Bank) -> None:
        self._recipe, self._bank, self._step = recipe, bank, 0
        self._real: tuple[Tensor, Tensor] | None = None  # each tile's label, and its odds of being drawn

    def prepare(self, network: nn.Module, is_new: bool) -> None:
        self._bank = self._bank.to(next(network.parameters()).device)

    def batch(self, step: int) -> Batch:
        self._step = step
        return {}

    def on_device(self, batch: Batch) -> Batch:
        torch.manual_seed(self._recipe.seed * 2**32 + self._step + 1)
        return self._samples(self._recipe.batch, self._real)

    def _samples(self, count: int, real: tuple[Tensor, Tensor] | None) -> Batch:
        device, real_count = self._bank.tiles.device, round(REAL_SHARE * count) if real else 0
        canvases, labels, sharpness = compose(self._bank, Dice(count - real_count, device))
        if real:
            real_labels, odds = real
            dice = Dice(real_count, device)
            chosen = dice.weighted_index(odds)
            canvases = torch.cat([canvases, view_tiles(self._bank.tiles[chosen], *loose_view(dice))])
            labels, sharpness = torch.cat([labels, real_labels[chosen]]), torch.cat([sharpness, dice.uniform(0, 0.6)])
        return {"frames": filmed(canvases, sharpness), "labels": labels}

    def losses(self, outputs: tuple[Tensor], batch: Batch) -> Tensor:
        """Credit for one right digit lets numbers that share it learn from each other."""
        labels, logits = batch["labels"], outputs[0].float()
        by_digits = logits.log_softmax(1).view(-1, 10, 10)
        tens = functional.nll_loss(by_digits.logsumexp(2), labels // 10)
        ones = functional.nll_loss(by_digits.logsumexp(1), labels % 10)
        return torch.stack([functional.cross_entropy(logits, labels), 0.5 * (tens + ones)])

    @torch.no_grad()
    def validate(self, network: nn.Module) -> Record:
        """Scores composed samples. This is also when the averaged network labels the real players anew."""
        torch.manual_seed(0)
        batch = self._samples(VALIDATION_SAMPLES, None)
        probability, read = network(batch["frames"])[0].softmax(1).max(1)
        is_sure, is_right = (probability > SURE) & (read != UNREADABLE), read == batch["labels"]
        record = {
            "val_accuracy": is_right.float().mean().item(),
            "val_precision": (is_sure & is_right).sum().item() / max(1, is_sure.sum().item()),
        }
        return record | (self._label_real_players(network) if self._step >= SELF_LABELLING_FROM_STEP else {})

    def _label_real_players(self, network: nn.Module) -> Record:
        """Those it is unsure of are left out, so that a number it cannot yet read is not taught as none."""

        def read(tiles: Tensor) -> Tensor:
            views = (loose_view(Dice(len(tiles), tiles.device), looseness=0.6) for _ in range(SELF_LABELLING_VIEWS))
            return torch.stack([network(as_input(view_tiles(tiles, *view)))[0].softmax(1) for view in views]).mean(0)

        probability, labels = torch.cat([read(tiles) for tiles in self._bank.tiles.split(VALIDATION_SAMPLES)]).max(1)
        numbered = (labels != UNREADABLE) & (probability > SURE_OF_NUMBER)
        blank = (labels == UNREADABLE) & (probability > SURE_OF_NONE)
        if numbered.any() and blank.any():
            evened = numbered / torch.bincount(labels[numbered], minlength=CLASSES)[labels].clamp(min=1).sqrt()
            odds = REAL_NUMBERED_SHARE * evened / evened.sum() + (1 - REAL_NUMBERED_SHARE) * blank / blank.sum()
            self._real = labels, odds
        return {"real_numbered": numbered.sum().item(), "real_unreadable": blank.sum().item()}

    def calibration_images(self, count: int) -> list[np.ndarray]:
        torch.manual_seed(0)
        return list(self._samples(count, None)["frames"].cpu().numpy())
