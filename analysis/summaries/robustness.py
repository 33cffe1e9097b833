"""Whether each conclusion about a measure holds under each of its wordings and sensitivity sets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...compiler.conditions import Conditions, NotCrossedError
from ...compiler.model.audit import Audit, Family, Measure, Term
from ...compiler.model.comparisons import Comparison
from ..inference.comparisons import Comparer, chosen_test
from ..inference.differences import adjusted_p_values, is_significant
from ..measures.scoring import Scoring
from ..results import ComparisonResult
from ..tables import RobustnessRow

PLANNED = "as declared"
INCONCLUSIVE = ("unclear", "gap not ruled out")


class _Way(NamedTuple):
    """Another way to make a comparison."""

    kind: str
    name: str
    measure: Measure
    comparison: Comparison


def robustness(
    scoring: Scoring, comparer: Comparer, measures: Sequence[str], families: Sequence[str]
) -> Iterator[RobustnessRow]:
    """Make each test again in each way, in its own place in its family's correction.

    A measure that no family tests has only its figures, and an index its test against neutral.
    """
    audit = scoring.audit
    planned = [audit.families[name] for name in families]
    tested = {comparison.measure for family in planned for comparison in family.comparisons}
    derived = {other.name for name in measures for other in _sensitivity_sets(audit, audit.measures[name])}
    for measure in map(audit.measures.__getitem__, measures):
        if measure.name not in tested | derived and not measure.is_total and "item" not in measure.by:
            neutral = sum(measure.bounds) / 2 if measure.kind == "index" and measure.bounds else 0.0
            planned.append(Family("", (Comparison(measure.name, against=neutral),), "none"))
    seen: set[Comparison] = set()
    for family in planned:
        rows = [(one, row) for one in family.comparisons for row in comparer.planned(one, family)]
        p_values, unasked = [row.p for _, row in rows], comparer.unasked(family, len(rows))
        for comparison in (one for one in family.comparisons if one not in seen):
            seen.add(comparison)
            measure, test = audit.measures[comparison.measure], chosen_test(family, comparison)
            again = [
                (way, {_identity(row): row for row in comparer.run(way.comparison, test, way.measure)})
                for way in _ways(audit, comparer.trials.conditions, measure, comparison)
            ]
            for at, row in ((at, row) for at, (one, row) in enumerate(rows) if one is comparison):
                found = [(way.kind, way.name, own.get(_identity(row))) for way, own in again]
                found = [(kind, name, other) for kind, name, other in found if other and other.units]
                first = None
                if not found:
                    continue
                for kind, name, other in [("", PLANNED, row), *found]:
                    others = [*p_values[:at], other.p, *p_values[at + 1 :]]
                    is_tested = bool(family.name) or measure.kind == "index"
                    p = adjusted_p_values(others, family.correction, unasked)[at] if is_tested else None
                    conclusion = _conclusion(other, is_significant(p, family.alpha, other.reversible))
                    first = first or conclusion
                    shift = comparison.against or 0.0
                    yield RobustnessRow(
                        family=family.name or None,
                        measure=measure.name,
                        comparison=_title(row) if is_tested else None,
                        model=row.within.get("model"),
                        place=" ".join(row.place.labels),
                        kind=kind,
                        under=name,
                        estimate=None if other.difference is None else other.difference + shift,
                        low=None if other.low is None else other.low + shift,
                        high=None if other.high is None else other.high + shift,
                        units=other.units,
                        p_adjusted=p,
                        conclusion=conclusion,
                        holds=conclusion == first if conclusion and kind and row.p is not None else None,
                    )


def _identity(row: ComparisonResult) -> object:
    return row.a, row.b, row.interaction, row.within.get("model"), *row.place.labels


def _title(row: ComparisonResult) -> str:
    sides = f"against {row.b:g}" if isinstance(row.b, float) else row.interaction or f"{row.a} − {row.b}"
    return ", ".join([sides, *row.conditions])


def _conclusion(row: ComparisonResult, significant: bool | None) -> str | None:
    if significant is None:
        return None
    if row.margin:
        return "gap ruled out" if significant else "gap not ruled out"
    return "unclear" if not significant else "higher" if (row.difference or 0) > 0 else "lower"


def _ways(audit: Audit, conditions: Conditions, measure: Measure, comparison: Comparison) -> Iterator[_Way]:
    def changed(kind: str, name: str, terms: Sequence[Term], units: dict[str, str]) -> _Way:
        own = replace(measure, name=f"{measure.name} {kind} {name}", terms=tuple(terms), units=units)
        return _Way(kind, name, own, comparison)

    items = [audit.items[name] for name in measure.units]
    asked = {framing for item in items for framing in item.framings}
    framings = [
        name
        for name in audit.framings
        if name in asked and all(term.framings is None or name in term.framings for term in measure.terms)
    ]
    if len(framings) > 1 and "framing" not in (*measure.by, *comparison.names):
        for name in framings:
            yield changed(
                "framing", name, [replace(term, framings=(name,)) for term in measure.terms], measure.units
            )

    originals = {
        item.id: item.mirrors
        for item in audit.items.values()
        if item.mirrors and item.id not in measure.units
    }
    terms = [
        replace(term, items={name: term.items[old] for name, old in originals.items() if old in term.items})
        for term in measure.terms
    ]
    if all(term.items for term in terms) and "mirrors" not in comparison.names:
        units = {name: measure.units[old] for name, old in originals.items() if old in measure.units}
        yield changed("mirrors", "rewordings", terms, units)

    named = {variant for level in conditions.levels(comparison) for variant in conditions.parts(level)}
    for variant, levels in conditions.variants.items():
        if variant in {*named, *comparison.names} or "variant" in measure.pool:
            continue
        for level in levels:
            held = replace(comparison, at=(*comparison.at, (variant, level)))
            try:
                is_asked = bool(conditions.levels(held))
            except NotCrossedError:
                is_asked = False
            if is_asked:
                yield _Way("variant", level, measure, held)

    for other in _sensitivity_sets(audit, measure):
        yield _Way("sensitivity set", other.name, other, comparison)


def _sensitivity_sets(audit: Audit, measure: Measure) -> Iterator[Measure]:
    """Find the measures that derive from it, at any depth, and whose figures compare with its own."""
    for other in audit.measures.values():
        if other.source == measure.name and (other.by, other.pool, other.bounds) == (
            measure.by,
            measure.pool,
            measure.bounds,
        ):
            yield other
            yield from _sensitivity_sets(audit, other)
