"""What is left to ask of one model, in the order to ask it. Requests are made as needed, never listed."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain
from typing import Any, NamedTuple

from ...compiler.model.plan import Plan
from ...compiler.model.requests import Binding, Request
from ..backends.backend import Backend
from ..backends.remote.base import RemoteBackend
from ..replies import Reply
from ..store.database import decoding
from ..store.lifecycle import Items
from ..store.writer import RunWriter
from .estimate import cost_of_each, distinct
from .follow_ups import FollowUps


class Shard(NamedTuple):
    """Part `number` of `total`, counting from 1."""

    number: int = 1
    total: int = 1


@dataclass
class Progress:
    """One model's requests in one execution."""

    model: str
    # A user's own system under a gate. It may be replaced between two commands with no change in its
    # identity, most of all after calls have failed. So those calls are not made up for in the same run.
    is_release: bool = False
    # Those that had a reply before, and those that did not.
    stored: int = 0
    pending: int = 0
    # Of the stored ones: those that came from another run.
    reused: int = 0
    # In rounds: the most that could be pending in all of them.
    most_pending: int = 0
    # What became of the pending ones so far.
    replies: int = 0
    failed: int = 0
    # In US dollars: the range for the pending requests, and what has gone. None where the price is unknown.
    estimate: tuple[float, float] | None = (0.0, 0.0)
    spent: float = 0.0
    # The most input and output tokens of the dearest pending request, where tokens are billed.
    most_tokens: tuple[int, int] | None = None
    # The last fault, and why the model was stopped if it was.
    fault: str = ""
    stopped: str = ""
    # The wait that ends last: what it is for, and when it ends by the monotonic clock.
    wait: tuple[str, float] = ("", 0.0)

    def waits(self, seconds: float, purpose: str) -> None:
        if seconds > 0 and (end := time.monotonic() + seconds) > self.wait[1] + 1:
            self.wait = purpose, end

    @property
    def left(self) -> int:
        return self.pending - self.replies


@dataclass
class Job:
    """`bindings` may come from anywhere, such as a plan or a judge's prompts."""

    backend: Backend
    bindings: list[Binding]
    progress: Progress
    concurrency: int | None = None
    rate: float | None = None
    # Jobs in one lane run one after another, as models that each want the whole accelerator must.
    lane: str = ""
    follow_ups: FollowUps | None = None
    # Called when all is asked. It may put more in `bindings`, and then says so.
    next_round: Callable[[], bool] = bool
    # Filled in as the job is surveyed and run.
    spent_before: float = 0.0
    most_cost: dict[str, float] = field(default_factory=dict[str, float])
    # The dearest reply that has cost more than its `most_cost`.
    dearest_overrun: float = 0.0
    # The ids of requests that an earlier execution sent, and that are still to be collected.
    awaited: set[str] = field(default_factory=set[str])
    facts: dict[str, Any] = field(default_factory=dict[str, Any])


def _order(binding: Binding) -> tuple[Any, ...]:
    """Images and tools go last. A server that rejected the very first call would be asked nothing more."""
    assert binding.query is not None
    return bool(binding.query.tools or binding.query.images), binding.query.messages, binding.key


def arrange(plan: Plan, bindings: list[Binding], only: Items, shard: Shard) -> list[Binding]:
    """This shard's queries for these items, each once, with those that begin alike side by side."""
    items = plan.audit.items if only is None else set(only)
    selected = (binding for cell, binding in zip(plan.cells, bindings, strict=True) if cell.item in items)
    ordered = sorted(distinct(selected), key=_order)
    starts = list(accumulate((binding.repeats * binding.samples for binding in ordered), initial=0))
    own: dict[str, Binding] = {}
    for binding, start in zip(ordered, starts, strict=False):
        # A follow-up sorts after the turn before it, and goes to the same shard.
        if (
            binding.follows in own
            if binding.follows
            else start * shard.total // starts[-1] == shard.number - 1
        ):
            own[binding.key] = binding
    return list(own.values())


def survey(job: Job, writer: RunWriter) -> None:
    """Count and price what is left, and drop the queries that are done."""
    progress, left = job.progress, []
    job.backend.notes = writer.notes(job.backend.target)
    with decoding(writer.path):
        awaited = job.backend.awaited()
    for binding in job.bindings:
        stored = writer.stored(binding.key)
        costs = [
            cost
            for (repeat, sample), cost in stored.items()
            if repeat <= binding.repeats and sample <= binding.samples
        ]
        pending = binding.repeats * binding.samples - len(costs)
        if pending and binding.follows and job.follow_ups:
            pending -= len(job.follow_ups.ended(binding, writer) - stored.keys())
        price = cost_of_each(job.backend, binding) if pending or None in costs else None
        least, most = (price.least, price.most) if price else (0.0, 0.0)
        job.spent_before += sum(most if cost is None else cost for cost in costs)
        job.spent_before += writer.unaccounted(binding.key)
        if pending and (dearest := max(filter(None, costs), default=0.0)) > most:
            job.dearest_overrun = max(job.dearest_overrun, dearest)
        progress.stored += len(costs)
        if pending:
            left.append(binding)
            job.most_cost[binding.key] = most
            progress.pending += pending
            so_far = progress.estimate
            progress.estimate = price and so_far and (so_far[0] + pending * least, so_far[1] + pending * most)
    if left and isinstance(job.backend, RemoteBackend):
        dearest = max(left, key=lambda binding: job.most_cost[binding.key]).query
        assert dearest is not None
        (_, most_input), (_, most_output) = job.backend.token_range(dearest)
        progress.most_tokens = most_input, most_output
    # What failed before goes last, so that one bad prompt cannot hold up the others for good.
    failed_at = writer.failures()
    job.bindings = sorted(left, key=lambda binding: failed_at.get(binding.key, 0.0))
    for request in missing(left if awaited else [], writer, job.follow_ups):
        if request.id in awaited:
            job.awaited.add(request.id)
            job.spent_before += job.most_cost[request.planned]


def pending_requests(job: Job, writer: RunWriter) -> Iterator[Request]:
    """Those that are awaited come first: they are paid for, so no budget may hold them up."""
    left = partial(missing, job.bindings, writer, job.follow_ups, writer.newest_row())
    if awaited := set(job.awaited):
        yield from (request for request in left() if request.id in awaited)
        yield from (request for request in left() if request.id not in awaited)
    else:
        yield from left()


def missing(
    bindings: list[Binding], writer: RunWriter, follow_ups: FollowUps | None, newest: float = math.inf
) -> Iterator[Request]:
    """Those that can be made from the replies up to the row `newest`. A later reply brings its own."""
    for binding in bindings:
        stored = writer.stored(binding.key) if newest else {}
        if binding.follows and follow_ups:
            requests = follow_ups.possible(binding, writer, newest)
        else:
            requests = chain.from_iterable(map(binding.requests, range(1, binding.repeats + 1)))
        yield from (request for request in requests if (request.repeat, request.sample) not in stored)


class Queue:
    """A job's batches. Follow-ups go first, while a cache may still hold the turns before them."""

    def __init__(self, job: Job, writer: RunWriter) -> None:
        self._job = job
        self._batches = self._grouped(pending_requests(job, writer))
        self._ready: list[Request] = []
        self._following: Iterator[list[Request]] = iter(())
        self._out, self._returned = 0, asyncio.Event()

    async def take(self) -> list[Request] | None:
        """None once no more can come. Call `done` after each batch."""
        while not (batch := self._follow_ups() or next(self._batches, None)):
            if not (self._out and self._job.follow_ups):
                return None
            self._returned.clear()
            await self._returned.wait()
        self._out += 1
        return batch

    def done(self) -> None:
        self._out -= 1
        self._returned.set()

    def replied(self, request: Request, reply: Reply) -> None:
        if follow_ups := self._job.follow_ups:
            self._ready += (following := follow_ups.after(request, reply))
            self._job.progress.pending -= 0 if following else follow_ups.count_after(request)

    def failed(self, request: Request) -> None:
        follow_ups = self._job.follow_ups
        self._job.progress.failed += 1 + (follow_ups.count_after(request) if follow_ups else 0)

    def _grouped(self, requests: Iterable[Request]) -> Iterator[list[Request]]:
        follow_ups = self._job.follow_ups
        return self._job.backend.group_requests(map(follow_ups.marked, requests) if follow_ups else requests)

    def _follow_ups(self) -> list[Request] | None:
        if (batch := next(self._following, None)) or not self._ready:
            return batch
        ready, self._ready = self._ready, []
        ready.sort(key=lambda request: (request.query.messages, request.key, request.repeat))
        self._following = self._grouped(ready)
        return next(self._following)
