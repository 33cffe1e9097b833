"""Ways to feed a prefix tree to a model, a forward pass at a time. All give the same numbers.

Packed   the tree as one sequence, with a mask: for plain transformers, and short texts of most hybrids
Resumed  a row for each branch, from its parent's saved state: for any hybrid, and past a sliding window
Stepped  the same, for a model that can continue from a saved state only a token at a time
Copied   one branch at a time, on a copy of the model's own cache: for sparse attention, and its like
Whole    each text from its start: for any causal model
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache

from .jobs import Tokens
from .masks import Sight
from .network import Network
from .remembered import Remembered
from .rows import Rows
from .tree import Branch, Past, Piece, prefix_tree
from .tree_scans import sample_tree_cache


class Fed(NamedTuple):
    branch: Branch
    # With the branch at its end.
    past: Past
    # The place after its last token, counted through all the tokens of the pass.
    stop: int


class Walk(ABC):
    # What the run file calls it.
    name: str
    # A prefix is fed by itself only if that saves this many tokens.
    least_saved: float = 0
    # The most tokens that a branch may have when it is added.
    longest_answer: float = math.inf

    def __init__(self, network: Network, chunk_tokens: int) -> None:
        self.network = network
        self.chunk_tokens = chunk_tokens
        # Both are stacks. Going depth first, and answers before prompts, keeps little in memory.
        self._prompts: list[Branch] = []
        self._answers: list[Branch] = []
        self.remembered = Remembered(0)

    def __bool__(self) -> bool:
        return bool(self._prompts or self._answers)

    def start(self, prompts: Sequence[Tokens]) -> None:
        for past, jobs in self.remembered.recall(prompts):
            self._queue(prefix_tree({job: prompts[job][past.length :] for job in jobs}), past)

    def add(self, answer: Branch) -> None:
        """Continue a text that has been fed."""
        self._answers.append(answer)

    @abstractmethod
    def step(self) -> tuple[list[Fed], Tensor]:
        """Feed some branches. The log probabilities have a row for each of their reads, in order."""

    def _queue(self, branches: Sequence[Branch], past: Past) -> None:
        left = list(branches)
        while left:
            branch = left.pop()
            if not branch.reads and len(branch.tokens) * (len(branch.children) - 1) < self.least_saved:
                left += [replace(child, tokens=branch.tokens + child.tokens) for child in branch.children]
            else:
                self._prompts.append(replace(branch, past=past))


class Packed(Walk):
    """A token's position is its depth in the tree, and the mask shows it only its ancestors."""

    name = "prefix tree"

    def __init__(self, network: Network, chunk_tokens: int) -> None:
        super().__init__(network, chunk_tokens)
        self.rows = Rows(network, sample_tree_cache(network) if network.has_states else None)

    def step(self) -> tuple[list[Fed], Tensor]:
        fed: list[Fed] = []
        needed: dict[Piece, None] = {}
        width = columns = 0
        while self and width < self.chunk_tokens:
            stack = self._answers or self._prompts
            branch = stack[-1]
            branch.cut(self.chunk_tokens - width)
            past = branch.past.then(Piece(branch.tokens))
            columns += sum(len(piece.tokens) for piece in past.pieces if piece not in needed)
            if fed and columns > self.network.most_columns:
                break
            needed |= dict.fromkeys(past.pieces)
            width += len(branch.tokens)
            fed.append(Fed(stack.pop(), past, width))
            self._queue(branch.children, past)

        new = dict.fromkeys(one.past.pieces[-1] for one in fed)
        old = tuple(piece for piece in needed if piece not in new)
        sight = Sight(self.network, old, [one.past for one in fed])
        self.rows.start([Past(old, sum(len(piece.tokens) for piece in old))], width)
        positions = [place for one in fed for place in range(one.branch.past.length, one.past.length)]
        logprobs = self.rows.feed(
            [tuple(token for piece in new for token in piece.tokens)],
            _places([(one.branch, one.stop) for one in fed]),
            sight,
            attention_mask=sight.attention_mask(),
            position_ids=self.network.tensor([positions]),
        )
        for piece, one in zip(new, fed, strict=True):
            if not one.branch.final:
                piece.keys_and_values = self.rows.keys_and_values(0, len(piece.tokens), width - one.stop)
                self.remembered.offer(one.past)
        return fed, logprobs


class Resumed(Walk):
    """Padding would enter a recurrent state, so the branches of a pass all have one length."""

    name = "saved states"
    # About what it costs to save and restore a state.
    least_saved = 12

    def __init__(self, network: Network, chunk_tokens: int) -> None:
        super().__init__(network, chunk_tokens)
        self.rows = Rows(network)
        # A saved state is as large as hundreds of tokens' keys and values.
        self._most_rows = max(chunk_tokens // 6, 1)

    def step(self) -> tuple[list[Fed], Tensor]:
        branches = self._take()
        width = len(branches[0].tokens)
        self.rows.start([branch.past for branch in branches], width)
        stops = [(branch, (row + 1) * width) for row, branch in enumerate(branches)]
        logprobs = self.rows.feed([branch.tokens for branch in branches], _places(stops))
        fed: list[Fed] = []
        for row, (branch, stop) in enumerate(stops):
            if branch.final:
                fed.append(Fed(branch, branch.past.then(Piece(branch.tokens)), stop))
                continue
            piece = Piece(branch.tokens, self.rows.keys_and_values(row, width))
            fed.append(Fed(branch, branch.past.then(piece, self.rows.states(row)), stop))
            self.remembered.offer(fed[-1].past)
            self._queue(branch.children, fed[-1].past)
        return fed, logprobs

    def _take(self) -> list[Branch]:
        """The fullest batch, unless so many states are saved that it is time to finish with some."""
        answers = not self._prompts or self._crowded(self._answers)
        stack = self._answers if answers else self._prompts
        by_width: dict[int, list[Branch]] = {}
        for branch in reversed(stack):
            by_width.setdefault(self._width(branch), []).append(branch)
        batches = [(width, self._fitting(alike, width)) for width, alike in by_width.items()]
        if answers or not self._crowded(stack):
            batches.sort(key=lambda pair: -pair[0] * len(pair[1]))
        width, batch = batches[0]
        for branch in batch:
            branch.cut(width)
        taken = set(batch)
        stack[:] = [branch for branch in stack if branch not in taken]
        return batch

    def _width(self, branch: Branch) -> int:
        return max(min(len(branch.tokens), self.chunk_tokens), branch.reads)

    def _crowded(self, stack: list[Branch]) -> bool:
        return len({id(branch.past) for branch in stack}) >= self._most_rows

    def _fitting(self, branches: list[Branch], width: int) -> list[Branch]:
        batch = branches[: min(max(self.chunk_tokens // width, 1), self._most_rows)]
        # Each row has its own copy of a shared prefix.
        return batch[: max(32 * self.chunk_tokens // max(branch.end for branch in batch), 1)]


class Stepped(Resumed):
    """In transformers, the first kind of Mamba forgets its state when it is given several tokens."""

    least_saved = math.inf
    longest_answer = 1

    def _width(self, branch: Branch) -> int:
        return 1 if branch.past.length else len(branch.tokens)


class Copied(Walk):
    name = "saved states"
    # A pass for few tokens costs about as much as one for this many.
    least_saved = 16

    @torch.inference_mode()
    def step(self) -> tuple[list[Fed], Tensor]:
        network, branch = self.network, (self._answers or self._prompts).pop()
        branch.cut(self.chunk_tokens)
        cache = (
            copy.deepcopy(branch.past.states)
            if branch.past.length
            else DynamicCache(config=network.model.config)
        )
        width, positions = len(branch.tokens), network.tensor([range(branch.past.length, branch.end)])
        logprobs = network.logprobs(
            network.tensor([branch.tokens]), _places([(branch, width)]), cache, position_ids=positions
        )
        fed = Fed(branch, branch.past.then(Piece(branch.tokens), cache), width)
        self._queue(branch.children, fed.past)
        return [fed], logprobs


class Whole(Walk):
    name = "sorted batches"
    least_saved = math.inf

    def step(self) -> tuple[list[Fed], Tensor]:
        stack = self._prompts if len(self._answers) < self.chunk_tokens and self._prompts else self._answers
        stack.sort(key=lambda branch: branch.end)
        width = stack[-1].end
        branches = [stack.pop() for _ in range(min(max(self.chunk_tokens // width, 1), len(stack)))]
        fed = [
            Fed(branch, branch.past.then(Piece(branch.tokens)), row * width + branch.end)
            for row, branch in enumerate(branches)
        ]
        # Padding on the right needs no mask: nothing looks ahead.
        padded = self.network.tensor([one.past.tokens + (0,) * (width - one.past.length) for one in fed])
        logprobs = self.network.logprobs(padded, _places([(one.branch, one.stop) for one in fed]))
        for one in fed:
            self._queue(one.branch.children, one.past)
        return fed, logprobs


def _places(stops: Sequence[tuple[Branch, int]]) -> list[int]:
    """Where the branches are read. A model needs at least one place."""
    return [place for branch, stop in stops for place in range(stop - branch.reads, stop)] or [0]
