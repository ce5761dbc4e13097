"""A faster backward pass for depthwise convolutions, which otherwise take a quarter of a CPU step."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rtseg.core.jit import kernel


@kernel
def _gradients(
    inputs: np.ndarray, weight: np.ndarray, upstream: np.ndarray, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    """Channels come last in every array, so that the inner loop is vectorised."""
    of_inputs, of_weight = np.zeros_like(inputs), np.zeros_like(weight)
    size = len(weight)
    for picture, row, column in np.ndindex(upstream.shape[:3]):
        signal = upstream[picture, row, column]
        top, left = row * stride - size // 2, column * stride - size // 2
        for y in range(max(top, 0), min(top + size, inputs.shape[1])):
            for x in range(max(left, 0), min(left + size, inputs.shape[2])):
                seen, tap = inputs[picture, y, x], weight[y - top, x - left]
                of_seen, of_tap = of_inputs[picture, y, x], of_weight[y - top, x - left]
                for channel in range(len(signal)):
                    of_seen[channel] += signal[channel] * tap[channel]
                for channel in range(len(signal)):
                    of_tap[channel] += signal[channel] * seen[channel]
    return of_inputs, of_weight


@torch.library.custom_op("rtseg::depthwise_gradients", mutates_args=())
def _gradients_op(inputs: Tensor, weight: Tensor, upstream: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    inputs_array, weight_array, upstream_array = (t.detach().contiguous().numpy() for t in (inputs, weight, upstream))
    of_inputs, of_weight = _gradients(inputs_array, weight_array, upstream_array, stride)
    return torch.from_numpy(of_inputs), torch.from_numpy(of_weight)


@_gradients_op.register_fake
def _(inputs: Tensor, weight: Tensor, upstream: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    return inputs.new_empty(inputs.shape), weight.new_empty(weight.shape)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context, inputs: Tensor, weight: Tensor, stride: int) -> Tensor:  # type: ignore[no-untyped-def]
        context.save_for_backward(inputs, weight)
        context.stride = stride
        return functional.conv2d(inputs, weight, None, stride, weight.shape[-1] // 2, 1, len(weight))

    @staticmethod
    def backward(context, upstream: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[no-untyped-def,override]
        inputs, weight = context.saved_tensors
        of_inputs, of_weight = _gradients_op(
            inputs.permute(0, 2, 3, 1).float().contiguous(),
            weight[:, 0].permute(1, 2, 0).contiguous(),
            upstream.permute(0, 2, 3, 1).float().contiguous(),
            context.stride,
        )
        return of_inputs.permute(0, 3, 1, 2).to(inputs.dtype), of_weight.permute(2, 0, 1)[:, None], None


class _Depthwise(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        return _Convolve.apply(input, self.weight, self.stride[0])


def speed_up_on_cpu(network: nn.Module) -> None:
    for layer in network.modules():
        if type(layer) is nn.Conv2d and 1 < layer.groups == layer.in_channels == layer.out_channels:
            size = layer.kernel_size[0]
            if layer.bias is None and layer.dilation == (1, 1) and layer.padding == (size // 2, size // 2):
                layer.__class__ = _Depthwise
