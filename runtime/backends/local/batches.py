"""Score prompts in batches of like length. Slower than the tree, and right for any causal model."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from .jobs import Scoring, Steps, Tokens
from .network import Network

T = TypeVar("T")


def by_length(things: Sequence[T], length: Callable[[T], int], tokens: int) -> Iterator[list[T]]:
    """Batches that hold at most `tokens` once padded, or else one thing. The longest come first."""
    rest = iter(sorted(things, key=length, reverse=True))
    for longest in rest:
        yield [longest, *islice(rest, max(tokens // length(longest) - 1, 0))]


def score_batches(network: Network, jobs: Sequence[Scoring], chunk_tokens: int) -> Steps[list[float]]:
    inputs = [(index, job.prompt + stem) for index, job in enumerate(jobs) for stem in job.stems()]
    totals = [[0.0] * len(job.paths) for job in jobs]
    unread = [dict(enumerate(job.paths)) for job in jobs]

    for batch in by_length(inputs, lambda one: len(one[1]), chunk_tokens):
        width = len(batch[0][1])
        reads: list[tuple[int, int]] = []
        owners: list[tuple[int, int]] = []
        for row, (index, tokens) in enumerate(batch):
            start = len(jobs[index].prompt)
            for number, path in list(unread[index].items()):
                if _passes(tokens[start:], path):
                    del unread[index][number]
                    reads += enumerate(path, row * width + start - 1)
                    owners += [(index, number)] * len(path)
        # Padding on the right needs no mask: nothing looks ahead.
        padded = network.tensor([tokens + (0,) * (width - len(tokens)) for _, tokens in batch])
        for (index, number), value in zip(owners, network.read(padded, reads), strict=True):
            totals[index][number] += value
        yield [(index, totals[index]) for index in dict(batch) if not unread[index]]


def _passes(stem: Tokens, path: Tokens) -> bool:
    return stem[: len(path) - 1] == path[:-1]
