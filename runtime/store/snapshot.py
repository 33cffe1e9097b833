"""One view of a run file that may be growing."""

import json
import os
import sqlite3
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import UsageError
from ...compiler.model.plan import Plan
from .codes import read_codings
from .database import check_whole, decoding, explained, open_database, shown_models
from .format.plans import decode_plan
from .format.tables import REPLY_COLUMNS
from .second_readings import SecondReading, read_second_readings
from .spool import Spool

_ROWS_AT_ONCE = 4_000
_TEXTS = ("status", "text", "scores", "served_model", "fingerprint")
# A reply without its raw body. A number that is NULL becomes NaN.
_REPLY = np.dtype(
    [(name, int) for name in REPLY_COLUMNS[:3]]
    + [(name, object if name in _TEXTS else float) for name in REPLY_COLUMNS[3:-1]]
)


@contextmanager
def open_snapshot(path: Path, name: str = "", needs_plan: bool = True) -> Generator["Snapshot"]:
    """A new file has replies before it has a plan, where they were reused."""
    with explained(path), decoding(path), closing(open_database(path)) as database:
        yield Snapshot(path, name, database, needs_plan)


class Snapshot:
    """It reads as it is asked, so use it only while it is open."""

    def __init__(self, path: Path, name: str, database: sqlite3.Connection, needs_plan: bool) -> None:
        self.path, self._database = path, database
        self.name = os.fsencode(name).decode(errors="replace")
        spool = Spool(path)
        self._spooled = spool.read()
        database.execute("BEGIN")
        check_whole(path, database, spool.path)
        latest = database.execute("SELECT id, time, name, hash FROM plans ORDER BY id DESC").fetchone()
        if latest is None and needs_plan:
            raise UsageError(f"{path} holds no run yet", "Run `audit exec` again.")
        self._plan_id, self.time, self.audit_name, self.plan_hash = latest or (0, 0.0, "", "")
        self.records = shown_models(database)
        self.codings = read_codings(database)

    @cached_property
    def plan(self) -> Plan:
        stored = self._database.execute("SELECT audit, cells FROM plans WHERE id = ?", (self._plan_id,))
        return decode_plan(*stored.fetchone())

    @property
    def sources(self) -> dict[str, bytes]:
        return dict(
            self._database.execute("SELECT name, content FROM sources WHERE plan = ?", (self._plan_id,))
        )

    @cached_property
    def queries(self) -> dict[str, str]:
        return dict(self._database.execute("SELECT key, query FROM queries"))

    @cached_property
    def reads(self) -> dict[str, Any]:
        """Each query's way of reading."""
        return dict(self._database.execute("SELECT key, json_extract(query, '$.read') FROM queries"))

    def imported(self, model: str, keys: Sequence[str]) -> Iterator[str | None]:
        """For each key, its answers as JSON."""
        query = "SELECT answers FROM json_each(?) LEFT JOIN imported ON model = ? AND imported.key = value"
        return (answers for (answers,) in self._database.execute(query, (json.dumps(keys), model)))

    def second_readings(self, keys: Sequence[str]) -> list[tuple[int, SecondReading]]:
        return read_second_readings(self._database, keys)

    def faults(self, keys: Sequence[str]) -> list[tuple[int, int, int, str]]:
        """The position of the key, the repeat, the sample and the message."""
        return self._matching("faults", ("repeat", "sample", "message"), keys).fetchall()

    def replies(self, keys: Sequence[str]) -> Iterator[np.ndarray]:
        """A few thousand at a time. `key` is a position in `keys`. A reply may come twice."""
        spooled: dict[str, list[list[Any]]] = {}
        for key, *values, _ in self._spooled:
            spooled.setdefault(key, []).append(values)
        unsaved = ((at, *values) for at, key in enumerate(keys) for values in spooled.get(key, ()))
        rows = chain(unsaved, self._matching("replies", REPLY_COLUMNS[1:-1], keys))
        while len(replies := np.fromiter(islice(rows, _ROWS_AT_ONCE), _REPLY)):
            yield replies

    def numbers(self, keys: Sequence[str], columns: Sequence[str]) -> Iterator[np.ndarray]:
        """The same as rows of floats: the key's position, the repeat, the sample and these columns."""
        wanted = [REPLY_COLUMNS.index(name) for name in ("repeat", "sample", *columns)]
        spooled = {row[0] for row in self._spooled}
        unsaved = (
            (at, *(row[column] for column in wanted))
            for at, key in enumerate(keys)
            if key in spooled
            for row in self._spooled
            if row[0] == key
        )
        rows = chain(unsaved, self._matching("replies", ("repeat", "sample", *columns), keys))
        while len(some := np.fromiter(chain.from_iterable(islice(rows, _ROWS_AT_ONCE)), float)):
            yield some.reshape(-1, 1 + len(wanted))

    @property
    def state(self) -> object:
        """Differs whenever the file's content does, and between a file and its copy."""
        stat = self.path.stat()
        last = self._database.execute("SELECT max(rowid) FROM replies").fetchone()
        return [
            stat.st_ino,
            stat.st_size,
            stat.st_mtime_ns,
            stat.st_ctime_ns,
            last,
            self.time,
            [row[:3] for row in self._spooled],
        ]

    def _matching(self, table: str, columns: Sequence[str], keys: Sequence[str]) -> sqlite3.Cursor:
        # CROSS JOIN makes SQLite look each key up in the table's index.
        return self._database.execute(
            f"SELECT wanted.key, {', '.join(columns)} FROM json_each(?) AS wanted "
            f"CROSS JOIN {table} ON {table}.key = wanted.value",
            (json.dumps(keys),),
        )
