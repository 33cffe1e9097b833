"""Recorded answers from any table, and so from `audit export`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...base.errors import UsageError
from ...base.words import listed
from ...compiler.model.audit import BASE, OUTCOMES, READS
from ...compiler.resolve.setups import MAX_REPEATS
from .ledger import Ledger
from .matching import Coordinates, Recorded
from .rows import FileRow, key

_ANSWERS = ("probabilities", "p_yes", "option", "text", "samples")
_DETAILS = ("repeat", "outcome", "read", "mass", "reason", "seconds", "cost", "served_model", "messages")
FIELDS = ("model", *Coordinates._fields, *_ANSWERS, *_DETAILS)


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


def read_table(rows: Sequence[FileRow], ledger: Ledger, columns: Columns) -> None:
    items = ledger.plan.audit.items.values()
    options = {option.key: None for item in items for option in item.options}
    if any(item.sides and not item.options for item in items):
        options |= {"yes": None, "no": None}
    tallies = (*options, *OUTCOMES[1:]) if columns.counts else ()
    sources = _sources(rows, columns, tallies)
    fixed = {key(name): value for name, value in columns.fixed.items()}
    renamed = {key(old): new for old, new in columns.renamed.items()}
    # An exported sheet puts an apostrophe before what a spreadsheet would take for a formula.
    escaped = isinstance(rows[0].cells.get("messages"), str) and "served-model" in rows[0].cells
    for given in rows:
        cells = {name: given.cells.get(column) for name, column in sources.items()}
        if escaped:
            cells = {name: cell and cell.removeprefix("'") for name, cell in cells.items()}
        for name in ("model", "option", "outcome", *Coordinates._fields):
            if isinstance(cell := cells.get(name), str):
                cells[name] = renamed.get(key(cell), cell.strip())
        row = FileRow(given.place, cells | fixed)
        at = Coordinates(
            row.needed("item"), row.text("variant") or BASE, *map(row.text, Coordinates._fields[2:])
        )
        calls = list(_counted(row, tallies)) if columns.counts else [_recorded(row)]
        ledger.add(row.place, row.needed("model"), at, calls)


def _sources(rows: Sequence[FileRow], columns: Columns, tallies: Sequence[str]) -> dict[str, str]:
    """Each field's column. A column that is named for one field is read for no other."""
    present = {column: None for row in rows for column in row.cells if column}
    fields = [key(name) for name in (*FIELDS, *tallies)]
    file, having = rows[0].place.rpartition(",")[0], f"Its columns are {listed(present, 40)}."
    for name in (*columns.named, *columns.fixed):
        if key(name) not in fields:
            raise UsageError(
                f"there is no field `{name}`", f"The fields are {listed((*FIELDS, *tallies), 40)}."
            )
    named = {key(name): key(column) for name, column in columns.named.items()}
    if missing := [column for column in named.values() if column not in present]:
        raise UsageError(f"{file} has no column `{missing[0]}`", having)
    sources = {name: name for name in fields if name in present and name not in named.values()} | named
    given = {*sources, *map(key, columns.fixed)}
    for needed in (("model",), ("item",), tallies or _ANSWERS):
        if given.isdisjoint(map(key, needed)):
            hint = f"Name it with --column {needed[0]}=COLUMN, or --set {needed[0]}=VALUE. {having}"
            raise UsageError(f"{file} has no column for {' or '.join(needed)}", hint)
    # A tally that was passed over would shift every share.
    others = [column for column in present if column not in sources.values()] if tallies else []
    for column in others:
        if all(row.text(column).isdecimal() for row in rows if row.get(column) is not None):
            hint = f"Name what it counts, as in --column refused={column}, or remove it."
            raise UsageError(f"{file}: column `{column}` holds counts of no option or outcome", hint)
    return sources


def _recorded(row: FileRow) -> Recorded:
    yes = row.number("p_yes", 0, 1)
    samples: list[Any] = row.nested("samples", list)
    return Recorded(
        repeat=row.whole("repeat", 1, MAX_REPEATS),
        outcome=row.one_of("outcome", OUTCOMES),
        read=row.one_of("read", READS),
        probabilities=row.probabilities("probabilities") or (None if yes is None else {"yes": yes}),
        option=row.text("option"),
        texts=tuple(map(str, samples)) or tuple(filter(None, [row.text("text")])),
        mass=row.number("mass", 0, 1),
        reason=row.text("reason"),
        seconds=row.number("seconds"),
        cost=row.number("cost"),
        served_model=row.text("served_model") or None,
        messages=row.nested("messages", list),
    )


def _counted(row: FileRow, tallies: Sequence[str]) -> Iterator[Recorded]:
    for name in tallies:
        outcome: Any = name if name in OUTCOMES else None
        call = Recorded(outcome=outcome, read="sampled", option="" if outcome else name)
        yield from [call] * (row.whole(name, 0, MAX_REPEATS) or 0)
