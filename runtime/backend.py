"""What the executor asks of a model: requests in, replies out, unordered, errors as values."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from typing import Any

from ..compiler.requests import Query, Request, Target
from .replies import Fault, Reply


class Backend(ABC):
    """Making one is cheap, and needs no key and no weights, so that a plan can be priced or found done."""

    target: Target
    # How many requests one `answer` takes at most, and how many `answer`s may run at once.
    batch_size: int
    concurrency: int

    async def start(self) -> dict[str, Any]:
        """Get ready to answer, or raise UsageError. Returns facts for the run file, such as versions."""
        return {}

    @abstractmethod
    def answer(self, requests: Sequence[Request]) -> AsyncIterator[Reply | Fault]:
        """Exactly one result for each request."""

    def cost_range(self, query: Query) -> tuple[float, float] | None:
        """The least that one request is likely to cost and the most that it can, or None if unknown."""
        return (0.0, 0.0)

    async def close(self) -> None:
        return None
