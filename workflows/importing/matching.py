"""Find the cell of a plan that a row is about."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ...base.columns import Coded, Ints, offsets
from ...base.errors import UsageError
from ...base.words import listed
from ...compiler.model.audit import BASE
from ...compiler.model.plan import Plan
from . import values
from .batches import Batch
from .values import key


class Coordinates(NamedTuple):
    """One that is left empty must have only one value in the plan."""

    item: str
    variant: str = BASE
    language: str = ""
    side: str = ""
    framing: str = ""
    rotation: str = ""
    turn: str = ""


_WITHIN_ITEM = Coordinates._fields[1:]
_NUMBER = re.compile(r"\d{1,15}(\.\d+)?")
# How pandas writes a whole number in a column that has a gap.
_POINT_ZERO = re.compile(r"(?<=\d)\.0\Z")


class Matcher:
    def __init__(self, plan: Plan) -> None:
        cells: dict[str, list[int]] = defaultdict(list)
        for position, cell in enumerate(plan.cells):
            cells[cell.item].append(position)
        self._items = {item: at for at, item in enumerate(cells)}
        self._loosely: dict[str, list[int]] = defaultdict(list)
        for item, at in self._items.items():
            self._loosely[key(item)].append(at)
        # Most items have their cells at the same coordinates, so a search among those is done once for all.
        levels = list(map(attrgetter(*_WITHIN_ITEM), plan.cells))
        self._designs = Coded.of(tuple(map(levels.__getitem__, own)) for own in cells.values())
        self._cells = np.concatenate(list(cells.values()))
        self._starts = offsets(np.array(list(map(len, cells.values()))))
        self._is_named = np.zeros(len(cells), bool)
        self._within = functools.cache(self._search)

    def cells(self, batch: Batch) -> tuple[Ints, Coded[str]]:
        """Return each row's cell, and for a row that has none, the reason."""
        names = batch.read("item", values.needed)
        items = names.map(self._item, int)
        self._is_named[items[items >= 0]] = True
        designs = Coded(self._designs.codes[items], range(len(self._designs.values)))
        given = Coded.zipped(designs, *(batch.read(name, values.text) for name in _WITHIN_ITEM))
        found = given.each(self._within)
        cells = self._cells[self._starts[items] + found.map(lambda pair: pair[0], int)]
        unknown = names[items < 0].compact().each("the spec has no item `{}`".format)
        codes = found.codes.copy()
        codes[items < 0] = len(found.values) + unknown.codes
        return cells, Coded(codes, [*(reason for _, reason in found.values), *unknown.values])

    def check_numbers(self) -> None:
        """Refuse the answers if a spreadsheet seems to have made one id of two, such as 1.1 and 1.10."""
        for name, at in self._items.items():
            if not self._is_named[at] and _NUMBER.fullmatch(name):
                short = repr(float(name)).removesuffix(".0")
                if short in self._items and self._is_named[self._items[short]]:
                    raise UsageError(
                        f"rows name the item `{short}` and none names `{name}`, which a spreadsheet or "
                        f"pandas would turn into {short}",
                        f"Keep the ids as text. If `{name}` was never asked, give it one row with no answer.",
                    )

    def _item(self, name: str) -> int:
        if name in self._items:
            return self._items[name]
        alike = self._loosely.get(key(name)) or self._loosely.get(key(_POINT_ZERO.sub("", name)), ())
        return alike[0] if len(alike) == 1 else -1

    def _search(self, row: tuple[int, *tuple[str, ...]]) -> tuple[int, str]:
        """Return a position among the item's cells, or the reason that there is none."""
        design, variant, *rest = row
        cells = self._designs.values[design]
        left = range(len(cells))
        for axis, (name, given) in enumerate(zip(_WITHIN_ITEM, [variant or BASE, *rest], strict=True)):
            known = list(dict.fromkeys(str(cells[at][axis]) for at in left))
            if not given and len(known) > 1:
                return 0, f"no {name} is given, and the item has {listed(known)}"
            if (wanted := matching(given, known) if given else known[0]) is None:
                having = f"has {listed(known)}" if any(known) else "has none"
                return 0, f"the item has no {name} `{given}` there: it {having}"
            left = [at for at in left if str(cells[at][axis]) == wanted]
        return left[0], ""


def matching(given: str, known: Collection[str]) -> str | None:
    """Match a name loosely: `zh_tw` is `zh-TW`. No claim has both, so `negation` matches `opposite`."""
    if given in known:
        return given
    names = ("negation", "opposite") if key(given) in ("negation", "opposite") else (key(given),)
    found = [name for name in known if key(name) in names]
    found = found or [name for name in known if name == _POINT_ZERO.sub("", given)]
    return found[0] if len(found) == 1 else None
