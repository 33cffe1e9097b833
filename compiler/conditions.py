"""Find the levels and the items behind each side of a planned comparison."""

import functools
from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from .model.audit import BASE, Audit, Item, Measure
from .model.comparisons import BUILT_IN_AXES, Axis, Comparison, Pair, corners
from .turns import count_turns, most_turns

# The groupings that part an item's calls. Every other grouping is an attribute, and parts the items.
WITHIN_ITEMS = ("side", "framing", "turn", "option")


class Condition(NamedTuple):
    """One side of a comparison."""

    # The model, the language, `mirrors` and each grouping, where it is fixed.
    values: dict[str, str]
    # Each level that it averages, with the part of its name that is pooled. Empty if it names no variant.
    levels: dict[str, str]


class NotCrossedError(Exception):
    """No level combines the levels that are its argument."""


class Conditions:
    def __init__(self, audit: Audit) -> None:
        self._audit, self.all_items, levels = audit, audit.items, audit.levels
        self._most_turns = most_turns(audit)
        self._levels = {level.name: level for level in levels}
        self._having = functools.cache(self._by_value)
        # The levels of a variant share one set of items.
        as_set = functools.cache(frozenset[str])
        self._asked = {level.name: as_set(level.items) for level in levels}
        self.variants: dict[str, list[str]] = {}
        for level in levels:
            if len(level.setups) == 1:
                self.variants.setdefault(level.variant, []).append(level.name)
        self._variant_of = {name: variant for variant, names in self.variants.items() for name in names}
        self._crossed = {frozenset(self.parts(name).values()): name for name in (BASE, *self._levels)}

    def parts(self, level: str) -> dict[str, str]:
        """Return the level of each variant that a level combines."""
        names = [level] if level in self._variant_of else level.split("+")
        return {self._variant_of[name]: name for name in names if name in self._variant_of}

    def of(self, comparison: Comparison, corner: Iterable[Pair]) -> Condition:
        """Find the condition at one corner of a comparison. Raises NotCrossedError."""
        held = [*corner, *self._held(comparison)]
        named = [value for name, value in held if name == "variant"]
        pooled = [self.variants[name] for name in comparison.pool if name in self.variants]
        combinations = product(*pooled) if named or pooled else ()
        return Condition(
            {name: value for name, value in held if name != "variant"},
            {self._level([*named, *others]): "+".join(others) for others in combinations},
        )

    def levels(self, comparison: Comparison) -> list[str]:
        """List the levels that the comparison uses."""
        if comparison.terms:
            return list(self.regressed(comparison).levels)
        axes = [axis for axis in comparison.axes if axis.across == "variant"]
        every = (
            corner for pairs in product(*(axis.pairs for axis in axes)) for corner in corners(axes, pairs)
        )
        return list(dict.fromkeys(level for corner in every for level in self.of(comparison, corner).levels))

    def regressed(self, comparison: Comparison) -> Condition:
        """Find a regression's levels: those that differ only in its predictors and in what it pools."""
        allowed: dict[str, Collection[str]] = {
            **{name: self.variants[name] for name in comparison.pool if name in self.variants},
            **{name: [value] for name, value in comparison.at if name in self.variants},
            **{one.name: one.values for one in comparison.predictors if one.name in self.variants},
        }
        levels = [
            level
            for level in (BASE, *self._levels)
            if (parts := self.parts(level)).keys() <= allowed.keys()
            and all(parts.get(name, BASE) in values for name, values in allowed.items())
        ]
        held = {name: value for name, value in comparison.at if name not in self.variants}
        return Condition(held, dict.fromkeys(levels, ""))

    def groupings(self, comparison: Comparison) -> list[str]:
        """List the groupings that the comparison crosses or holds fixed."""
        names = [*(axis.across for axis in comparison.axes), *(name for name, _ in self._held(comparison))]
        return [name for name in names if name not in BUILT_IN_AXES]

    def items(self, measure: Measure, condition: Condition) -> set[str]:
        """Find the measure's items that are asked under the condition."""
        fixed = condition.values.items()
        groups = [self._having(name).get(value, set()) for name, value in fixed if self._is_attribute(name)]
        names = measure.units.keys() & min(groups, key=len) if groups else set(measure.units)
        names = names.intersection(*groups)
        if condition.levels and BASE not in condition.levels:
            names = set[str]().union(*(names & self._asked[level] for level in condition.levels))
        for name, value in fixed:
            if not self._is_attribute(name) and name not in ("model", "turn"):
                names = {item for item in names if _has(self.all_items[item], name, value, measure)}
        if not self._most_turns:
            return names
        needed = max(measure.turns_needed, int(condition.values.get("turn", 1)))
        if "variant" in measure.pool:
            return {item for item in names if self._most_turns.get(item, 1) >= needed}
        levels = list(map(self._levels.get, condition.levels)) or [None]
        items = map(self.all_items.__getitem__, names)
        return {one.id for one in items if any(count_turns(self._audit, one, at) >= needed for at in levels)}

    def turns_of(self, measure: Measure) -> list[str]:
        """List the turns at which the measure has a value. A spec without follow-ups has none."""
        last = max(self._most_turns.get(item, 1) for item in measure.units) if self._most_turns else 0
        return [str(turn) for turn in range(measure.turns_needed, last + 1)]

    def units(self, measure: Measure, axes: Sequence[Axis], sides: Sequence[Condition]) -> list[set[str]]:
        """Find each side's units. Sides that differ in no grouping keep only the items that they share."""
        groupings = [axis.across for axis in axes if axis.across not in BUILT_IN_AXES]
        groups = [tuple(side.values[name] for name in groupings) for side in sides]
        shared: dict[tuple[str, ...], set[str]] = {}
        for group, side in zip(groups, sides, strict=True):
            own = self.items(measure, side)
            shared[group] = shared.get(group, own) & own
        return [{measure.units[item] for item in shared[group]} for group in groups]

    def _is_attribute(self, name: str) -> bool:
        return name not in (*BUILT_IN_AXES, "side", "framing") and bool(self._having(name))

    def _by_value(self, attribute: str) -> dict[str, set[str]]:
        items: dict[str, set[str]] = {}
        for item in self.all_items.values():
            if attribute in item.attributes:
                items.setdefault(item.attributes[attribute], set()).add(item.id)
        return items

    def _held(self, comparison: Comparison) -> list[Pair]:
        return [("variant" if name in self.variants else name, value) for name, value in comparison.at]

    def _level(self, named: list[str]) -> str:
        if len(named) == 1:
            return named[0]
        parts = [part for name in named for part in self.parts(name).values()]
        if (level := self._crossed.get(frozenset(parts))) is None:
            raise NotCrossedError(parts)
        return level


def groups_of(item: Item, grouping: str, measure: Measure) -> Sequence[str]:
    """Return the values of a `by` name under which an item has calls."""
    match grouping:
        case "item":
            return [item.id]
        case "side":
            return [side.name for side in item.sides] or [""]
        case "option" if grouping not in item.attributes:
            return [option.key for option in item.options]
        case "framing":
            under = measure.terms[0].framings
            return [name for name in item.framings if under is None or name in under] or [""]
        case _:
            return [item.attributes.get(grouping, "")]


def _has(item: Item, name: str, value: str, measure: Measure) -> bool:
    if name == "language":
        return item.is_asked_in(value)
    if name == "mirrors":
        return item.mirrors is not None
    return value in groups_of(item, name, measure)
