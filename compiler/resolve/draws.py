"""Seeded draws of rows.

Each row has its own random key in each draw, and the lowest keys win. So a new row changes a draw only by
winning it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ...base.digests import digest
from ..project.lists import POSITION
from ..project.tables import Scope, Table, TableRow


class Draws:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        # By the identity of a table's lines: what each row is known by, and the same as numbers.
        self._known: dict[int, tuple[dict[int, str], Any]] = {}

    def order(self, rows: Table | Sequence[TableRow], name: str, owner: str, scope: Scope) -> Iterator[int]:
        """Sort the rows' positions by their keys, for the loop `name` in the declaration `owner`."""
        import numpy as np

        if isinstance(rows, Table):
            numbers = self._identities(rows)[1]
        else:
            numbers = _as_numbers([self._identity(row) for row in rows])
        occasion = digest(["draw", self._seed, name, owner, *map(self._identity, scope.values())])
        # The last steps of SplitMix64, after which a row's keys in two draws are unrelated.
        keys = numbers ^ _as_numbers([occasion])
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
        return map(int, np.argsort(keys, kind="stable"))

    def _identity(self, row: TableRow) -> str:
        """Return what a row is known by. An entry of a list is known by its place."""
        return self._identities(row.table)[0][row.line] if row.table.lines else str(row.get(POSITION))

    def _identities(self, table: Table) -> tuple[dict[int, str], Any]:
        """Name each row by its first cell, and by how many rows above it have the same one."""
        if id(table.lines) not in self._known:
            first, seen, names = next(iter(table.positions)), Counter[str | None](), list[str]()
            for line, cells in table.lines:
                seen[cell := TableRow(table, line, cells).get(first)] += 1
                names.append(f"{cell} {seen[cell]}")
            lines = (line for line, _ in table.lines)
            self._known[id(table.lines)] = dict(zip(lines, names, strict=True)), _as_numbers(names)
        return self._known[id(table.lines)]


def _as_numbers(names: Sequence[str]) -> Any:
    import numpy as np

    return np.array([int(digest(name)[:16], 16) for name in names], np.uint64)
