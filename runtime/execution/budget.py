"""A cap on spending that holds with hidden tokens and calls in flight: the most is reserved first."""

import asyncio
import math


class Budget:
    """In US dollars. `spent` includes all that a failed call may have been billed."""

    def __init__(self, limit: float | None, spent: float = 0.0) -> None:
        self.limit = math.inf if limit is None else limit
        self.spent = spent
        self._reserved = 0.0
        self._open = 0
        self._settled = asyncio.Event()

    async def reserve(self, costs: list[float]) -> int:
        """Reserve for as many as fit, from the first, and say how many. 0 means that the first never will."""
        while True:
            count = 0
            for cost in costs:
                if cost and self.spent + self._reserved + cost > self.limit:
                    break
                self._reserved += cost
                count += 1
            if count or not self._open:
                self._open += count
                return count
            self._settled.clear()
            await self._settled.wait()

    def settle(self, reserved: float, cost: float) -> None:
        self._open -= 1
        self._reserved = self._reserved - reserved if self._open else 0.0
        self.spent += cost
        self._settled.set()
