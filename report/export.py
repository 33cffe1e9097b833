"""Write records as CSV or as JSON lines."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, TextIO

import numpy as np

from ..analysis.export import CallRecords, Columns
from ..base.columns import Ints
from .spreadsheet import BYTE_ORDER_MARK, csv_field, write_csv

Format = Literal["csv", "jsonl"]

_FEW = 1_000
# Longer texts would each need new memory from the system.
_LINES_AT_ONCE = 100
_encode = json.JSONEncoder(ensure_ascii=False).encode


def write_records(records: Iterable[Mapping[str, Any]], file: TextIO, format: Format) -> None:
    """Write records as CSV or as JSON lines, to a file that is open with `newline=""`."""
    if isinstance(records, CallRecords) and not records.begun:
        for position, columns in enumerate(records.columns):
            if format == "csv":
                file.write("" if position else f"{BYTE_ORDER_MARK}{','.join(map(csv_field, columns))}\r\n")
                lines = _lines(columns, csv_field, ["", *"," * (len(columns) - 1)], "\r\n")
            else:
                leads = [f"{', ' if at else '{'}{_encode(name)}: " for at, name in enumerate(columns)]
                lines = _lines(columns, _json, leads, "}\n")
            for some in lines:
                file.write(some)
    elif format == "csv":
        write_csv(records, file)
    else:
        for record in records:
            file.write(f"{_encode(record)}\n")


def _lines(columns: Columns, encode: Callable[[Any], str], leads: list[str], ending: str) -> Iterator[str]:
    rows = len(next(iter(columns.values())).codes)
    # Neighbouring columns with few values are joined once for each combination, and not for each row.
    fields: list[tuple[Ints, list[str]]] = []
    for lead, column in zip(leads, columns.values(), strict=True):
        codes, texts = column.codes.astype(int), [lead + encode(value) for value in column.values]
        if fields and len(fields[-1][1]) * len(texts) <= _FEW:
            earlier_codes, earlier = fields.pop()
            codes, texts = (
                earlier_codes * len(texts) + codes,
                [one + other for one in earlier for other in texts],
            )
        fields.append((codes, texts))
    parts = [np.array(texts, object)[codes] for codes, texts in fields]
    table = np.column_stack([*parts, np.full(rows, ending, object)])
    for start in range(0, rows, _LINES_AT_ONCE):
        yield "".join(table[start : start + _LINES_AT_ONCE].ravel().tolist())


def _json(value: object) -> str:
    return repr(value) if type(value) is float else _encode(value)
