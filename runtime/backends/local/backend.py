"""Run an engine on a thread of its own, so that progress, commits and Ctrl-C go on beside it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from ....compiler.model.requests import Request
from ...replies import Fault, Reply
from ..backend import Backend
from ..profiles import Profile
from .source import Source

if TYPE_CHECKING:
    from .engine import Engine

T = TypeVar("T")


class InProcess(Backend):
    # Prefixes are shared within a batch. Replies come as they are ready, so a large one delays nothing.
    batch_size = 8192
    concurrency = 1

    def __init__(self, profile: Profile, source: Source) -> None:
        self.target = source.target(profile)
        self._source = source
        self._engine: Engine | None = None
        self._thread = ThreadPoolExecutor(1, "engine")

    async def start(self) -> dict[str, Any]:
        self._engine = await self._call(self._source.load)
        return self._engine.facts

    async def answer(self, requests: Sequence[Request]) -> AsyncIterator[Reply | Fault]:
        assert self._engine is not None, "start() comes first"
        steps = self._engine.answer(requests)
        while (results := await self._call(lambda: next(steps, None))) is not None:
            for result in results:
                yield result

    async def close(self) -> None:
        if engine := self._engine:
            self._engine = None
            await self._call(engine.close)

    async def _call(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)
