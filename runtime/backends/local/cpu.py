"""Faster float32 matrix products on x86.

PyTorch sends them to MKL, which packs the weights again on every call and leaves AVX-512 unused on AMD
processors. oneDNN, which PyTorch also ships, does neither.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .gated import Activation, replace_gated_layers

_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if _ONEDNN and inputs.is_cpu:
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return nn.functional.linear(inputs, weight, bias)


class PackedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        (self.out_features, self.in_features), self.bias = weight.shape, bias
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)

    @property
    def weight(self) -> Tensor:
        """For the few architectures that look inside their layers."""
        return self._packed.to_dense()

    def forward(
        self, inputs: Tensor, times: Tensor | None = None, activation: Activation = ("none", "")
    ) -> Tensor:
        """The result is multiplied by `times`, or else goes through the activation."""
        product, (name, algorithm) = torch.ops.mkldnn._linear_pointwise, activation
        if times is not None:
            return product.binary(inputs, times, self._packed, self.bias, "mul")
        return product(inputs, self._packed, self.bias, name, [], algorithm)


def pack_linear_layers(model: Any, read: Callable[[Tensor], Tensor] = Tensor.detach) -> None:
    """`read` gives a weight as a plain tensor, which is needed only until the next call."""
    if not _ONEDNN:
        return
    replace_gated_layers(model)
    # By name, so that each old weight is freed before the next is packed. The largest go first, while
    # there is the most room for a second copy.
    sizes = {name: one.weight.numel() for name, one in model.named_modules() if type(one) is nn.Linear}
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        layer = model.get_submodule(name)
        model.set_submodule(name, PackedLinear(read(layer.weight), layer.bias))
