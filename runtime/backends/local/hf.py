"""The `hf:` engine: transformers, on the CPU or whatever accelerator is present."""

import gc
import math
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

import torch
import transformers

from .chat import Chat
from .engine import CannotRun, Engine
from .fixed_rows import FixedRows
from .jobs import Scoring, Steps, Tokens, Writing
from .loading import LESS_MEMORY
from .memory import available_memory
from .network import Convert, Network
from .remembered import Remembered
from .rows import ROOM, Rows
from .scoring import score
from .selfcheck import batch_reach, pads_correctly, tree_reach, works
from .walks import Copied, Packed, Resumed, Stepped, Walk, Whole
from .writing import Writer

Job = TypeVar("Job", Scoring, Writing)
Result = TypeVar("Result")

# Attention within a chunk grows with its square, so a chunk is no larger than keeps the device busy.
CPU_CHUNK_TOKENS = 384
GPU_CHUNK_TOKENS = 2048
# How many chunks' worth of tokens a model's own cache may hold while writing.
FIXED_CHUNKS = 24
# With this many weights, converting them all takes many seconds and gigabytes, and speeds up scoring only a
# little. So it waits until there are answers to write, or prompts of this many tokens to score.
LARGE_MODEL, LONG_SCORING = 10**9, 50_000


class HfEngine(Engine):
    def __init__(
        self, model: Any, chat: Chat, chunk_tokens: int | None = None, convert: Convert | None = None
    ) -> None:
        self.chat = chat
        self.network = network = Network(model, convert)
        if model.num_parameters() < LARGE_MODEL:
            network.expect_long_work()
        self.chunk_tokens = chunk_tokens or default_chunk_tokens(network)
        self.forget()
        network.trim_last_layer()
        self.tree_reach = tree_reach(network, chat.probe)
        facts = {
            "torch": str(torch.__version__),
            "transformers": transformers.__version__,
            "device": torch.cuda.get_device_name(network.device)
            if network.device.type == "cuda"
            else network.device.type,
            "scoring": self._walk_for(1).name,
        }
        # Past Doge's window, what a token attends to depends on how the text is fed.
        limits = (
            getattr(network.config, name, 0) for name in ("max_position_embeddings", "keep_window_size")
        )
        super().__init__(chat, min(filter(None, limits), default=sys.maxsize), facts)

    def score(self, jobs: Sequence[Scoring]) -> Steps[list[float]]:
        if sum(len(job.prompt) for job in jobs) >= LONG_SCORING:
            self.network.expect_long_work()
        return self.run(jobs, score)

    def write(self, jobs: Sequence[Writing]) -> Steps[Tokens]:
        self.network.expect_long_work()
        # An answer goes on from its prompt's states, and a tree keeps none.
        return self.run(jobs, self._write, trees=bool(self.tree_reach) and not self.network.has_states)

    def run(
        self, jobs: Sequence[Job], work: Callable[[Walk, list[Job]], Steps[Result]], trees: bool = True
    ) -> Steps[Result]:
        """Give `work` the jobs in groups, each with the fastest walk that is right for their length."""
        groups: dict[tuple[type[Walk], int | None], dict[int, Job]] = {}
        reach = batch_reach(self.network)
        for index, job in enumerate(jobs):
            alone = index if job.length > reach else None
            kind = self._walk_for(job.length) if trees else self._general_walk
            groups.setdefault((kind, alone), {})[index] = job
        for (kind, alone), group in groups.items():
            yield from self._fit(group, kind, work, 0 if alone is None else jobs[alone].length)

    def expect_follow_ups(self, prompts: Collection[Tokens]) -> None:
        for remembered in self._remembered.values():
            remembered.expect(prompts)

    @cached_property
    def most_followed(self) -> float:
        walk = self._walk(self._walk_for(1), 0)
        if not isinstance(walk, Packed | Resumed) or not walk.remembered.most_bytes:
            return math.inf
        # Several turns of a conversation are held at once.
        return walk.remembered.most_bytes / 4 / walk.rows.row_bytes(64) * 64

    def forget(self) -> None:
        # Each walk keeps a hybrid's past in a form of its own.
        self._remembered: dict[type[Walk], Remembered] = {
            kind: Remembered(free_bytes(self.network) // 8) for kind in (Packed, Resumed)
        }

    def close(self) -> None:
        del self.network, self._remembered
        _free_memory()

    @cached_property
    def _general_walk(self) -> type[Walk]:
        """The fastest that is right at any length."""
        for kind in (Resumed, Stepped, Copied):
            if works(kind, self.network, self.chat.probe):
                return kind
        self.network.trimmed = []
        return Whole

    @cached_property
    def _pads_correctly(self) -> bool:
        return pads_correctly(self.network, self.chat.probe)

    def _walk_for(self, length: int) -> type[Walk]:
        return Packed if length <= self.tree_reach else self._general_walk

    def _write(self, walk: Walk, jobs: list[Writing]) -> Steps[Tokens]:
        # A row feeds one token at a time, and costs more in attention than a token of a prompt does.
        most_rows = max(self.chunk_tokens // 3, 1)
        most_jobs, length = 4 * most_rows, max(job.length for job in jobs)
        rows: Rows | FixedRows | None = None
        if issubclass(self._general_walk, Resumed):
            rows = Rows(self.network)
            # While the rows move to more room, they take over twice their size.
            most_jobs = min(most_jobs, free_bytes(self.network) // 4 // rows.row_bytes(length + ROOM))
        elif self._pads_correctly:
            rows = FixedRows(self.network)
            most_jobs = min(most_jobs, FIXED_CHUNKS * self.chunk_tokens // length)
        return Writer(walk, rows, jobs, self.chat.ended).steps(most_rows, max(most_jobs, 1))

    def _walk(self, kind: type[Walk], least_chunk: int) -> Walk:
        walk = kind(self.network, max(self.chunk_tokens, least_chunk))
        # A text that is fed alone has keys that depend on its whole length.
        if kind in self._remembered and not least_chunk:
            walk.remembered = self._remembered[kind]
        return walk

    def _fit(
        self,
        jobs: dict[int, Job],
        kind: type[Walk],
        work: Callable[[Walk, list[Job]], Steps[Result]],
        least_chunk: int,
    ) -> Steps[Result]:
        """Whenever memory runs out, go on with the unfinished jobs in chunks of half the size."""
        while jobs:
            indices = list(jobs)
            try:
                for step in work(self._walk(kind, least_chunk), list(jobs.values())):
                    for place, _ in step:
                        del jobs[indices[place]]
                    yield [(indices[place], result) for place, result in step]
                return
            except torch.OutOfMemoryError:
                if self.chunk_tokens == 1:
                    raise CannotRun("the device ran out of memory on a single prompt", LESS_MEMORY) from None
                self.chunk_tokens //= 2
                self.forget()
            # Only here has the exception let go of the tensors in its frames.
            _free_memory()


def default_chunk_tokens(network: Network) -> int:
    if network.device.type != "cuda":
        return CPU_CHUNK_TOKENS
    return fitting_chunk(network.config, network.dtype.itemsize, free_bytes(network))


def free_bytes(network: Network) -> int:
    """On the fullest of the model's devices."""
    if network.device.type != "cuda":
        return available_memory()
    weights = chain(network.model.parameters(), network.model.buffers())
    # PyTorch keeps what it has freed, to use again.
    return min(
        torch.cuda.mem_get_info(device)[0]
        + torch.cuda.memory_reserved(device)
        - torch.cuda.memory_allocated(device)
        for device in {one.device for one in weights if one.is_cuda}
    )


def fitting_chunk(config: Any, item_bytes: int, free_bytes: int) -> int:
    """The largest chunk that is sure of its cache, one layer's activations and a row of logits a token."""
    token_bytes = (
        2 * config.num_hidden_layers + 16
    ) * config.hidden_size * item_bytes + 8 * config.vocab_size
    return min(max(free_bytes // 2 // token_bytes // 64 * 64, 64), GPU_CHUNK_TOKENS)


def _free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()
