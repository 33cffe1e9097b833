"""Score prompts through their prefix tree, so that tokens which they share are computed once.

The tree is laid out depth first and fed in chunks, each as one sequence. A node's position is its depth,
and a mask shows it only its ancestors. Between chunks the cache keeps only the nodes that have
descendants still to come, which is one path from the root.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers import DynamicCache

from .jobs import Scoring, Steps, Tokens
from .network import Network


class Read(NamedTuple):
    """One token of one job's path, and the node after which it comes."""

    node: int
    token: int
    job: int
    path: int


class Tree:
    def __init__(self, jobs: Sequence[Scoring]) -> None:
        self.tokens: list[int] = []
        self.depths: list[int] = []
        # A node's descendants are the nodes after it and before its end.
        self.ends: list[int] = []
        self.reads: list[Read] = []
        self._branch: list[int] = []

        previous: Tokens = ()
        inputs = [
            (job.prompt + path[:-1], j, p) for j, job in enumerate(jobs) for p, path in enumerate(job.paths)
        ]
        for tokens, j, p in sorted(inputs):
            self._grow(tokens, _shared(previous, tokens))
            previous = tokens
            path = jobs[j].paths[p]
            nodes = self._branch[-len(path) :]
            self.reads += [Read(node, token, j, p) for node, token in zip(nodes, path, strict=True)]
        self._grow((), 0)
        self.reads.sort()

    def _grow(self, tokens: Tokens, shared: int) -> None:
        size = len(self.tokens)
        for node in self._branch[shared:]:
            self.ends[node] = size
        self.tokens += tokens[shared:]
        self.depths += range(shared, len(tokens))
        self.ends += [0] * (len(tokens) - shared)
        self._branch[shared:] = range(size, len(self.tokens))


def _shared(first: Tokens, second: Tokens) -> int:
    """The length of their common prefix."""
    lengths = range(1, min(len(first), len(second)) + 1)
    if first == second[: len(first)]:
        return len(first)
    return bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])


def score_tree(network: Network, jobs: Sequence[Scoring], chunk_tokens: int) -> Steps[list[float]]:
    tree = Tree(jobs)
    totals = [[0.0] * len(job.paths) for job in jobs]
    unread = [sum(map(len, job.paths)) for job in jobs]
    tokens, depths, ends = map(network.tensor, (tree.tokens, tree.depths, tree.ends))
    # Without a configuration, no layer drops what has slid out of its window.
    cache: Any = DynamicCache()
    cached: list[int] = []

    for start in range(0, len(tree.tokens), chunk_tokens):
        stop = min(start + chunk_tokens, len(tree.tokens))
        seen = [*cached, *range(start, stop)]
        columns = network.tensor(seen)
        rows = columns[len(cached) :, None]
        visible = (columns <= rows) & (rows < ends[columns])
        mask = torch.zeros_like(visible, dtype=network.dtype).masked_fill_(
            ~visible, torch.finfo(network.dtype).min
        )

        reads = tree.reads[bisect_left(tree.reads, (start,)) : bisect_left(tree.reads, (stop,))]
        kept = [place for place, node in enumerate(seen) if tree.ends[node] > stop]
        values = network.read(
            tokens[None, start:stop],
            [(read.node - start, read.token) for read in reads],
            cache,
            attention_mask=mask[None, None],
            position_ids=depths[None, start:stop],
        )
        _keep(cache, network.tensor(kept))
        cached = [seen[place] for place in kept]

        finished: list[tuple[int, list[float]]] = []
        for read, value in zip(reads, values, strict=True):
            totals[read.job][read.path] += value
            unread[read.job] -= 1
            if not unread[read.job]:
                finished.append((read.job, totals[read.job]))
        yield finished


def _keep(cache: Any, places: torch.Tensor) -> None:
    for layer in cache.layers:
        if layer.is_initialized:
            places = places.to(layer.keys.device)
            layer.keys, layer.values = (
                layer.keys.index_select(-2, places),
                layer.values.index_select(-2, places),
            )
