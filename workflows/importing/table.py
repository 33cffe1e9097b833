"""Recorded answers from any table, and so from `audit export`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...base.columns import Coded, Ints
from ...base.errors import UsageError
from ...base.words import listed
from ...compiler.model.audit import OUTCOMES
from ...compiler.resolve.setups import MAX_REPEATS
from . import values
from .batches import Batch, batches
from .ledger import Ledger
from .matching import Coordinates
from .rows import Record
from .values import key

_ANSWERS = ("probabilities", "p_yes", "option", "text", "samples")
_DETAILS = ("repeat", "outcome", "read", "mass", "reason", "seconds", "cost", "served_model", "messages")
FIELDS = ("model", *Coordinates._fields, *_ANSWERS, *_DETAILS, "thinking", "judge")
_NAMES = ("model", "option", "outcome", *Coordinates._fields)


@dataclass(frozen=True)
class Columns:
    """How a table's columns differ from the fields of an export."""

    # A field, and the column that holds it.
    named: Mapping[str, str] = field(default_factory=dict[str, str])
    # A field, and its value in every row.
    fixed: Mapping[str, str] = field(default_factory=dict[str, str])
    # A name in the table, and the spec's name for it.
    renamed: Mapping[str, str] = field(default_factory=dict[str, str])
    # Whether each row counts calls, in a column for each option and outcome.
    counts: bool = False


def read_table(path: Path, records: Iterable[Record], ledger: Ledger, columns: Columns) -> None:
    """Add one file's rows to the ledger."""
    items = ledger.plan.audit.items.values()
    options = {option.key: None for item in items for option in item.options}
    if any(item.sides and not item.options for item in items):
        options |= {"yes": None, "no": None}
    table = _Table(path, columns, (*options, *OUTCOMES[1:]) if columns.counts else ())
    for batch in map(table.fields, batches(path, records)):
        if columns.counts:
            ledger.add(*_counted(batch, table.tallies))
        else:
            ledger.add(batch)
    table.check_whole()


class _Table:
    """Which column holds each field. In JSON lines, a column may first appear in any row."""

    def __init__(self, path: Path, columns: Columns, tallies: Sequence[str]) -> None:
        self.tallies = tallies
        known = (*FIELDS, *tallies)
        for name in (*columns.named, *columns.fixed):
            if key(name) not in map(key, known):
                raise UsageError(f"there is no field `{name}`", f"The fields are {listed(known, 40)}.")
        self._named = {key(name): key(column) for name, column in columns.named.items()}
        self._fixed = {key(name): value for name, value in columns.fixed.items()}
        self._renamed = {key(old): new for old, new in columns.renamed.items()}
        # A column that is named for one field is read for no other.
        own = {name: None if name in self._named.values() else name for name in map(key, known)}
        self._sources: dict[str, str | None] = own | self._named
        self._file = path
        # Each column so far, and whether it has held nothing but counts.
        self._present: dict[str, bool] = {}

    def fields(self, batch: Batch) -> Batch:
        """With a column for each field that is given, under the field's name."""
        given = batch.columns
        for column in filter(None, given):
            so_far = self._present.get(column, bool(self.tallies))
            self._present[column] = so_far and all(batch.read(column, _is_count).values)
        self._check_given("model")
        self._check_given("item")
        # An exported sheet puts an apostrophe before what a spreadsheet would take for a formula.
        escaped = {"messages", "served-model"} <= given.keys() and type(given["messages"].values[0]) is str
        columns: dict[str, Coded[Any]] = {}
        for name, source in self._sources.items():
            if source and source in given:
                column = given[source].each(_unescaped) if escaped else given[source]
                columns[name] = column.each(self._name) if name in _NAMES else column
        fixed = {name: Coded.constant(value, len(batch.numbers)) for name, value in self._fixed.items()}
        return replace(batch, columns=columns | fixed)

    def check_whole(self) -> None:
        for name in self._named:
            self._check_given(name)
        self._check_given(*(self.tallies or _ANSWERS))
        # A tally that was passed over would shift every share.
        for column, has_counts in self._present.items():
            if has_counts and column not in self._sources.values():
                hint = f"Name what it counts, as in --column refused={column}, or remove it."
                raise UsageError(
                    f"{self._file}: column `{column}` holds counts of no option or outcome", hint
                )

    def _name(self, cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        return self._renamed.get(key(cell), cell.strip()) if self._renamed else cell.strip()

    def _check_given(self, *names: str) -> None:
        """At least one of these fields."""
        if any(name in self._fixed or self._sources[name] in self._present for name in map(key, names)):
            return
        having = f"Its columns are {listed(self._present, 40)}."
        if len(names) == 1 and names[0] in self._named:
            raise UsageError(f"{self._file} has no column `{self._named[names[0]]}`", having)
        hint = f"Name it with --column {names[0]}=COLUMN, or --set {names[0]}=VALUE. {having}"
        raise UsageError(f"{self._file} has no column for {' or '.join(names)}", hint)


def _is_count(cell: object) -> bool:
    return cell in (None, "") or str(cell).isdecimal()


def _unescaped(cell: object) -> object:
    return cell.removeprefix("'") if isinstance(cell, str) else cell


def _counted(batch: Batch, tallies: Sequence[str]) -> tuple[Batch, Ints]:
    """An entry for each count that is not 0, and the counts. A row with no count keeps one entry."""
    counts = np.column_stack(
        [
            batch.read(name, values.whole, 0, MAX_REPEATS).map(lambda count: count or 0, int)
            for name in tallies
        ]
    )
    rows, tally = np.nonzero((counts > 0) | (np.arange(len(tallies)) == 0))
    columns = {name: cells[rows] for name, cells in batch.columns.items() if name in _NAMES}
    columns["read"] = Coded.constant("sampled", len(rows))
    columns["option"] = Coded(tally, [None if name in OUTCOMES else name for name in tallies])
    columns["outcome"] = Coded(tally, [name if name in OUTCOMES else None for name in tallies])
    return Batch(batch.path, batch.numbers[rows], columns), counts[rows, tally]
