"""What lies under each figure and each test: the scores of its units."""

import functools
from collections.abc import Iterator, Sequence

from ...analysis.inference.between import Between
from ...analysis.inference.comparisons import Comparer, chosen_test
from ...analysis.inference.estimates import Contrast, TestMethod
from ...analysis.measures.breakdown import CHECK, Breakdown, unit_scores
from ...analysis.measures.orders import over_orders
from ...analysis.measures.scores import Scores
from ...analysis.results import ComparisonResult, MeasureResult, Results
from ...analysis.tables import Record
from ...compiler.model.comparisons import Comparison
from ...compiler.model.expressions import Marked, Signal
from ..asked import asked, was_asked
from ..formulas import formula
from ..wording import (
    ALL_ORDERS,
    CHECK_TITLES,
    answered,
    differs_by_probability,
    family_method,
    figure,
    grouped,
    interval,
    marked_p,
    missing_range,
    p_value,
    place_address,
    scale_words,
    shown_as,
    sides,
)
from .blocks import Block

# A test lists the units with the largest differences.
MOST_UNITS = 500

# A unit's name, its difference and its two sides. Where groups are compared, it has only one side.
_Unit = tuple[str, ...]


class UnitScores:
    def __init__(self, results: Results, breakdown: Breakdown) -> None:
        self._results, self._breakdown = results, breakdown
        self.measures = grouped(asked(results.measures), lambda row: row.name)
        self.measures |= grouped(asked(results.checks), lambda row: CHECK + row.name)
        self._comparer = Comparer(breakdown.scoring, results.run.reference, results.interval)
        self.families = grouped(results.comparisons, lambda row: row.family)

    def blocks(self) -> Iterator[Block]:
        for at, (name, rows) in enumerate(self.measures.items()):
            yield f"measure-{at}", self._measure(name, rows)
        units_of = functools.cache(self._units)
        for at, (name, rows) in enumerate(self.families.items()):
            family = self._results.run.plan.audit.families[name]
            units = (own for test in family.comparisons for own in units_of(test, chosen_test(family, test)))
            tests = [
                _test(row, own) if was_asked(row) else None for row, own in zip(rows, units, strict=True)
            ]
            yield f"family-{at}", {"method": family_method(family, rows), "tests": tests}

    def _units(self, comparison: Comparison, test: TestMethod) -> list[list[_Unit]]:
        """List the units of each of a comparison's rows. The terms of a regression have no sides."""
        measure = self._breakdown.measures[comparison.measure]
        if comparison.terms:
            return [[] for _ in self._comparer.fitted(comparison, measure)]
        return [_sides(trial.tested(test)) for trial in self._comparer.trials.of(comparison, measure)]

    def _measure(self, name: str, rows: Sequence[MeasureResult]) -> Record:
        measure, cells = self._breakdown.measures[name], self._results.run.plan.cells
        units = grouped(measure.units, measure.units.__getitem__)
        positions = {unit: at for at, unit in enumerate(units)}

        def with_units(row: MeasureResult, scores: Scores) -> Record:
            # A unit that dropped out is listed too, so that it leads to the calls that went unanswered.
            found = dict.fromkeys(measure.units[cells[at].item] for at in scores.cells) | unit_scores(
                scores.sample()
            )
            shown = {positions[unit]: figure(score, shown_as(row)) for unit, score in found.items()}
            return _figure(row) | {"scores": shown}

        figures = [with_units(row, self._breakdown.scores(name)[row.model][row.place]) for row in rows]
        averaged = asked(row for row in self._results.over_orders if row.name == name)
        if averaged and (scores := over_orders(self._breakdown.scoring, measure)):
            figures[:0] = [
                with_units(row, scores[row.model][row.place]) | {"variant": ALL_ORDERS} for row in averaged
            ]
        signals = [part for part in measure.expressions if isinstance(part, Signal | Marked)]
        return {
            "name": measure.name,
            "title": CHECK_TITLES.get(measure.name, "") if name.startswith(CHECK) else measure.title,
            "scale": scale_words(measure),
            "formula": formula(measure),
            "range": measure.bounds if measure.kind == "index" else None,
            "framings": measure.terms[0].framings,
            "keepsFaint": measure.terms[0].keep_faint,
            "signals": list({(part.name, getattr(part, "mark", "")): None for part in signals}),
            "units": list(units.items()),
            "reversed": [item for term in measure.terms for item, sign in term.items.items() if sign < 0],
            "figures": figures,
        }


def _figure(row: MeasureResult) -> Record:
    kind = shown_as(row)
    return {
        "model": row.model,
        **place_address(row.place),
        "estimate": figure(row.estimate, kind),
        "interval": interval(row.low, row.high, kind),
        "answered": answered(row.outcomes, " of "),
        "missing": missing_range(row),
        "byProbability": figure(row.by_probability, kind) if differs_by_probability(row) else "",
    }


def _sides(tested: Contrast | Between) -> list[_Unit]:
    """Return each unit's score on the two sides, as the test paired them."""
    ours = unit_scores(tested.sample)
    theirs = unit_scores(tested.minus) if tested.minus else dict.fromkeys(ours, tested.null)
    kind = "mean" if tested.sample.bounds else "amount"
    gaps = {unit: score - theirs[unit] for unit, score in ours.items() if unit in theirs}
    return [
        (
            unit,
            figure(gaps[unit], kind, signed=True) if unit in gaps else "",
            *(figure(side[unit], kind) if unit in side else "" for side in (ours, theirs)),
        )
        for unit in sorted(ours | theirs, key=lambda unit: -abs(gaps.get(unit, 0)))[:MOST_UNITS]
    ]


def _test(row: ComparisonResult, units: list[_Unit]) -> Record:
    return {
        "measure": row.measure,
        "model": row.within.get("model", ""),
        **place_address(row.place),
        "name": sides(row),
        "sides": [] if row.interaction else [row.a, row.b_name],
        "difference": figure(row.difference, row.kind, signed=True),
        "interval": interval(row.low, row.high, row.kind, signed=True),
        "p": marked_p(p_value(row.p), row),
        "adjusted": marked_p(p_value(row.p_adjusted), row),
        "verdict": _verdict(row),
        "count": row.units,
        "missing": interval(row.missing_low, row.missing_high, row.kind, signed=True),
        "units": units,
    }


def _verdict(row: ComparisonResult) -> str:
    if row.p is None:
        return "not run"
    if row.margin is not None:
        return f"no gap beyond ±{row.margin:g}" if row.significant else "a gap is not ruled out"
    if row.reversible:
        return "missing answers could reverse it"
    return "significant" if row.significant else "not significant"
