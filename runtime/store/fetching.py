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

from ...base.columns import Coded, Ints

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
    # CROSS JOIN makes SQLite look each key up in the table's index. In order, it reads each page once.
    wanted = "FROM json_each(?) AS wanted CROSS JOIN replies ON replies.key = wanted.value"
    positions = np.array(sorted(range(len(keys)), key=keys.__getitem__), int)

    def select(columns: Iterable[str], values: Iterable[Any] = ()) -> sqlite3.Cursor:
        listed = json.dumps(Coded(positions, keys).tolist())
        return database.execute(f"SELECT {', '.join(columns)} {wanted}", (*values, listed))

    if (first := select(names).fetchone()) is None:
        return
    constant = dict(zip(names, first, strict=True))
    while True:
        varying, done = [name for name in names if name not in constant], 0
        # A reply that differs in a constant column gives its rowid, negative, in place of its key.
        agrees = " AND ".join(f"{name} IS ?" for name in constant) or "true"
        rows = select([f"iif({agrees}, wanted.key, -replies.rowid)", *varying], constant.values())
        for replies in as_columns(rows, ["key", *varying]):
            found = replies["key"]
            if len(differing := -found[found < 0]):
                break
            alike = {name: _column(name, [value])[np.zeros_like(found)] for name, value in constant.items()}
            yield replies | alike | {"key": positions[found]}
            done = found[-1]
        else:
            return
        constant, positions = _still_constant(database, constant, differing), positions[done:]


def as_columns(rows: Iterator[Iterable[Any]], names: Sequence[str]) -> Iterator[Replies]:
    while values := list(chain.from_iterable(islice(rows, _ROWS_AT_ONCE))):
        yield {name: _column(name, values[at :: len(names)]) for at, name in enumerate(names)}


def _column(name: str, values: list[Any]) -> Any:
    if name in _TEXTS:
        return Coded.of(values)
    return np.fromiter(values, int if name in _WHOLE else float, len(values))


def _still_constant(database: sqlite3.Connection, constant: dict[str, Any], rowids: Ints) -> dict[str, Any]:
    agrees = ", ".join(f"min({name} IS ?)" for name in constant)
    query = f"SELECT {agrees} FROM replies WHERE rowid IN (SELECT value FROM json_each(?))"
    holds = database.execute(query, (*constant.values(), json.dumps(rowids[::_SAMPLED].tolist()))).fetchone()
    return dict(compress(constant.items(), holds))
