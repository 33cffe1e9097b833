"""CSV that a spreadsheet opens as it was written: users' and models' text never becomes a formula."""

import csv
import json
from collections.abc import Iterable, Mapping
from typing import TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠", "'")


def write_csv(records: Iterable[Mapping[str, object]], file: TextIO) -> None:
    """`file` is open with `newline=""`. The byte-order mark tells Excel that the text is UTF-8."""
    file.write("\ufeff")
    writer = csv.writer(file)
    for position, record in enumerate(records):
        if position == 0:
            writer.writerow(map(as_cell, record))
        writer.writerow(map(as_cell, record.values()))


def as_cell(value: object) -> object:
    """A leading apostrophe marks text. Text that has one gets another, so that it can always be undone."""
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False) if value else ""
    if isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return value
