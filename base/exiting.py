"""End a command's process without taking Python's objects apart, which is a tenth of a short run."""

import atexit
import os
import sys
from collections.abc import Callable
from contextlib import suppress

_status: list[int] = []


def run_and_exit(command: Callable[[], object]) -> None:
    """Threads are joined and exit handlers run as ever. Only destructors are skipped."""
    atexit.register(_leave)  # The first to be registered runs last.
    try:
        command()
    except SystemExit as end:
        if isinstance(end.code, int):
            _status.append(end.code)
        raise


def keep_destructors() -> None:
    """Call it before running others' code, which may leave a file to be closed by its destructor."""
    atexit.unregister(_leave)


def _leave() -> None:
    if _status:
        with suppress(OSError, ValueError):  # Python's own exit reports what cannot be written.
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(*_status)
