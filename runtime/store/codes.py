"""The codes that raters gave to open answers, and their table in the run file."""

import sqlite3
from collections.abc import Iterable
from typing import Literal, NamedTuple

# `final` is a decision that settles a dispute, and no independent rating.
Standing = Literal["person", "model", "final"]


class Coding(NamedTuple):
    codebook: str
    rater: str
    # The digest of the question and the answer, so a code stays with the very text that was read.
    row: str
    code: str
    standing: Standing
    note: str
    # The digest of the codebook's wording at the time.
    wording: str
    time: float


# Made when the first code is stored.
_TABLE = """CREATE TABLE IF NOT EXISTS codes (
    codebook TEXT, rater TEXT, row TEXT, code TEXT, standing TEXT, note TEXT, wording TEXT, time REAL,
    PRIMARY KEY (codebook, rater, row))"""


def read_codings(database: sqlite3.Connection) -> list[Coding]:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'codes'").fetchone():
        return []
    return list(map(Coding._make, database.execute("SELECT * FROM codes ORDER BY rowid")))


def write_codings(database: sqlite3.Connection, add: Iterable[Coding], drop: Iterable[Coding]) -> None:
    database.execute(_TABLE)
    database.executemany(
        "DELETE FROM codes WHERE codebook = ? AND rater = ? AND row = ?", (coding[:3] for coding in drop)
    )
    database.executemany("INSERT OR REPLACE INTO codes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", add)


def newest_codings(codings: Iterable[Coding]) -> tuple[Coding, ...]:
    """One code from each rater for each answer, where several files hold one."""
    return tuple({coding[:3]: coding for coding in sorted(codings, key=lambda coding: coding.time)}.values())
