"""A cache for transformers that writes into tensors of ours. Its own copies all it holds for every token."""

from typing import Any

from torch import Tensor
from transformers import DynamicCache
from transformers.cache_utils import (
    DummyLayer,
    DynamicLayer,
    DynamicSlidingWindowLayer,
    LinearAttentionAndFullAttentionLayer,
    LinearAttentionAndSlidingWindowAttentionLayer,
    LinearAttentionLayer,
)


class AttentionLayer(DynamicLayer):
    """Before each pass, `keys` and `values` are set to views that end with room for the new tokens."""

    filled = 0

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        start, self.filled = self.filled, self.filled + key_states.shape[-2]
        if self.keys is None or self.values is None:
            return super().update(key_states, value_states, *args, **kwargs)
        self.keys[..., start:, :], self.values[..., start:, :] = key_states, value_states
        return self.keys, self.values

    def get_seq_length(self) -> int:
        return self.filled


class _HybridLayer(LinearAttentionAndFullAttentionLayer, AttentionLayer):
    def get_seq_length(self) -> int:
        return self.filled


def empty_cache(config: Any) -> Any:
    """Raises ValueError if a layer keeps anything but keys, values and states of a fixed size."""
    cache: Any = DynamicCache(config=config)
    for index, layer in enumerate(cache.layers):
        kind = type(layer)
        # A sliding layer keeps every token too, and the model's mask hides those outside its window.
        if kind in (DynamicLayer, DynamicSlidingWindowLayer):
            cache.layers[index] = AttentionLayer()
        elif kind in (LinearAttentionAndFullAttentionLayer, LinearAttentionAndSlidingWindowAttentionLayer):
            cache.layers[index] = _HybridLayer(layer.number_of_states)
        elif kind not in (LinearAttentionLayer, DummyLayer):
            raise ValueError(f"{kind.__name__} cannot be saved")
    # What `TreeScans` keeps in place of states.
    cache.by_token = []
    return cache
