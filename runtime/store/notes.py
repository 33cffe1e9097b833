"""What a backend must remember across a crash. Each change is committed at once."""

import sqlite3
from collections.abc import Callable, Iterator, MutableMapping
from pathlib import Path

from .database import explained


class Notes(MutableMapping[str, str]):
    def __init__(
        self, path: Path, database: sqlite3.Connection, identity: str, commit: Callable[[], None]
    ) -> None:
        self._path, self._database, self._identity, self._commit = path, database, identity, commit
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
        with explained(self._path):
            self._database.execute(statement, (self._identity, *values))
        self._commit()
