"""Make the doctor's calls through any backend, within a budget, and keep what came back.

It retries by itself, since the executor needs a run file and would wait minutes for a rate limit.
"""

import asyncio
from collections.abc import Sequence

from ...base.digests import digest
from ...compiler.model.messages import Message
from ...compiler.model.requests import Query, Request
from ...runtime.backends.backend import Backend
from ...runtime.execution.budget import Budget
from ...runtime.execution.pacing import Pacer
from ...runtime.replies import Fault, Reply, checked

ATTEMPTS = 7
FIRST_WAIT = 0.25
LONGEST_WAIT = 60
CONCURRENCY = 4


class OutOfBudget(Exception):
    pass


class Failed(Exception):
    """A call got no reply."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


def question(
    text: str,
    system: str | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    max_tokens: int | None = None,
) -> Query:
    messages = (*([Message("system", system)] if system else []), Message("user", text))
    return Query(
        form="open", read=None, messages=messages, temperature=temperature, top_p=top_p, max_tokens=max_tokens
    )


class Caller:
    def __init__(self, backend: Backend, budget: float | None, rate: float | None) -> None:
        self.backend, self.target = backend, backend.target
        self.budget = Budget(budget)
        self.calls = 0
        self.replies: list[Reply] = []
        # The faults after which a call was made again.
        self.passing: list[Fault] = []
        self._recalled: dict[object, list[Reply]] = {}
        self._pacer = Pacer(rate)
        self._slots = asyncio.Semaphore(min(backend.concurrency, CONCURRENCY))

    async def recall(self, queries: Sequence[Query], samples: int) -> list[Reply]:
        """Ask, but do not pay again for what another check has asked."""
        if (key := (*queries, samples)) not in self._recalled:
            self._recalled[key] = await self.ask(queries, samples)
        return self._recalled[key]

    async def ask(self, queries: Sequence[Query], samples: int = 1) -> list[Reply]:
        """Ask for each query's samples in turn. Raises Failed or OutOfBudget.

        A seed depends on the question and the sample's number alone. So where a server takes seeds and
        ignores a setting, it gives the very same replies with that setting as without.
        """
        requests = [
            Request(key=digest(_wording(query)), repeat=1, sample=sample, query=query)
            for query in queries
            for sample in range(1, samples + 1)
        ]
        size = self.backend.batch_size
        batches = (self._settle(requests[start : start + size]) for start in range(0, len(requests), size))
        replies: dict[str, Reply] = {}
        # Calls in flight are paid for, so all of them finish before an error is raised.
        for result in await asyncio.gather(*batches, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result
            replies |= result
        return [replies[request.id] for request in requests]

    async def _settle(self, requests: list[Request]) -> dict[str, Reply]:
        replies: dict[str, Reply] = {}
        async with self._slots:
            for attempt in range(1, ATTEMPTS + 1):
                results = await self._send([one for one in requests if one.id not in replies])
                replies |= {one.request: one for one in results if isinstance(one, Reply)}
                faults = [one for one in results if isinstance(one, Fault)]
                if not faults:
                    break
                for fault in faults:
                    hopeless = attempt == ATTEMPTS or (fault.wait_seconds or 0) > LONGEST_WAIT
                    if hopeless or fault.kind in ("final", "stop"):
                        raise Failed(fault)
                self.passing += faults
                await asyncio.sleep(
                    max(FIRST_WAIT * 2 ** (attempt - 1), *(f.wait_seconds or 0 for f in faults))
                )
        return replies

    async def _send(self, requests: list[Request]) -> list[Reply | Fault]:
        ranges = {one.id: self.backend.cost_range(one.query) for one in requests}
        most = {id: found[1] + self.backend.uncapped_cost if found else 0.0 for id, found in ranges.items()}
        reserved, spent = sum(most.values()), 0.0
        if not await self.budget.reserve([reserved]):
            raise OutOfBudget(
                f"another call may cost ${reserved:.2g}, and the budget is ${self.budget.limit:g}"
            )
        try:
            number = await self._pacer.turn(len(requests))
            self.calls += len(requests)
            results = [checked(result) async for result in self.backend.answer(requests)]
            for result in results:
                self._pacer.learn(number, result)
                if isinstance(result, Reply):
                    self.replies.append(result)
                    spent += most[result.request] if result.cost is None else result.cost
                elif result.billable:
                    spent += most[result.request]
        finally:
            self.budget.settle(reserved, spent)
        silent = most.keys() - {result.request for result in results}
        return [*results, *(Fault(id, "final", "the backend gave no result") for id in silent)]


def _wording(query: Query) -> object:
    return query.decision.to_json() if query.decision else query.messages[-1].content
