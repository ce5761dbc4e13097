"""Trains the head that marks foreign objects. The rest of the network is frozen, so no other result changes."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rtseg.network import heads
from rtseg.network.modules import ForeignHead
from rtseg.training.light import degrade, relight
from rtseg.training.soccer.outliers import paste_outliers
from rtseg.training.soccer.sample import GROUND, maybe
from rtseg.training.soccer.task import SoccerTask

SIZE, PHOTOGRAPH = (256, 256), 64


class ForeignTask(SoccerTask):
    loss_names = ("foreign", "foreign_dice")

    def prepare(self, network: nn.Module, is_new: bool) -> None:
        network.requires_grad_(False).eval()
        head = network.get_submodule("foreign")
        assert isinstance(head, ForeignHead)
        head.requires_grad_().train()

    def batch(self, step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng((self._recipe.seed, step, 1))
        frames, wanted = [], []
        scenes = [self._crops.stage(SIZE, rng) for _ in range(self._recipe.batch)]
        photographs = []
        for crop, _ in scenes:
            y, x = rng.integers(0, min(SIZE) - PHOTOGRAPH, 2)
            area = np.s_[y : y + PHOTOGRAPH, x : x + PHOTOGRAPH]
            if not maybe(crop.allowed[area], GROUND).any():
                photographs.append(crop.image[area].copy())
        photographs = photographs or [rng.integers(0, 256, (8, 8, 3), np.uint8)]
        for crop, height in scenes:
            foreign = paste_outliers(
                crop, height, self._crops.banks.people, photographs[rng.integers(len(photographs))], rng
            )
            frames.append(degrade(relight(crop.image, rng), rng))
            wanted.append(
                cv2.resize(foreign, None, fx=1 / heads.STRIDE, fy=1 / heads.STRIDE, interpolation=cv2.INTER_AREA)
            )
        return {"frames": torch.from_numpy(np.stack(frames)), "foreign": torch.from_numpy(np.stack(wanted)).clamp(0, 1)}

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Nothing: `rtseg eval --anomalies` scores this head."""
        return {}

    def losses(self, outputs: tuple[Tensor, ...], batch: dict[str, Tensor]) -> Tensor:
        logits, wanted = functional.pixel_shuffle(outputs[-1].float().permute(0, 3, 1, 2), 2)[:, 0], batch["foreign"]
        predicted = logits.sigmoid()
        overlap = (2 * (predicted * wanted).sum() + 1) / ((predicted + wanted).sum() + 1)
        return torch.stack(
            [5 * functional.binary_cross_entropy_with_logits(logits, wanted, 1 + 2 * wanted), 1 - overlap]
        )
