"""Whether planned tests could succeed at all, which is known before any call is made."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from ...base.words import counted
from ...dsl.diagnostics import Diagnostic
from ..conditions import Condition, Conditions, groups_of
from ..least_p import EquivalenceTest, PaddedTest, PermutationTest, PlannedTest, SignFlipTest, TTest
from ..model.audit import Audit, Family, Measure
from ..model.comparisons import BUILT_IN_AXES, Axis, Comparison, corners
from ..model.expressions import Apply
from .design import Design, warning

# With two units a 95% interval spans 25 standard errors, and with one there is none.
FEWEST_UNITS = 3


@dataclass(frozen=True)
class Power:
    family: str
    tests: int
    # Of its weakest test: the units, and the adjusted p if every unit of every test points one way.
    units: int
    smallest_p: float
    # With this many units in each test, any one of them could be significant on its own.
    units_needed: int
    alpha: float

    @property
    def attainable(self) -> bool:
        return self.smallest_p < self.alpha


def family_power(audit: Audit, models: int) -> list[Power]:
    """Work out each family's power. One that compares across models is counted with at least two."""
    counter, found = _UnitCounter(audit), list[Power]()
    for family in audit.families.values():
        crosses_models = any(axis.across == "model" for one in family.comparisons for axis in one.axes)
        tests = Counter[PlannedTest]()
        for comparison in family.comparisons:
            measure = audit.measures[comparison.measure]
            copies = _copies(comparison, max(models, 2 if crosses_models else 1))
            for sides, times in counter.sizes(comparison, measure).items():
                tests[_test(comparison, measure, family, sides)] += copies * times
        if tests:
            found.append(_power(family, tests))
    return found


def underpowered_families(design: Design) -> Iterator[Diagnostic]:
    for power in family_power(design.audit, models=1):
        if not power.attainable:
            yield warning(
                "underpowered",
                f"family `{power.family}` has {counted(power.tests, 'test')}, and one with "
                f"{counted(power.units, 'unit')} cannot be significant: "
                f"its adjusted p is at best {power.smallest_p:.2g}",
                design.audit.families[power.family].span,
                f"give each test at least {power.units_needed} units (more with more models), or plan fewer",
                "No answers could pass the test, and the result would read as no difference.",
            )


def few_units(design: Design) -> Iterator[Diagnostic]:
    for measure in design.audit.measures.values():
        units = len(set(measure.units.values()))
        if units < FEWEST_UNITS and not measure.is_total and "item" not in measure.by:
            yield warning(
                "few-units",
                f"`{measure.name}` rests on {counted(units, 'unit')}",
                measure.span,
                f"add items: {FEWEST_UNITS} units are the least, and a dozen a fair start",
                "Its interval would be missing or too wide to say anything. Repeats do not narrow it.",
            )


def _copies(comparison: Comparison, models: int) -> int:
    """Count how often it is made for one group, one language and one pair of each axis."""
    for axis in comparison.axes:
        if axis.across == "model":
            return models - 1 if axis.pairs else math.comb(models, 2)
    return models * (len(comparison.coefficients) or 1)


# The units of a test that both sides have, and those of each side alone.
_Sizes = tuple[int, int, int]


class _UnitCounter:
    def __init__(self, audit: Audit) -> None:
        self._audit, self._conditions = audit, Conditions(audit)
        self._known: dict[object, list[_Sizes]] = {}

    def sizes(self, comparison: Comparison, measure: Measure) -> Counter[_Sizes]:
        """Count the comparison's tests of each size, for one model."""
        names = [*comparison.names, *measure.pool]
        languages = [{}] if "language" in names else [{"language": code} for code in self._audit.languages]
        # Unless some items are asked in only some languages, the language changes no count.
        narrowed = any(self._audit.items[name].languages for name in measure.units)
        axes = [_paired(axis) for axis in comparison.axes]
        by = [name for name in measure.by if name in BUILT_IN_AXES or name not in names]
        turns = [{"turn": turn} for turn in self._conditions.turns_of(measure) if "turn" in by] or [{}]
        sizes = Counter[_Sizes]()
        for pairs, language, turn in product(product(*(axis.pairs for axis in axes)), languages, turns):
            if comparison.terms:
                sides = [self._conditions.regressed(comparison)]
            else:
                sides = [self._conditions.of(comparison, corner) for corner in corners(axes, pairs)]
            for side in sides:
                side.values.update(language | turn)
                if not narrowed:
                    side.values.pop("language", None)
            if (key := (measure.name, repr(sides))) not in self._known:
                self._known[key] = list(self._by_group(measure, by, axes, sides))
            sizes.update(self._known[key])
        return sizes

    def _by_group(
        self, measure: Measure, by: Sequence[str], axes: Sequence[Axis], sides: Sequence[Condition]
    ) -> Iterator[_Sizes]:
        groups: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
        if by:
            for name, unit in measure.units.items():
                for group in product(*(groups_of(self._audit.items[name], one, measure) for one in by)):
                    groups[group][name] = unit
        for units in groups.values() if by else [measure.units]:
            if all(own := self._conditions.units(replace(measure, units=units), axes, sides)):
                a, b = own[0], own[-1]
                yield len(a & b), len(a - b), len(b - a)


def _paired(axis: Axis) -> Axis:
    """Let one pair stand for all pairs of models, or for the rewordings and their originals."""
    return replace(axis, pairs=(("a", "b"),)) if axis.across in ("model", "mirrors") else axis


def _test(comparison: Comparison, measure: Measure, family: Family, sizes: _Sizes) -> PlannedTest:
    (shared, only_a, only_b), against = sizes, comparison.against
    units = shared + min(only_a, only_b)
    if family.test == "t" or comparison.terms:
        return TTest(units)
    if comparison.margin is not None:
        if not measure.bounds:
            return TTest(units)
        low, high = measure.bounds
        # Each side of a test between groups has its own worst unit, and this counts only one.
        worst = (high - low) * len(comparison.axes) / (2 if only_a + only_b else 1)
        if against is not None:
            worst = min(max(high - against, against - low), (high - low + comparison.margin) / 2)
        return EquivalenceTest(units, comparison.margin / (worst or 1))
    if only_a + only_b:
        return PermutationTest(units, shared, abs(only_a - only_b))
    if against is None or family.flips_against_numbers or not measure.bounds:
        return SignFlipTest(units)
    low, high = measure.bounds
    if against == low and any(
        isinstance(one, Apply) and one.operator in ("abs", "spread") for one in measure.formula.walk()
    ):
        return PaddedTest(units)  # What is tested is a difference, against the middle of its scale.
    return PaddedTest(units, min(against - low, high - against) / (high - low or 1))


def _power(family: Family, tests: Counter[PlannedTest]) -> Power:
    total = tests.total()
    most = 1 if family.correction == "none" else total
    smallest, remaining = 0.0, total
    for test in sorted(tests, key=lambda test: test.least_p):
        smallest = max(smallest, test.least_p * (remaining if family.correction == "holm" else most))
        remaining -= tests[test]
    needed = max(test.fewest_units(family.alpha / most) for test in tests)
    return Power(
        family.name, total, min(test.units for test in tests), min(1.0, smallest), needed, family.alpha
    )
