"""A cap on spending that holds with hidden tokens and calls in flight: the most is reserved first."""

import asyncio
import math

from ...base.errors import UsageError
from ...compiler.model.requests import Request
from ..replies import Fault
from ..store.writer import RunWriter
from .schedule import Job


def unknown_price(model: str) -> UsageError:
    hint = "Give its price in a profile in models.toml, or leave out --budget."
    return UsageError(f"a budget cannot be kept, because the price of {model} is unknown", hint)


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


class Account:
    """One job's calls, against the budget and in the run file.

    From the moment that a call is sent until its cost is known, it counts at its most, even after a crash.
    A live call is noted in the run file for that. A call in a batch is found among those that are awaited.
    """

    def __init__(self, job: Job, writer: RunWriter, budget: Budget) -> None:
        self._job, self._writer, self._budget = job, writer, budget
        # By request: the margin that was reserved for it.
        self._margins: dict[str, float] = {}

    @property
    def margin(self) -> float:
        """What to reserve for a call on top of its most, once a reply has cost more than its most."""
        return 2 * self._job.dearest_overrun

    async def reserve(self, requests: list[Request]) -> int:
        """Where the budget cannot cover what a backend only fears, calls go one at a time."""
        margin = self.margin
        feared = max(margin, self._job.backend.uncapped_cost)
        count = await self._reserve(requests, feared)
        if not count and feared > margin:
            count = await self._reserve(requests[:1], margin)
        if self.margin > margin or self._job.backend.uncapped_cost > feared:  # It grew during the wait.
            self.release(requests[:count])
            return await self.reserve(requests)
        return count

    async def _reserve(self, requests: list[Request], margin: float) -> int:
        count = await self._budget.reserve([self._reservation(request) + margin for request in requests])
        if margin:
            self._margins |= {request.id: margin for request in requests[:count]}
        return count

    def release(self, requests: list[Request]) -> None:
        """These were not sent after all."""
        for request in requests:
            self._budget.settle(self._reservation(request) + self._margins.pop(request.id, 0.0), 0.0)

    async def sending(self, requests: list[Request]) -> None:
        for request in requests:
            if noted := self._noted(request):
                self._writer.add_unaccounted(request.planned, noted)
        if self._budget.limit < math.inf:
            await asyncio.sleep(0)  # All who are about to send share one wait for the disk.
            self._writer.sync()

    def replied(self, request: Request, cost: float | None) -> None:
        most = self._job.most_cost[request.planned]
        if cost and cost > most:
            self._job.dearest_overrun = max(self._job.dearest_overrun, cost)
        self._settle(request, most if cost is None else cost, 0.0)

    def failed(self, faults: list[tuple[Request, Fault]]) -> None:
        """A call that broke off, or whose reply was unusable, may have been billed all the same."""
        awaited = self._job.backend.awaited()
        for request, fault in faults:
            most = self._job.most_cost[request.planned]
            if request.id in awaited:
                self._settle(request, most, 0.0)
                self._job.awaited.add(request.id)
            else:
                self._settle(request, most * fault.billable, most * fault.billable)

    def _settle(self, request: Request, cost: float, unaccounted: float) -> None:
        reserved = self._reservation(request)
        counted = self._job.most_cost[request.planned] - reserved
        self._budget.settle(reserved + self._margins.pop(request.id, 0.0), cost - counted)
        if self._job.awaited:
            self._job.awaited.discard(request.id)
        if change := unaccounted - self._noted(request):
            self._writer.add_unaccounted(request.planned, change)

    def _reservation(self, request: Request) -> float:
        """A request that is awaited already counts as spent."""
        awaited = self._job.awaited
        return 0.0 if awaited and request.id in awaited else self._job.most_cost[request.planned]

    def _noted(self, request: Request) -> float:
        return 0.0 if self._job.backend.collects_later else self._job.most_cost[request.planned]
