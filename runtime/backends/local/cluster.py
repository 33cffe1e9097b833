"""Run copies of a local engine in Ray actors.

Requests are sorted by their messages and dealt out in chunks, so that prompts which share a prefix meet in
one tree. A chunk whose worker is lost goes to the next free one, and the worker is replaced.
"""

import asyncio
import importlib
import logging
import math
import os
import socket
from collections.abc import AsyncIterator, Sequence
from itertools import chain, groupby
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from ....base.errors import AuditError, UsageError
from ....base.extras import require
from ....compiler.model.requests import Request
from ...replies import Fault, Reply
from ..backend import Backend
from ..profiles import Profile
from .source import Source

# Distinct prompts in a chunk, at most: all that a lost worker loses.
CHUNK_PROMPTS = 1024
# Chunks for each replica, at least, so that none waits long for the slowest.
CHUNKS_PER_REPLICA = 4
ATTEMPTS = 3
# Ray reads these when it is imported.
_PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0"}
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


class Worker:
    def __init__(self, source: Source) -> None:
        self._source = source

    def load(self) -> dict[str, Any] | AuditError:
        """An error is returned, since Ray would wrap a raised one in its traceback."""
        try:
            self._engine = self._source.load()
        except AuditError as error:
            return error
        return self._engine.facts

    def answer(self, requests: Sequence[Request]) -> list[Reply | Fault]:
        return list(chain.from_iterable(self._engine.answer(requests)))


class OnRay(Backend):
    # The next batch's chunks queue while the last of this one finish.
    concurrency = 2

    def __init__(self, profile: Profile, source: Source) -> None:
        self.target = source.target(profile)
        self.batch_size = 4096 * profile.replicas
        self._source = source
        self._address = profile.ray or "local"
        self._replicas = profile.replicas
        self._ray: Any = None
        self._joined = False
        self._actors: list[Any] = []
        # Each with the result of its loading, which may be still to come.
        self._idle: asyncio.Queue[tuple[Any, asyncio.Future[Any]]] = asyncio.Queue()

    async def start(self) -> dict[str, Any]:
        self._ray = import_ray(self._address)
        try:
            if not self._ray.is_initialized():  # A program that has joined a cluster keeps it.
                self._joined = True
                join_cluster(self._ray, self._address)
            nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
            self._needs = share(nodes, self._replicas, self._source.settings.gpus)
            loaded = await asyncio.gather(*(self._hire() for _ in range(self._replicas)))
            for result in loaded:
                if isinstance(result, Exception):
                    raise _not_loaded(result)
        except BaseException:
            await self.close()
            raise
        devices = ", ".join(sorted({facts["device"] for facts in loaded}))
        return {**loaded[0], "device": devices, "ray": self._ray.__version__, "replicas": self._replicas}

    async def answer(self, requests: Sequence[Request]) -> AsyncIterator[Reply | Fault]:
        tasks = [asyncio.ensure_future(self._answer(chunk)) for chunk in chunks(requests, self._replicas)]
        try:
            for task in asyncio.as_completed(tasks):
                for result in await task:
                    yield result
        finally:
            for task in tasks:
                task.cancel()

    async def close(self) -> None:
        while self._actors:
            self._ray.kill(self._actors.pop())
        if self._joined:
            self._joined = False
            self._ray.shutdown()

    async def _answer(self, chunk: list[Request]) -> Sequence[Reply | Fault]:
        reason = ""
        for _ in range(ATTEMPTS):
            actor, loaded = await self._idle.get()
            try:
                if isinstance(problem := loaded.result(), Exception):
                    error = _not_loaded(problem)
                    return [Fault(request.id, "stop", error.message, error.hint) for request in chunk]
                return await actor.answer.remote(chunk)
            except self._ray.exceptions.RayError as lost:
                reason = _reason(lost)
                self._ray.kill(actor)
                self._actors.remove(actor)
                self._hire()
            finally:
                if actor in self._actors:
                    self._idle.put_nowait((actor, loaded))
        message = f"{ATTEMPTS} Ray workers in turn were lost on the chunk that holds this request: {reason}"
        return [Fault(request.id, "final", message, "They may be short of memory.") for request in chunk]

    def _hire(self) -> asyncio.Future[Any]:
        """Start a worker, which is given work only once it has loaded: its machine may never come back."""
        actor = self._ray.remote(Worker).options(**self._needs).remote(self._source)
        self._actors.append(actor)

        async def load() -> Any:
            try:
                return await actor.load.remote()
            except self._ray.exceptions.RayError as error:
                return error

        loaded = asyncio.ensure_future(load())
        loaded.add_done_callback(lambda _: self._idle.put_nowait((actor, loaded)))
        return loaded


def share(nodes: Sequence[dict[str, float]], replicas: int, gpus: int) -> dict[str, int]:
    """What each replica takes of the nodes' resources. Ray would wait for ever for more than there is."""

    def room(kind: str, each: int) -> int:
        return sum(int(node.get(kind, 0)) // each for node in nodes)

    if gpus and room("GPU", 1):
        kind, each, needs = "GPU", gpus, {"num_gpus": gpus, "num_cpus": 1}
    else:
        # As many as can be had, since Ray gives a worker a thread for each.
        kind, each = "CPU", next((n for n in range(room("CPU", 1), 0, -1) if room("CPU", n) >= replicas), 1)
        needs = {"num_cpus": each}
    if room(kind, each) < replicas:
        raise UsageError(
            f"the Ray cluster has room for {room(kind, each)} replicas of {each} {kind}, not {replicas}",
            "Lower --replicas, or add machines before the run.",
        )
    return needs


def chunks(requests: Sequence[Request], replicas: int) -> list[list[Request]]:
    """Neighbours in the order of their messages. A prompt's repeats and samples are never parted."""
    ordered = sorted(requests, key=lambda request: (request.query.messages, request.key))
    prompts = [list(same) for _, same in groupby(ordered, lambda request: request.key)]
    size = min(math.ceil(len(prompts) / (CHUNKS_PER_REPLICA * replicas)) or 1, CHUNK_PROMPTS)
    return [
        list(chain.from_iterable(prompts[start : start + size])) for start in range(0, len(prompts), size)
    ]


def import_ray(address: str) -> Any:
    require("--ray", "ray", "ray")
    os.environ.update(_PRIVATE | _LOOPBACK if address == "local" else _PRIVATE)
    return importlib.import_module("ray")


def join_cluster(ray: Any, address: str) -> None:
    # Workers' output would land among the results on standard output.
    options = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == "local":
            # Even with the dashboard and usage statistics off, Ray starts the dashboard's process, which
            # queries the clouds' metadata addresses. No setting prevents that.
            no_dashboard = mock.patch("ray._private.services.start_api_server", return_value=("", None))
            # A program that imported Ray before us has missed the variable that keeps it on loopback.
            with no_dashboard, mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
                ray.init("local", include_dashboard=False, **options)
        else:
            if address != "auto":
                # Ray would try for many minutes.
                parts = urlsplit(f"//{address.removeprefix('ray://')}")
                if not (parts.hostname and parts.port):
                    raise ValueError("that is no HOST:PORT")
                socket.create_connection((parts.hostname, parts.port), timeout=10).close()
            ray.init(address, **options)
    except (OSError, ValueError, RuntimeError) as error:
        reason = str(error).strip().partition("\n")[0]
        hint = "Give the head node's HOST:PORT, or `local` to start a cluster on this machine."
        raise UsageError(f"the Ray cluster at {address} cannot be reached: {reason}", hint) from None


def _not_loaded(error: Exception) -> AuditError:
    if isinstance(error, AuditError):
        return error
    hint = "Every machine needs the same auditlang with its extras, and memory for the model."
    return UsageError(f"a Ray worker could not load the model: {_reason(error)}", hint)


def _reason(error: Exception) -> str:
    """The last line of the worker's traceback."""
    return str(error).strip().rpartition("\n")[2]
