"""Keep what was computed for a prompt that a follow-up will extend, so that its turns are fed only once."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Collection, Sequence

from .jobs import Tokens, shared_length
from .tree import Past, Piece


class Remembered:
    def __init__(self, most_bytes: int) -> None:
        self.most_bytes, self._bytes = most_bytes, 0
        # The least recently used first, and the same prompts sorted.
        self._pasts: dict[Tokens, Past] = {}
        self._sorted: list[Tokens] = []
        self._holders = Counter[Piece]()
        self._wanted: Collection[Tokens] = ()
        self._lengths: Collection[int] = ()

    def expect(self, prompts: Collection[Tokens]) -> None:
        """These are about to be fed, and will be followed up."""
        self._wanted, self._lengths = prompts, set(map(len, prompts))

    def offer(self, past: Past) -> None:
        """Its keys and values must have been saved."""
        if past.length not in self._lengths:
            return
        prompt = tuple(token for piece in past.pieces for token in piece.tokens)
        if prompt not in self._wanted or prompt in self._pasts:
            return
        self._pasts[prompt] = past
        insort(self._sorted, prompt)
        self._count(past, 1)
        while self._bytes > self.most_bytes:
            oldest = next(iter(self._pasts))
            del self._sorted[bisect_left(self._sorted, oldest)]
            self._count(self._pasts.pop(oldest), -1)

    def recall(self, prompts: Sequence[Tokens]) -> list[tuple[Past, list[int]]]:
        """The longest known beginnings of the prompts, each with the positions of those that it begins."""
        found: dict[Tokens, tuple[Past, list[int]]] = {}
        for position, prompt in enumerate(prompts):
            at = bisect_left(self._sorted, prompt)
            near = [(self._usable(known, prompt), known) for known in self._sorted[max(at - 1, 0) : at + 1]]
            length, known = max(near, default=(0, ()))
            if prompt[:length] not in found:
                found[prompt[:length]] = self._beginning(known, length), []
            found[prompt[:length]][1].append(position)
        return list(found.values())

    def _usable(self, known: Tokens, prompt: Tokens) -> int:
        """Some templates word a turn anew once it is answered. A recurrent state cannot be taken back."""
        length = shared_length(known, prompt[:-1])
        return 0 if self._pasts[known].states and length < len(known) else length

    def _beginning(self, known: Tokens, length: int) -> Past:
        if not length:
            return Past()
        whole = self._pasts[known] = self._pasts.pop(known)
        past = Past()
        for piece in whole.pieces:
            if (left := length - past.length) >= len(piece.tokens):
                past = past.then(piece, whole.states)
            elif left:
                past = past.then(
                    Piece(piece.tokens[:left], [one[..., :left, :] for one in piece.keys_and_values])
                )
        return past

    def _count(self, past: Past, change: int) -> None:
        """Prompts share their pieces, so each counts once."""
        tensors = list(past.states)
        for piece in past.pieces:
            was_held = piece in self._holders
            self._holders[piece] += change
            if not self._holders[piece]:
                del self._holders[piece]
            if was_held != (piece in self._holders):
                tensors += piece.keys_and_values
        self._bytes += change * sum(tensor.nbytes for tensor in tensors)
