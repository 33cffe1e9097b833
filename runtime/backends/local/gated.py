"""Find the feed-forward layers that compute `down(activation(gate(x)) * up(x))`, as nearly all do.

oneDNN can apply the activation and the product while it writes a matrix product. That saves two passes over
the largest tensors of a layer. Names say little, so a layer is known by what it computes.
"""

import inspect
from contextlib import ExitStack
from functools import partial
from itertools import permutations
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear, silu

# By oneDNN's name and algorithm.
Activation = tuple[str, str]
_ACTIVATIONS = {("swish", ""): silu, ("gelu", "tanh"): partial(gelu, approximate="tanh")}
_PROBE_WIDTH = 8


class GatedLayer(nn.Module):
    """It runs only once its linear layers are packed."""

    def __init__(self, gate: nn.Module, up: nn.Module, down: nn.Module, activation: Activation) -> None:
        super().__init__()
        self.gate, self.up, self.down, self._activation = gate, up, down, activation

    def forward(self, inputs: Tensor) -> Tensor:
        return self.down(self.up(inputs, self.gate(inputs, activation=self._activation)))


def replace_gated_layers(model: Any) -> None:
    for name, module in list(model.named_modules()):
        if gated := _as_gated(module):
            model.set_submodule(name, gated)


def _as_gated(module: nn.Module) -> GatedLayer | None:
    layers = [one for one in module.children() if type(one) is nn.Linear]
    if len(layers) not in (2, 3) or len(inspect.signature(module.forward).parameters) != 1:
        return None
    # The probe would not show what another part with weights does at full width.
    if set(module.parameters()) != {weight for one in layers for weight in one.parameters()}:
        return None
    # Some models keep the gate and `up` in one layer.
    for *first, down in permutations(layers):
        shape = (down.out_features, 2 * down.in_features // len(first))
        if all((one.in_features, one.out_features) == shape for one in first) and (
            activation := _activation(module, first, down)
        ):
            gate, up = first if len(first) == 2 else _halves(first[0])
            return GatedLayer(gate, up, down, activation)
    return None


@torch.inference_mode()
def _activation(module: nn.Module, first: list[nn.Linear], down: nn.Linear) -> Activation | None:
    """With which the module is a gated layer of these parts. It is run on small random weights."""
    random = partial(torch.randn, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    weights = random(3, _PROBE_WIDTH, _PROBE_WIDTH)
    # Some models clamp their activations, which only large ones would show.
    inputs = random(1, 32, _PROBE_WIDTH) * torch.logspace(-2, 6, 32)[:, None]
    with ExitStack() as patches:
        stand_ins = (*weights[:2].flatten(0, 1).chunk(len(first)), weights[2])
        for layer, weight in zip((*first, down), stand_ins, strict=True):
            patches.enter_context(patch.object(layer, "forward", partial(linear, weight=weight)))
        try:
            outputs = module(inputs)
        except Exception:  # It takes something else, or counts on its own width.
            return None
    if not isinstance(outputs, Tensor) or (outputs.shape, outputs.dtype) != (inputs.shape, inputs.dtype):
        return None
    gate, up = inputs @ weights[0].T, inputs @ weights[1].T
    for name, function in _ACTIVATIONS.items():
        if torch.allclose(outputs, (function(gate) * up) @ weights[2].T, rtol=1e-7, atol=1e-12):
            return name
    return None


def _halves(joined: nn.Linear) -> list[nn.Linear]:
    """They share its memory."""
    biased = len(tensors := dict(joined.named_parameters())) > 1
    halves = [nn.Linear(joined.in_features, joined.out_features // 2, biased, "meta") for _ in range(2)]
    for name, tensor in tensors.items():
        for half, part in zip(halves, tensor.detach().chunk(2), strict=True):
            setattr(half, name, nn.Parameter(part, requires_grad=False))
    return halves
