"""Open a run file, and say what is wrong with one that cannot be used."""

import sqlite3
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ...base.errors import AuditError, UsageError
from ...base.words import nearest
from .format.models import ModelRecord
from .format.tables import APPLICATION_ID, SCHEMA, VERSION, WRITING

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
        if (version := stored_format(database)) > VERSION:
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


def stored_format(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def migrate(database: sqlite3.Connection, format: int) -> None:
    """Call it in the transaction that stores an addition. All that the file holds is valid as it stands."""
    if format > stored_format(database):
        database.execute(f"PRAGMA user_version = {format}")


@contextmanager
def explained(path: Path) -> Generator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise explain(path, error) from None


@contextmanager
def decoding(path: Path) -> Generator[None]:
    """Around code that takes the shape of stored values on trust."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(path, f"a stored value cannot be read ({type(error).__name__})") from error


def damaged(path: Path, cause: object) -> UsageError:
    hint = (
        "If it is a copy, copy it again once its run has ended, or with every file whose name begins alike."
    )
    return UsageError(f"{path} is damaged: {cause}", hint)


def check_whole(path: Path, database: sqlite3.Connection, spool: Path) -> None:
    """Refuse a file that was copied in the middle of a commit, without the journal that would undo it.

    A live run has its spool beside it, and so has a crashed run that is still in its place.
    """
    note = "SELECT value FROM notes WHERE identity = '' AND name = ?"
    writing = database.execute(note, (WRITING,)).fetchone()
    pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    (size,) = database.execute(pages).fetchone()
    if spool.exists():
        return
    torn = writing == ("plan",) or path.stat().st_size > size
    if torn or (writing and database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",)):
        raise damaged(path, "it was cut off in the middle of a write")


def explain(path: Path, error: sqlite3.Error) -> AuditError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return _foreign(path)
        case sqlite3.SQLITE_CORRUPT:
            return damaged(path, error)
        case sqlite3.SQLITE_ERROR if str(error).startswith(("no such", "malformed")):
            return damaged(path, error)
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
            return UsageError(f"cannot use {path}: {error}", "Check that you may write to it and its folder.")
        case _:
            return RunFileError(path, error)


def _foreign(path: Path) -> UsageError:
    return UsageError(f"{path} is not a run file", "`audit exec SPEC` makes one, by default as NAME.run.")


def shown_models(database: sqlite3.Connection) -> list[ModelRecord]:
    rows = database.execute("SELECT record FROM models WHERE shown ORDER BY rowid")
    return [ModelRecord.decode(record) for (record,) in rows]
