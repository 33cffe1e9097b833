"""Send what is left of each job, on any backend, and store what comes back.

Each worker takes its next requests only when it has stored its last replies. So a crash repeats only calls
that were in flight, and memory does not grow with the run.
"""

import asyncio
import math
import random
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress

from ...base.errors import AuditError
from ...compiler.model.requests import Request
from ..replies import Fault, Reply, checked
from ..store.writer import RunWriter
from .budget import Account, Budget
from .pacing import Pacer
from .resources import disk_is_full, most_in_flight
from .schedule import Job, Queue
from .served import ServedModels
from .warming import Warming

# Waits double from the first, so these are about 25 s of trying, and 3 s before a model's first reply.
ATTEMPTS, FIRST_CALL_ATTEMPTS = 9, 6
FIRST_WAIT, LONGEST_WAIT = 0.1, 30.0
# A first call that fails slowly is not tried again after this many seconds.
FIRST_CALL_SECONDS = 15
# A rate limit that lets nothing through for this long is a spent quota.
PATIENCE_SECONDS = 300
# This many requests out of attempts, with no reply between them, mean that the server is down.
FAILURES_IN_A_ROW = 3
COMMIT_SECONDS = 0.5
# Calls in flight are paid for, so after Ctrl-C they have this long to come back.
GRACE_SECONDS = 2.0

_RESUME = "Run the same command again to go on."


async def run_jobs(
    jobs: list[Job], writer: RunWriter, limit: float | None, on_ready: Callable[[], None]
) -> None:
    """Runs surveyed jobs, each lane at its own pace. Their `progress` says how each ended.

    The first job of every lane gets ready before anything is sent or written, so that a missing key raises
    at no cost. `on_ready` is called then, and again whenever a later job has its `facts`.
    """
    budget = Budget(limit, sum(job.spent_before for job in jobs))
    served = ServedModels([job.backend.target for job in jobs if job.progress.pending], writer)
    lanes: dict[str, list[_Sender]] = {}
    for job in jobs:
        if job.progress.pending:
            lanes.setdefault(job.lane, []).append(_Sender(job, writer, budget, served))

    everyone = [sender for senders in lanes.values() for sender in senders]

    async def run_lane(senders: list[_Sender], most_in_flight: int) -> None:
        for sender in senders:
            if sender is not senders[0] and not sender.halted:
                try:
                    await sender.start()
                except AuditError as error:
                    sender.job.progress.stopped = str(error)
                    continue
                on_ready()
                writer.commit()
            if not sender.halted:
                await sender.run(most_in_flight)
            writer.commit()  # The next in the lane may share requests with this one.
            await sender.close()

    def commit() -> None:
        writer.commit()
        if disk_is_full(writer.path, sum(wanted)):
            for sender in everyone:
                sender.stop(f"the disk that holds {writer.path} is nearly full", f"Make room. {_RESUME}")

    try:
        for senders in lanes.values():
            await senders[0].start()
        wanted = [max(sender.concurrency for sender in senders) for senders in lanes.values()]
        most = most_in_flight(wanted)
        on_ready()
        commit()
        async with asyncio.TaskGroup() as tasks:
            running = {tasks.create_task(run_lane(senders, most)) for senders in lanes.values()}
            try:
                while running:
                    _, running = await asyncio.wait(running, timeout=COMMIT_SECONDS)
                    commit()
            except asyncio.CancelledError:
                for sender in everyone:
                    sender.halt()
                deadline = time.monotonic() + GRACE_SECONDS
                while any(sender.calls_out for sender in everyone) and time.monotonic() < deadline:
                    await asyncio.sleep(0.01)
                raise
    except BaseExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None
    finally:
        for sender in everyone:
            await sender.close()


class _Sender:
    def __init__(self, job: Job, writer: RunWriter, budget: Budget, served: ServedModels) -> None:
        self.job, self._writer, self._budget, self._served = job, writer, budget, served
        self._account = Account(job, writer, budget)
        # How many `answer`s are under way whose replies would be lost if they were cut off.
        self.calls_out = 0
        self._warming = Warming()
        self._pacer = Pacer(job.rate)
        self._started = False
        # Until the model has replied once, only one batch is out.
        self._proven = False
        self._opened = asyncio.Event()
        self._stopping = asyncio.Event()
        self._last_reply = 0.0
        self._failures_in_a_row = 0
        self._attempts = 0

    @property
    def concurrency(self) -> int:
        return min(self.job.concurrency or self.job.backend.concurrency, self.job.progress.pending)

    @property
    def halted(self) -> bool:
        return self._stopping.is_set()

    async def start(self) -> None:
        backend = self.job.backend
        backend.notes = self._writer.notes(backend.target)
        self._started = True
        self.job.facts = await backend.start()

    async def close(self) -> None:
        if self._started:
            self._started = False
            await self.job.backend.close()

    async def run(self, most_in_flight: int) -> None:
        await self._run_round(most_in_flight)
        while not self.halted and self.job.next_round():
            await self._run_round(most_in_flight)

    async def _run_round(self, most_in_flight: int) -> None:
        job = self.job
        self._queue = Queue(job, self._writer)
        self._last_reply = time.monotonic()
        async with asyncio.TaskGroup() as workers:
            workers.create_task(self._work()).add_done_callback(lambda _: self._opened.set())
            await self._opened.wait()
            for _ in range(min(self.concurrency, most_in_flight) - 1):
                workers.create_task(self._work())
        if not self.halted:
            # A job before this one in the lane may have made some of the same requests.
            job.progress.stored += job.progress.left - job.progress.failed
            job.progress.pending = job.progress.replies + job.progress.failed

    async def _work(self) -> None:
        while not self.halted and (batch := await self._queue.take()):
            failures = refusals = 0
            while batch and not self.halted:
                self._attempts = attempt = self._attempts + 1
                beginnings = self.job.backend.cached_beginnings(batch[0])
                async with self._warming.turn(beginnings) if beginnings else nullcontext():
                    unsent, faults = await self._send(batch)
                again = [
                    (request, fault) for request, fault in faults if self._retries(request, fault, failures)
                ]
                if attempt == self._attempts:  # A backend that never waits must not shut out Ctrl-C.
                    await asyncio.sleep(0)
                batch = [request for request, _ in again] + unsent
                if again:
                    failed = any(fault.kind == "retry" for _, fault in again)
                    failures, refusals = failures + failed, refusals + (not failed)
                    backoff = min(FIRST_WAIT * 2 ** min(failures + refusals - 1, 10), LONGEST_WAIT)
                    asked = max(fault.wait_seconds or 0.0 for _, fault in again)
                    seconds = max(asked, backoff * random.uniform(0.75, 1))
                    self.job.progress.waits(seconds, f"to try again after {again[0][1].message}")
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._stopping.wait(), seconds)
            self._queue.done()

    async def _send(self, batch: list[Request]) -> tuple[list[Request], list[tuple[Request, Fault]]]:
        """One attempt at as much of the batch as the budget covers. Returns the rest, and the faults."""
        count = await self._account.reserve(batch)
        if not count:
            most = self.job.most_cost[batch[0].planned] + self._account.margin
            self.stop(
                f"the budget of ${self._budget.limit:g} cannot cover another call, which may cost up to "
                f"${most:.4g}; up to ${self._budget.spent:.4g} is spent",
                "Run the command again with a larger --budget to go on.",
            )
            return batch, []
        sent = batch[:count]
        self.job.progress.waits(self._pacer.pause, "for the rate limit")
        number = await self._pacer.turn(count)
        if self.halted:
            self._account.release(sent)
            return batch, []
        out = {request.id: request for request in sent}
        faults: list[tuple[Request, Fault]] = []
        live = not self.job.backend.collects_later
        self.calls_out += live
        if not live:
            self.job.progress.waits(math.inf, "for the provider to finish a batch, which can take a day")
        try:
            await self._account.sending(sent)
            async for result in self.job.backend.answer(sent):
                if (request := out.pop(result.request, None)) is None:
                    hint = "It must yield one result for each request, with `request.id` in it."
                    self.stop("the backend answered a request twice, or one that it was not sent", hint)
                    continue
                self._pacer.learn(number, result)
                if isinstance(result := checked(result), Reply):
                    result = self._served.checked(self.job.backend.target, result)
                if isinstance(result, Reply):
                    self._store(request, result)
                    continue
                self.job.progress.fault = result.message
                faults.append((request, result))
        finally:
            self.calls_out -= live
        faults += [(request, Fault(id, "final", "the backend gave no result")) for id, request in out.items()]
        if faults:
            self._account.failed(faults)
        return batch[count:], faults

    def _store(self, request: Request, reply: Reply) -> None:
        cost = self._writer.add_reply(request, reply)
        self._account.replied(request, cost)
        self._queue.replied(request, reply)
        self.job.progress.replies += 1
        self.job.progress.spent += cost or 0.0
        self._last_reply, self._failures_in_a_row, self._proven = time.monotonic(), 0, True
        self._opened.set()

    def _retries(self, request: Request, fault: Fault, failures: int) -> bool:
        """Whether to try again. If not, the fault is stored, and may stop the model."""
        silence = time.monotonic() - self._last_reply
        wait = fault.wait_seconds or 0.0
        if fault.kind == "stop":
            self.stop(fault.message, fault.hint)
        elif fault.kind == "final":
            if not self._proven and not self.job.progress.stored:
                hint = "If the fault lies in that prompt alone, run the command again: it will be asked last."
                self.stop(f"the first call failed: {fault.message}", fault.hint or hint)
        elif wait > PATIENCE_SECONDS:
            self.stop(
                f"{fault.message} (it asks for a wait of {wait / 60:.0f} minutes)", fault.hint or _RESUME
            )
        elif fault.kind == "throttled":
            if silence < PATIENCE_SECONDS:
                return True
            self.stop(f"nothing has got through for {silence / 60:.0f} minutes: {fault.message}", _RESUME)
        elif not self._proven:
            if failures + 1 < FIRST_CALL_ATTEMPTS and (silence < FIRST_CALL_SECONDS or not failures):
                return True
            self.stop(fault.message, fault.hint or _RESUME)
        elif failures + 1 < ATTEMPTS:
            return True
        else:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= FAILURES_IN_A_ROW:
                self.stop(fault.message, fault.hint or _RESUME)
        self._writer.add_fault(request, fault.message)
        self._queue.failed(request)
        return False

    def stop(self, message: str, hint: str) -> None:
        self.job.progress.stopped = self.job.progress.stopped or f"{message}\n{hint}".strip()
        self.halt()

    def halt(self) -> None:
        """Send no more. Calls in flight are paid for, so they finish and are stored."""
        self._stopping.set()
        self._pacer.release()
