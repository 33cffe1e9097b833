"""One way to call any causal language model from transformers."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


class Network:
    def __init__(self, model: Any) -> None:
        self.model = model
        self.config = model.config.get_text_config(decoder=True)
        self.device: torch.device = model.device
        self.dtype: torch.dtype = model.dtype
        parameters = inspect.signature(model.forward).parameters
        self._cache_name = next(
            (name for name in ("cache", "cache_params") if name in parameters), "past_key_values"
        )

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.long).to(self.device, non_blocking=True)

    @torch.inference_mode()
    def logprobs(self, tokens: Tensor, places: Sequence[int], cache: Any = None, **inputs: Tensor) -> Tensor:
        """The next token's log probabilities at `places`, which count on through the rows of `tokens`."""
        rows = self.tensor(places)

        # The output head costs as much as several layers, and its result dwarfs all else in memory.
        def keep_places(_: Any, arguments: tuple[Tensor, ...]) -> Tensor:
            return arguments[0].flatten(0, 1)[None, rows.to(arguments[0].device)]

        caching = {"use_cache": False} if cache is None else {"use_cache": True, self._cache_name: cache}
        with self.model.get_output_embeddings().register_forward_pre_hook(keep_places):
            logits = self.model(input_ids=tokens, **caching, **inputs).logits
        return logits[0].to(self.device).log_softmax(-1, dtype=torch.float32)

    def read(
        self, tokens: Tensor, reads: Sequence[tuple[int, int]], cache: Any = None, **inputs: Tensor
    ) -> list[float]:
        """The log probability of each (place, next token), with one wait for the device."""
        rows = {place: row for row, place in enumerate(dict.fromkeys(place for place, _ in reads))}
        wanted = self.tensor([rows[place] for place, _ in reads]), self.tensor([token for _, token in reads])
        return self.logprobs(tokens, list(rows) or [0], cache, **inputs)[wanted].tolist()
