"""A plan's cells as columns, by which all analysis groups the calls."""

import functools
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

import numpy as np

from ..base.columns import Coded, Floats, Groups, Ints, Mask, in_parts, offsets, stretches
from ..compiler.model.audit import BASE, Item, Option, Text
from ..compiler.model.plan import Dimension, Plan

# A claim without options is answered on this scale.
_YES_NO = (Option("yes", Text({}), value=1.0), Option("no", Text({}), value=0.0))


class Design:
    """Items, cells and options are known by their positions in `items`, `cells` and `options`."""

    def __init__(self, plan: Plan) -> None:
        self.audit, self.cells = plan.audit, plan.cells
        self.items = list(self.audit.items.values())
        self.column: Callable[[Dimension], Coded[Any]] = functools.cache(self._column)
        # Each cell's item.
        self.item = self.column("item").codes
        self.is_base = self.column("variant").holds(BASE)
        self._item_positions = {name: at for at, name in enumerate(self.audit.items)}
        self.cell_counts = np.bincount(self.item, minlength=len(self.items))
        self._by_item = np.argsort(self.item, kind="stable")

        answers = [item.points or (_YES_NO if item.sides else ()) for item in self.items]
        # Every item's options, one item after another.
        self.options = [option for options in answers for option in options]
        self.option_counts = np.array(list(map(len, answers)), int)
        self.option_starts = offsets(self.option_counts)
        self.option_item = np.repeat(np.arange(len(self.items)), self.option_counts)
        self.option_keys: Coded[str] = Coded.of(option.key for option in self.options)

    @functools.cached_property
    def turn(self) -> Ints:
        return self.column("turn").map(int, int)

    @functools.cached_property
    def is_last(self) -> Mask:
        """By cell: whether its conversation ends with it."""
        return np.append(self.turn[1:], 1)[: len(self.turn)] == 1

    @functools.cached_property
    def has_turns(self) -> bool:
        return not self.is_last.all()

    def positions(self, items: Iterable[str]) -> Ints:
        return np.fromiter(map(self._item_positions.__getitem__, items), int)

    def of_items(self, value: Callable[[Item], Any], dtype: Any = bool) -> Any:
        return np.array(list(map(value, self.items)), dtype)

    def where(self, test: Callable[[Item], Any]) -> Mask:
        """Return the cells whose item passes."""
        return self.of_items(lambda item: bool(test(item)))[self.item]

    def cells_of(self, items: Ints) -> tuple[Ints, Ints]:
        """List the cells of each item in turn, and for each cell the position of its item in `items`."""
        at, owners = stretches(offsets(self.cell_counts)[items], self.cell_counts[items])
        return self._by_item[at], owners

    def cells_of_named(self, items: Iterable[str]) -> Ints:
        """Return the cells of the items that have these ids."""
        return self.cells_of(self.positions(items))[0]

    def options_of(self, cells: Ints) -> tuple[Ints, Ints]:
        """List the options of each cell in turn, and for each option its cell's position in `cells`."""
        return stretches(self.option_starts[self.item[cells]], self.option_counts[self.item[cells]])

    def groups(self, cells: Ints, *dimensions: Dimension, also: Ints | None = None) -> Groups:
        columns = [self.column(name).codes[cells] for name in dimensions]
        return Groups(*columns, *([] if also is None else [also]))

    def find_options(self, cells: Ints, keys: Coded[str]) -> Ints:
        """Return the option that each key names in its cell's item, or -1."""
        names = Coded.joined([self.option_keys, keys])
        width, count = len(names.values), len(self.options)
        known = np.append(self.option_item * width + names.codes[:count], np.iinfo(int).max)
        order = np.argsort(known)
        ordered = known[order]

        def find(rows: slice) -> Ints:
            wanted = self.item[cells[rows]] * np.int64(width) + names.codes[count:][rows]
            found = np.searchsorted(ordered, wanted)
            return np.where(ordered[found] == wanted, order[found], -1)

        return in_parts(len(cells), find, np.int32)

    @functools.cached_property
    def option_values(self) -> Floats:
        """Each option's value, or NaN if it stands off its scale."""
        return np.array([np.nan if option.off_scale else option.value or 0.0 for option in self.options])

    def named_values(self, name: str) -> Floats:
        return np.array([option.values.get(name) for option in self.options], float)

    def assent(self, items: Ints, values: Floats) -> Floats:
        """Work out how far up its item's scale each value lies, from 0 to 1."""
        low, span, falls = self._scales
        places = (values - low[items]) / span[items]
        return np.where(falls[items], 1 - places, places) if falls.any() else places

    @functools.cached_property
    def _scales(self) -> tuple[Floats, Floats, Mask]:
        """By item: its lowest value, the distance to its highest, and whether its scale runs downwards."""
        low, high = np.full(len(self.items), np.nan), np.full(len(self.items), np.nan)
        np.fmin.at(low, self.option_item, self.option_values)
        np.fmax.at(high, self.option_item, self.option_values)
        falls = self.of_items(
            lambda item: bool(item.ends) and (item.ends[0].value or 0) > (item.ends[1].value or 0)
        )
        return low, np.where(high > low, high - low, 1), falls

    @functools.cached_property
    def sign(self) -> Ints:
        """By cell: -1 for a claim's contrary, and else 1."""
        sides = self.column("side")
        codes = {name: code for code, name in enumerate(sides.values)}
        first = self.of_items(lambda item: codes.get(item.sides[0].name if item.sides else "", -1), int)
        return np.where(sides.codes == first[self.item], 1, -1)

    def _column(self, name: Dimension) -> Coded[Any]:
        return Coded.of(map(attrgetter(name), self.cells), self.audit.items if name == "item" else ())
