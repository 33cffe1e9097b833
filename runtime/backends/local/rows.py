"""A batch of texts that are fed side by side. A row can join, leave or be saved at any time.

Keys and values are aligned on the right, as transformers expects of padded rows. Tensors of one shape are
stacked across layers, so that moving a row takes a few copies and not a few for each layer.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import LinearAttentionLayer

from .cache import AttentionLayer
from .jobs import Tokens
from .masks import SHARED_KEYS, Sight
from .network import Network
from .scans import quick_scans
from .tree import Past
from .tree_scans import TreeScans

# Tokens of room that the rows gain whenever they are copied.
ROOM = 64

# Where the cache keeps a tensor: a dictionary, and a key of it.
_Slot = tuple[dict[Any, Any], Any]


class _Stack:
    """`tensor` goes by slot, then by row."""

    def __init__(self, slots: list[_Slot]) -> None:
        self._slots = slots
        holder, key = slots[0]
        sample: Tensor = holder[key]
        self.tensor = sample.new_zeros(len(slots), 0, *sample.shape[1:])
        self.sample_bytes = sample.nbytes * len(slots)

    def lend(self, view: Tensor) -> None:
        for (holder, key), tensor in zip(self._slots, view, strict=True):
            holder[key] = tensor

    def enlarge(self, shape: Sequence[int], live: int) -> Tensor:
        """Start anew with this shape, and return the first `live` of the old rows."""
        old = self.tensor[:, :live] if live else self.tensor[:, :0].clone()
        self.tensor = old.new_empty(shape)
        self.lend(self.tensor)
        # Only now, with the old tensor let go, is memory touched. A masked NaN would still spoil a sum.
        self.tensor.zero_()
        return old


def _stacks(slots: Iterable[_Slot]) -> list[_Stack]:
    alike: dict[Any, list[_Slot]] = {}
    for holder, key in slots:
        if (tensor := holder[key]) is not None:
            alike.setdefault((tensor.shape, tensor.dtype, tensor.device), []).append((holder, key))
    return list(map(_Stack, alike.values()))


class Rows:
    # Whether a text can join while others are running.
    refills = True

    @torch.inference_mode()
    def __init__(self, network: Network, sample_cache: Any = None) -> None:
        self._network = network
        self._cache = copy.deepcopy(network.sample_cache if sample_cache is None else sample_cache)
        layers = (*self._cache.layers, *self._cache.by_token)
        self._attending = [one for one in layers if isinstance(one, AttentionLayer)]
        self._recurrent = [one for one in self._cache.layers if isinstance(one, LinearAttentionLayer)]
        self._tokens = _stacks((vars(one), name) for one in self._attending for name in ("keys", "values"))
        holders = [states for one in self._recurrent for states in (one.conv_states, one.recurrent_states)]
        slots = ((holder, key) for holder in holders for key in holder)
        self._states = [stack for stack in _stacks(slots) if stack.sample_bytes]
        self.lengths: list[int] = []
        # The column at which every row ends, and the rows and columns that there is room for.
        self._end = self._most_rows = self._most_columns = 0

    def row_bytes(self, length: int) -> int:
        token_bytes = sum(stack.sample_bytes for stack in self._tokens)
        return length * token_bytes + sum(stack.sample_bytes for stack in self._states)

    @torch.inference_mode()
    def start(self, pasts: Sequence[Past], width: int) -> None:
        """Replace all rows, to feed `width` tokens."""
        self.lengths, self._end = [], max(past.length for past in pasts)
        self._make_room(len(pasts), self._end, width)
        self.add(pasts)

    @torch.inference_mode()
    def add(self, sources: Sequence[Past | int]) -> None:
        """Each new row continues a saved text, or is a copy of the row with that index."""
        first = len(self.lengths)
        lengths = [self.lengths[one] if isinstance(one, int) else one.length for one in sources]
        self._make_room(first + len(sources), max(self.lengths + lengths, default=0), 1)
        self.lengths += lengths
        for row, source in enumerate(sources, first):
            if isinstance(source, int):
                self._copy(source, row)
            else:
                self._restore(source, row)

    @torch.inference_mode()
    def drop(self, row: int) -> None:
        """The last row takes its place."""
        if row < len(self.lengths) - 1:
            self._copy(len(self.lengths) - 1, row)
            self.lengths[row] = self.lengths[-1]
        self.lengths.pop()

    @torch.inference_mode()
    def feed(
        self, tokens: Sequence[Tokens], places: Sequence[int], sight: Sight | None = None, **inputs: Tensor
    ) -> Tensor:
        """Give each row as many tokens, or one row a tree. Returns what `Network.logprobs` does."""
        network, rows, longest, width = self._network, len(tokens), max(self.lengths), len(tokens[0])
        self._make_room(rows, longest, width)
        for stack in self._tokens:
            stack.lend(stack.tensor[:, :rows, ..., self._end - longest : self._end + width, :])
        for stack in self._states:
            stack.lend(stack.tensor[:, :rows])
        for layer in self._attending:
            layer.filled = longest
        for layer in self._recurrent:
            layer.cumulative_length_linear.fill_(longest)
        if not inputs and self._attending:
            positions = network.tensor(self.lengths)[:, None] + network.tensor(range(-longest, width))
            inputs = {"attention_mask": (positions >= 0).long(), "position_ids": positions[:, longest:]}
        self._end += width
        self.lengths = [length + width for length in self.lengths]
        stand_ins = (
            SHARED_KEYS | TreeScans(self._cache, sight).stand_ins if sight else quick_scans(network.model)
        )
        with network.standing_in(stand_ins):
            return network.logprobs(network.tensor(tokens), places, self._cache, **inputs)

    @torch.inference_mode()
    def keys_and_values(self, row: int, count: int, before_end: int = 0) -> list[Tensor]:
        stop = self._end - before_end
        return [stack.tensor[:, row, ..., stop - count : stop, :].clone() for stack in self._tokens]

    @torch.inference_mode()
    def states(self, row: int) -> list[Tensor]:
        return [stack.tensor[:, row].clone() for stack in self._states]

    def _restore(self, past: Past, row: int) -> None:
        column = self._end - past.length
        for piece in past.pieces:
            start, column = column, column + len(piece.tokens)
            for stack, saved in zip(self._tokens, piece.keys_and_values, strict=True):
                stack.tensor[:, row, ..., start:column, :] = saved
        for index, stack in enumerate(self._states):
            stack.tensor[:, row] = past.states[index] if past.length else 0

    def _copy(self, source: int, row: int) -> None:
        columns = slice(self._end - self.lengths[source], self._end)
        for stack in self._tokens:
            stack.tensor[:, row, ..., columns, :] = stack.tensor[:, source, ..., columns, :]
        for stack in self._states:
            stack.tensor[:, row] = stack.tensor[:, source]

    def _make_room(self, rows: int, longest: int, width: int) -> None:
        live = len(self.lengths)
        for stack in self._states:
            slots, room, *shape = stack.tensor.shape
            if room < rows:
                old = stack.enlarge((slots, rows + live // 4, *shape), live)
                stack.tensor[:, :live] = old
        if rows <= self._most_rows and longest <= self._end <= self._most_columns - width:
            return
        # A tree is one row, which gains about a chunk with each of its first passes.
        room = max(ROOM, 4 * width) if rows == 1 else ROOM
        self._most_rows, self._most_columns = rows + live // 4, longest + width + room
        held = max(self.lengths, default=0)
        for stack in self._tokens:
            slots, _, *heads, _, size = stack.tensor.shape
            old = stack.enlarge((slots, self._most_rows, *heads, self._most_columns, size), live)
            kept = old[..., self._end - held : self._end, :]
            stack.tensor[:, :live, ..., longest - held : longest, :] = kept
        self._end = longest
