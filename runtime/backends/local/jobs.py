"""What an engine computes, in tokens."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, TypeVar

Tokens = tuple[int, ...]
T = TypeVar("T")
# The jobs that each step of the work has finished, by their index. A step is short, and may finish none.
Steps = Iterator[list[tuple[int, T]]]


class Scoring(NamedTuple):
    """Its result is the log probability of each path, whole, right after the prompt."""

    prompt: Tokens
    paths: tuple[Tokens, ...]

    @property
    def length(self) -> int:
        """Of the longest input that it needs. A path's last token is read, and never fed."""
        return len(self.prompt) + max(map(len, self.paths)) - 1

    def stems(self) -> list[Tokens]:
        """The fewest continuations of the prompt that pass every place where a token is read."""
        stems = sorted({path[:-1] for path in self.paths})
        return [stem for stem, after in pairwise(stems) if after[: len(stem)] != stem] + stems[-1:]


class Writing(NamedTuple):
    """Its result is the tokens written, the stop token included if one came."""

    prompt: Tokens
    max_tokens: int
    # 0 is greedy.
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
