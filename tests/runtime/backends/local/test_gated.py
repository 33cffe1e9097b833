"""A feed-forward layer is replaced only by one that computes the same."""

import pytest
import torch
from support.architectures import CHAT, expected, some_jobs
from support.local_models import finish, tiny
from torch import nn
from torch.nn.functional import gelu, relu, silu

from auditlang.runtime.backends.local import cpu
from auditlang.runtime.backends.local.gated import GatedLayer
from auditlang.runtime.backends.local.hf import HfEngine

pytestmark = pytest.mark.skipif(not cpu._ONEDNN, reason="this processor does not use oneDNN")


class Layer(nn.Module):
    """Its names say nothing, and are not in the order of use."""

    def __init__(self, combine, joined=False):
        super().__init__()
        self.combine, self.a = combine, nn.Linear(24, 16)
        self.b, self.c = (nn.Linear(16, 48), None) if joined else (nn.Linear(16, 24), nn.Linear(16, 24))

    def forward(self, inputs):
        parts = (self.c(inputs), self.b(inputs)) if self.c else (self.b(inputs),)
        return self.a(self.combine(*parts))


def is_replaced(layer):
    """Either way, it must compute what it did."""
    torch.manual_seed(0)
    model = nn.Sequential(layer)
    cases = [torch.randn(2, 5, 16) * 30, torch.randn(16, 7).T, torch.randn(0, 16)]
    with torch.inference_mode():
        before = list(map(model, cases))
    cpu.pack_linear_layers(model)
    with torch.inference_mode():
        torch.testing.assert_close(list(map(model, cases)), before, rtol=1e-4, atol=1e-4)
    return isinstance(model[0], GatedLayer)


@pytest.mark.parametrize(
    ("combine", "replaced"),
    [
        (lambda gate, up: silu(gate) * up, True),
        (lambda up, gate: gelu(gate, approximate="tanh") * up, True),
        (lambda gate, up: gelu(gate) * up, False),
        (lambda gate, up: relu(gate) * up, False),
        (lambda gate, up: silu(gate.clamp(max=7)) * up, False),
        (lambda gate, up: silu(gate) * up.clamp(-1000, 1000), False),
        (lambda gate, up: silu(gate) * up * 1.001, False),
        (lambda gate, up: silu(gate) * (up + 1), False),
        (lambda gate, up: silu(gate) * up * (gate >= gate.topk(12).values[..., -1:]), False),
    ],
)
def test_a_layer_is_known_by_what_it_computes(combine, replaced):
    assert is_replaced(Layer(combine)) == replaced


@pytest.mark.parametrize(
    ("combine", "replaced"),
    [
        (lambda both: silu(both.chunk(2, -1)[0]) * both.chunk(2, -1)[1], True),
        (lambda both: silu(both.chunk(2, -1)[1]) * both.chunk(2, -1)[0], False),
        (lambda both: silu(both[..., ::2]) * both[..., 1::2], False),
    ],
)
def test_a_joined_layer_is_parted_only_if_the_gate_is_its_first_half(combine, replaced):
    assert is_replaced(Layer(combine, joined=True)) == replaced


def test_a_layer_with_another_weight_is_kept_even_if_that_does_nothing_yet():
    layer = Layer(lambda gate, up: silu(gate) * up * layer.scale)
    layer.scale = nn.Parameter(torch.ones(()))
    assert not is_replaced(layer)


@pytest.mark.parametrize("architecture", ["llama", "gemma3_text", "phi3"])
def test_common_models_have_such_layers(architecture):
    model = tiny(architecture, vocab_size=256)
    scores = expected(model, some_jobs())
    engine = HfEngine(model, CHAT, convert=cpu.pack_linear_layers)

    assert [type(layer.mlp) for layer in engine.network.layers] == [GatedLayer] * 2
    assert finish(engine.score(some_jobs())) == scores
