"""Write what a run asks, and of whom: its plan, sources, executions, models and queries."""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ...base.errors import UsageError
from ...compiler.additions import is_new
from ...compiler.bind import bind
from ...compiler.identity import imported_key, plan_hash
from ...compiler.model.plan import Plan
from ...compiler.model.requests import Binding, Target
from .database import decoding, migrate, shown_models, stored_format
from .format.models import ModelRecord, stored_identity
from .format.plans import encode_plan, encode_query
from .format.tables import IMPORTED, storable, to_json
from .lifecycle import together


class PlanWriter:
    """It works in the transaction of its RunWriter, which commits."""

    def __init__(self, path: Path, database: sqlite3.Connection, on_replacing: Callable[[], None]) -> None:
        self._path, self._database, self._on_replacing = path, database, on_replacing

    def models(self) -> list[ModelRecord]:
        with decoding(self._path):
            return shown_models(self._database)

    def begin_execution(self, version: str, plan: Plan, sources: dict[str, bytes]) -> None:
        """Also drops the models that never gave a reply and await none, such as a mistyped one."""
        records = self.models()
        self.set_plan(plan, sources)
        self._database.execute("INSERT INTO executions VALUES (NULL, ?, ?, 0)", (time.time(), version))
        for record in records:
            where = (record.name, stored_identity(record.target))
            if record.target is None or record.replied or self._has("notes", "identity", where[1]):
                continue
            if record.shard_count > 1 or any(self._has("replies", "key", one[0]) for one in record.bindings):
                change = "UPDATE models SET record = json_set(record, '$.replied', json('true'))"
            else:
                change = "DELETE FROM models"
            self._database.execute(f"{change} WHERE name = ? AND identity = ?", where)

    def _has(self, table: str, column: str, value: str) -> bool:
        return bool(self._database.execute(f"SELECT 1 FROM {table} WHERE {column} = ?", (value,)).fetchone())

    def note_verdict(self) -> None:
        """This execution has given a gate's verdict on all that the run was asked."""
        self._database.execute(
            "UPDATE executions SET complete = 1 WHERE id = (SELECT max(id) FROM executions)"
        )

    def set_plan(self, plan: Plan, sources: dict[str, bytes]) -> None:
        """Make this the one plan in the file, and match every model to it.

        Earlier prompts go. Their replies stay: a prompt that an edit brings back has the same key.
        """
        audit, cells, format = encode_plan(plan)
        stored = self._database.execute("SELECT fingerprint FROM plans").fetchall()
        if stored == [(_fingerprint(audit, cells, sources),)]:
            return
        self._replace_plan((time.time(), plan.audit.name, plan_hash(plan)), audit, cells, sources)
        migrate(self._database, format)
        self._database.execute("DELETE FROM queries")
        for record in self.models():
            only = record.only and [item for item in record.only if item in plan.audit.items]
            if record.target is None:
                self._put(replace(record, bindings=imported_bindings(plan)))
            else:
                bindings = self.add_queries(rebind(plan, record.target))
                self._put(replace(record, bindings=bindings, only=only))
        self._drop_stray_faults()

    def set_sources(self, sources: dict[str, bytes]) -> None:
        """Keep the latest plan as it is, with these as its files."""
        latest = "SELECT time, name, hash, audit, cells FROM plans ORDER BY id DESC"
        *heading, audit, cells = self._database.execute(latest).fetchone()
        self._replace_plan(heading, audit, cells, sources)
        keys = to_json([key for record in self.models() for key, _, _ in record.bindings])
        shown = "SELECT * FROM queries WHERE key IN (SELECT value FROM json_each(?))"
        queries = self._database.execute(shown, (keys,)).fetchall()
        self._database.execute("DELETE FROM queries")
        self._database.executemany("INSERT INTO queries VALUES (?, ?)", queries)
        self._drop_stray_faults()

    def _replace_plan(
        self, heading: Sequence[object], audit: str, cells: str, sources: dict[str, bytes]
    ) -> None:
        """Runs are passed on, so earlier versions are wiped."""
        if self._database.execute("SELECT 1 FROM plans").fetchone():
            self._on_replacing()
        self._database.execute("PRAGMA secure_delete = ON")
        # Emptying a table overwrites all its pages, with any copies that SQLite has left in them.
        self._database.execute("DELETE FROM plans")
        self._database.execute("DELETE FROM sources")
        row = self._database.execute(
            "INSERT INTO plans VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (*heading, _fingerprint(audit, cells, sources), audit, cells),
        )
        self._database.executemany(
            "INSERT INTO sources VALUES (?, ?, ?)",
            [(row.lastrowid, storable(name), content) for name, content in sources.items()],
        )

    def _drop_stray_faults(self) -> None:
        """A server's error may quote the prompt."""
        self._database.execute("DELETE FROM faults WHERE key NOT IN (SELECT key FROM queries)")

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
            (record.name, stored_identity(record.target)),
        ).fetchone()
        if earlier:
            with decoding(self._path):
                known = ModelRecord.decode(earlier[0])
            record = replace(record, provenance=known.provenance | record.provenance, replied=known.replied)
            # `--only` never takes back what an earlier execution asked for.
            record.only = together(known.only, record.only)
            if known.shard_count == record.shard_count:
                record.shards = sorted({*known.shards, *record.shards})
        if record.target is not None:
            self._database.execute(
                "UPDATE models SET shown = 0 WHERE name = ? AND identity != ?", (record.name, IMPORTED)
            )
        self._put(record)

    def _put(self, record: ModelRecord) -> None:
        format = 2 if is_new(record) else stored_format(self._database)
        self._database.execute(
            "INSERT INTO models VALUES (?, ?, 1, ?) "
            "ON CONFLICT (name, identity) DO UPDATE SET shown = 1, record = excluded.record",
            (record.name, stored_identity(record.target), record.encode(format)),
        )
        migrate(self._database, format)


def _fingerprint(audit: str, cells: str, sources: dict[str, bytes]) -> str:
    contents = sorted((name, hashlib.sha256(content).hexdigest()) for name, content in sources.items())
    return hashlib.sha256(f"{audit}{cells}{to_json(contents)}".encode()).hexdigest()


def rebind(plan: Plan, target: Target) -> list[Binding]:
    try:
        return bind(plan, target)
    except UsageError:  # The edited spec asks for a read that this earlier model lacks.
        return [Binding(key="", repeats=cell.repeats, samples=0, query=None) for cell in plan.cells]


def imported_bindings(plan: Plan) -> list[tuple[str, int, int]]:
    return [(imported_key(cell), cell.repeats, 0) for cell in plan.cells]
