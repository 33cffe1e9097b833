"""The run file's format: one SQLite file, its tables, and how our types are written in them.

docs/running.md describes it for users. Any change that an older reader would misread needs a new VERSION.
"""

import functools
import json
import sqlite3
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ...base.errors import AuditError, UsageError
from ...base.words import nearest
from ...compiler.model.audit import Audit
from ...compiler.model.plan import Cell, Plan
from ...compiler.model.requests import Decision, Message, Query, Shown, Target
from ..replies import Reply, Token

APPLICATION_ID = int.from_bytes(b"AUDT")
VERSION = 1
IMPORTED = "imported"

# A rollback journal, not WAL, so that the one file is the whole run. `raw` comes last: reports never read it.
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE plans (
    id INTEGER PRIMARY KEY, time REAL, name TEXT, hash TEXT, fingerprint TEXT, audit TEXT, cells TEXT);
CREATE TABLE executions (id INTEGER PRIMARY KEY, time REAL, auditlang TEXT, complete INTEGER);
CREATE TABLE sources (plan INTEGER, name TEXT, content BLOB);
CREATE TABLE models (name TEXT, identity TEXT, shown INTEGER, record TEXT, PRIMARY KEY (name, identity));
CREATE TABLE queries (key TEXT PRIMARY KEY, query TEXT);
CREATE TABLE replies (
    key TEXT, repeat INTEGER, sample INTEGER, status TEXT, text TEXT, scores TEXT,
    seconds REAL, cost REAL, served_model TEXT, fingerprint TEXT, time REAL,
    input_tokens INTEGER, output_tokens INTEGER, cached_tokens INTEGER, reasoning_tokens INTEGER, raw TEXT,
    PRIMARY KEY (key, repeat, sample));
CREATE TABLE faults (
    key TEXT, repeat INTEGER, sample INTEGER, time REAL, message TEXT, PRIMARY KEY (key, repeat, sample));
CREATE TABLE imported (model TEXT, key TEXT, answers TEXT, PRIMARY KEY (model, key));
CREATE TABLE notes (identity TEXT, name TEXT, value TEXT, PRIMARY KEY (identity, name));
COMMIT;
"""

# A report on a large live run holds its writer up for seconds.
_BUSY_SECONDS = 300


class RunFileError(AuditError):
    """The file could not be written or read to the end. What was committed before is intact."""

    exit_code = 3

    def __init__(self, path: Path, cause: object) -> None:
        hint = "If the disk is full, make room and run the same command again. Stored answers are kept."
        super().__init__(f"cannot use {path}: {cause}", hint)


@dataclass
class ModelRecord:
    """One model's place in the latest plan."""

    name: str
    # None for imported answers.
    target: Target | None
    # For each cell: the key of its query (or of its imported answers), repeats, samples.
    bindings: list[tuple[str, int, int]]
    reference: bool = False
    unverified: bool = False
    provenance: dict[str, Any] = field(default_factory=dict[str, Any])
    # The items that its last execution was limited to.
    only: list[str] | None = None
    # Which of `shard_count` shards this file holds.
    shards: list[int] = field(default_factory=lambda: [1])
    shard_count: int = 1
    # Whether it is known to have replied, to this plan or an earlier one.
    replied: bool = False

    def encode(self) -> str:
        return to_json({**vars(self), "target": self.target and vars(self.target)})

    @classmethod
    def decode(cls, text: str) -> "ModelRecord":
        fields = json.loads(text)
        target = fields.pop("target")
        return cls(target=Target(**target) if target else None, **fields)


def open_database(path: Path, create: bool = False) -> sqlite3.Connection:
    """Refuses anything but a run file of a known version, and leaves it untouched."""
    if not create and not path.is_file():
        meant = nearest(str(path), map(str, path.parent.glob("*.run")))
        hint = f"Did you mean {meant}?" if meant else "`audit exec SPEC` makes one."
        raise UsageError(f"there is no run file at {path}", hint)
    database = None
    try:
        # Not `ro`, even to read: after a crash the first reader rolls the journal back. SQLite itself
        # falls back to reading where it may not write.
        uri = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
        database = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, check_same_thread=False)
        (application,) = database.execute("PRAGMA application_id").fetchone()
        if create and path.stat().st_size == 0:
            database.executescript(_SCHEMA)
        elif application != APPLICATION_ID:
            raise _foreign(path)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise UsageError(
                f"{path} has run format {version}, and this auditlang reads up to {VERSION}",
                "Upgrade auditlang.",
            )
    except (sqlite3.Error, UsageError) as error:
        if database:
            database.close()
        if isinstance(error, sqlite3.Error):
            raise explain(path, error) from None
        raise
    return database


@contextmanager
def explained(path: Path) -> Generator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise explain(path, error) from None


def explain(path: Path, error: sqlite3.Error) -> AuditError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return _foreign(path)
        case sqlite3.SQLITE_CORRUPT:
            return UsageError(f"{path} is damaged", "If it is a copy, copy it again once its run has ended.")
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
            return UsageError(f"cannot use {path}: {error}", "Check that you may write to it and its folder.")
        case _:
            return RunFileError(path, error)


def _foreign(path: Path) -> UsageError:
    return UsageError(f"{path} is not a run file", "`audit exec SPEC` makes one, by default as NAME.run.")


def shown_models(database: sqlite3.Connection) -> list[ModelRecord]:
    rows = database.execute("SELECT record FROM models WHERE shown ORDER BY rowid")
    return [ModelRecord.decode(record) for (record,) in rows]


# ASCII escapes carry what UTF-8 cannot: half a character in a token, a stray byte in a file name.
to_json = json.JSONEncoder(separators=(",", ":"), default=str).encode
_readable_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


def storable(text: str) -> str:
    """JSON lets a server send half a surrogate pair, which SQLite would refuse after it was paid for."""
    return text if text.isascii() else text.encode(errors="replace").decode()


@functools.cache
def _audits() -> TypeAdapter[Audit]:
    return TypeAdapter(Audit)


def encode_plan(plan: Plan) -> tuple[str, str]:
    return _readable_json(_audits().dump_python(plan.audit)), _readable_json(plan.cells)


def decode_plan(audit: str, cells: str) -> Plan:
    return Plan(_audits().validate_json(audit), TypeAdapter(tuple[Cell, ...]).validate_json(cells))


def encode_query(query: Query) -> str:
    return _readable_json({name: value for name, value in query._asdict().items() if value is not None})


def decode_query(text: str) -> Query:
    fields = json.loads(text)
    fields["messages"] = tuple(map(Message._make, fields["messages"]))
    fields["spellings"] = tuple(fields["spellings"])
    if "decision" in fields:
        state, question, options = fields["decision"]
        fields["decision"] = Decision(tuple(map(tuple, state)), question, tuple(map(Shown._make, options)))
    return Query(read=fields.pop("read", None), **fields)


def encode_scores(reply: Reply) -> str | None:
    """All that reading needs besides the status and the text."""
    if not reply.tokens and reply.probabilities is None and reply.choice is None:
        return None
    tokens = [(_escaped(text), [(_escaped(other), p) for other, p in top]) for text, top in reply.tokens]
    return to_json((tokens, reply.probabilities, reply.choice))


def decode_reply(status: Any, text: str, scores: str | None) -> Reply:
    if scores is None:
        return Reply("", status, text)
    tokens, probabilities, choice = json.loads(scores)
    return Reply("", status, text, tuple(_tokens(tokens)), probabilities, choice)


def _tokens(stored: list[Any]) -> Iterable[Token]:
    for text, top in stored:
        yield Token(_unescaped(text), tuple([(_unescaped(other), p) for other, p in top]))


def _escaped(token: bytes) -> str:
    return token.decode(errors="surrogateescape")


@functools.lru_cache(maxsize=4096)
def _unescaped(token: str) -> bytes:
    return token.encode(errors="surrogateescape")
