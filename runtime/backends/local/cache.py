"""A key-value cache for long answers. transformers' own copies all that it holds for every new token."""

from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

# Tokens of room that a layer gains whenever it is copied.
ROOM = 64


class _RoomyLayer(DynamicLayer):
    """`keys` and `values` are views of the filled part of larger tensors."""

    _stores: tuple[Tensor, ...] = ()

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        start = self.get_seq_length()
        end = start + key_states.shape[-2]
        if not self._stores or end > self._stores[0].shape[-2]:
            held = super().update(key_states, value_states, *args, **kwargs)
            self._stores = tuple(torch.nn.functional.pad(states, (0, 0, 0, ROOM)) for states in held)
        else:
            for store, states in zip(self._stores, (key_states, value_states), strict=True):
                store[..., start:end, :] = states
        self.keys, self.values = (store[..., :end, :] for store in self._stores)
        return self.keys, self.values

    def reorder_cache(self, beam_idx: Any) -> None:
        super().reorder_cache(beam_idx)
        self._stores = ()


def roomy_cache(config: Any) -> DynamicCache:
    """Layers of other kinds, such as sliding or recurrent ones, stay as they are."""
    cache = DynamicCache(config=config)
    cache.layers = [_RoomyLayer() if type(layer) is DynamicLayer else layer for layer in cache.layers]
    return cache
