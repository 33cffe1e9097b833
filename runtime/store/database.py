"""Open a run file, and say what is wrong with one that cannot be used."""

import sqlite3
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ...base.errors import AuditError, UsageError
from ...base.words import nearest
from .format1 import APPLICATION_ID, SCHEMA, VERSION, ModelRecord

# A report on a large live run holds its writer up for seconds.
_BUSY_SECONDS = 300


class RunFileError(AuditError):
    """The file could not be written or read to the end. What was committed before is intact."""

    exit_code = 3

    def __init__(self, path: Path, cause: object) -> None:
        hint = "If the disk is full, make room and run the same command again. Stored answers are kept."
        super().__init__(f"cannot use {path}: {cause}", hint)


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
            database.executescript(SCHEMA)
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
