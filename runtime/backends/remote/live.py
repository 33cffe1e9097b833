"""One HTTP call for each request."""

import re
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any

from ....compiler.model.requests import Request
from ...replies import Fault, Reply
from ..profiles import Profile
from .base import RemoteBackend
from .ledger import Ledger
from .limits import read_limits, read_wait
from .provider import Json
from .wire import Failure, to_json


class LiveBackend(RemoteBackend):
    batch_size = 1

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.concurrency = profile.concurrency or self.model.provider.concurrency
        self._url = self.model.url()
        # Optional fields that this server has rejected.
        self._left_out: set[str] = set()

    async def start(self) -> dict[str, Any]:
        self._in_batches = Ledger(self.notes).requests()
        return await super().start()

    async def answer(self, requests: Sequence[Request]) -> AsyncIterator[Reply | Fault]:
        for request in requests:
            try:
                if request.id in self._in_batches:
                    hint = "Add --batch to collect it."
                    raise Failure("stop", "these calls are in a batch that may be paid for already", hint)
                result = await self.reply(request)
            except Failure as failure:
                result = self.fault(request, failure)
            yield result

    async def reply(self, request: Request) -> Reply:
        """Raises Failure."""
        body = self.encode(request)
        for name in self._left_out:
            body.pop(name, None)
        try:
            return await self._exchange(request, body)
        except Failure as failure:
            rejected = {
                name
                for name, words in self.model.provider.optional.items()
                if name in body and name not in self.profile.settings and re.search(words, failure.message)
            }
            if failure.kind != "rejected" or not rejected:
                raise
        self._left_out |= rejected
        return await self.reply(request)

    async def _exchange(self, request: Request, body: Json) -> Reply:
        content = to_json(body).encode()
        began = time.perf_counter()
        status, headers, raw = await self.http.post(self._url, content)
        seconds, limits = time.perf_counter() - began, read_limits(headers)
        try:
            return self.result(request, status, raw, seconds, limits, headers.get("x-should-retry"))
        except Failure as failure:
            failure.limits = limits
            failure.wait_seconds = read_wait(headers) or failure.wait_seconds
            raise
