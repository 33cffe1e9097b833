"""The life cycle of a run: it is open until it is over, and then the next run takes its name.

An open run is resumed, whatever stopped it. Only a gate's run is ever over by itself, because a gate is about
the model today: once the verdict is given on all that the run was asked, or after it has been idle.
"""

import time
from collections.abc import Collection
from contextlib import AbstractContextManager, closing, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ...base.errors import UsageError
from .database import decoding, explained, open_database, shown_models
from .format.models import ModelRecord
from .format.tables import UNACCOUNTED, WRITING

HOUR, WEEK = 3_600, 7 * 86_400

# The items that `--only` selects. None stands for the whole spec.
Items = Collection[str] | None


def covers(asked: Items, other: Items) -> bool:
    return asked is None or (other is not None and set(other) <= set(asked))


def together(one: Items, other: Items) -> list[str] | None:
    return None if one is None or other is None else sorted({*one, *other})


class LastRun(NamedTuple):
    """What a run file holds before an execution."""

    path: Path
    gave_verdict: bool
    # Since its last reply. A run that awaits a batch is not idle.
    idle_seconds: float

    def decided(self) -> list[ModelRecord]:
        """The models, with their items and shards, that the last command gave its verdict on."""
        if not self.gave_verdict:
            return []
        with explained(self.path), decoding(self.path), closing(open_database(self.path)) as database:
            return [record for record in shown_models(database) if record.target]

    def is_over(self, models: Collection[str], only: Items, shard: tuple[int, int]) -> bool:
        """A command that asks for more items or shards than the verdict covered goes on with the run."""
        covered = {one.name: covers(one.only, only) and _has_shard(one, *shard) for one in self.decided()}
        return any(covered.values()) and all(covered.get(name, True) for name in models)


def _has_shard(record: ModelRecord, number: int, total: int) -> bool:
    whole = len(record.shards) == record.shard_count
    return whole or (total == record.shard_count and number in record.shards)


def last_run(path: Path, audit: str) -> LastRun | None:
    """Raises if the file is not a run of this audit."""
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return None
    with explained(path), closing(open_database(path, create=path.is_file())) as database:
        plan = database.execute("SELECT name FROM plans ORDER BY id DESC").fetchone()
        execution = database.execute("SELECT complete FROM executions ORDER BY id DESC").fetchone()
        replied = database.execute("SELECT time FROM replies ORDER BY rowid DESC").fetchone()
        awaited = database.execute(
            "SELECT 1 FROM notes WHERE name NOT IN (?, ?)", (UNACCOUNTED, WRITING)
        ).fetchone()
    if not plan and not replied:
        return None
    if plan and plan[0] != audit:
        raise UsageError(f"{path} holds a run of `{plan[0]}`, not of `{audit}`", "Name another file with -o.")
    idle = time.time() - replied[0] if replied and not awaited else 0
    return LastRun(path, execution == (1,), idle)


def lock(path: Path) -> AbstractContextManager[object]:
    try:
        return FileLock(f"{path.resolve()}.lock").acquire(blocking=False)
    except Timeout:
        hint = "Wait for it to end, or name another file with -o."
        raise UsageError(f"another process is writing to {path}", hint) from None
    except OSError as error:
        raise UsageError(f"cannot write to {path}: {error.strerror}", "Name another file with -o.") from None


def move_aside(path: Path) -> Path:
    """From NAME.run to NAME.1.run and so on, so that the name which scripts know always holds the newest."""
    names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in count(1))
    try:
        return path.rename(next(name for name in names if not name.exists()))
    except OSError as error:
        raise UsageError(
            f"cannot move {path} aside: {error.strerror}", "Name another file with -o."
        ) from None


def remove_cache(run: Path) -> None:
    """Before a run is changed or moved aside. Its cache would never be used again, and holds its replies."""
    with suppress(OSError):
        with (path := cache_of(run)).open("rb") as file:
            is_cache = b"key.npy" in file.read(64)  # Its first entry, which even one that is cut short has.
        if is_cache:
            path.unlink()


def cache_of(run: Path) -> Path:
    return Path(f"{run.resolve()}.cache")
