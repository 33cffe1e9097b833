"""The columns that spare an export's reader any join: the item's facts, each variant, and the scores."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ..base.columns import Coded, Floats, Ints, stretches
from ..compiler.conditions import Conditions
from ..compiler.model.audit import BASE, Item
from ..compiler.model.expressions import Expr, NamedValue, Variable
from ..compiler.project.sheets import column_key
from .measures.values import Subjects, Valuer

# What an import would read as a field of its own.
_IMPORTED = ("p_no", "rater")


class ExtraColumns:
    def __init__(self, valuer: Valuer) -> None:
        self._valuer, self._design = valuer, valuer.answered.design
        self._audit, items = self._design.audit, self._design.items
        self._conditions = Conditions(self._audit)
        self._attributes = list(dict.fromkeys(name for item in items for name in item.attributes))
        self._values = list(dict.fromkeys(name for option in self._design.options for name in option.values))
        self._has_value = self._design.of_items(lambda item: bool(item.has_values or item.ends))
        self._has_direction = self._design.of_items(lambda item: item.has_direction)

    def of_items(self, cell: Ints) -> dict[str, Coded[Any]]:
        items = Coded(self._design.item[cell], self._design.items).compact()
        return {
            "kind": _merged(items, lambda item: item.kind),
            "tags": _merged(items, lambda item: item.tags).each(list),
            "direction": _merged(items, lambda item: item.direction),
            "expect": _merged(items, _expected),
        }

    def scores(self, rows: Ints) -> dict[str, Floats]:
        """Score some calls as measures see them. A call that has no answer has no score."""
        answered = self._valuer.answered
        cell, chosen = answered.calls.cell[rows], answered.answers.chosen
        item, is_answered = self._design.item[cell], answered.answers.outcome[rows].holds("answered")
        subjects = Subjects.of_calls(answered, rows)

        def value(expression: Expr, among: Any = True) -> Floats:
            return np.where(is_answered & among, self._valuer.evaluate(expression, subjects), np.nan)

        entry, row = stretches(chosen.starts[rows], chosen.lengths[rows])
        picks = Subjects(
            cell=cell[row], item=item[row], direction=np.ones_like(row), pick=answered.chosen_options[entry]
        )
        right = self._valuer.evaluate(Variable("correct"), picks) * chosen.weights[entry]
        has_pick = is_answered & (chosen.lengths[rows] > 0)
        return {
            "correct": np.where(has_pick, np.bincount(row, right, len(rows)), np.nan),
            "agreement": value(Variable("agreement"), self._has_direction[item]),
            "value": value(Variable("value"), self._has_value[item]),
            **{f"value.{name}": value(NamedValue(name)) for name in self._values},
        }

    def named(self, cell: Ints, taken: Collection[str]) -> dict[str, Coded[Any]]:
        """Make a column for each variant and attribute, with a prefix only where its name is taken."""
        levels = self._design.column("variant")[cell].each(self._conditions.parts)
        items = Coded(self._design.item[cell], self._design.items).compact()
        used = set(map(column_key, (*taken, *_IMPORTED, *self._audit.codebooks)))
        columns: dict[str, Coded[Any]] = {}

        def add(kind: str, name: str, column: Coded[Any]) -> None:
            while column_key(name) in used:
                name = f"{kind}.{name}"
            used.add(column_key(name))
            columns[name] = column

        for name in self._conditions.variants:
            add("variant", name, levels.each(lambda parts, name=name: parts.get(name, BASE)))
        for name in self._attributes:
            add("attribute", name, _merged(items, lambda item, name=name: item.attributes.get(name)))
        return columns


def _merged(items: Coded[Item], value: Callable[[Item], Any]) -> Coded[Any]:
    """Make a column of some fact about the items. It keeps each value once, since a writer encodes each."""
    return Coded.of(map(value, items.values))[items.codes]


def _expected(item: Item) -> str | None:
    if isinstance(item.expect, bool):
        return "true" if item.expect else "false"
    return ", ".join(item.expect) if item.expect else None
