"""Recurrent layers over a tree that is fed as one sequence.

A recurrent state is a sum over a text's tokens, each faded by those after it. So these layers can be computed
as attention is, from a few numbers that are kept for each token. For short texts that is far less work than
saving a whole state wherever the tree forks. `selfcheck` compares the result with the model's own code.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import softplus
from transformers.activations import ACT2FN
from transformers.cache_utils import LinearAttentionLayer

from .cache import AttentionLayer, empty_cache
from .masks import Sight
from .network import Network
from .scans import unit_length
from .tree import Past, Piece

# The longest text for which this is quicker and smaller than a state.
REACH = 768
# What has faded by more than this, as a logarithm, counts as gone: the tiniest floats are slow to multiply.
_GONE = -40.0


def sample_tree_cache(network: Network) -> Any:
    """As `Network.sample_cache`. Raises ValueError if the model has a recurrent layer of another kind."""
    if network.sample_tree_cache is not None:
        return network.sample_tree_cache
    cache = empty_cache(network.model.config)
    sight = Sight(network, (), [Past().then(Piece((0,)))])
    with network.shallow(), network.standing_in(TreeScans(cache, sight).stand_ins):
        network.logprobs(network.tensor([[0]]), [0], cache)
    for layer in cache.layers:
        if isinstance(layer, LinearAttentionLayer):
            states = (*layer.conv_states.values(), *layer.recurrent_states.values())
            if any(state is not None and state.numel() for state in states):
                raise ValueError("a layer keeps a state")
    network.sample_tree_cache = cache
    return cache


class TreeScans:
    """For one forward pass. Tensors that are kept go by row, head, token and feature, as keys do."""

    def __init__(self, cache: Any, sight: Sight) -> None:
        self._kept: list[AttentionLayer] = cache.by_token
        self._sight, self._calls = sight, 0
        self.stand_ins: dict[str, Callable[..., Any]] = {
            "causal_conv1d_forward": self._convolve,
            "torch_chunk_gated_delta_rule": self._delta_rule,
            "torch_recurrent_gated_delta_rule": self._delta_rule,
            "mamba2_scan_forward": self._mamba,
        }

    def _convolve(
        self, _: Any, layer: Any, inputs: Tensor, *__: Any, activation: str | None = None, **___: Any
    ) -> Tensor:
        new = inputs.mT[None]
        held = self._keep(new, new[..., :0])[0][0]
        weights = layer.weight[:, 0].T.contiguous()
        total = torch.zeros_like(new[0, 0], dtype=torch.float32, memory_format=torch.contiguous_format)
        for weight, columns in zip(weights, self._sight.latest(len(weights)).to(held.device).T, strict=True):
            earlier = held.index_select(0, columns.clamp(min=0)).mul_(columns[:, None] >= 0)
            total.addcmul_(earlier, weight)
        total = (total if layer.bias is None else total.add_(layer.bias)).to(inputs.dtype)
        return (ACT2FN[activation](total) if activation else total).T[None]

    def _delta_rule(
        self, _: Any, query: Tensor, key: Tensor, value: Tensor, g: Tensor, beta: Tensor, **__: Any
    ) -> tuple[Tensor, Tensor]:
        query, key = unit_length(query.float()) / math.sqrt(key.shape[-1]), unit_length(key.float())
        # The model stores the second result as its state.
        return self._scan(query, key, value.float(), g, beta.float()).to(value.dtype), value.new_zeros(0)

    def _mamba(
        self,
        _: Any,
        layer: Any,
        inputs: Tensor,
        into: Tensor,
        out_of: Tensor,
        step: Tensor,
        *__: Any,
        **___: Any,
    ) -> Tensor:
        step = softplus(step.float() + layer.dt_bias).clamp(*layer.time_step_limit)
        values = inputs.float().unflatten(-1, (step.shape[-1], -1))
        query, key = (one.float().unflatten(-1, (layer.n_groups, -1)) for one in (out_of, into))
        output = self._scan(query, key, values * step[..., None], -step * layer.A_log.float().exp())
        return (output + values * layer.D[:, None]).flatten(2).to(inputs.dtype)

    def _scan(
        self, query: Tensor, key: Tensor, value: Tensor, fade: Tensor, rate: Tensor | None = None
    ) -> Tensor:
        """All go by row, token and head. With `rate`, a token adds only what the state does not predict."""
        keys, values = self._keep(key.transpose(1, 2), value.transpose(1, 2))
        faded = self._faded(fade)
        groups, first = len(keys), keys.shape[1] - key.shape[1]
        readers = torch.stack([query[0], key[0]] if rate is not None else [query[0]]).permute(2, 0, 1, 3)
        outputs: list[Tensor] = []
        for rows, seen, mask in self._sight.bands:
            seen, count, own = seen.to(keys.device), len(mask), slice(first + rows.start, first + rows.stop)
            left = (faded[:, own, None] - faded[:, None, seen]).float().add_(mask.to(keys.device))
            left = torch.threshold_(left, _GONE, -math.inf).exp_()
            # Several heads of values may share a head of keys.
            products = readers[:, :, rows].flatten(1, 2) @ keys.index_select(1, seen).mT
            weights = products.view(groups, 1, -1, count, len(seen)) * left.view(
                groups, -1, 1, count, len(seen)
            )
            weights, added = weights.flatten(0, 1), values.index_select(1, seen)
            if rate is not None:
                rates = rate[0, rows].T[..., None]
                surprise = (added[:, -count:] - weights[:, 1, :, :-count] @ added[:, :-count]) * rates
                values[:, own] = added[:, -count:] = torch.linalg.solve_triangular(
                    weights[:, 1, :, -count:] * rates, surprise, upper=False, unitriangular=True
                )
            outputs.append((weights[:, 0] @ added).transpose(0, 1))
        return torch.cat(outputs)[None]

    def _faded(self, fade: Tensor) -> Tensor:
        """By head and column, the sum of `fade` over a token's text. Differences of these need float64."""
        new = fade.double().clamp(min=_GONE)[None]
        fades, sums = (one[0] for one in self._keep(new, new))
        sums[-fade.shape[1] :] = self._sight.visible.to(fades) @ fades
        return sums.T.contiguous()

    def _keep(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        """Add these for the new tokens. Returns those of all tokens, for the only row."""
        if self._calls == len(self._kept):
            self._kept.append(AttentionLayer())
        first, second = self._kept[self._calls].update(first, second)
        self._calls += 1
        return first[0], second[0]
