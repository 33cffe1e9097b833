"""The `hf:` engine: transformers, on the CPU or whatever accelerator is present."""

import gc
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

import torch
import transformers
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
)

from ....base.errors import UsageError
from ....base.extras import require
from .batches import score_batches
from .chat import Chat
from .cpu import pack_linear_layers
from .engine import CannotRun, Engine
from .jobs import Scoring, Steps, Tokens, Writing
from .loading import LESS_MEMORY, loading
from .network import Network
from .selfcheck import tree_reach, writes_correctly
from .settings import HfSettings
from .tree import score_tree
from .weights import Weights
from .writing import write_batches

Job = TypeVar("Job")
Result = TypeVar("Result")

# Attention within a chunk grows with its square, so a chunk is no larger than keeps the device busy.
CPU_CHUNK_TOKENS = 192
GPU_CHUNK_TOKENS = 2048
# How many times more tokens a batch may hold while writing, which feeds one token of each row at a time.
WRITING_FACTOR = 48


class HfEngine(Engine):
    def __init__(self, model: Any, chat: Chat, chunk_tokens: int | None = None) -> None:
        self.network = network = Network(model)
        self.chunk_tokens = chunk_tokens or default_chunk_tokens(network)
        self.tree_reach = tree_reach(network, chat.probe)
        facts = {
            "torch": str(torch.__version__),
            "transformers": transformers.__version__,
            "device": torch.cuda.get_device_name(network.device)
            if network.device.type == "cuda"
            else network.device.type,
            "scoring": "prefix tree" if self.tree_reach else "sorted batches",
        }
        super().__init__(chat, getattr(network.config, "max_position_embeddings", None) or sys.maxsize, facts)

    def score(self, jobs: Sequence[Scoring]) -> Steps[list[float]]:
        near = {index: job for index, job in enumerate(jobs) if job.length <= self.tree_reach}
        far = {index: job for index, job in enumerate(jobs) if index not in near}
        yield from self._fit(near, lambda rest: score_tree(self.network, rest, self.chunk_tokens))
        yield from self._fit(far, lambda rest: score_batches(self.network, rest, self.chunk_tokens))

    def write(self, jobs: Sequence[Writing]) -> Steps[Tokens]:
        def run(rest: list[Writing]) -> Steps[Tokens]:
            if not self._writes_correctly:
                raise CannotRun("this architecture cannot write text in batches on `hf:`", "Use `vllm:`.")
            return write_batches(self.network, rest, self.chat.ended, self.chunk_tokens * WRITING_FACTOR)

        return self._fit(dict(enumerate(jobs)), run)

    def close(self) -> None:
        del self.network
        _free_memory()

    @cached_property
    def _writes_correctly(self) -> bool:
        return writes_correctly(self.network, self.chat.probe)

    def _fit(self, jobs: dict[int, Job], run: Callable[[list[Job]], Steps[Result]]) -> Steps[Result]:
        """Whenever memory runs out, go on with the unfinished jobs in chunks of half the size."""
        while jobs:
            indices = list(jobs)
            try:
                for step in run(list(jobs.values())):
                    for place, _ in step:
                        del jobs[indices[place]]
                    yield [(indices[place], result) for place, result in step]
                return
            except torch.OutOfMemoryError:
                if self.chunk_tokens == 1:
                    raise CannotRun("the device ran out of memory on a single prompt", LESS_MEMORY) from None
                self.chunk_tokens //= 2
            # Only here has the exception let go of the tensors in its frames.
            _free_memory()


def load_hf(weights: Weights, settings: HfSettings, chat: Chat) -> HfEngine:
    if settings.device_map:
        require("device_map", "local", "accelerate")
        if settings.device:
            raise UsageError("device and device_map are both set", "Keep one of them.")
    folder = weights.folder()
    with loading(weights.name), _no_progress_bar():
        device = torch.device(settings.device or torch.accelerator.current_accelerator(True) or "cpu")
        model, report = _model_class(weights).from_pretrained(
            folder,
            dtype=settings.dtype,
            device_map=settings.device_map or (None if device.type == "cpu" else device),
            trust_remote_code=settings.trust_remote_code,
            output_loading_info=True,
        )
        if missing := sorted(report["missing_keys"]):
            # transformers would fill them with random numbers and go on.
            message = f"{weights.name} lacks {len(missing)} of its tensors, such as {missing[0]}"
            raise UsageError(message, "Give a whole checkpoint of a causal language model.")
        if device.type == "cpu" and settings.dtype == "float32" and not settings.device_map:
            pack_linear_layers(model)
        return HfEngine(model, chat, settings.chunk_tokens)


def _model_class(weights: Weights) -> Any:
    """A model of images and text is a chat model too, but transformers lists most of them apart."""
    config = weights.config()
    kind, own_code = config.get("model_type"), config.get("auto_map") or {}
    causal = kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES or "AutoModelForCausalLM" in own_code
    multimodal = (
        kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES or "AutoModelForImageTextToText" in own_code
    )
    if config.get("is_encoder_decoder"):
        raise UsageError(f"{weights.name} is an encoder-decoder model", "Give a causal language model.")
    if multimodal and not causal:
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def default_chunk_tokens(network: Network) -> int:
    if network.device.type != "cuda":
        return CPU_CHUNK_TOKENS
    weights = chain(network.model.parameters(), network.model.buffers())
    free = min(
        torch.cuda.mem_get_info(device)[0] for device in {one.device for one in weights if one.is_cuda}
    )
    return fitting_chunk(network.config, network.dtype.itemsize, free)


def fitting_chunk(config: Any, item_bytes: int, free_bytes: int) -> int:
    """The largest chunk that is sure of its cache, one layer's activations and a row of logits a token."""
    token_bytes = (
        2 * config.num_hidden_layers + 16
    ) * config.hidden_size * item_bytes + 8 * config.vocab_size
    return min(max(free_bytes // 2 // token_bytes // 64 * 64, 64), GPU_CHUNK_TOKENS)


@contextmanager
def _no_progress_bar() -> Generator[None]:
    """For a while only, since the same switch hides downloads."""
    shown = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            transformers.logging.enable_progress_bar()


def _free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()
