"""The only writer of a run file. Replies are added and never changed; a lock keeps out a second writer."""

import hashlib
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator, MutableMapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from ...base.digests import digest
from ...base.errors import AuditError, UsageError
from ...compiler.bind import bind
from ...compiler.identity import imported_key, plan_hash
from ...compiler.model.plan import Plan
from ...compiler.model.requests import Binding, Request, Target
from ..replies import Reply
from ..run import Run
from .codes import Coding, write_codings
from .database import explained, open_database, shown_models
from .format1 import (
    IMPORTED,
    REPLY_COLUMNS,
    ModelRecord,
    decode_reply,
    encode_imported,
    encode_plan,
    encode_query,
    encode_reply,
    storable,
    to_json,
)
from .spool import Spool

Fresh = Literal["never", "always", "after complete"]

_MOST_UNCOMMITTED = 500
# A run without a reply for this long is over, unless a batch is still to be collected.
_ABANDONED_SECONDS = 7 * 86_400
# The note, by a query's key, of what its calls that broke off may have been billed.
_UNACCOUNTED = "unaccounted"
_INSERT_REPLY = f"INSERT OR IGNORE INTO replies VALUES ({', '.join('?' * len(REPLY_COLUMNS))})"


@contextmanager
def write_run(path: Path, audit: str, fresh: Fresh = "never") -> Generator["RunWriter"]:
    """Opens or makes the run file of the named audit. Leaving without an error commits.

    For a fresh run the last one moves aside, from NAME.run to NAME.1.run and so on, so that the name which
    scripts know always holds the newest. If nothing gets written, all is put back as it was.
    """
    path = path.resolve() if path.is_symlink() else path
    _last_run(path, audit)  # Leave no lock beside a file that is not ours.
    with _lock(path), explained(path):
        last = _last_run(path, audit)
        spool = Spool(path)
        spool.rows = spool.read() if last else []
        if spool.rows:
            with closing(open_database(path)) as database:
                RunWriter(path, database, spool).commit()
        spool.clear()
        earlier = _move_aside(path) if last and fresh in ("always", f"after {last}") else None
        try:
            with closing(open_database(path, create=True)) as database, closing(spool):
                writer = RunWriter(path, database, spool, earlier)
                yield writer
                writer.commit()
        finally:
            with suppress(AuditError, OSError):
                if not _last_run(path, audit):
                    path.unlink()
                    if earlier:
                        earlier.rename(path)


def _last_run(path: Path, audit: str) -> Literal["complete", "incomplete"] | None:
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return None
    with explained(path), closing(open_database(path, create=path.is_file())) as database:
        plan = database.execute("SELECT name FROM plans ORDER BY id DESC").fetchone()
        execution = database.execute("SELECT complete FROM executions ORDER BY id DESC").fetchone()
        replied = database.execute("SELECT time FROM replies ORDER BY rowid DESC").fetchone()
        awaited = database.execute("SELECT 1 FROM notes WHERE name != ?", (_UNACCOUNTED,)).fetchone()
    if plan and plan[0] != audit:
        raise UsageError(f"{path} holds a run of `{plan[0]}`, not of `{audit}`", "Name another file with -o.")
    abandoned = replied and not awaited and time.time() - replied[0] > _ABANDONED_SECONDS
    return plan and ("complete" if abandoned or (execution and execution[0]) else "incomplete")


def _lock(path: Path) -> AbstractContextManager[object]:
    try:
        return FileLock(f"{path.resolve()}.lock").acquire(blocking=False)
    except Timeout:
        hint = "Wait for it to end, or name another file with -o."
        raise UsageError(f"another process is writing to {path}", hint) from None
    except OSError as error:
        raise UsageError(f"cannot write to {path}: {error.strerror}", "Name another file with -o.") from None


def _move_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in count(1))
    try:
        return path.rename(next(name for name in names if not name.exists()))
    except OSError as error:
        raise UsageError(
            f"cannot move {path} aside: {error.strerror}", "Name another file with -o."
        ) from None


def import_answers(path: Path, run: Run) -> None:
    """Store answers that were recorded elsewhere. They never stand in for a request."""
    with write_run(path, run.plan.audit.name) as writer:
        writer.set_plan(run.plan, run.sources)
        writer.add_imported(run)


class RunWriter:
    """A reply is safe from a crash once it is added. All else waits for `commit`."""

    def __init__(
        self, path: Path, database: sqlite3.Connection, spool: Spool, earlier: Path | None = None
    ) -> None:
        self.path = path
        # Where the run that this one replaces has gone.
        self.earlier = earlier
        self._database = database
        self._spool = spool
        self._faults: list[tuple[object, ...]] = []

    def begin_execution(self, version: str) -> None:
        """Also drops the models that never gave a reply, such as one whose name was mistyped."""
        self._database.execute("INSERT INTO executions VALUES (NULL, ?, ?, 0)", (time.time(), version))
        for record in shown_models(self._database):
            if record.target is None or record.replied:
                continue
            if record.shard_count > 1 or any(self.stored(key) for key, _, _ in record.bindings):
                self._put(replace(record, replied=True))
            else:
                where = (record.name, _identity(record.target))
                self._database.execute("DELETE FROM models WHERE name = ? AND identity = ?", where)

    def complete_execution(self) -> None:
        self._database.execute(
            "UPDATE executions SET complete = 1 WHERE id = (SELECT max(id) FROM executions)"
        )

    def set_plan(self, plan: Plan, sources: dict[str, bytes]) -> None:
        """Make this the plan that reports follow, and match every model in the file to it."""
        audit, cells = encode_plan(plan)
        contents = sorted((name, hashlib.sha256(content).hexdigest()) for name, content in sources.items())
        fingerprint = hashlib.sha256(f"{audit}{cells}{to_json(contents)}".encode()).hexdigest()
        latest = self._database.execute("SELECT fingerprint FROM plans ORDER BY id DESC").fetchone()
        if latest == (fingerprint,):
            return
        row = self._database.execute(
            "INSERT INTO plans VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (time.time(), plan.audit.name, plan_hash(plan), fingerprint, audit, cells),
        )
        self._database.executemany(
            "INSERT INTO sources VALUES (?, ?, ?)",
            [(row.lastrowid, storable(name), content) for name, content in sources.items()],
        )
        for record in shown_models(self._database):
            if record.target is None:
                self._put(replace(record, bindings=_imported_bindings(plan)))
            else:
                self._put(replace(record, bindings=self.add_queries(_rebind(plan, record.target))))

    def add_queries(self, bindings: list[Binding]) -> list[tuple[str, int, int]]:
        """Returns the bindings as a ModelRecord holds them."""
        queries = {binding.key: binding.query for binding in bindings if binding.query is not None}
        self._database.executemany(
            "INSERT OR IGNORE INTO queries VALUES (?, ?)",
            ((key, encode_query(query)) for key, query in queries.items()),
        )
        return [(binding.key, binding.repeats, binding.samples) for binding in bindings]

    def add_model(self, record: ModelRecord) -> None:
        """From now on reports show this model under its name. One that had the name keeps its replies."""
        earlier = self._database.execute(
            "SELECT record FROM models WHERE name = ? AND identity = ?",
            (record.name, _identity(record.target)),
        ).fetchone()
        if earlier:
            known = ModelRecord.decode(earlier[0])
            record = replace(record, provenance=known.provenance | record.provenance, replied=known.replied)
            if known.shard_count == record.shard_count:
                record.shards = sorted({*known.shards, *record.shards})
        if record.target is not None:
            self._database.execute(
                "UPDATE models SET shown = 0 WHERE name = ? AND identity != ?", (record.name, IMPORTED)
            )
        self._put(record)

    def add_imported(self, run: Run) -> None:
        """A cell for which a model has no call is left as it was."""
        bindings, calls = _imported_bindings(run.plan), run.calls
        for at, model in enumerate(run.models):
            repeats = calls.repeats[at].tolist()
            answers = encode_imported(calls.answers[calls.rows(at)[0]].to_lists(), repeats)
            cells = zip(bindings, answers, repeats, strict=True)
            self._database.executemany(
                "INSERT OR REPLACE INTO imported VALUES (?, ?, ?)",
                ((model.name, key, text) for (key, _, _), text, count in cells if count),
            )
            earlier = (record for record in shown_models(self._database) if record.name == model.name)
            unverified = model.unverified or any(record.unverified for record in earlier)
            self.add_model(
                ModelRecord(model.name, None, bindings, model.reference, unverified, model.provenance)
            )

    def _put(self, record: ModelRecord) -> None:
        self._database.execute(
            "INSERT INTO models VALUES (?, ?, 1, ?) "
            "ON CONFLICT (name, identity) DO UPDATE SET shown = 1, record = excluded.record",
            (record.name, _identity(record.target), record.encode()),
        )

    def stored(self, key: str) -> dict[tuple[int, int], float | None]:
        """The cost of each stored reply to a query, by repeat and sample."""
        rows = self._database.execute("SELECT repeat, sample, cost FROM replies WHERE key = ?", (key,))
        return {(repeat, sample): cost for repeat, sample, cost in rows}

    def replies(self, key: str) -> list[Reply]:
        """The committed replies to a query, with all that reading them needs."""
        rows = self._database.execute("SELECT status, text, scores FROM replies WHERE key = ?", (key,))
        return [decode_reply(*row) for row in rows]

    def change_codings(self, add: Iterable[Coding], drop: Iterable[Coding] = ()) -> None:
        write_codings(self._database, add, drop)

    def failures(self) -> dict[str, float]:
        """When each query that has failed last did."""
        return dict(self._database.execute("SELECT key, max(time) FROM faults GROUP BY key"))

    def unaccounted(self) -> dict[str, float]:
        """By query: the most that its calls without a reply may have been billed."""
        rows = self._database.execute("SELECT identity, value FROM notes WHERE name = ?", (_UNACCOUNTED,))
        return {key: float(cost) for key, cost in rows}

    def add_unaccounted(self, request: Request, cost: float) -> None:
        self._database.execute(
            "INSERT INTO notes VALUES (?, ?, ?) "
            "ON CONFLICT (identity, name) DO UPDATE SET value = value + excluded.value",
            (request.key, _UNACCOUNTED, cost),
        )

    def add_reply(self, request: Request, reply: Reply) -> None:
        self._spool.append(encode_reply(request, reply, time.time()))
        if len(self._spool.rows) >= _MOST_UNCOMMITTED:
            self.commit()

    def add_fault(self, request: Request, message: str) -> None:
        self._faults.append((request.key, request.repeat, request.sample, time.time(), storable(message)))

    def commit(self) -> None:
        replies, faults, self._faults = self._spool.rows, self._faults, []
        with explained(self.path), self._database:
            self._database.executemany(_INSERT_REPLY, replies)
            self._database.executemany("INSERT OR REPLACE INTO faults VALUES (?, ?, ?, ?, ?)", faults)
        if replies:
            self._spool.clear()

    def notes(self, target: Target) -> MutableMapping[str, str]:
        return _Notes(self, self._database, _identity(target))


class _Notes(MutableMapping[str, str]):
    def __init__(self, writer: RunWriter, database: sqlite3.Connection, identity: str) -> None:
        self._writer, self._database, self._identity = writer, database, identity
        self._values: dict[str, str] = dict(
            database.execute("SELECT name, value FROM notes WHERE identity = ?", (identity,))
        )

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __setitem__(self, name: str, value: str) -> None:
        self._change("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", name, value)
        self._values[name] = value

    def __delitem__(self, name: str) -> None:
        del self._values[name]
        self._change("DELETE FROM notes WHERE identity = ? AND name = ?", name)

    def _change(self, statement: str, *values: str) -> None:
        with explained(self._writer.path):
            self._database.execute(statement, (self._identity, *values))
        self._writer.commit()


def _identity(target: Target | None) -> str:
    return IMPORTED if target is None else digest(target.identity)


def _rebind(plan: Plan, target: Target) -> list[Binding]:
    try:
        return bind(plan, target)
    except UsageError:  # The edited spec asks for a read that this earlier model lacks.
        return [Binding(key="", repeats=cell.repeats, samples=0, query=None) for cell in plan.cells]


def _imported_bindings(plan: Plan) -> list[tuple[str, int, int]]:
    return [(imported_key(cell), cell.repeats, 0) for cell in plan.cells]
