"""CSV that a spreadsheet opens as it was written: users' and models' text never becomes a formula."""

import csv
import json
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import TextIO

# It tells Excel that the text is UTF-8.
BYTE_ORDER_MARK = "\ufeff"
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠", "'")


def write_csv(records: Iterable[Mapping[str, object]], file: TextIO) -> None:
    """Write records as CSV, to a file that is open with `newline=""`."""
    file.write(BYTE_ORDER_MARK)
    writer = csv.writer(file)
    for position, record in enumerate(records):
        if position == 0:
            writer.writerow(map(as_cell, record))
        writer.writerow(map(as_cell, record.values()))


# A writer returns what its file does, and this file gives the line back.
_as_line = csv.writer(SimpleNamespace(write=str)).writerow  # pyright: ignore[reportArgumentType]


def csv_field(value: object) -> str:
    return repr(value) if type(value) is float else _as_line([as_cell(value), ""]).removesuffix(",\r\n")


def as_cell(value: object) -> object:
    """Mark text that looks like a formula with an apostrophe. Text that begins with one gets another."""
    if isinstance(value, (dict, list, tuple)):
        return json.dumps(value, ensure_ascii=False) if value else ""
    if isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return value
