"""Calls through a vendor's batch API, never paid for twice.

A batch enters the ledger before it is submitted, and leaves only once its replies are stored. One whose
submission was cut short is looked for in the account's list of batches before anything is sent again.
"""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

from ....base.errors import UsageError
from ....compiler.model.requests import Request
from ...replies import Fault, Reply
from ..profiles import Profile
from .base import RemoteBackend
from .batch_apis import APIS, Client, Line
from .ledger import Entry, Ledger
from .provider import Json
from .shapes import Misshapen, count, need, objects, required
from .wire import Bug, Failure, to_json

T = TypeVar("T")

# Half of what the vendors allow.
MAX_BATCH_BYTES = 100_000_000
FIRST_WAIT, LONGEST_WAIT = 0.1, 60.0
# Reading a batch is tried this often, which takes about five minutes, before it is left to a later run.
READ_ATTEMPTS = 15
# How far the vendor's clock, time zone mistakes included, may be behind this machine's.
CLOCK_SLACK = 86_400


class BatchBackend(RemoteBackend):
    batch_size = 50_000
    concurrency = 4
    collects_later = True

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        if not self.model.provider.batches:
            hint = "Only openai: and anthropic: have one, for most models. Run this one without --batch."
            raise UsageError(f"{profile.name} has no batch API", hint)
        self._api = APIS[self.model.provider.wire]
        self._reached = False

    async def start(self) -> dict[str, Any]:
        facts = await super().start()
        self._client = Client(self.http, self.model)
        self._ledger = Ledger(self.notes)
        return facts

    async def answer(self, requests: Sequence[Request]) -> AsyncIterator[Reply | Fault]:
        waiting = {request.id: request for request in requests}
        submitted = self._ledger.requests()
        faults: list[Fault] = []
        try:
            fresh = [request for request in requests if request.id not in submitted]
            for tag, lines in self._pack(fresh, faults):
                await self._submit(tag, lines)
            for entry in list(self._ledger.entries):
                if mine := [waiting[request] for request in entry.requests if request in waiting]:
                    async for reply in self._collect(entry, mine, faults):
                        del waiting[reply.request]
                        yield reply
        except Failure as failure:
            # A batch that was paid for is still in the ledger, and is charged when it is collected.
            failure.billable = False
            failed = {fault.request for fault in faults}
            faults += [
                self.fault(request, failure) for request in waiting.values() if request.id not in failed
            ]
        # Last, because nothing after a fault that stops the run would be kept.
        for fault in faults:
            yield fault

    def _pack(self, requests: list[Request], faults: list[Fault]) -> Iterator[tuple[str, dict[str, str]]]:
        """Batches of lines by request id, each with its tag."""
        tag, size = secrets.token_hex(6), 0
        lines: dict[str, str] = {}
        for request in requests:
            try:
                lines[request.id] = self._api.line(f"{tag}-{request.id}", self.encode(request))
            except Failure as failure:
                faults.append(self.fault(request, failure))
                continue
            size += len(lines[request.id])
            if size > MAX_BATCH_BYTES:
                yield tag, lines
                tag, size, lines = secrets.token_hex(6), 0, {}
        if lines:
            yield tag, lines

    async def _submit(self, tag: str, lines: dict[str, str]) -> None:
        content = await self._patiently(lambda: self._api.stage(self._client, tag, list(lines.values())))
        entry = Entry(tag, time.time(), len(lines), list(lines))
        self._ledger.save(entry)
        try:
            batch = await self._client.post(self._api.path, content)
        except Failure as failure:
            # After a broken connection, a server's error or an unreadable reply it may exist all the same.
            if failure.kind not in ("retry", "unreachable") and not failure.billable:
                self._ledger.release(entry, lines)
            raise
        self._reached = True
        entry.id = batch["id"] if isinstance(batch.get("id"), str) else None
        self._ledger.save(entry)

    async def _collect(
        self, entry: Entry, requests: list[Request], faults: list[Fault]
    ) -> AsyncIterator[Reply]:
        results, refusal = await self._results(entry)
        failures: list[tuple[Request, Failure]] = []
        for request in requests:
            try:
                line = results.get(f"{entry.tag}-{request.id}")
                if line is None:
                    raise refusal or Failure("retry", "the batch ended without making this call")
                yield self.result(request, line.status, to_json(line.body))
            except Bug:
                raise  # The batch stays in the ledger, so that a fixed auditlang collects it for free.
            except Failure as failure:
                failures.append((request, failure))
        self._ledger.release(entry, {request.id for request in requests})
        faults += [self.fault(request, failure) for request, failure in failures]

    async def _results(self, entry: Entry) -> tuple[dict[str, Line | None], Failure | None]:
        """Wait for a batch and read it. The results are empty if the batch never arrived."""

        async def read(batch: Json) -> tuple[dict[str, Line | None], Failure | None]:
            results = await self._api.results(self._client, batch)
            # A download can end early with no sign of it, and what it lacks would be paid for again.
            found = sum(line is not None and line.status == 200 for line in results.values())
            if found < (made := count(batch, "request_counts", self._api.succeeded)):
                raise Failure("retry", f"the batch has {made:,} replies, and its results gave {found:,}")
            return results, self._api.refusal(batch)

        for batch_id in [entry.id] if entry.id else await self._patiently(lambda: self._candidates(entry)):
            results, refusal = await self._patiently(partial(read, await self._ended(batch_id)))
            if refusal or any(custom_id.startswith(entry.tag) for custom_id in results):
                return results, refusal
        return {}, None

    async def _candidates(self, entry: Entry) -> list[str]:
        """The likeliest first. Listings begin with the newest batch."""
        known = {other.id for other in self._ledger.entries}
        found: list[Json] = []
        cursor: dict[str, str] = {}
        while True:
            page = await self._client.get(self._api.path, limit="100", **cursor)
            listed = objects(need(list, page, "data"))
            recent = [b for b in listed if self._api.created_at(b) > entry.submitted_at - CLOCK_SLACK]
            found += [b for b in recent if need(str, b, "id") not in known and self._api.could_be(b, entry)]
            if not required(page, "has_more") or not recent:
                found.sort(key=lambda batch: abs(self._api.created_at(batch) - entry.submitted_at))
                return [batch["id"] for batch in found]
            cursor = {self._api.cursor: need(str, listed[-1], "id")}

    async def _ended(self, batch_id: str) -> Json:
        async def poll() -> Json | None:
            batch = await self._client.get(f"{self._api.path}/{quote(batch_id, safe='')}")
            self._reached = True
            return batch if self._api.has_ended(batch) else None

        waits = _waits()
        try:
            while (batch := await self._patiently(poll)) is None:
                await asyncio.sleep(next(waits))
        except Bug:
            raise
        except Failure as failure:
            failure.hint = (
                f"The batch {batch_id} is not collected yet: run the same command again, with a key of the "
                "same account. If the batch is gone for good, start over with --fresh."
            )
            raise
        return batch

    async def _patiently(self, action: Callable[[], Awaitable[T]]) -> T:
        """For what is free to repeat. A day of polling will meet a few outages."""
        waits, problem = _waits(), ""
        for _ in range(READ_ATTEMPTS):
            try:
                result = await action()
            except Misshapen:
                problem = "the batch API's reply is not in its documented shape"
            except Failure as failure:
                if failure.kind not in ("retry", "throttled", "unreachable" if self._reached else None):
                    raise
                problem = failure.message
            except Exception as error:
                raise Bug(error) from error
            else:
                return result
            await asyncio.sleep(next(waits))
        raise Failure("stop", problem, "Run the same command again to resume.")


def _waits() -> Iterator[float]:
    wait = FIRST_WAIT
    while True:
        yield wait
        wait = min(2 * wait, LONGEST_WAIT)
