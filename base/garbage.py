"""A run is millions of small objects with few cycles, and Python's default threshold rescans them all."""

import gc
from collections.abc import Generator
from contextlib import contextmanager


@contextmanager
def seldom_collecting() -> Generator[None]:
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)
