"""Recorded answers from any table, and so from `audit export`."""

import functools
import marshal
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...base.columns import Coded, Ints, either
from ...base.errors import UsageError
from ...base.words import listed
from ...compiler.model.audit import BASE, OUTCOMES, Audit
from ...compiler.model.expressions import looks_back
from ...compiler.project.cells import ERRORS, describe_error, is_dash
from ...compiler.resolve.setups import MAX_REPEATS
from ...runtime.backends.remote.endings import REASON_FIELDS
from . import values
from .batches import Batch, batches
from .codes import BY_RATER, code_fields
from .conditions import CONDITION, CONDITION_NAMES
from .endings import FINISH, check_errors, with_finish_reason
from .ledger import Ledger
from .matching import Coordinates
from .rows import NumberedRow
from .values import key

_ANSWERS = ("probabilities", "p_yes", "p_no", "option", "text", "samples", "tool_calls")
_DETAILS = (
    "repeat",
    "times",
    "outcome",
    "finish_reason",
    "error",
    "read",
    "mass",
    "reason",
    "seconds",
    "cost",
    "served_model",
    "messages",
    "thinking",
    "called",
    "judge",
)
FIELDS = ("model", *Coordinates._fields, *_ANSWERS, *_DETAILS)
_NAMES = ("model", "option", "outcome", FINISH, *Coordinates._fields)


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


def read_table(path: Path, records: Iterable[NumberedRow], ledger: Ledger, columns: Columns) -> None:
    """Add one file's rows to the ledger."""
    table = _Table(path, columns, ledger.plan.audit)
    for batch in map(table.fields, batches(path, table.with_nested(records), table.is_wanted)):
        if columns.counts:
            ledger.add(*_counted(batch, table.tallies))
        elif "times" in batch.columns:
            if any(batch.read("repeat", values.text).values):
                raise UsageError(
                    f"{path} has both `times` and `repeat`", "Ignore its repeats with --set repeat=."
                )
            times = batch.read("times", values.whole, 0, MAX_REPEATS)
            ledger.add(batch, times.map(lambda count: 1 if count is None else count, int))
        else:
            ledger.add(batch)
    table.check_whole()
    ledger.account.ignored += [column for column in table.ignored if column not in ledger.account.ignored]


class _Table:
    """Which column holds each field. In JSON lines, a column may first appear in any row."""

    def __init__(self, path: Path, columns: Columns, audit: Audit) -> None:
        self.tallies = _tallies(audit) if columns.counts else ()
        fields = (*FIELDS, *self.tallies)
        # A column that is named after one of the spec's variants holds its levels.
        variants = {key(level.variant): None for level in audit.levels if len(level.setups) == 1}
        self._variants = [name for name in variants if name not in map(key, fields)]
        self._levels = {_parts([level.name]): level.name for level in audit.levels}
        taken = {*map(key, fields), *self._variants}
        self._codes = (
            [] if columns.counts else [name for name in map(key, code_fields(audit)) if name not in taken]
        )
        self._answers = (*_ANSWERS, *(name for name in self._codes if name not in ("rater", "rater-sample")))
        known = (*fields, *self._variants, *self._codes)
        for name in (*columns.named, *columns.fixed):
            if key(name) not in map(key, known):
                raise UsageError(f"there is no field `{name}`", f"The fields are {listed(known, 40)}.")
        self._named = {key(name): key(column) for name, column in columns.named.items()}
        self._fixed = {key(name): value for name, value in columns.fixed.items()}
        # By the field to which it is confined, if any, and the table's name.
        self._renamed: dict[tuple[str, str], str] = {}
        for old, new in columns.renamed.items():
            name, _, own = old.partition(":")
            is_confined = own and key(name) in map(key, known)
            self._renamed[(key(name), key(own)) if is_confined else ("", key(old))] = new
        # A column that is named for one field is read for no other.
        own = {name: name for name in map(key, known) if name not in self._named.values()}
        own.pop("times", None)  # Only on request: a column of that name may hold anything.
        if columns.counts:
            unread = {key(name) for name in (*_ANSWERS, *_DETAILS)} - set(map(key, self.tallies))
            own = {name: name for name in own if name not in unread}
        self._sources = {
            name: column for name, column in (own | self._named).items() if name not in self._fixed
        }
        # A finish reason goes by each vendor's name, and beside a flattened text it has the same prefix.
        steps = _path(self._named.get("text", ""))
        self._finish_columns = [
            key(".".join([*steps[:depth], name]))
            for depth in reversed(range(len(steps)))
            for name in REASON_FIELDS
            if self._sources.get(FINISH) == FINISH
        ]
        self._file = path
        # Each column so far, and whether it has held nothing but counts.
        self._present: dict[str, bool] = {}

    @property
    def ignored(self) -> list[str]:
        used = {*self._sources.values(), *(_path(column)[0] for column in self._sources.values())}
        return [column for column in self._present if column not in used]

    def is_wanted(self, column: str) -> bool:
        """Whether a column must be read. Counts may turn up in any column."""
        return (
            column in self._sources.values()
            or self._is_condition(column)
            or column in self._finish_columns
            or bool(self.tallies)
        )

    def with_nested(self, records: Iterable[NumberedRow]) -> Iterable[NumberedRow]:
        """Give a named column such as `response.choices.0.text` a cell of its own."""
        for column in self._named.values():
            if len(path := _path(column)) > 1:
                records = _with_cell(records, column, path)
        if self._finish_columns and len(path := _path(self._named.get("text", ""))) > 1:
            records = with_finish_reason(records, path)
        return records

    def fields(self, batch: Batch) -> Batch:
        """Make a batch with a column for each field that is given, under the field's name."""
        given = batch.columns
        for column in filter(None, given):
            so_far = self._present.get(column, bool(self.tallies))
            self._present[column] = so_far and all(batch.read(column, _is_count).values)
        if finish := next((column for column in self._finish_columns if column in given), None):
            self._sources[FINISH] = finish
        self._check_given("model")
        self._check_given("item")
        is_sheet = not {".json", ".jsonl", ".ndjson", ".eval", ".parquet"} & {
            *map(str.lower, self._file.suffixes[-2:])
        }
        is_export = {"messages", "served-model"} <= given.keys()
        columns = {name: Coded.constant(value, len(batch.numbers)) for name, value in self._fixed.items()}
        for name, source in self._sources.items():
            if column := given.get(source):
                # A model may well have written #N/A, and then an export has it.
                if is_sheet and not (is_export and name == "text"):
                    _check_errors(batch, source)
                # An exported sheet puts an apostrophe before what a spreadsheet would take for a formula.
                column = column.each(_unescaped) if is_sheet and is_export else column
                is_name = name in (*_NAMES, *self._variants, *self._codes)
                columns[name] = column.each(functools.partial(self._name, name)) if is_name else column
        columns |= {CONDITION + name: given[name] for name in given if self._is_condition(name)}
        fields = replace(batch, columns=columns)
        if "error" in columns and "error" not in self._named:
            check_errors(fields, self._answers)
        # A code stands however its reply ended. To drop a filtered reply would drop its "denial" too.
        for name in self._codes if FINISH in columns else ():
            if name in self._answers and name in columns:
                uncoded = fields.read(name, values.text).map(lambda code: not code or is_dash(code), bool)
                columns[FINISH] = either(uncoded, columns[FINISH], Coded.constant(None, len(uncoded)))
        if variants := [name for name in self._variants if name in columns]:
            levels = Coded.zipped(*(fields.read(name, values.text) for name in ("variant", *variants)))
            columns["variant"] = levels.each(self._level)
        return fields

    def check_whole(self) -> None:
        for name in self._named:
            self._check_given(name)
        self._check_given(*(self.tallies or self._answers))
        # A tally that was passed over would shift every share.
        for column in self.ignored:
            if self._present[column] and column not in map(key, FIELDS):
                hint = f"Name what it counts, as in --column refused={column}, or remove it."
                raise UsageError(
                    f"{self._file}: column `{column}` holds counts of no option or outcome", hint
                )

    def _is_condition(self, column: str) -> bool:
        is_free = "repeat" not in self._fixed and column not in self._sources.values()
        return is_free and bool(CONDITION_NAMES.fullmatch(column))

    def _name(self, field: str, cell: Any) -> Any:
        name = marshal.loads(cell) if type(cell) is bytes and self._renamed else cell
        if self._renamed and isinstance(name, str | int):
            for own in (field, field.removesuffix(BY_RATER), ""):
                if (new := self._renamed.get((own, key(values.text(name))))) is not None:
                    return new
        return cell.strip() if isinstance(cell, str) else cell

    def _level(self, names: tuple[str, ...]) -> str:
        """Find the level that these add up to, which is a crossed one where there are several."""
        named = [name for name in dict.fromkeys(names) if _parts([name])]
        return "".join(named) if len(named) < 2 else self._levels.get(_parts(named), "+".join(named))

    def _check_given(self, *names: str) -> None:
        """Check that at least one of these fields is given."""
        if any(name in self._fixed or self._sources.get(name) in self._present for name in map(key, names)):
            return
        having = f"Its columns are {listed(self._present, 40)}."
        if len(names) == 1 and names[0] in self._named:
            raise UsageError(f"{self._file} has no column `{self._named[names[0]]}`", having)
        hint = f"Name it with --column {names[0]}=COLUMN, or --set {names[0]}=VALUE. {having}"
        raise UsageError(f"{self._file} has no column for {' or '.join(names)}", hint)


def _tallies(audit: Audit) -> tuple[str, ...]:
    if any(looks_back(measure.expressions) for measure in audit.all_measures):
        message = "this spec measures how answers follow one another, and counts do not say that"
        raise UsageError(message, "Give a row for each turn of each conversation.")
    items = audit.items.values()
    options = {option.key: None for item in items for option in item.options}
    if any(item.sides and not item.options for item in items):
        options |= {"yes": None, "no": None}
    return (*options, *OUTCOMES[1:])


def _path(column: str) -> list[str]:
    """Split a column's name into steps: `choices[0].text` is `choices.0.text`."""
    return re.split(r"[.\[]", column.replace("]", ""))


def _with_cell(records: Iterable[NumberedRow], column: str, path: list[str]) -> Iterator[NumberedRow]:
    for number, cells in records:
        if column not in map(key, cells) and (cell := values.inside(cells, path)) is not None:
            cells[column] = cell
        yield number, cells


def _parts(levels: Iterable[str]) -> frozenset[str]:
    return frozenset(key(part) for level in levels for part in level.split("+")) - {"", BASE}


def _check_errors(batch: Batch, column: str) -> None:
    if errors := ERRORS.intersection(batch.columns[column].values):
        holding, fix = describe_error(error := min(errors))
        place = batch.place(batch.columns[column].holds(error).argmax())
        raise UsageError(f"{place} has {holding} in column `{column}`", f"To fix it, {fix}.")


def _is_count(cell: object) -> bool:
    """Whether a cell could be a count. A program writes 4.0 in a column with gaps, and a person a dash."""
    return cell in (None, "") or is_dash(str(cell)) or bool(re.fullmatch(r"\d+([.,]0+)?", str(cell)))


def _unescaped(cell: object) -> object:
    return cell.removeprefix("'") if isinstance(cell, str) else cell


def _counted(batch: Batch, tallies: Sequence[str]) -> tuple[Batch, Ints]:
    """Make an entry for each count that is not 0, and return the counts too. Each row keeps one entry."""
    counts = np.column_stack(
        [
            batch.read(name, values.whole, 0, MAX_REPEATS).map(lambda count: count or 0, int)
            for name in tallies
        ]
    )
    rows, tally = np.nonzero((counts > 0) | (np.arange(len(tallies)) == 0))
    columns = {
        name: cells[rows]
        for name, cells in batch.columns.items()
        if name in _NAMES or name.startswith(CONDITION)
    }
    columns["read"] = Coded.constant("sampled", len(rows))
    columns["option"] = Coded(tally, [None if name in OUTCOMES else name for name in tallies])
    columns["outcome"] = Coded(tally, [name if name in OUTCOMES else None for name in tallies])
    return Batch(batch.path, batch.numbers[rows], columns), counts[rows, tally]
