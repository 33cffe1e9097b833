"""One view of a run file that may be growing."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from ...base.errors import UsageError
from ...compiler.model.plan import Plan
from .codes import read_codings
from .database import RunFileError, check_whole, decoding, explained, open_database, shown_models
from .fetching import Replies, as_columns, fetch_replies
from .format.plans import decode_plan
from .format.tables import REPLY_COLUMNS
from .second_readings import SecondReading, read_second_readings
from .spool import Spool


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
        self._inode, spool = path.stat().st_ino, Spool(path)
        self._spooled = spool.read()
        database.execute("BEGIN")
        check_whole(path, database, spool.path)
        latest = database.execute("SELECT id, time, name, hash FROM plans ORDER BY id DESC").fetchone()
        if latest is None and needs_plan:
            raise UsageError(f"{path} holds no run yet", "Run `audit exec` again.")
        self._plan_id, self.time, self.audit_name, self.plan_hash = latest or (0, 0.0, "", "")
        self.records = shown_models(database)
        self.codings = read_codings(database)

    def reconnect(self) -> None:
        """For a forked process, which may neither use nor close the connection that it has inherited.

        The original's lock keeps the file as it is, but another file may have taken its name.
        """
        self._inherited, self._database = self._database, open_database(self.path)
        self._database.execute("BEGIN")
        if self.path.stat().st_ino != self._inode:
            raise RunFileError(self.path, "it has been replaced")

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
        """Most models were sent the same, and each text is kept once."""
        texts: dict[str, str] = {}
        rows = self._database.execute("SELECT key, query FROM queries")
        return {key: texts.setdefault(text, text) for key, text in rows}

    def reads(self, keys: Sequence[str]) -> Iterator[Any]:
        """Each query's way of reading."""
        return map(self._reads.get, map(self.queries.get, keys))

    @cached_property
    def _reads(self) -> dict[str | None, Any]:
        return {text: from_json(text).get("read") for text in set(self.queries.values())}

    def imported(self, model: str, keys: Sequence[str]) -> Iterator[str | None]:
        """For each key, its answers as JSON."""
        query = "SELECT answers FROM json_each(?) LEFT JOIN imported ON model = ? AND imported.key = value"
        return (answers for (answers,) in self._database.execute(query, (json.dumps(keys), model)))

    def second_readings(self, keys: Sequence[str]) -> list[tuple[int, SecondReading]]:
        return read_second_readings(self._database, keys)

    def faults(self, keys: Sequence[str]) -> list[tuple[int, int, int, str]]:
        """The position of the key, the repeat, the sample and the message."""
        return self._database.execute(
            "SELECT wanted.key, repeat, sample, message FROM json_each(?) AS wanted "
            "CROSS JOIN faults ON faults.key = wanted.value",
            (json.dumps(keys),),
        ).fetchall()

    def replies(self, keys: Sequence[str], columns: Sequence[str]) -> Iterator[Replies]:
        """Their key, repeat and sample, and these columns. A reply may come twice."""
        names = ("repeat", "sample", *columns)
        pick, spooled = itemgetter(*map(REPLY_COLUMNS.index, names)), defaultdict[str, list[Any]](list)
        for row in self._spooled:
            spooled[row[0]].append(pick(row))
        unsaved = ((at, *values) for at, key in enumerate(keys) for values in spooled.get(key, ()))
        return chain(as_columns(unsaved, ("key", *names)), fetch_replies(self._database, keys, names))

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
