"""The two halves of a training step. On a GPU each is a CUDA graph, or launching its kernels would take most of it."""

import gc
from collections.abc import Callable, Sequence
from typing import Any

import torch
from timm.optim import Muon
from torch import Tensor, nn

from rtseg.training.recipe import Recipe

MAX_GRADIENT_NORM = 10.0
UPDATES_BEFORE_CAPTURE = 3  # the optimisers make their state on the first, which a capture forbids


class _InPrecision(nn.Module):
    def __init__(self, network: nn.Module, in_bf16: bool) -> None:
        super().__init__()
        self.network, self._in_bf16 = network, in_bf16

    def forward(self, frames: Tensor) -> Any:
        with torch.autocast(frames.device.type, torch.bfloat16, enabled=self._in_bf16, cache_enabled=False):
            return self.network(frames)


class Forward:
    """Runs the network, so that a loss on its outputs can be differentiated."""

    def __init__(self, network: nn.Module, in_bf16: bool, is_compiled: bool) -> None:
        self._network, self._in_bf16, self._is_compiled = network, in_bf16, is_compiled
        self._by_shape: dict[torch.Size, Callable[[Tensor], Any]] = {}

    def __call__(self, frames: Tensor) -> Any:
        if frames.shape not in self._by_shape:
            run: Any = _InPrecision(self._network, self._in_bf16)
            if frames.is_cuda:
                gc.collect()  # an earlier fold's graphs, which must not be freed during a capture
                run = torch.cuda.make_graphed_callables(run, (frames.clone(),), allow_unused_input=True)
            elif self._is_compiled:
                run = torch.compile(run, dynamic=False)
            self._by_shape[frames.shape] = run
        return self._by_shape[frames.shape](frames)


def _optimisers(network: nn.Module, recipe: Recipe, on_gpu: bool) -> list[torch.optim.Optimizer]:
    groups: dict[bool, dict[float, list[nn.Parameter]]] = {True: {}, False: {}}
    for name, weight in network.named_parameters():
        is_matrix = weight.ndim == 4 and weight.shape[1] > 3 and "head" not in name and "predict" not in name
        own_rate = recipe.learning_rate * (recipe.encoder_rate_share if name.startswith("encoder.") else 1)
        groups[is_matrix].setdefault(own_rate, []).append(weight)
    return [
        Muon(
            [{"params": weights, "lr": lr, "use_muon": True} for lr, weights in groups[True].items()],
            weight_decay=0.03,
            nesterov=True,
            momentum=0.9,
            adjust_lr_fn="match_rms_adamw",
            conv_mode="flatten",
        ),
        torch.optim.AdamW(
            [{"params": weights, "lr": lr} for lr, weights in groups[False].items()],
            weight_decay=0,
            fused=True,
            capturable=on_gpu,
        ),
    ]


class Update:
    """Moves the weights along their gradients, and the running average after them."""

    def __init__(self, network: nn.Module, average: nn.Module, recipe: Recipe) -> None:
        self._weights: list[Tensor] = [weight for weight in network.parameters() if weight.requires_grad]
        self._before = [weight.detach().clone() for weight in self._weights]
        for weight in self._weights:  # at fixed addresses, for the graph
            weight.grad = torch.zeros_like(weight)
        device = self._weights[0].device
        self.optimisers = _optimisers(network, recipe, device.type == "cuda")
        self._live, self._averaged = (
            [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]
            for module in (network, average)
        )
        self._taken_back, self._newest_share = torch.zeros((), device=device), torch.zeros((), device=device)
        self._count = 0
        self._graph: torch.cuda.CUDAGraph | None = None

    def resume(self, states: Sequence[dict[str, Any]]) -> None:
        """Take the optimisers' momentum from a checkpoint. Their settings stay this recipe's, and this device's."""
        for optimiser, state in zip(self.optimisers, states, strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state["state"]})

    def __call__(self, rate_share: float, newest_share: float) -> None:
        """`rate_share` is of the peak learning rate, and `newest_share` is this step's part in the average."""
        self._taken_back.fill_(1 - rate_share)
        self._newest_share.fill_(newest_share)
        if self._count == UPDATES_BEFORE_CAPTURE and self._taken_back.is_cuda:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._apply()
        self._count += 1
        (self._graph.replay if self._graph else self._apply)()

    @torch.no_grad()
    def _apply(self) -> None:
        nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM, foreach=True)
        torch._foreach_copy_(self._before, self._weights)
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad(set_to_none=False)
        # A graph would freeze the optimisers' rate. A step is linear in it, so part of a full one is taken back.
        for weight, before in zip(self._weights, self._before, strict=True):
            weight.lerp_(before, self._taken_back)
        for averaged, live in zip(self._averaged, self._live, strict=True):
            averaged.lerp_(live, self._newest_share)
