"""The entries of a cell that holds a list, each as a row of its own."""

import ast
import json
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from ...dsl.tree import Span
from ..problems import Mistake, unknown
from .sheets import column_key
from .tables import Scope, TableRow, nameable, row_and_column

# An entry's place in its list, from 0.
POSITION = "position"
_LONGEST_LITERAL = 100_000
_NUMBERED = re.compile(r"((?:\.[^.]+)*?)\.([0-9]{1,9})((?:\..+)?)")


def referenced(reference: str, scope: Scope, span: Span) -> tuple[TableRow, str]:
    """Find the row and column of a reference. In `row.names[group]`, a cell names a field or a place."""
    if "[" not in reference:
        return row_and_column(reference, scope, span)
    whole, inner, rest = re.split(r"[][]", reference)
    (row, column), (other, key_column) = (row_and_column(name, scope, span) for name in (whole, inner))
    key = other.cell(key_column, span)
    if key.isdecimal() and not rest and f"{column}.{key}" not in row.table.positions and column:
        if float(key) >= len(parts := _split(row, column, span)):
            raise Mistake("bad-cell", f"{row.place} has no entry at position {key} of `{column}`", span)
        return _entry(row, int(key), {"": (parts[int(key)], column)}), ""
    named = column_key(f"{column}.{key}{rest}".removeprefix("."))
    return row, named if named in row.table.positions else nameable(named)


def entries(row: TableRow, column: str, span: Span) -> list[TableRow]:
    """Split a list into rows. It is one text, or numbered columns. `names.en` and `names.fr` are one list.

    An entry's fields are named by what follows `column`, without the number. Empty entries are left out.
    """
    table = row.table
    names = [name for name in table.positions if name == column or name.startswith(f"{column}.")]
    if not names:
        raise unknown(f"column in {table.origin} called", column, table.positions, span)
    # By place and field: the text, and the column that it is from.
    found: dict[int, dict[str, tuple[str, str]]] = defaultdict(dict)
    lengths: dict[str, int] = {}
    for name in names:
        if numbered := _NUMBERED.fullmatch(name, len(column)):
            found[int(numbered[2])][numbered[1] + numbered[3]] = row.cells[table.positions[name]], name
        elif parts := _split(row, name, span):
            lengths[name] = len(parts)
            for place, part in enumerate(parts):
                found[place][name[len(column) :]] = part, name
    if len(set(lengths.values())) > 1:
        message = f"{row.place} has lists of different lengths in `{'`, `'.join(lengths)}`"
        raise Mistake("bad-cell", message, span, "give each the same entries, in the same order")
    filled = (place for place in sorted(found) if any(text for text, _ in found[place].values()))
    return [_entry(row, place, found[place]) for place in filled]


def _entry(row: TableRow, place: int, fields: dict[str, tuple[str, str]]) -> TableRow:
    """Make an entry's row. Reading a field counts as reading its cell, so that runs and packs keep it."""
    cells, positions, used = [str(place)], {POSITION: 0}, defaultdict[str, set[int]](set)
    used[POSITION] = row.table.used[max(fields.values(), key=lambda field: bool(field[0]))[1]]
    for field, (text, source) in fields.items():
        # `{{ name }}` looks for `.en` in English, and `{{ name.en }}` for `en`.
        for name in (field, field[1:]):
            positions[name], used[name] = len(cells), row.table.used[source]
        cells.append(text)
    return TableRow(row.table._replace(positions=positions, used=used, lines=[]), row.line, cells)


def _split(row: TableRow, column: str, span: Span) -> list[str]:
    """Split a list as JSON or Python writes it; or at semicolons or line breaks; or else at commas."""
    text = row.words(column, span)
    if text[:1] + text[-1:] != "[]":
        gap = "[;；\n]" if re.search("[;；\n]", text) else "[,，、]"
        return [part.strip() for part in re.split(gap, text.rstrip(";；"))] if text else []
    for parse in (json.loads, ast.literal_eval) if len(text) < _LONGEST_LITERAL else (json.loads,):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            parts: list[Any] = parse(text)
            if all(part is None or isinstance(part, str | int | float) for part in parts):
                # Encoding refuses half of a surrogate pair.
                return ["" if part is None else str(part).strip().encode().decode() for part in parts]
    fix = 'write it as ["a", "b"], or as a; b'
    raise row.mistake(column, "brackets round something other than a list of texts or numbers", fix, span)
