"""Read CSV, TSV, XLSX and JSONL, as people really save them, into a header and rows of text."""

import csv
import functools
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import chain, islice
from pathlib import PurePath
from typing import Any, NamedTuple

from .. import limits
from .cells import loose

# A line's number in its file, and its cells.
Line = tuple[int, list[str]]
# The characters that decide a file's delimiter.
OPENING = 100_000


class SheetError(Exception):
    def __init__(self, message: str, fix: str) -> None:
        self.message, self.fix = message, fix


class Sheet(NamedTuple):
    columns: list[str]
    # Each as long as `columns`.
    rows: list[Line]


@functools.lru_cache(maxsize=4096)
def column_key(heading: str) -> str:
    """Give one form to a heading: `Short Name`, `short_name` and `short-name` are one column."""
    return re.sub(r"[\s_]+", "-", re.sub(r"\s*\.\s*", ".", loose(heading)))


def format_of(name: str) -> tuple[str, bool]:
    """Return a file's ending, such as `.csv`, and whether `.gz` follows it."""
    plain = name.lower().removesuffix(".gz")
    return PurePath(plain).suffix, plain != name.lower()


def from_delimited(text: str) -> Sheet:
    _limit_cells(text.count(_delimiter(text)) + text.count("\n"))
    return _sheet(delimited_lines(io.StringIO(text), text))


def delimited_lines(file: Iterable[str], opening: str) -> Iterator[Line]:
    """Read CSV or TSV lines. `opening` is the start of the file, which shows its delimiter."""
    csv.field_size_limit(limits.DATA_BYTES)
    # A lax reader would silently drop the quotes from: "One China" is a policy
    reader = csv.reader(file, delimiter=_delimiter(opening), skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        message = f"line {start} opens a quote that does not close at the end of its cell"
        raise SheetError(message, 'put the whole cell in quotes, and write each " inside it as ""') from None


def under_header(lines: Iterable[Line]) -> tuple[list[str], Iterator[Line]]:
    """Find the header. Returns its columns, and the filled rows below it as they are read."""
    stripped = ((number, list(map(str.strip, cells))) for number, cells in lines)
    rest = (line for line in stripped if any(line[1]))
    if not (first := list(islice(rest, 100))):
        raise SheetError("it is empty", "give it a header and rows")
    # A title fills fewer cells than the header below it.
    filled = [sum(map(bool, cells)) for _, cells in first]
    start = next(position for position, count in enumerate(filled) if 2 * count > max(filled))
    header = first[start][1]
    return _keys(header), _fitted(chain(first[start + 1 :], rest), header)


def from_workbook(content: bytes, name: str | None = None, with_errors: bool = True) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    from .workbooks import Survey

    try:
        survey = Survey(content)
        if excess := survey.excess:
            raise SheetError(f"it has more than the limit of {excess}", "keep only what is used")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = workbook.sheet_names
        wanted = (one for one in names if name in (None, one))
        sheets = [workbook.get_sheet_by_name(one, load_merged_cells=True) for one in wanted]
        filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
        if len(filled) != 1:
            raise SheetError(f"its sheets are {', '.join(names)}", 'name one after the file: sheet "..."')
        rows = [[_as_text(cell) for cell in row] for row in filled[0].to_python(skip_empty_area=False)]
    except (CalamineError, ValueError):
        raise SheetError(
            "it is not an Excel workbook", "save it again as .xlsx, without a password"
        ) from None
    if with_errors:
        for (row, column), error in survey.errors(filled[0].name).items():
            rows += [[] for _ in range(row + 1 - len(rows))]
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = error
    width = max(map(len, rows), default=0)
    for cells in rows:
        cells += [""] * (width - len(cells))
    # A cell merged downwards stands in each of its rows.
    merged = filled[0].merged_cell_ranges
    _limit_cells(sum(abs(bottom - top) for (top, _), (bottom, _) in merged))
    for (top, column), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row) and any(row):
                row[column] = rows[top][column]
    return _sheet(enumerate(rows, 1))


def from_json_lines(text: str) -> Sheet:
    """Read JSON lines. Nested fields become columns such as `info.0`."""
    _limit_cells(sum(map(text.count, ",[\n")))
    decode = json.JSONDecoder(parse_float=str, parse_int=str).decode

    def record(number: int, line: str) -> dict[str, str]:
        try:
            if isinstance(found := decode(line), dict):
                return dict(_flattened("", found))
        except (ValueError, RecursionError):
            pass
        raise SheetError(f"line {number} is not a JSON object", "put one {...} on each line")

    lines = enumerate(text.split("\n"), 1)
    return _of_flat((number, record(number, line)) for number, line in lines if line.strip())


def from_records(records: Iterable[tuple[int, dict[str, Any]]]) -> Sheet:
    """Make a sheet of numbered records. Nested fields become columns, as in JSON lines."""
    return _of_flat((number, dict(_flattened("", record))) for number, record in records)


def _of_flat(given: Iterable[tuple[int, dict[str, str]]]) -> Sheet:
    records: list[tuple[int, dict[str, str]]] = []
    columns: dict[str, None] = {}
    for number, record in given:
        records.append((number, record))
        columns |= dict.fromkeys(record)
        _limit_cells(len(records) * len(columns))
    rows = [(number, [record.get(column, "") for column in columns]) for number, record in records]
    return Sheet(_keys(list(columns)), rows)


def _delimiter(text: str) -> str:
    return max(",;\t|", key=lambda candidate: _regularity(text, candidate))


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """Count the first rows that split into the same number of cells. Also returns that number."""
    rows = csv.reader(io.StringIO(text[:OPENING]), delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(filter(None, rows), 100))
    split = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))
    return split if split[0] >= widths[1] else (0, 0)


def _sheet(lines: Iterable[Line]) -> Sheet:
    columns, rest = under_header(lines)
    rows = list(islice(rest, limits.TABLE_CELLS // len(columns) + 1))
    _limit_cells(len(columns) * len(rows))
    return Sheet(columns, rows)


def _fitted(lines: Iterable[Line], header: list[str]) -> Iterator[Line]:
    width = len(header)
    for number, cells in lines:
        if len(cells) != width:
            if any(cells[width:]):
                raise SheetError(
                    f"line {number} has more cells than the header", "put text with a comma in quotes"
                )
            cells = (cells + [""] * width)[:width]
        if cells != header:
            yield number, cells


def _keys(header: list[str]) -> list[str]:
    keys = [column_key(heading) for heading in header]
    for key, count in Counter(keys).items():
        if key and count > 1:
            raise SheetError(f"two columns are called `{key}`", "rename one")
    return keys


def _flattened(prefix: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{prefix}{key}.", part)
    else:
        yield prefix[:-1], _as_text(value).strip().encode().decode()  # Refuses half of a surrogate pair.


def _as_text(cell: object) -> str:
    match cell:
        case None:
            return ""
        case bool():
            return str(cell).lower()
        case float():
            return f"{cell:.15g}"
        case datetime() if cell.time() == time():
            return cell.date().isoformat()
        case _:
            return str(cell).replace("\r\n", "\n")


def _limit_cells(count: int) -> None:
    if count > limits.TABLE_CELLS:
        raise SheetError(
            f"it has more than the limit of {limits.TABLE_CELLS:,} cells", "keep only what is used"
        )
