"""Prompts as a tree of tokens, so that what they share is computed once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from torch import Tensor

from .jobs import Tokens, shared_length


@dataclass(eq=False)
class Piece:
    """Tokens that were fed together, and their keys and values in every attention layer."""

    tokens: Tokens
    keys_and_values: Sequence[Tensor] = ()


class Past(NamedTuple):
    """All that a model needs to continue a text. Its memory is freed when no branch needs it."""

    pieces: tuple[Piece, ...] = ()
    length: int = 0
    # After the last token: the states of recurrent and convolutional layers, or else the model's own cache.
    states: Any = ()

    @property
    def tokens(self) -> Tokens:
        return tuple(token for piece in self.pieces for token in piece.tokens)

    def then(self, piece: Piece, states: Any = ()) -> "Past":
        return Past((*self.pieces, piece), self.length + len(piece.tokens), states)


@dataclass(eq=False)
class Branch:
    """Tokens that are still to be fed."""

    tokens: Tokens
    past: Past = field(default_factory=Past)
    # The jobs that read it, by their index, and at how many of its last tokens.
    jobs: list[int] = field(default_factory=list[int])
    reads: int = 0
    # Whether it is known that nothing will continue it.
    final: bool = False
    children: list["Branch"] = field(default_factory=list["Branch"])

    @property
    def end(self) -> int:
        return self.past.length + len(self.tokens)

    def cut(self, length: int) -> None:
        """Keep this many tokens, and move the rest to a child. Tokens that are read stay together."""
        if length < len(self.tokens) and self.reads <= len(self.tokens) - length:
            self.children = [replace(self, tokens=self.tokens[length:])]
            self.tokens, self.jobs, self.reads, self.final = self.tokens[:length], [], 0, False


def prefix_tree(prompts: Mapping[int, Tokens]) -> list[Branch]:
    """The branches at the root, from each job's prompt. Each prompt is read at its last token."""
    root = Branch(())
    # From the root to the last prompt, each with the place of its first token.
    trail = [(root, -1)]
    previous: Tokens = ()
    for job in sorted(prompts, key=prompts.__getitem__):
        prompt = prompts[job]
        shared = shared_length(previous, prompt)
        while trail[-1][1] >= shared:
            trail.pop()
        last, start = trail[-1]
        last.cut(shared - start)
        if shared < len(prompt):
            last.children.append(Branch(prompt[shared:]))
            last = last.children[-1]
            trail.append((last, shared))
        last.jobs.append(job)
        last.reads = 1
        previous = prompt
    return root.children
