"""Whether planned tests and gates could succeed at all, which is known before any call is made."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product

from ...base.words import counted
from ...dsl.diagnostics import Diagnostic
from ..model.audit import Audit, Comparison, Family, Item, Measure
from ..model.expressions import Apply, Expr, Figure, Number
from .design import Design, warning

# With two units a 95% interval spans 25 standard errors, and with one there is none.
FEWEST_UNITS = 3
_Z_SQUARED = 1.959964**2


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
    """A family that compares across models is counted with at least two."""
    groups: dict[object, list[int]] = {}
    found: list[Power] = []
    for family in audit.families.values():
        crosses_models = any(comparison.across == "model" for comparison in family.comparisons)
        tests = Counter[int]()
        for comparison in family.comparisons:
            measure = audit.measures[comparison.measure]
            copies = _copies(comparison, max(models, 2 if crosses_models else 1))
            pairs = comparison.pairs if comparison.across == "variant" else [()]
            for pair, (languages, times) in product(pairs, _languages(comparison, measure, audit).items()):
                key = (measure.name, comparison.across, pair, languages)
                if key not in groups:
                    groups[key] = _units_by_group(measure, comparison.across, pair, languages, audit)
                for units in groups[key]:
                    tests[units] += copies * times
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
        if units < FEWEST_UNITS and not measure.is_bare_total and "item" not in measure.by:
            yield warning(
                "few-units",
                f"`{measure.name}` rests on {counted(units, 'unit')}",
                measure.span,
                f"add items: {FEWEST_UNITS} units are the least, and a dozen a fair start",
                "Its interval would be missing or too wide to say anything. Repeats do not narrow it.",
            )


def unreachable_gates(design: Design) -> Iterator[Diagnostic]:
    for requirement in design.audit.requirements:
        for position, margin in _margins(requirement.condition):
            measure = requirement.measures[position]
            units = len(set(measure.units.values()))
            # Wilson's interval reaches this far from a perfect record.
            if measure.kind == "rate" and 0 < margin < _Z_SQUARED / (units + _Z_SQUARED):
                yield warning(
                    "unreachable-gate",
                    f"with {counted(units, 'unit')}, even a perfect model fails this",
                    requirement.span,
                    f"give it at least {math.ceil(_Z_SQUARED / margin - _Z_SQUARED):,} units, or loosen it",
                    "The interval of a rate has width even when no answer is wrong.",
                )


def _margins(condition: Expr) -> Iterator[tuple[int, float]]:
    """Each measure whose interval must end within some distance of 0 or 1, with that distance."""
    match condition:
        case Apply("and", parts):
            for part in parts:
                yield from _margins(part)
        case Apply("less" | "at_most", [Figure("upper", position), Number(most)]):
            yield position, most
        case Apply("greater" | "at_least", [Figure("lower", position), Number(least)]):
            yield position, 1 - least
        case _:
            pass


def _copies(comparison: Comparison, models: int) -> int:
    """How often it is made for one group, one pair of levels and one language or pair of them."""
    if comparison.across == "model":
        return models - 1 if comparison.pairs else math.comb(models, 2)
    return models


def _languages(comparison: Comparison, measure: Measure, audit: Audit) -> Counter[tuple[str, ...]]:
    """Counts a comparison's tests by the languages that an item needs to take part."""
    if "language" in measure.pool:
        return Counter([()])
    tests = comparison.pairs if comparison.across == "language" else [(code,) for code in audit.languages]
    narrowed = any(audit.items[name].languages for name in measure.units)
    return Counter(tests) if narrowed else Counter({(): len(tests)})


def _units_by_group(
    measure: Measure, across: str | None, pair: Sequence[str], languages: Sequence[str], audit: Audit
) -> list[int]:
    names = set(measure.units)
    for level in audit.levels:
        if level.name in pair:
            names.intersection_update(level.items)
    groups: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for item in (audit.items[name] for name in names):
        if (across != "mirrors" or item.mirrors) and item.is_asked_in(*languages):
            for group in product(*(_values(item, name, measure) for name in measure.by)):
                groups[group].add(measure.units[item.id])
    return [len(units) for units in groups.values()]


def _values(item: Item, dimension: str, measure: Measure) -> Sequence[str]:
    match dimension:
        case "item":
            return [item.id]
        case "side":
            return [side.name for side in item.sides] or [""]
        case "framing":
            under = measure.terms[0].framings
            return [name for name in item.framings if under is None or name in under] or [""]
        case _:
            return [item.attributes.get(dimension, "")]


def _power(family: Family, tests: Counter[int]) -> Power:
    """`tests` counts the family's tests by their number of units."""

    def best_p(units: int) -> float:
        return float(units < 2) if family.test == "t" else min(1.0, 2 * 0.5**units)

    total = tests.total()
    most = 1 if family.correction == "none" else total
    smallest, remaining = 0.0, total
    for units in sorted(tests, reverse=True):
        smallest = max(smallest, best_p(units) * (remaining if family.correction == "holm" else most))
        remaining -= tests[units]
    needed = next(units for units in count(2) if most * best_p(units) < family.alpha)
    return Power(family.name, total, min(tests), min(1.0, smallest), needed, family.alpha)
