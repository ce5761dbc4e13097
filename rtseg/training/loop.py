"""The training loop. It resumes from its last checkpoint, and each batch follows from the seed and step."""

import copy
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
import torch
from timm.optim import Muon
from torch import Tensor, nn

from rtseg.backends.choice import offer
from rtseg.core.errors import RtsegError
from rtseg.training import depthwise
from rtseg.training.recipe import IMAGENET, NOTHING, Recipe
from rtseg.training.start import starting_network

WARM_UP_STEPS = 100
DECAY_SHARE = 0.6
ENCODER_RATE_SHARE = 0.4
AVERAGE_DECAY = 0.998
CHECKPOINT_STEPS = 200
COMPILED_FROM_STEPS = 300  # compiling takes minutes, which a shorter run does not win back

Record = dict[str, float]  # a step's number, pace, losses and validation scores


class Task(Protocol):
    architecture: str
    classes: tuple[str, ...]
    objects: tuple[str, ...]
    loss_names: tuple[str, ...]

    def prepare(self, network: nn.Module, is_new: bool) -> None: ...
    def batch(self, step: int) -> dict[str, Tensor]: ...
    def losses(self, outputs: tuple[Tensor, ...], batch: dict[str, Tensor]) -> Tensor: ...
    def validate(self, network: nn.Module) -> Record: ...
    def least_leads(self, network: nn.Module) -> dict[str, float]: ...
    def training_images(self) -> Iterator[np.ndarray]: ...
    def calibration_images(self, count: int) -> list[np.ndarray]: ...


class _Batches(torch.utils.data.Dataset[dict[str, Tensor]]):
    def __init__(self, task: Task) -> None:
        self._task = task

    def __getitem__(self, step: int) -> dict[str, Tensor]:
        return self._task.batch(step)


def _optimisers(network: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
    for name, weight in network.named_parameters():
        is_matrix = weight.ndim == 4 and weight.shape[1] > 3 and "head" not in name and "predict" not in name
        groups.setdefault((is_matrix, name.startswith("encoder.")), []).append(weight)

    def settings(is_matrix: bool) -> list[dict[str, object]]:
        rates = {True: rate * ENCODER_RATE_SHARE, False: rate}
        return [{"params": groups[is_matrix, encoder], "lr": lr, "peak": lr} for encoder, lr in rates.items()]

    return [
        Muon(
            settings(True),
            weight_decay=0.03,
            nesterov=True,
            momentum=0.9,
            adjust_lr_fn="match_rms_adamw",
            conv_mode="flatten",
        ),
        torch.optim.AdamW(settings(False), weight_decay=0, fused=True),
    ]


def _rate_share(step: int, steps: int) -> float:
    return min((step + 1) / min(WARM_UP_STEPS, steps / 10), 1, (steps - step) / (DECAY_SHARE * steps))


def _forward(network: nn.Module, frames: Tensor, in_bf16: bool) -> tuple[Tensor, ...]:
    with torch.autocast(frames.device.type, torch.bfloat16, enabled=in_bf16):
        return network(frames)


def fit(
    recipe: Recipe,
    task: Task,
    checkpoint: Path,
    device: torch.device,
    on_step: Callable[[int], None],
    on_checkpoint: Callable[[list[Record]], None] | None = None,
    begin: Callable[[], nn.Module] | None = None,
) -> nn.Module:
    """Train up to `recipe.steps`, and return the running average of the weights.

    With `on_checkpoint`, each checkpoint is validated, and the best of them is returned.
    `begin` makes the network, where the recipe does not.
    """
    cv2.setNumThreads(0)  # its pool does not survive the loader's fork
    torch.manual_seed(recipe.seed)
    is_resumed = checkpoint.exists()
    network = begin() if begin else starting_network(recipe, task.architecture, task.classes, not is_resumed)
    network.train().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = copy.deepcopy(network).eval()
    if device.type == "cpu":
        depthwise.speed_up_on_cpu(network)
    optimisers = _optimisers(network, recipe.learning_rate)
    parts: list[nn.Module | torch.optim.Optimizer] = [network, average, *optimisers]
    first_step = 0
    progress: dict[str, Any] = {"history": [], "best": None}
    if is_resumed:
        first_step, states, *rest = torch.load(checkpoint, device, weights_only=True)
        progress = rest[0] if rest else progress
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    task.prepare(network, is_new=not is_resumed and recipe.start_from in (IMAGENET, NOTHING))

    in_bf16 = device.type == "cuda" or "bf16" in offer("openvino").precisions  # emulated, it is slower than FP32
    # Compiled apart, so that runs that differ only in their loss share the network's graph.
    is_short = recipe.steps - first_step < COMPILED_FROM_STEPS
    forward = torch.compile(_forward, dynamic=False, disable=is_short)
    loss_terms = torch.compile(task.losses, dynamic=False, disable=is_short)
    loader = torch.utils.data.DataLoader(
        _Batches(task),
        batch_size=None,
        sampler=range(first_step, recipe.steps),
        num_workers=1 if device.type == "cpu" else torch.get_num_threads(),
    )
    live, averaged = ([t for t in n.state_dict().values() if t.is_floating_point()] for n in (network, average))
    recent, started = [], time.monotonic()
    for step, batch in enumerate(loader, first_step):
        batch = {name: tensor.to(device) for name, tensor in batch.items()}
        terms = loss_terms(forward(network, batch["frames"], in_bf16), batch)
        terms.sum().backward()
        if not nn.utils.clip_grad_norm_(network.parameters(), 10.0, foreach=True).isfinite():
            raise RtsegError(f"training diverged at step {step + 1}; lower the learning rate")
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * _rate_share(step, recipe.steps)
            optimiser.step()
            optimiser.zero_grad()
        torch._foreach_lerp_(averaged, live, max(1 - AVERAGE_DECAY, 9 / (step + 9)))
        recent.append(terms.detach())
        on_step(step + 1)
        if (step + 1) % CHECKPOINT_STEPS and step + 1 < recipe.steps:
            continue
        record = {"step": step + 1, "step_s": (time.monotonic() - started) / len(recent)}
        record |= dict(zip(task.loss_names, torch.stack(recent).mean(0).tolist(), strict=True))
        progress["history"].append(record | (task.validate(average) if on_checkpoint else {}))
        scores = [entry.get("val_miou", 0) for entry in progress["history"]]
        if scores[-1] == max(scores):
            progress["best"] = copy.deepcopy(average.state_dict())
        unfinished = checkpoint.with_suffix(".part")
        torch.save((step + 1, [part.state_dict() for part in parts], progress), unfinished)
        unfinished.replace(checkpoint)
        if on_checkpoint:
            on_checkpoint(progress["history"])
        recent, started = [], time.monotonic()
    average.load_state_dict(progress["best"] or average.state_dict())
    return average
