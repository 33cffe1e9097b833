"""The rows of a user's file, and their cells as text, numbers or JSON, with errors that name the line."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ...base.decoding import decoded
from ...base.errors import UsageError
from ...base.words import listed
from ...compiler.project import sheets

MAX_BYTES = 500_000_000

# One thousand two hundred, or one and a fifth?
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

key = cache(sheets.column_key)


@dataclass(frozen=True, slots=True)
class FileRow:
    place: str
    # By `key`. A sheet's cells are text, and a JSON record's are whatever it holds.
    cells: dict[str, Any]

    def get(self, name: str) -> Any:
        """None for a cell that is absent or empty."""
        value = self.cells.get(key(name))
        return None if value == "" else value

    def text(self, name: str) -> str:
        match value := self.cells.get(key(name), ""):
            case str():
                return value
            case None:
                return ""
            case bool():
                return "true" if value else "false"
            case int() | float():
                return repr(value)
            case _:
                raise self.mistake(name, "text")

    def needed(self, name: str) -> str:
        if not (text := self.text(name).strip()):
            raise UsageError(f"{self.place} has no `{name}`", "Fill it in, or check the file's format.")
        return text

    def number(self, name: str, least: float = 0, most: float = math.inf) -> float | None:
        if not (text := self.text(name).strip()):
            return None
        digits = text if most > 1 and _AMBIGUOUS.fullmatch(text) else text.replace(",", ".")
        try:
            number = float(digits[:-1]) / 100 if digits.endswith("%") else float(digits)
        except ValueError:
            number = math.nan
        if not (least <= number <= most and math.isfinite(number)):
            up_to = f" to {most:g}" if math.isfinite(most) else ""
            raise self.mistake(name, f"a number from {least:g}{up_to}")
        return number

    def whole(self, name: str, least: int, most: int) -> int | None:
        if _AMBIGUOUS.fullmatch(self.text(name)):
            raise self.mistake(name, "a whole number without separators")
        number = self.number(name, least, most)
        if number is not None and not number.is_integer():
            raise self.mistake(name, "a whole number")
        return None if number is None else int(number)

    def one_of(self, name: str, allowed: tuple[str, ...]) -> Any:
        text = key(self.text(name))
        if text and text not in allowed:
            raise self.mistake(name, f"one of {listed(allowed, 10)}")
        return text or None

    def nested(self, name: str, kind: type[dict[Any, Any]] | type[list[Any]]) -> Any:
        """A JSON object or list, which a sheet holds as text. Empty if the cell is."""
        value = self.get(name)
        try:
            value = json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            value = ""
        if value is not None and not isinstance(value, kind):
            raise self.mistake(name, "a JSON object" if kind is dict else "a JSON list")
        return value or kind()

    def inner(self, name: str) -> tuple["FileRow", list[str]]:
        """A nested object as a row, and its names as they were written."""
        cells: dict[str, Any] = self.nested(name, dict)
        return _row(f"{self.place}, in `{name}`", cells), list(cells)

    def probabilities(self, name: str) -> dict[str, float] | None:
        inner, names = self.inner(name)
        return {name: inner.number(name, 0, 1) or 0.0 for name in names} or None

    def mistake(self, name: str, wanted: str) -> UsageError:
        found = json.dumps(self.get(name), ensure_ascii=False)[:60]
        return UsageError(f"{self.place}: `{name}` is {found}, not {wanted}", "Nothing was written.")


def read_rows(path: Path, name: str | None = None) -> list[FileRow]:
    """`name` is the sheet to read from a workbook."""
    suffix = path.suffix.lower()
    try:
        if suffix in (".jsonl", ".ndjson", ".json"):
            rows = list(_json_rows(path, _text(path)))
        elif suffix in (".csv", ".tsv", ".txt", ".xlsx"):
            workbook = suffix == ".xlsx"
            sheet = (
                sheets.from_workbook(_bytes(path), name) if workbook else sheets.from_delimited(_text(path))
            )
            rows = [
                FileRow(f"{path}, line {line}", dict(zip(sheet.columns, cells, strict=True)))
                for line, cells in sheet.rows
            ]
        else:
            raise UsageError(f"cannot import {path}", "Give a .csv, .tsv, .xlsx, .jsonl or .json file.")
    except sheets.SheetError as error:
        fix = "save the one sheet as a file of its own" if "sheet " in error.fix else error.fix
        raise UsageError(f"{path}: {error.message}", f"To mend it, {fix}.") from None
    if not rows:
        raise UsageError(f"{path} has no rows", "Leave it out.")
    return rows


def _bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1) if path.stat().st_size <= MAX_BYTES else None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if content is None or len(content) > MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_BYTES:,} bytes", "Split it by model.")
    return content


def _text(path: Path) -> str:
    if (text := decoded(_bytes(path))) is None:
        raise UsageError(f"{path} is not UTF-8 text", 'Save it again as UTF-8 (in Excel, "CSV UTF-8").')
    return text


def _json_rows(path: Path, text: str) -> Iterator[FileRow]:
    """One object to a line, or one array of objects."""
    if text.lstrip().startswith("["):
        for number, record in enumerate(_parsed(text, str(path)), 1):
            yield _row(f"{path}, entry {number}", record)
    else:
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                place = f"{path}, line {number}"
                yield _row(place, _parsed(line, place))


def _parsed(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "Put one {...} on each line, or all in one [...]. An interrupted log may end in half a line."
        raise UsageError(f"{place} is not valid JSON: {error}", hint) from None


def _row(place: str, record: object) -> FileRow:
    if not isinstance(record, dict):
        raise UsageError(f"{place} is not a JSON object", "Put one {...} on each line.")
    cells = {key(name): value for name, value in record.items()}
    if len(cells) < len(record):
        raise UsageError(f"{place} has two fields whose names differ only in case or spacing", "Rename one.")
    return FileRow(place, cells)
