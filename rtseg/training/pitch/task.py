"""The pitch network's training task."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rtseg.camera.pinhole import upright_projection
from rtseg.network import pitch_heads as heads
from rtseg.training.loop import Batch, Record, Task
from rtseg.training.pitch import targets
from rtseg.training.pitch.ground import Ground
from rtseg.training.pitch.material import LabelledFrame, Scenery, stands_of
from rtseg.training.pitch.render import Renderer, picture_points
from rtseg.training.pitch.scenes import Scenes, describe
from rtseg.training.recipe import Recipe


def _stacked(scenes: list[dict[str, np.ndarray]]) -> Batch:
    batch = {name: torch.from_numpy(np.stack([scene[name] for scene in scenes])) for name in scenes[0]}
    return {name: tensor.float() if tensor.is_floating_point() else tensor for name, tensor in batch.items()}


class PitchTask(Task):
    architecture = heads.PITCH
    loss_names = targets.LOSS_NAMES

    def __init__(
        self, recipe: Recipe, frames: list[LabelledFrame], held_out: list[LabelledFrame], scenery: Scenery
    ) -> None:
        self._recipe, self._frames, self._held_out = recipe, frames, held_out
        self._scenery = replace(scenery, stands=scenery.stands + stands_of(frames))
        self._scenes = Scenes(frames, len(scenery.close_ups))

    def __getstate__(self) -> dict[str, Any]:
        """All that a loader's worker needs."""
        return {"_recipe": self._recipe, "_scenes": self._scenes}

    def prepare(self, network: nn.Module, is_new: bool) -> None:
        self._device = next(network.parameters()).device
        pictures = [frame.picture for frame in self._frames]
        self._renderer = Renderer(pictures, self._scenery, self._recipe.input_size, self._device)
        strides = heads.PLACE_STRIDE, heads.MARKING_STRIDE
        self._cells = {stride: picture_points(self._recipe.input_size, stride, self._device) for stride in strides}

    def batch(self, step: int) -> Batch:
        random = np.random.default_rng([self._recipe.seed, step])
        return _stacked([self._scenes.make(random) for _ in range(self._recipe.batch)])

    def _targets(self, scenes: Batch, cells: dict[int, Tensor], is_real: Tensor, is_hidden: Tensor) -> Batch:
        def sampled(mask: Tensor, stride: int) -> Tensor:
            return mask[..., stride // 2 :: stride, stride // 2 :: stride]

        coarse, fine = heads.PLACE_STRIDE, heads.MARKING_STRIDE
        ground = {stride: Ground(scenes, points, 2 / self._recipe.input_size[0]) for stride, points in cells.items()}
        places = targets.place_targets(scenes, ground[coarse], sampled(is_hidden, coarse))
        return places | targets.marking_targets(scenes, ground[fine], sampled(is_real, fine), sampled(is_hidden, fine))

    def on_device(self, batch: Batch) -> Batch:
        frames, is_real, is_hidden = self._renderer.draw(batch)
        cells = {stride: self._renderer.bent(points) for stride, points in self._cells.items()}
        return {"frames": frames} | self._targets(batch, cells, is_real, is_hidden)

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        return targets.losses(outputs, batch)

    def _as_input(self, frames: list[LabelledFrame]) -> np.ndarray:
        size = self._recipe.input_size
        return np.stack([cv2.resize(frame.picture, size, interpolation=cv2.INTER_AREA) for frame in frames])

    @torch.no_grad()
    def validate(self, network: nn.Module) -> Record:
        """On the held-out matches: the median frame's mean error, and how well the markings are found and named."""
        if not self._held_out:
            return {}
        scenes = _stacked([describe(upright_projection(frame.homography)[0]) for frame in self._held_out])
        scenes = {name: tensor.to(self._device) for name, tensor in scenes.items()}
        frames = torch.from_numpy(self._as_input(self._held_out)).to(self._device)
        everywhere = torch.ones_like(frames[:, None, :, :, 0], dtype=torch.bool)
        truth = self._targets(scenes, self._cells, everywhere, ~everywhere)
        places, markings = (torch.cat(parts) for parts in zip(*map(network, frames.split(16)), strict=True))
        is_along = truth["looks_along"] > 0
        errors = places[..., : heads.FROM_END.stop] * heads.PLACE_UNIT_M - truth["places"]
        errors = torch.where(is_along, errors[..., heads.FROM_END], errors[..., heads.FROM_SIDE])
        weights = functional.normalize(truth["on_pitch"].flatten(1), p=1)
        by_frame = (errors.norm(dim=-1).flatten(1) * weights).sum(1)
        kind, said = truth["kind"], markings[..., heads.MARKING_LOGITS].argmax(-1)
        is_line, says_line = ((k != heads.NO_MARKING) & (kind != targets.IGNORED) for k in (kind, said))
        scores = {
            "val_error_m": by_frame.median(),
            "val_over_3_m": (by_frame > 3).float().mean(),
            "val_marking_recall": (said == kind)[is_line].float().mean(),
            "val_marking_precision": (said == kind)[says_line].float().mean().nan_to_num(),
        }
        return {name: score.item() for name, score in scores.items()}

    def calibration_images(self, count: int) -> list[np.ndarray]:
        return []  # it runs too seldom for an INT8 graph to be worth its size
