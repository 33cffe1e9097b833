"""Generate in batches. Samples share a row of the batch for as long as they have written the same."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .batches import by_length
from .cache import roomy_cache
from .engine import not_a_number
from .jobs import Steps, Tokens, Writing
from .network import Network


class Rows:
    """Sequences that grow a token at a time. `logprobs` has a row for the next token of each."""

    def __init__(self, network: Network, prompts: Sequence[Tokens]) -> None:
        self._network = network
        self._cache: Any = roomy_cache(network.model.config)
        width = max(map(len, prompts))
        self._mask = network.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts])
        self._feed([(0,) * (width - len(prompt)) + prompt for prompt in prompts])

    def extend(self, rows: Sequence[tuple[int, int]]) -> None:
        """Make the new rows, each of an old row and one more token."""
        parents = [parent for parent, _ in rows]
        if parents != list(range(len(self._mask))):
            self._cache.reorder_cache(self._network.tensor(parents))
        self._mask = torch.nn.functional.pad(self._mask[parents], (0, 1), value=1)
        self._feed([(token,) for _, token in rows])

    def _feed(self, tokens: Sequence[Tokens]) -> None:
        width = len(tokens[0])
        self.logprobs = self._network.logprobs(
            self._network.tensor(tokens),
            range(width - 1, width * len(tokens), width),
            self._cache,
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(-1) - 1).clamp(min=0)[:, -width:],
        )


def write_batches(
    network: Network, jobs: Sequence[Writing], ended: Callable[[Tokens], bool], tokens: int
) -> Steps[Tokens]:
    """`tokens` bounds the cache: the rows of a batch, times their greatest length."""
    # Sorting is stable, so the samples of a prompt stay together.
    for batch in by_length(range(len(jobs)), lambda j: len(jobs[j].prompt) + jobs[j].max_tokens, tokens):
        prompts = {prompt: row for row, prompt in enumerate(dict.fromkeys(jobs[j].prompt for j in batch))}
        rows = Rows(network, list(prompts))
        row_of = {j: prompts[jobs[j].prompt] for j in batch}
        written: dict[int, Tokens] = dict.fromkeys(batch, ())
        dice = {j: np.random.default_rng(jobs[j].seed) for j in batch}
        while row_of:
            chosen = choose(rows.logprobs, [(row, jobs[j], dice[j]) for j, row in row_of.items()])
            finished: list[tuple[int, Tokens]] = []
            next_rows: dict[tuple[int, int], int] = {}
            for (j, row), token in zip(list(row_of.items()), chosen, strict=True):
                written[j] += (token,)
                if ended(written[j]) or len(written[j]) == jobs[j].max_tokens:
                    finished.append((j, written[j]))
                    del row_of[j]
                else:
                    row_of[j] = next_rows.setdefault((row, token), len(next_rows))
            yield finished
            if next_rows:
                rows.extend(list(next_rows))


def choose(logprobs: Tensor, draws: Sequence[tuple[int, Writing, np.random.Generator]]) -> list[int]:
    """The next token of each draw, from its row of `logprobs`, by its own settings and dice."""
    if logprobs[:, 0].isnan().any():
        raise not_a_number()
    chosen = [0] * len(draws)
    for temperature, top_p in {(job.temperature, job.top_p) for _, job, _ in draws}:
        alike = [
            n for n, (_, job, _) in enumerate(draws) if (job.temperature, job.top_p) == (temperature, top_p)
        ]
        rows = [draws[n][0] for n in alike]
        if temperature:
            probabilities = _nucleus((logprobs / temperature).softmax(-1), top_p)
            tokens = _draw(probabilities, rows, [draws[n][2] for n in alike])
        else:
            tokens = logprobs.argmax(-1)[rows]
        for n, token in zip(alike, tokens.tolist(), strict=True):
            chosen[n] = token
    return chosen


def _nucleus(probabilities: Tensor, top_p: float) -> Tensor:
    if top_p >= 1:
        return probabilities
    # Sorting a whole vocabulary costs as much as a small model's step, and the nucleus is mostly far smaller.
    size = probabilities.shape[-1]
    ordered, order = probabilities.topk(min(1024, size))
    if ordered.sum(-1).min() < top_p:
        ordered, order = probabilities.topk(size)
    return torch.zeros_like(probabilities).scatter(
        -1, order, ordered * (ordered.cumsum(-1) - ordered < top_p)
    )


def _draw(probabilities: Tensor, rows: list[int], dice: list[np.random.Generator]) -> Tensor:
    """An exponential race among blocks of the vocabulary, then one within the winning block.

    Unlike a draw from the cumulative sum, a race is not swayed by the rounding that differs from batch to
    batch. Two rounds need hundreds of random numbers where one would need the whole vocabulary's worth.
    """
    side = math.isqrt(probabilities.shape[-1] - 1) + 1
    blocks = torch.nn.functional.pad(probabilities, (0, side**2 - probabilities.shape[-1])).view(
        -1, side, side
    )
    times = torch.from_numpy(np.stack([die.exponential(size=(2, side)) for die in dice])).to(blocks)
    block = (blocks.sum(-1)[rows] / times[:, 0]).argmax(-1)
    return block * side + (blocks[rows, block] / times[:, 1]).argmax(-1)
