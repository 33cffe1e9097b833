"""Quicker recurrent layers on a CPU, where transformers has only its reference code.

That code pads every text to a long chunk, and copies a whole state several times for each single token.
These functions stand in for it while a batch is fed, and `selfcheck` compares the result with the original.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import softplus
from transformers.activations import ACT2FN

_LONGEST_CHUNK = 48


def quick_scans(model: Any) -> dict[str, Callable[..., Any]]:
    if model.device.type != "cpu" or model.dtype != torch.float32:
        return {}
    return {
        "causal_conv1d_forward": _convolve,
        "torch_chunk_gated_delta_rule": _in_short_chunks,
        "chunk_kimi_delta_attention": _in_short_chunks,
        "mamba2_chunk_scan": _in_short_chunks,
        "torch_recurrent_gated_delta_rule": _delta_step,
        "mamba2_scan_forward": _mamba_step,
    }


def unit_length(vectors: Tensor) -> Tensor:
    return vectors * torch.rsqrt(vectors.square().sum(-1, keepdim=True) + 1e-6)


def _convolve(
    _: Any,
    layer: Any,
    inputs: Tensor,
    cache: Any,
    layer_idx: int,
    activation: str | None = None,
    state_idx: int = 0,
    **__: Any,
) -> Tensor:
    """A short causal convolution as shifted sums, which spares turning the inputs around twice."""
    state, weights, length = (
        cache.get_conv_state(layer_idx, state_idx),
        layer.weight[:, 0].T,
        inputs.shape[-1],
    )
    both = torch.cat([state.mT, inputs.mT], 1)
    state.copy_(both[:, length:].mT)
    total = torch.zeros_like(both[:, :length])
    for shift, weight in enumerate(weights.contiguous()):
        total.addcmul_(both[:, 1 + shift :][:, :length], weight)
    total = total if layer.bias is None else total.add_(layer.bias)
    return (ACT2FN[activation](total) if activation else total).mT


def _in_short_chunks(scan: Callable[..., Any], first: Tensor, *rest: Any, **options: Any) -> Any:
    length = first.shape[1]
    return scan(
        first, *rest, **options | {"chunk_size": math.ceil(length / math.ceil(length / _LONGEST_CHUNK))}
    )


def _delta_step(
    _: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    g: Tensor,
    beta: Tensor,
    initial_state: Tensor,
    **__: Any,
) -> tuple[Tensor, Tensor]:
    """One token of the gated delta rule, in place. The state goes by row, head, key and value."""
    state, both = initial_state, torch.stack([query[:, 0], key[:, 0]], 2)
    both = unit_length(both).repeat_interleave(value.shape[2] // key.shape[2], 1)
    query, key = both.unbind(2)
    by_query, by_key = (both @ state.mul_(g[:, 0, :, None, None].exp())).unbind(2)
    change = (value[:, 0] - by_key) * beta[:, 0, :, None]
    state.addcmul_(key[..., None], change[:, :, None])
    output = by_query + (query * key).sum(-1, keepdim=True) * change
    return output[:, None] / math.sqrt(key.shape[-1]), state


def _mamba_step(
    scan: Callable[..., Tensor],
    layer: Any,
    inputs: Tensor,
    into: Tensor,
    out_of: Tensor,
    step: Tensor,
    cache: Any,
    **options: Any,
) -> Tensor:
    """One token of Mamba 2, in place. The state goes by row, head, channel and feature."""
    if inputs.shape[1] > 1:
        return scan(layer, inputs, into, out_of, step, cache, **options)
    state = cache.get_recurrent_state(layer.layer_idx)
    rows, heads, channels, features = state.shape
    inputs = inputs.reshape(rows, heads, channels, 1)
    # transformers keeps to these limits in a plain pass, and forgets them for a single token.
    step = softplus(step[:, 0] + layer.dt_bias).clamp(*layer.time_step_limit)[..., None, None]
    into, out_of = (
        one.reshape(rows, -1, 1, features).repeat_interleave(heads // layer.n_groups, 1)
        for one in (into, out_of)
    )
    state.mul_((-step * layer.A_log.exp()[:, None, None]).exp()).addcmul_(step * inputs, into)
    return (state @ out_of.mT + inputs * layer.D[:, None, None]).view(rows, 1, -1)
