"""One way to call any causal language model from transformers."""

import inspect
import re
import sys
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property, partial
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from transformers.cache_utils import LinearAttentionLayer
from transformers.integrations import sdpa_attention

from .cache import empty_cache
from .cpu import PackedLinear

# The parts of a layer whose result for one token reaches no other token within that layer.
_OWN_TOKEN_ONLY = re.compile(r"(mlp|feed_forward)\.|\b[qo]_proj$")
# How many layers of each kind take part in a probe, beside the last.
_PROBED_LAYERS = 2
# For each thread by itself: another may be running a model with the same code.
_stand_ins: ContextVar[Mapping[str, Callable[..., Any]]] = ContextVar("stand_ins")

# Makes a model quicker, at a cost in time and memory that only long work repays.
Convert = Callable[[Any], None]


class Network:
    def __init__(self, model: Any, convert: Convert | None = None) -> None:
        self.model, self._convert = model, convert
        self.config = model.config.get_text_config(decoder=True)
        self.device: torch.device = model.device
        self.dtype: torch.dtype = model.dtype
        # Linear layers that are computed only at the places that are read.
        self.trimmed: list[nn.Module] = []
        # As `sample_cache`, for recurrent layers that are fed a tree. `tree_scans` makes it.
        self.sample_tree_cache: Any = None
        parameters = inspect.signature(model.forward).parameters
        self._cache_name = next(
            (name for name in ("cache", "cache_params") if name in parameters), "past_key_values"
        )

    @cached_property
    def layers(self) -> Any:
        """The decoder's layers, or none if they cannot be found."""
        lists = (one for one in self.model.get_decoder().modules() if isinstance(one, nn.ModuleList))
        return next((one for one in lists if len(one) == self.config.num_hidden_layers), ())

    @cached_property
    def sample_cache(self) -> Any:
        """The cache after one token, which shows what each layer keeps."""
        cache = empty_cache(self.model.config)
        with self.shallow():
            self.logprobs(self.tensor([[0]]), [0], cache)
        return cache

    @cached_property
    def has_states(self) -> bool:
        """Whether some layers are recurrent or convolutional."""
        return any(isinstance(one, LinearAttentionLayer) for one in empty_cache(self.model.config).layers)

    @cached_property
    def most_columns(self) -> int:
        """Past it, Llama 4 and Inkling scale attention by a token's column, which other texts shift."""
        floors = (getattr(self.config, name, None) for name in ("floor_scale", "log_scaling_n_floor"))
        return min(filter(None, floors), default=sys.maxsize) - 1

    def run_once(self) -> None:
        """Some models rescale their weights when they first run. A weight that is packed would miss that."""
        head = self.model.get_output_embeddings()
        with self.shallow(), patch.object(head, "forward", lambda stream: stream):
            self.logprobs(self.tensor([[0, 0]]), [0])

    def trim_last_layer(self) -> None:
        """Nothing follows the last layer, so most of it is wasted on a token that is not read."""
        for layer in self.layers[-1:]:
            self.trimmed = [one for name, one in _linear_layers(layer) if _OWN_TOKEN_ONLY.search(name)]

    def expect_long_work(self) -> None:
        if convert := self._convert:
            self._convert = None
            convert(self.model)
            if self.trimmed:  # Those layers have been replaced.
                self.trim_last_layer()

    @contextmanager
    def untrimmed(self) -> Generator[None]:
        trimmed, self.trimmed = self.trimmed, []
        try:
            yield
        finally:
            self.trimmed = trimmed

    @contextmanager
    def shallow(self) -> Generator[None]:
        """For probes, which should not read all the weights: a layer like an earlier one adds nothing."""
        kinds = getattr(self.config, "layer_types", None) or ()
        seen: Counter[Any] = Counter()
        with ExitStack() as patches:
            for index, layer in enumerate(self.layers[:-1]):
                kind = (*kinds[index : index + 1], *map(type, layer.modules()))
                seen[kind] += 1
                if seen[kind] > _PROBED_LAYERS:
                    for _, linear in _linear_layers(layer):
                        patches.enter_context(patch.object(linear, "forward", partial(_zeros, linear)))
            yield

    @contextmanager
    def standing_in(self, stand_ins: Mapping[str, Callable[..., Any]]) -> Generator[None]:
        """Replace functions of the model's code. Each stand-in is given the original, then its arguments."""
        for code in map(vars, (sys.modules[type(self.model.get_decoder()).__module__], sdpa_attention)):
            for name in stand_ins.keys() & code.keys():
                if getattr(function := code[name], "func", None) is not _stand_in_or_original:
                    code[name] = partial(_stand_in_or_original, name, function)
        earlier = _stand_ins.set(stand_ins)
        try:
            yield
        finally:
            _stand_ins.reset(earlier)

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.long).to(self.device, non_blocking=True)

    @torch.inference_mode()
    def logprobs(self, tokens: Tensor, places: Sequence[int], cache: Any = None, **inputs: Tensor) -> Tensor:
        """The next token's log probabilities at `places`, which count on through the rows of `tokens`."""
        rows = self.tensor(places)

        def keep_places(_: Any, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            return tuple(one.flatten(0, 1)[None, rows.to(one.device)] for one in arguments)

        def trim(layer: Any, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
            # An expert is given only its own tokens, in two dimensions.
            return keep_places(layer, arguments) if arguments[0].shape[:-1] == tokens.shape else None

        def spread(_: Any, _arguments: Any, output: Tensor) -> Tensor | None:
            if output.shape[:-1] != (1, len(places)):
                return None
            whole = output.new_zeros(tokens.numel(), output.shape[-1])
            return whole.index_copy_(0, rows.to(output.device), output[0]).view(*tokens.shape, -1)

        caching = {"use_cache": False} if cache is None else {"use_cache": True, self._cache_name: cache}
        with ExitStack() as hooks:
            # The output head costs as much as several layers, and its result dwarfs all else in memory.
            hooks.enter_context(self.model.get_output_embeddings().register_forward_pre_hook(keep_places))
            if len(places) < tokens.numel():
                for layer in self.trimmed:
                    hooks.enter_context(layer.register_forward_pre_hook(trim))
                    hooks.enter_context(layer.register_forward_hook(spread))
            logits = self.model(input_ids=tokens, **caching, **inputs).logits[0]
        logits = logits.to(self.device, torch.float32)
        # On a CPU, touching so much new memory takes longer than the arithmetic.
        return torch.log_softmax(logits, -1, out=logits if logits.is_cpu else None)


def _stand_in_or_original(name: str, original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    if (stand_ins := _stand_ins.get(None)) and name in stand_ins:
        return stand_ins[name](original, *arguments, **options)
    return original(*arguments, **options)


def _linear_layers(layer: Any) -> list[tuple[str, Any]]:
    return [(name, one) for name, one in layer.named_modules() if type(one) in (nn.Linear, PackedLinear)]


def _zeros(linear: Any, inputs: Tensor, *_: Any, **__: Any) -> Tensor:
    return inputs.new_zeros(*inputs.shape[:-1], linear.out_features)
