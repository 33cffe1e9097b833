"""Replies, and what calls in flight may cost, on their way into the run file.

A commit waits for the disk, for longer than a fast call takes. So each is first appended to a file beside the
run, which waits for nothing and outlives a killed process, and they are committed in groups. Taking a line in
twice changes nothing.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from pydantic_core import to_json

from .database import RunFileError
from .format.replies import plausible
from .format.tables import REPLY_COLUMNS

Row = list[Any]


class Spool:
    def __init__(self, run: Path) -> None:
        self.path = Path(f"{run.resolve()}.spool")
        self._file: BinaryIO | None = None
        self._unsynced = False
        self.rows: list[Row] = []
        # By query: the most that its calls without a reply may have cost, where that has changed.
        self.unaccounted: dict[str, float] = {}

    def read(self) -> list[Row]:
        """Take in what another process has left, or is writing. Its last line may be cut short."""
        with suppress(OSError, ValueError, TypeError):
            for line in self.path.read_bytes().splitlines():
                match json.loads(line):
                    case [str(key), float(dollars)]:
                        self.unaccounted[key] = dollars
                    case [*row] if len(row) == len(REPLY_COLUMNS):
                        self.rows.append(plausible(row))
                    case _:
                        break
        return self.rows

    def append(self, row: Row) -> None:
        self.rows.append(row)
        self._write(row)

    def set_unaccounted(self, key: str, dollars: float) -> None:
        self.unaccounted[key], self._unsynced = dollars, True
        self._write([key, dollars])

    def sync(self) -> None:
        """Make what is unaccounted outlive a power cut too."""
        if self._file and self._unsynced:
            self._unsynced = False
            with suppress(OSError):  # Some file systems cannot.
                os.fsync(self._file.fileno())

    def clear(self) -> None:
        """Once all is committed. The file stays open, so storing a reply never needs another descriptor."""
        self.rows, self.unaccounted, self._unsynced = [], {}, False
        try:
            self._file = self._file or self.path.open("ab")
            self._file.truncate(0)
        except OSError as error:
            raise RunFileError(self.path, error.strerror) from None

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
            self._file = None

    def remove(self) -> None:
        self.close()
        self.path.unlink(missing_ok=True)

    def _write(self, row: Row) -> None:
        assert self._file
        try:
            self._file.write(to_json(row) + b"\n")
            self._file.flush()
        except OSError as error:
            raise RunFileError(self.path, error.strerror) from None
