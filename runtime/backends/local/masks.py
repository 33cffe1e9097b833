"""Which tokens each token sees, when a tree is fed as one sequence."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .network import Network
from .tree import Past, Piece

# About the most tokens in a band. They are computed together, over only the tokens that any of them sees.
_CPU_BAND, _GPU_BAND = 64, 256
# Given a mask, transformers copies keys for each head that shares them. Only a GPU needs that.
SHARED_KEYS: dict[str, Callable[..., bool]] = {
    "use_gqa_in_sdpa": lambda original, mask, key, value: key.is_cpu or original(mask, key, value)
}


class Band(NamedTuple):
    rows: slice
    # The columns that any of the rows sees. The rows' own come last.
    seen: Tensor
    # By row and seen column, 0 or minus infinity.
    mask: Tensor


class Sight:
    """The last piece of each past is new, and follows `old`, in which a piece comes after its ancestors."""

    def __init__(self, network: Network, old: Sequence[Piece], pasts: Sequence[Past]) -> None:
        self._network, self._pasts = network, pasts
        pieces = [*old, *(past.pieces[-1] for past in pasts)]
        column = {piece: index for index, piece in enumerate(pieces)}
        pairs = [(row, column[piece]) for row, past in enumerate(pasts) for piece in past.pieces]
        sees = torch.zeros(len(pasts), len(pieces), dtype=torch.bool, device=network.device)
        sees[tuple(network.tensor(pairs).T)] = True
        owners = network.tensor([index for index, piece in enumerate(pieces) for _ in piece.tokens])
        self._held = sum(len(piece.tokens) for piece in old)
        # By new token, and by old or new token.
        self.visible = sees[owners[self._held :] - len(old)][:, owners].tril(self._held)
        self._latest: dict[int, Tensor] = {}

    @cached_property
    def bands(self) -> list[Band]:
        starts = self._cheapest_starts() if self.visible.is_cpu else range(0, len(self.visible), _GPU_BAND)
        bands: list[Band] = []
        for start, stop in pairwise((*starts, len(self.visible))):
            seen = self.visible[start:stop].any(0).nonzero()[:, 0]
            mask = torch.where(self.visible[start:stop, seen], 0, -torch.inf)
            bands.append(Band(slice(start, stop), seen, mask))
        return bands

    def _cheapest_starts(self) -> list[int]:
        """A band takes in the next tokens, unless they would be cheaper in a band of their own."""
        starts, row = [0], 0
        seen: set[Piece] = set()
        for past in self._pasts:
            width, rows, both = len(past.pieces[-1].tokens), row - starts[-1], seen.union(past.pieces)
            if rows and _cost(rows + width, both) > _cost(rows, seen) + _cost(width, past.pieces):
                starts.append(row)
                both = set(past.pieces)
            seen, row = both, row + width
            starts += range(starts[-1] + _CPU_BAND, row - _CPU_BAND // 2, _CPU_BAND)
        return starts

    def latest(self, count: int) -> Tensor:
        """For each new token, the columns of the last `count` tokens of its text. -1 is before its start."""
        if count not in self._latest:
            numbers = torch.arange(1, self.visible.shape[1] + 1, device=self.visible.device)
            padded = torch.nn.functional.pad(self.visible * numbers, (count, 0))
            self._latest[count] = padded.topk(count).values.flip(1) - 1
        return self._latest[count]

    def attention_mask(self) -> Tensor:
        mask = torch.zeros_like(self.visible, dtype=self._network.dtype)
        mask = mask.masked_fill_(~self.visible, torch.finfo(mask.dtype).min)[None, None]
        if not mask.is_cpu:
            return mask
        banded = mask.as_subclass(_BandedMask)
        banded.bands = self.bands
        return banded


def _cost(rows: int, seen: Iterable[Piece]) -> int:
    """A band's time, in pairs of tokens. Fetching a column costs about 4 pairs, and starting a band 600."""
    return (rows + 4) * sum(len(piece.tokens) for piece in seen) + 600


class _BandedMask(Tensor):
    """Most of a tree's mask hides, and attention computes what is hidden too. This skips most of that."""

    bands: list[Band]

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options: dict[str, Any] = dict(kwargs or {})
        with torch._C.DisableTorchFunctionSubclass():  # pyright: ignore[reportPrivateUsage]
            if func is not scaled_dot_product_attention or len(args) != 3:
                return func(*args, **options)
            query, keys, values = args
            parts = [
                func(
                    query[:, :, rows],
                    keys.index_select(2, seen),
                    values.index_select(2, seen),
                    mask.to(query.dtype),
                    **options,
                )
                for rows, seen, mask in options.pop("attn_mask").bands
            ]
            # In the layout that transformers makes of it next.
            return torch.cat([part.transpose(1, 2) for part in parts], 1).transpose(1, 2)
