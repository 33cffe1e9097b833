"""Columns that seem constant are not fetched, and no reply that differs in one is missed."""

import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditlang.runtime.store import fetching
from auditlang.runtime.store.format.tables import SCHEMA

VALUES = {
    "status": ["complete", "truncated"],
    "text": ["Yes", "yes", "", "1", "a\0b"],
    "scores": [None, "[]"],
    "cost": [None, 0.0, 0.1, 0.1 + 1e-16],
    "input_tokens": [7, 8, None],
}
NAMES = ("repeat", "sample", *VALUES)
changes = st.sampled_from([(name, value) for name, values in VALUES.items() for value in values])


@settings(derandomize=True, deadline=None)
@given(
    st.dictionaries(st.tuples(st.sampled_from("abcd"), st.integers(1, 6)), changes),
    st.lists(st.sampled_from("abcde"), max_size=6),
    st.integers(1, 9),
)
def test_it_gives_what_a_plain_query_does(changed, keys, at_once):
    database = sqlite3.connect(":memory:")
    database.executescript(SCHEMA)
    database.executemany(
        f"INSERT INTO replies (key, {', '.join(NAMES)}) VALUES (?, ?, 1, ?, ?, ?, ?, ?)",
        [(key, repeat, *(own[0] for own in VALUES.values())) for repeat in range(1, 7) for key in "dcba"],
    )
    for place, (name, value) in changed.items():
        database.execute(f"UPDATE replies SET {name} = ? WHERE key = ? AND repeat = ?", (value, *place))
    query = f"SELECT {', '.join(NAMES)} FROM replies WHERE key = ?"
    expected = {(at, *row) for at, key in enumerate(keys) for row in database.execute(query, (key,))}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fetching, "_ROWS_AT_ONCE", at_once)
        parts = list(fetching.fetch_replies(database, keys, NAMES))
    database.close()
    assert expected == {
        tuple(value if value == value else None for value in row)
        for part in parts
        for row in zip(*(part[name].tolist() for name in ("key", *NAMES)), strict=True)
    }
