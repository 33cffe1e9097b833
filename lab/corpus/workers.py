"""Count parts on every core, or on a Ray cluster. Only a few results ever wait to be taken."""

import functools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from ...base.errors import AuditError
from .counting import Counts, Task, count_parts
from .files import Part, open_parquet

# Enough that sending a task costs little beside doing it.
_MOST_PARTS_A_TASK = 8
_DIED = "A worker may be short of memory. Try fewer with --workers."

Submit = Callable[[Sequence[Part]], Future[list[Counts] | AuditError]]


def count_all(task: Task, parts: Sequence[Part], workers: int | None, ray: str | None) -> Iterator[Counts]:
    """In the parts' order, so that the number of workers changes nothing."""
    try:
        with _on_ray(task, ray, workers) if ray else _on_cores(task, workers, len(parts)) as (submit, width):
            size = max(1, min(_MOST_PARTS_A_TASK, len(parts) // (8 * width)))
            waiting: deque[Future[list[Counts] | AuditError]] = deque()
            for start in range(0, len(parts), size):
                waiting.append(submit(parts[start : start + size]))
                while waiting and (len(waiting) >= 4 * width or start + size >= len(parts)):
                    if isinstance(result := waiting.popleft().result(), AuditError):
                        raise result
                    yield from result
    except BrokenExecutor:
        raise AuditError("a worker process died", _DIED) from None
    finally:
        open_parquet.cache_clear()


@contextmanager
def _on_cores(task: Task, workers: int | None, parts: int) -> Generator[tuple[Submit, int]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    width = max(1, min(workers or cores, parts))
    pool = ProcessPoolExecutor(width, initializer=_remember, initargs=(task,))
    try:
        yield functools.partial(pool.submit, _count), width
    finally:
        pool.shutdown(cancel_futures=True)


# A worker's task. Signals are prepared once for each object, so it must not be sent anew with every part.
_task: Task


def _remember(task: Task) -> None:
    global _task
    _task = task


def _count(parts: Sequence[Part]) -> list[Counts] | AuditError:
    return count_parts(_task, parts)


@contextmanager
def _on_ray(task: Task, address: str, workers: int | None) -> Generator[tuple[Submit, int]]:
    from ...runtime.backends.local.cluster import import_ray, join_cluster

    ray = import_ray(address)
    with ExitStack() as leaving:
        if not ray.is_initialized():  # A program that has joined a cluster keeps it.
            leaving.callback(ray.shutdown)
            join_cluster(ray, address)
        shared: Any = ray.put(task)
        remote = ray.remote(count_parts)
        try:
            width = workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
            yield (lambda parts: remote.remote(shared, parts).future()), width
        except ray.exceptions.RayError as error:
            reason = str(error).strip().rpartition("\n")[2]
            hint = "Every machine needs the same auditlang, with the `lab` extra."
            raise AuditError(f"a Ray worker failed: {reason}", hint) from None
