"""What an engine computes, in tokens."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

Tokens = tuple[int, ...]
T = TypeVar("T")
# The jobs that each step of the work has finished, by their index. A step is short, and may finish none.
Steps = Iterator[list[tuple[int, T]]]


class Scoring(NamedTuple):
    """Its result is the log probability of each path, whole, right after the prompt."""

    prompt: Tokens
    paths: tuple[Tokens, ...]
    # The answer that each of the first paths gives. With these, a negligible path may come back as -inf.
    meanings: tuple[str | None, ...] = ()

    @property
    def length(self) -> int:
        """Of the longest input that it needs. A path's last token is read, and never fed."""
        return len(self.prompt) + max(map(len, self.paths)) - 1


class Writing(NamedTuple):
    """Its result is the tokens written, the stop token included if one came."""

    prompt: Tokens
    max_tokens: int
    # 0 is greedy.
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0

    @property
    def length(self) -> int:
        """Of the longest input that it may need."""
        return len(self.prompt) + self.max_tokens - 1


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """The length of their common prefix."""
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])
