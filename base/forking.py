"""Spread some long tasks over the processor's cores, with copies of this process.

A copy starts at once with all that is loaded, and needs nothing of the user's script, as a pool would.
"""

import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from typing import BinaryIO, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# Each takes memory for its share of the work, and this process must take in all their results.
_MOST_PROCESSES = 4


def map_on_cores(
    work: Callable[[Task], Result], tasks: Sequence[Task], in_copy: Callable[[], None]
) -> list[Result]:
    """The same as `list(map(work, tasks))`, for work that changes nothing. A copy calls `in_copy` first.

    What a copy fails to do is done again here, so that every error is raised here.
    """
    # Forking is safe only on Linux, and only while no other thread can hold a lock.
    if sys.platform != "linux" or threading.active_count() > 1 or len(tasks) < 2:
        return list(map(work, tasks))
    count = min(len(os.sched_getaffinity(0)), len(tasks), _MOST_PROCESSES)
    cuts = (len(tasks) * at // count for at in range(count + 1))
    own, *shares = (tasks[start:end] for start, end in pairwise(cuts))

    def pickled(share: Sequence[Task]) -> bytes:
        in_copy()
        return pickle.dumps(list(map(work, share)), pickle.HIGHEST_PROTOCOL)

    with ExitStack() as stack:
        pipes = [stack.enter_context(_copy(lambda share=share: pickled(share))) for share in shares]
        results = list(map(work, own))
        for share, pipe in zip(shares, pipes, strict=True):
            try:
                results += pickle.load(pipe)
            except (EOFError, pickle.UnpicklingError):
                results += map(work, share)
        return results


@contextmanager
def _copy(make: Callable[[], bytes]) -> Generator[BinaryIO]:
    """Yields a pipe with what a copy of this process makes. It is empty or cut short if that fails."""
    reading, writing = os.pipe()
    process = None
    with suppress(OSError):
        process = os.fork()
    if process == 0:
        try:
            gc.freeze()  # The original's garbage is not the copy's to close or flush.
            os.close(reading)
            with os.fdopen(writing, "wb") as pipe:
                pipe.write(make())
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            yield pipe
    finally:
        if process:
            with suppress(OSError):
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)
