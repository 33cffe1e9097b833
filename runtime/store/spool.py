"""Replies on their way into the run file.

A commit waits for the disk, for longer than a fast call takes. So each reply is first appended to a file
beside the run, which waits for nothing and outlives a killed process, and replies are committed in groups.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from .database import RunFileError
from .format1 import to_json

Row = list[Any]


class Spool:
    def __init__(self, run: Path) -> None:
        self._path = Path(f"{run.resolve()}.spool")
        self._file: BinaryIO | None = None
        self.rows: list[Row] = []

    def read(self) -> list[Row]:
        """What another process has left, or is writing. Its last line may be cut short."""
        rows: list[Row] = []
        with suppress(OSError, ValueError), self._path.open("rb") as lines:
            for line in lines:
                rows.append(json.loads(line))
        return rows

    def append(self, row: Row) -> None:
        self.rows.append(row)
        try:
            self._file = self._file or self._path.open("ab")
            self._file.write(f"{to_json(row)}\n".encode())
            self._file.flush()
        except OSError as error:
            raise RunFileError(self._path, error.strerror) from None

    def clear(self) -> None:
        """Once its rows are committed."""
        self.rows = []
        self.close()
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
            self._file = None
