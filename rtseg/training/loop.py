"""The training loop. It resumes from its last checkpoint, and each batch follows from the seed and step."""

import copy
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from timm.optim import Muon
from torch import Tensor, nn

from rtseg.training import depthwise, losses, targets
from rtseg.training.augment import Crops
from rtseg.training.network import LeanUnetPlusPlus
from rtseg.training.recipe import Recipe

# (count, width, height). Small crops see more scenes; every fourth batch has room for a close-up.
BATCH_SHAPES = ((12, 256, 256),) * 3 + ((5, 352, 448),)
WARM_UP_STEPS = 100
DECAY_SHARE = 0.6
ENCODER_RATE_SHARE = 0.4
AVERAGE_DECAY = 0.998
CHECKPOINT_STEPS = 200


class Batches(torch.utils.data.Dataset[dict[str, Tensor]]):
    def __init__(self, crops: Crops, priors: np.ndarray, seed: int) -> None:
        self._crops, self._priors, self._seed = crops, priors, seed

    def __getitem__(self, step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng((self._seed, step))
        count, width, height = BATCH_SHAPES[step % len(BATCH_SHAPES)]
        crops = [self._crops.draw((width, height), rng) for _ in range(count)]
        return torch.utils.data.default_collate([targets.make_targets(crop, self._priors) for crop in crops])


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
    return min((step + 1) / WARM_UP_STEPS, 1, (steps - step) / (DECAY_SHARE * steps))


def _fit_priors(crops: Crops, seed: int) -> Tensor:
    rng = np.random.default_rng(seed)
    people = np.vstack([crops.draw(shape[1:], rng).people for shape in BATCH_SHAPES * 150])
    return torch.from_numpy(targets.fit_priors(people[:, 2:4] - people[:, :2]))


def fit(recipe: Recipe, crops: Crops, checkpoint: Path, report: Callable[[str], None]) -> LeanUnetPlusPlus:
    """Train up to `recipe.steps`, and return the running average of the weights."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(recipe.seed)
    network = LeanUnetPlusPlus(recipe.encoder, pretrained=not checkpoint.exists())
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if not checkpoint.exists():
        network.priors.copy_(_fit_priors(crops, recipe.seed))
    average = copy.deepcopy(network)
    if device.type == "cpu":
        depthwise.speed_up_on_cpu(network)
    optimisers = _optimisers(network, recipe.learning_rate)
    parts: list[nn.Module | torch.optim.Optimizer] = [network, average, *optimisers]
    first_step = 0
    if checkpoint.exists():
        first_step, states = torch.load(checkpoint, device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    class_weights = torch.tensor(recipe.class_weights, device=device)

    @torch.compile(dynamic=False)
    def loss_terms(batch: dict[str, Tensor]) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16):
            outputs = network(batch["frames"])
        return losses.all_losses(outputs, batch, network.priors, class_weights)

    loader = torch.utils.data.DataLoader(
        Batches(crops, network.priors.cpu().numpy(), recipe.seed),
        batch_size=None,
        sampler=range(first_step, recipe.steps),
        num_workers=1 if device.type == "cpu" else torch.get_num_threads(),
    )
    live, averaged = ([t for t in n.state_dict().values() if t.is_floating_point()] for n in (network, average))
    history, started = [], time.monotonic()
    for step, batch in enumerate(loader, first_step):
        terms = loss_terms({name: tensor.to(device) for name, tensor in batch.items()})
        terms.sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 10.0, error_if_nonfinite=True, foreach=True)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * _rate_share(step, recipe.steps)
            optimiser.step()
            optimiser.zero_grad()
        torch._foreach_lerp_(averaged, live, max(1 - AVERAGE_DECAY, 9 / (step + 9)))
        history.append(terms.detach())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == recipe.steps:
            unfinished = checkpoint.with_suffix(".part")
            torch.save((step + 1, [part.state_dict() for part in parts]), unfinished)
            unfinished.replace(checkpoint)
            means = zip(losses.LOSS_NAMES, torch.stack(history).mean(0).tolist(), strict=True)
            pace = f"{(time.monotonic() - started) / len(history):.2f} s a step"
            report(f"step {step + 1}/{recipe.steps}, {pace}: " + ", ".join(f"{n} {v:.3f}" for n, v in means))
            history, started = [], time.monotonic()
    return average.eval()
