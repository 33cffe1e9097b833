"""The rows of a user's file, read as they are needed, with errors that name the line."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, TypeVar

from ...base.errors import UsageError
from ...compiler.project import sheets
from ...compiler.project.parquet import parquet_rows
from . import values
from .values import WrongValueError, key

T = TypeVar("T")

# Of a file that has to be read whole: a workbook, or one JSON array.
MAX_BYTES = 500_000_000

# A row's line (or, below 0, its entry in a JSON array), and its cells under the file's own names.
NumberedRow = tuple[int, dict[str, Any]]


@dataclass(frozen=True, slots=True)
class FileRow:
    place: str
    # By `key`.
    cells: dict[str, Any]

    def get(self, name: str) -> Any:
        """Return a cell, or None if it is absent or empty."""
        value = self.cells.get(key(name))
        return None if value == "" else value

    def read(self, name: str, parse: Callable[..., T], *arguments: Any) -> T:
        try:
            return parse(self.get(name), *arguments)
        except WrongValueError as error:
            raise error.at(self.place, name) from None

    def text(self, name: str) -> str:
        return self.read(name, values.text)

    def needed(self, name: str) -> str:
        return self.read(name, values.needed)

    def inner(self, name: str) -> tuple["FileRow", list[str]]:
        """Return a nested object as a row, and its names as they were written."""
        cells: dict[str, Any] = self.read(name, values.nested, dict)
        place = f"{self.place}, in `{name}`"
        return FileRow(place, keyed(cells, place)), list(cells)


def place_of(path: Path, number: int) -> str:
    return f"{path}, line {number}" if number > 0 else f"{path}, entry {-number}"


def as_row(path: Path, record: NumberedRow) -> FileRow:
    place = place_of(path, record[0])
    return FileRow(place, keyed(record[1], place))


def read_rows(path: Path, sheet: str | None = None) -> list[FileRow]:
    return [
        as_row(path, record)
        for record in read_records(path, sheet, "save the one sheet as a file of its own")
    ]


def read_records(
    path: Path, sheet: str | None, sheet_advice: str = "name one with --sheet"
) -> Iterator[NumberedRow]:
    """Read a file's rows. `sheet` is the one to read from a workbook."""
    try:
        records = _records(path, sheet)
        if (first := next(records, None)) is None:
            raise UsageError(f"{path} has no rows", "Leave it out.")
        yield first
        yield from records
    except sheets.SheetError as error:
        fix = sheet_advice if "sheet " in error.fix else error.fix
        raise UsageError(f"{path}: {error.message}", f"To fix it, {fix}.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UsageError(f"{path} is no gzip file, or is damaged", "Copy or pack it again.") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(
            f"{path} is not UTF-8 text", 'Save it again as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def _records(path: Path, sheet: str | None) -> Iterator[NumberedRow]:
    suffix, is_packed = sheets.format_of(path.name)
    if suffix == ".xlsx" and not is_packed:
        _check_size(path, path.stat().st_size)
        yield from _sheet_records(*sheets.from_workbook(path.read_bytes(), sheet))
        return
    if suffix == ".parquet" and not is_packed:
        with path.open("rb") as source:
            yield from ((-at, row) for at, row in enumerate(parquet_rows(source), 1))
        return
    if suffix not in (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt"):
        raise UsageError(f"cannot import {path}", "Give a .csv, .tsv, .xlsx, .parquet, .jsonl or .json file.")
    with (gzip.open if is_packed else open)(path, "rt", encoding="utf-8-sig") as file:
        if "\0" in (opening := file.read(sheets.OPENING)):
            raise UnicodeError  # It is UTF-16.
        file.seek(0)
        if "json" in suffix:
            yield from _json_records(path, file, opening.lstrip().startswith("["))
        else:
            yield from _sheet_records(*sheets.under_header(sheets.delimited_lines(file, opening)))


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        hint = "Split it by model, or save it as CSV or with one {...} on each line."
        raise UsageError(f"{path} is over the limit of {MAX_BYTES:,} bytes", hint)


def _sheet_records(columns: list[str], lines: Iterable[sheets.Line]) -> Iterator[NumberedRow]:
    # Naming `strict` would make it a third slower.
    return ((number, dict(zip(columns, cells))) for number, cells in lines)  # noqa: B905


def _json_records(path: Path, file: TextIO, is_array: bool) -> Iterator[NumberedRow]:
    """Read one object from each line, or one array of objects."""
    if is_array:
        _check_size(path, path.stat().st_size)
        # It may be packed.
        _check_size(path, len(text := file.read(MAX_BYTES + 1)))
        records = ((-at, record) for at, record in enumerate(_parsed(text, path, None), 1))
    else:
        records = ((at, _parsed(line, path, at)) for at, line in enumerate(file, 1) if not line.isspace())
    for record in records:
        if not isinstance(record[1], dict):
            raise UsageError(
                f"{place_of(path, record[0])} is not a JSON object", "Put one {...} on each line."
            )
        yield record


def _parsed(text: str, path: Path, line: int | None) -> Any:
    try:
        return values.parse_json(text)
    except ValueError as error:
        hint = "Put one {...} on each line, or all in one [...]. An interrupted log may end in half a line."
        raise UsageError(
            f"{path}{f', line {line}' if line else ''} is not valid JSON: {error}", hint
        ) from None


def keyed(record: dict[str, Any], place: str) -> dict[str, Any]:
    cells = {key(name): value for name, value in record.items()}
    if len(cells) < len(record):
        raise UsageError(f"{place} has two fields whose names differ only in case or spacing", "Rename one.")
    return cells
