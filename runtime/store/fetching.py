"""Fetch many replies as columns.

Handing a value to Python takes SQLite several times as long as comparing it. So a column is fetched only once
it has been seen to vary, and most never do: a model's name, its replies' status, the tokens it never counts.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice
from typing import Any

import numpy as np

from ...base.columns import Coded

_ROWS_AT_ONCE = 10_000
# One in so many of the replies that differ is asked in which columns.
_SAMPLED = 50
_WHOLE = ("key", "repeat", "sample")
_TEXTS = ("status", "text", "scores", "served_model", "fingerprint")

# By name. `key` is a position among the keys that were asked for. Texts are Coded, and a NULL number is NaN.
Replies = dict[str, Any]


def fetch_replies(
    database: sqlite3.Connection, keys: Sequence[str], names: Sequence[str]
) -> Iterator[Replies]:
    """Some thousands at a time. A reply may come twice."""
    # CROSS JOIN makes SQLite look each key up in the table's index, in the order given.
    wanted = "FROM json_each(?) AS wanted CROSS JOIN replies ON replies.key = wanted.value"
    first = database.execute(f"SELECT {', '.join(names)} {wanted} LIMIT 1", (json.dumps(keys),)).fetchone()
    if first is None:
        return
    constant, start = dict(zip(names, first, strict=True)), 0
    while True:
        varying = ["key", *(name for name in names if name not in constant)]
        # A reply that differs in a constant column gives its rowid, negative, in place of its key.
        agrees = " AND ".join(f"{name} IS ?" for name in constant) or "true"
        fetched = ", ".join([f"iif({agrees}, wanted.key, -replies.rowid)", *varying[1:]])
        rows = database.execute(f"SELECT {fetched} {wanted}", (*constant.values(), json.dumps(keys[start:])))
        skipped = start
        for replies in as_columns(rows, varying):
            if len(differing := -replies["key"][replies["key"] < 0]):
                constant = _still_constant(database, constant, differing[::_SAMPLED].tolist())
                break
            replies["key"] += skipped
            start, rows_alike = int(replies["key"][-1]), np.zeros_like(replies["key"])
            yield replies | {name: _column(name, [value])[rows_alike] for name, value in constant.items()}
        else:
            return


def as_columns(rows: Iterator[Iterable[Any]], names: Sequence[str]) -> Iterator[Replies]:
    while values := list(chain.from_iterable(islice(rows, _ROWS_AT_ONCE))):
        yield {name: _column(name, values[at :: len(names)]) for at, name in enumerate(names)}


def _column(name: str, values: list[Any]) -> Any:
    if name in _TEXTS:
        return Coded.of(values)
    return np.fromiter(values, int if name in _WHOLE else float, len(values))


def _still_constant(
    database: sqlite3.Connection, constant: dict[str, Any], rowids: list[int]
) -> dict[str, Any]:
    agrees = ", ".join(f"min({name} IS ?)" for name in constant)
    query = f"SELECT {agrees} FROM replies WHERE rowid IN (SELECT value FROM json_each(?))"
    holds = database.execute(query, (*constant.values(), json.dumps(rowids))).fetchone()
    return dict(compress(constant.items(), holds))
