"""The only writer of a run file. Replies are added and never changed; a lock keeps out a second writer."""

import math
import sqlite3
import time
from collections.abc import Callable, Generator, Iterable, MutableMapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ...base.errors import AuditError
from ...compiler.model.requests import Request, Target
from ..replies import Reply
from .codes import Coding, write_codings
from .database import check_whole, decoding, explained, migrate, open_database
from .format.models import stored_identity
from .format.replies import COST, decode_reply, encode_reply, has_additions, plausible
from .format.tables import REPLY_COLUMNS, UNACCOUNTED, WRITING, storable, to_json
from .lifecycle import LastRun, last_run, lock, move_aside, remove_cache
from .notes import Notes
from .plan_writer import PlanWriter
from .second_readings import SecondReading, read_second_readings, write_second_readings
from .spool import Spool

_MOST_UNCOMMITTED = 2_000
_INSERT_REPLY = f"INSERT OR IGNORE INTO replies VALUES ({', '.join('?' * len(REPLY_COLUMNS))})"
# Money is added up in whole parts of a dollar, so that taking back a reservation leaves exactly nothing.
_PARTS = 1e9


@contextmanager
def write_run(
    path: Path, audit: str, replaces: Callable[[LastRun], bool] = lambda _: False
) -> Generator["RunWriter"]:
    """Opens or makes the run file of the named audit. Leaving without an error commits.

    If a new run `replaces` the last one, that moves aside. If nothing gets written, it is put back.
    """
    path = path.resolve() if path.is_symlink() else path
    last_run(path, audit)  # Leave no lock beside a file that is not ours.
    with lock(path), explained(path):
        if last_run(path, audit):
            _recover(path)
        last = last_run(path, audit)
        remove_cache(path)
        earlier = move_aside(path) if last and replaces(last) else None
        try:
            with closing(open_database(path, create=True)) as database, closing(Spool(path)) as spool:
                spool.clear()
                with RunWriter(path, database, spool, earlier).writing() as writer:
                    yield writer
        finally:
            with suppress(AuditError, OSError):
                if not last_run(path, audit):
                    path.unlink()
                    if earlier:
                        earlier.rename(path)


def _recover(path: Path) -> None:
    """Take in what a crash has left beside the file."""
    with closing(open_database(path)) as database, closing(Spool(path)) as spool:
        check_whole(path, database, spool.path)
        if spool.path.exists():
            spool.read()
            RunWriter(path, database, spool).finish()


class RunWriter:
    """Replies and unaccounted costs are safe from a crash once added. All else waits for `commit`."""

    def __init__(
        self, path: Path, database: sqlite3.Connection, spool: Spool, earlier: Path | None = None
    ) -> None:
        self.path = path
        # Where the run that this one replaces has gone.
        self.earlier = earlier
        self.database = database
        self.plan = PlanWriter(path, database, lambda: self._mark("plan"))
        self._spool = spool
        self._faults: list[tuple[object, ...]] = []
        self._changing_plan = False
        # The key, repeat and sample of each reply that another run has paid for.
        self._reused: set[tuple[str, int, int]] = set()
        rows = database.execute("SELECT identity, value FROM notes WHERE name = ?", (UNACCOUNTED,))
        with decoding(path):
            self._unaccounted = {key: round(float(dollars) * _PARTS) for key, dollars in rows}

    @contextmanager
    def writing(self) -> Generator["RunWriter"]:
        """The file says that it is being written until it is whole without the files beside it."""
        try:
            self._mark("replies")
            yield self
        except BaseException:
            with suppress(AuditError, OSError, sqlite3.Error):
                self.database.rollback()
                self.finish()
            raise
        self.finish()

    def finish(self) -> None:
        self.commit()
        with self.database:
            self.database.execute("DELETE FROM notes WHERE identity = '' AND name = ?", (WRITING,))
        self._spool.remove()

    def _mark(self, changing: str) -> None:
        with self.database:
            self.database.execute("INSERT OR REPLACE INTO notes VALUES ('', ?, ?)", (WRITING, changing))
        self._changing_plan = changing == "plan"

    def stored(self, key: str) -> dict[tuple[int, int], float | None]:
        """The cost of each stored reply to a query, by repeat and sample."""
        rows = self.database.execute("SELECT repeat, sample, cost FROM replies WHERE key = ?", (key,))
        if reused := self._reused:
            rows = ((*request, 0.0 if (key, *request) in reused else cost) for *request, cost in rows)
        return {(repeat, sample): cost for repeat, sample, cost in rows}

    def served_models(self, keys: Iterable[str]) -> set[str]:
        """The models that the stored replies to these queries say they came from."""
        query = "SELECT DISTINCT served_model FROM replies WHERE key IN (SELECT value FROM json_each(?))"
        return {name for (name,) in self.database.execute(query, (to_json(list(keys)),)) if name}

    def newest_row(self) -> int:
        return self.database.execute("SELECT max(rowid) FROM replies").fetchone()[0] or 0

    def replies(self, key: str, newest: float = math.inf) -> dict[tuple[int, int], Reply]:
        """The committed replies to a query, by repeat and sample, with all that reading them needs."""
        query = "SELECT repeat, sample, status, text, scores FROM replies WHERE key = ? AND rowid <= ?"
        return {row[:2]: decode_reply(*row[2:]) for row in self.database.execute(query, (key, newest))}

    def second_readings(self, keys: list[str]) -> list[tuple[int, SecondReading]]:
        return read_second_readings(self.database, keys)

    def add_second_readings(self, readings: Iterable[SecondReading]) -> None:
        write_second_readings(self.database, list(readings))

    def change_codings(self, add: Iterable[Coding], drop: Iterable[Coding] = ()) -> None:
        write_codings(self.database, add, drop)

    def failures(self) -> dict[str, float]:
        """When each query that has failed last did."""
        return dict(self.database.execute("SELECT key, max(time) FROM faults GROUP BY key"))

    def unaccounted(self, key: str) -> float:
        """The most that a query's calls without a reply may have been billed, in US dollars."""
        return self._unaccounted.get(key, 0) / _PARTS

    def add_unaccounted(self, key: str, dollars: float) -> None:
        """The same amount, negative, takes it back."""
        parts = self._unaccounted.pop(key, 0) + int(math.copysign(math.ceil(abs(dollars) * _PARTS), dollars))
        if parts:
            self._unaccounted[key] = parts
        self._spool.set_unaccounted(key, parts / _PARTS)

    def sync(self) -> None:
        self._spool.sync()

    def add_reply(self, request: Request, reply: Reply) -> float | None:
        """Returns its cost, as stored."""
        row = plausible(encode_reply(request, reply, time.time()))
        self._spool.append(row)
        if len(self._spool.rows) >= _MOST_UNCOMMITTED:
            self.commit()
        return row[COST]

    def add_reused(self, rows: Sequence[Sequence[Any]]) -> set[tuple[str, int, int]]:
        """Another run's rows of `replies`. Returns the requests that now have that very reply."""
        self.database.executemany(_INSERT_REPLY, rows)
        if any(map(has_additions, rows)):
            migrate(self.database, 2)
        query = "SELECT key, repeat, sample FROM replies WHERE (key, repeat, sample, time) = (?, ?, ?, ?)"
        at = REPLY_COLUMNS.index("time")
        taken = {found for row in rows for found in self.database.execute(query, (*row[:3], row[at]))}
        self._reused |= taken
        return taken

    def add_fault(self, request: Request, message: str) -> None:
        self._faults.append((request.planned, request.repeat, request.sample, time.time(), storable(message)))

    def commit(self) -> None:
        replies, costs, faults, self._faults = self._spool.rows, self._spool.unaccounted, self._faults, []
        with explained(self.path):
            with self.database:
                run = self.database.executemany
                run(_INSERT_REPLY, replies)
                if any(map(has_additions, replies)):
                    migrate(self.database, 2)
                run("INSERT OR REPLACE INTO faults VALUES (?, ?, ?, ?, ?)", faults)
                run(
                    "DELETE FROM notes WHERE identity = ? AND name = ?", ((key, UNACCOUNTED) for key in costs)
                )
                left = ((key, UNACCOUNTED, dollars) for key, dollars in costs.items() if dollars)
                run("INSERT INTO notes VALUES (?, ?, ?)", left)
            if self._changing_plan:
                self._mark("replies")
        if replies or costs:
            self._spool.clear()

    def notes(self, target: Target) -> MutableMapping[str, str]:
        return Notes(self.path, self.database, stored_identity(target), self.commit)
