"""The training loop. It resumes from its last checkpoint, and each batch follows from the seed and step."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from rtseg.core.errors import RtsegError
from rtseg.core.files import replacing
from rtseg.training import depthwise
from rtseg.training.precision import has_bf16
from rtseg.training.recipe import IMAGENET, NOTHING, Recipe
from rtseg.training.start import starting_network
from rtseg.training.steps import Forward, Update

WARM_UP_STEPS = 100
DECAY_SHARE = 0.6
AVERAGE_DECAY = 0.998
CHECKPOINT_STEPS = 200
GPU_CHECKPOINT_S = 60  # a GPU would otherwise spend more time validating than training
COMPILED_FROM_STEPS = 300  # compiling takes minutes, which a shorter run does not win back

Batch = dict[str, Tensor]
Record = dict[str, float]  # a step's number, pace, losses and validation scores


class Task(Protocol):
    """What is to be learned. Inherit from it for the defaults."""

    architecture: str
    classes: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    loss_names: tuple[str, ...]
    score_name: str = "val_miou"  # the checkpoint with the highest is kept; with no such score, the last
    has_workers: bool = True  # whether `batch` is worth other processes, to which the task is then pickled

    def prepare(self, network: nn.Module, is_new: bool) -> None:
        """Called once the network is on its device."""
        return

    def batch(self, step: int) -> Batch:
        """Made on the CPU."""
        ...

    def on_device(self, batch: Batch) -> Batch:
        """Finish a batch on the network's device. Its "frames" are then the network's input, in a few shapes only."""
        return batch

    def losses(self, outputs: Any, batch: Batch) -> Tensor:
        """The weighted terms, in the order of `loss_names`."""
        ...

    def validate(self, network: nn.Module) -> Record:
        return {}

    def least_leads(self, network: nn.Module) -> dict[str, float]:
        return {}

    def training_images(self) -> Iterator[np.ndarray]:
        return iter(())

    def calibration_images(self, count: int) -> list[np.ndarray]: ...


class _Batches(torch.utils.data.Dataset[Batch]):
    def __init__(self, task: Task) -> None:
        self._task = task

    def __getitem__(self, step: int) -> Batch:
        return self._task.batch(step)


def _start_worker(_: int) -> None:
    cv2.setNumThreads(0)


def _batches(task: Task, steps: range, device: torch.device) -> Iterator[Batch]:
    workers = 1 if device.type == "cpu" else torch.get_num_threads()
    loader = torch.utils.data.DataLoader(
        _Batches(task),
        batch_size=None,
        sampler=steps,
        num_workers=workers if task.has_workers else 0,
        worker_init_fn=_start_worker,
    )
    for batch in loader:
        if device.type == "cuda":  # or each copy would wait for the step before it
            batch = {name: tensor.pin_memory() for name, tensor in batch.items()}
        with torch.no_grad():
            batch = task.on_device({name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()})
        yield batch


def _rate_share(step: int, steps: int, done: float) -> float:
    return max(0, min((step + 1) / min(WARM_UP_STEPS, steps / 10), 1, (1 - done) / DECAY_SHARE))


def fit(
    recipe: Recipe,
    task: Task,
    checkpoint: Path,
    device: torch.device,
    on_step: Callable[[int], None],
    on_checkpoint: Callable[[list[Record]], None] | None = None,
    begin: Callable[[], nn.Module] | None = None,
) -> nn.Module:
    """Train up to `recipe.steps` or `recipe.minutes`, and return the running average of the weights.

    With `on_checkpoint`, each checkpoint is validated, and the best of them is returned.
    `begin` makes the network, where the recipe does not.
    """
    cv2.setNumThreads(0)  # its pool does not survive a fork
    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.benchmark = True
    is_resumed, on_gpu = checkpoint.exists(), device.type == "cuda"
    network = begin() if begin else starting_network(recipe, task.architecture, task.classes, not is_resumed)
    network.train().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    first_step, states, progress = 0, [], dict[str, Any](history=[], best=None)
    if is_resumed:
        first_step, states, progress = torch.load(checkpoint, device, weights_only=True)
        network.load_state_dict(states[0])
    task.prepare(network, is_new=not is_resumed and recipe.start_from in (IMAGENET, NOTHING))
    average = copy.deepcopy(network).eval()
    if not on_gpu:
        depthwise.speed_up_on_cpu(network)
    update = Update(network, average, recipe)
    if is_resumed:
        average.load_state_dict(states[1])
        update.resume(states[2:])

    # Compiled apart, so that runs that differ only in their loss share the network's graph.
    is_compiled = not on_gpu and recipe.steps - first_step >= COMPILED_FROM_STEPS
    forward = Forward(network, has_bf16(device), is_compiled)
    loss_terms = torch.compile(task.losses, dynamic=False) if is_compiled else task.losses
    allowed_s, spent_s = 60 * recipe.minutes or math.inf, progress.get("spent_s", 0.0)
    steps = range(first_step, recipe.steps if spent_s < allowed_s else first_step)
    began = checkpointed = time.monotonic()
    recent = []
    for step, batch in enumerate(_batches(task, steps, device), first_step):
        terms = loss_terms(forward(batch["frames"]), batch)
        terms.sum().backward()
        progress["spent_s"] = spent_s + time.monotonic() - began
        done = max(step / recipe.steps, progress["spent_s"] / allowed_s)
        update(_rate_share(step, recipe.steps, done), max(1 - AVERAGE_DECAY, 9 / (step + 9)))
        recent.append(terms.detach())
        on_step(step + 1)
        is_last, since_s = step + 1 == recipe.steps or done >= 1, time.monotonic() - checkpointed
        is_due = (step + 1) % CHECKPOINT_STEPS == 0 and (not on_gpu or since_s > GPU_CHECKPOINT_S)
        if not (is_due or is_last):
            continue
        losses = torch.stack(recent).mean(0)
        if not losses.isfinite().all():
            raise RtsegError(f"training diverged by step {step + 1}; lower the learning rate")
        record = {"step": step + 1, "step_s": since_s / len(recent)}
        record |= dict(zip(task.loss_names, losses.tolist(), strict=True))
        progress["history"].append(record | (task.validate(average) if on_checkpoint else {}))
        scores = [entry.get(task.score_name, 0) for entry in progress["history"]]
        if scores[-1] == max(scores):
            progress["best"] = copy.deepcopy(average.state_dict())
        states = [network.state_dict(), average.state_dict(), *(each.state_dict() for each in update.optimisers)]
        with replacing(checkpoint) as unfinished:
            torch.save((step + 1, states, progress), unfinished)
        if on_checkpoint:
            on_checkpoint(progress["history"])
        if is_last:
            break
        recent, checkpointed = [], time.monotonic()
    average.load_state_dict(progress["best"] or average.state_dict())
    return average
