"""One HTTP call for each request."""

import time
from collections.abc import AsyncIterator, Sequence
from typing import Any

from ...compiler.requests import Request
from ..profiles import Profile
from ..replies import Fault, Reply
from .base import RemoteBackend, to_json
from .ledger import Ledger
from .limits import read_limits, read_wait
from .wire import Failure


class LiveBackend(RemoteBackend):
    batch_size = 1

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.concurrency = profile.concurrency or self.model.provider.concurrency
        self._url = self.model.url()

    async def start(self) -> dict[str, Any]:
        self._in_batches = Ledger(self.notes).requests()
        return await super().start()

    async def answer(self, requests: Sequence[Request]) -> AsyncIterator[Reply | Fault]:
        for request in requests:
            yield await self._call(request)

    async def _call(self, request: Request) -> Reply | Fault:
        limits = wait = None
        try:
            if request.id in self._in_batches:
                raise Failure(
                    "stop", "a batch that is paid for holds these calls", "Add --batch to collect it."
                )
            content = to_json(self.encode(request)).encode()
            began = time.perf_counter()
            status, headers, raw = await self.http.post(self._url, content)
            seconds = time.perf_counter() - began
            limits, wait = read_limits(headers), read_wait(headers)
            return self.result(request, status, raw, seconds, limits, headers.get("x-should-retry"))
        except Failure as failure:
            if wait is not None:
                failure.wait_seconds = wait
            return self.fault(request, failure, limits)
