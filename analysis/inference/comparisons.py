"""Run a family's planned comparisons, and correct them together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...compiler.checks.power import family_power
from ...compiler.model.audit import Family, Measure
from ...compiler.model.comparisons import BUILT_IN_AXES, Comparison, Pair, Predictor
from ...compiler.model.expressions import Bounds
from ..measures.scores import Scores
from ..measures.scoring import Scoring
from ..results import POOLED, ComparisonResult, Place
from ..tables import NotRunRow
from .differences import Difference, adjusted_p_values, is_significant, summarise
from .equivalence import Equivalence, by_t, equivalence
from .estimates import TestMethod
from .regressions import Fitted, regress
from .samples import IntervalMethod
from .trials import Trial, Trials


def chosen_test(family: Family, comparison: Comparison) -> TestMethod:
    if family.test == "t":
        return "t"
    return "sign-flip" if comparison.against is not None and family.flips_against_numbers else "default"


class Comparer:
    def __init__(self, scoring: Scoring, reference: str, method: IntervalMethod | None) -> None:
        self._scoring = scoring
        self._method: IntervalMethod | None = method
        self._known: dict[tuple[Comparison, TestMethod], list[ComparisonResult]] = {}
        self.trials = Trials(scoring, reference)

    def family(self, family: Family) -> list[ComparisonResult]:
        results = [row for comparison in family.comparisons for row in self.planned(comparison, family)]
        adjusted = adjusted_p_values(
            [row.p for row in results], family.correction, self.unasked(family, len(results))
        )
        return [
            replace(
                row,
                family=family.name,
                p_adjusted=p,
                significant=is_significant(p, family.alpha, row.reversible),
            )
            for row, p in zip(results, adjusted, strict=True)
        ]

    def planned(self, comparison: Comparison, family: Family) -> list[ComparisonResult]:
        """Run one of a family's comparisons, without its correction."""
        if (key := (comparison, chosen_test(family, comparison))) not in self._known:
            self._known[key] = self.run(*key, self._scoring.audit.measures[comparison.measure])
        return self._known[key]

    def run(self, comparison: Comparison, test: TestMethod, measure: Measure) -> list[ComparisonResult]:
        """Run a comparison on its measure, or on a stand-in for that under a name of its own."""
        if comparison.terms:
            return [self._term(comparison, measure, fitted) for fitted in self.fitted(comparison, measure)]
        return [self._compare(trial, measure, test) for trial in self.trials.of(comparison, measure)]

    def fitted(self, comparison: Comparison, measure: Measure) -> Iterator[Fitted]:
        return regress(comparison, measure, self._scoring, self.trials)

    def not_run(self, family: Family) -> Iterator[NotRunRow]:
        """Return the planned comparisons that have no row at all."""
        for comparison in family.comparisons:
            across = comparison.across
            made = {(row.a, row.b) for row in self.planned(comparison, family)}
            lacking = [f"{a} vs {b}" for a, b in comparison.pairs if (a, b) not in made and across != "model"]
            if made and not lacking:
                continue
            if "model" in (axis.across for axis in comparison.axes) and len(self._scoring.run.models) < 2:
                reason = "it needs two models"
            else:
                reason = f"the measure has no calls on {'both sides' if across else 'which to run it'}"
            sides = f": {', '.join(lacking)}" if lacking else ""
            yield NotRunRow(
                family=family.name,
                measure=comparison.measure,
                comparison=_name(comparison) + sides,
                reason=reason,
            )

    def unasked(self, family: Family, made: int) -> int:
        """Count the family's planned tests that `--only` has left without any call."""
        audit, models = self._scoring.audit, len(self._scoring.run.models)
        if self._scoring.design.cell_counts.all():
            return 0
        possible = tuple(
            test
            for test in family.comparisons
            if models > 1 or all(axis.across != "model" for axis in test.axes)
        )
        alone = replace(audit, families={family.name: replace(family, comparisons=possible)})
        return max(0, sum(power.tests for power in family_power(alone, models)) - made)

    def where(self, comparison: Comparison, measure: Measure, place: Place) -> Place:
        """Find a test's place: that of its first side, without what it crosses, holds or pools."""
        variants, by = self.trials.conditions.variants, self.trials.split(comparison, measure).by
        place = place.without(["variant" if name in variants else name for name in comparison.names], by)
        return replace(place, group=place.group[: len(measure.by)])

    def _compare(self, trial: Trial, measure: Measure, test: TestMethod) -> ComparisonResult:
        comparison, tested, reach = trial.comparison, trial.tested(test), trial.reach
        found = summarise(tested, reach, self._method)
        if comparison.margin is not None:
            found = _within(found, equivalence(tested, comparison.margin), reach, comparison.margin)
        half = max(1, len(trial.sides) // 2)
        return self._result(
            comparison,
            measure,
            trial.model,
            trial.place,
            found,
            (trial.sides[:half], trial.sides[half:]),
            across=comparison.across,
            **dict(zip("ab", trial.names, strict=True)),
            interaction=_interaction(trial.pairs),
            given=_given(comparison),
        )

    def _term(self, comparison: Comparison, measure: Measure, fitted: Fitted) -> ComparisonResult:
        found, own = fitted.difference, [predictor for predictor, _ in fitted.coefficient]
        if comparison.margin is not None:
            within = fitted.error and Equivalence(
                by_t(found.difference or 0.0, *fitted.error, comparison.margin, fitted.drift)
            )
            found = _within(found, within, fitted.reach, comparison.margin)
        pairs = [_pair(*part) for part in fitted.coefficient]
        # A term that is part of an interaction holds where the rest of that interaction is at its reference.
        partners = {one for term in comparison.terms if set(own) < set(term) for one in term}
        others = [one for one in comparison.predictors if one not in own]
        held = [(one.name, one.values[0] if one.values else "0") for one in others if one in partners]
        adjusted = [one.name for one in others if one not in partners]
        return self._result(
            comparison,
            measure,
            fitted.model,
            fitted.place,
            found,
            (fitted.sides, []),
            across="variant" if own[0].name in self.trials.conditions.variants else own[0].name,
            **dict(zip("ab", pairs[0], strict=True)),
            interaction=_interaction(pairs),
            given=_given(comparison, held, adjusted),
        )

    def _result(
        self,
        comparison: Comparison,
        measure: Measure,
        model: str,
        place: Place,
        found: Difference,
        halves: tuple[Sequence[Scores], Sequence[Scores]],
        **naming: Any,
    ) -> ComparisonResult:
        sides = [*halves[0], *halves[1]]
        reads = {self._scoring.tally(side.model, side.cells).reads for side in sides}
        unanswered = [
            sum(side.count("missing") for side in half) / sum(side.calls for side in half) if half else None
            for half in halves
        ]
        return ComparisonResult(
            family="",
            measure=comparison.measure,
            within=self._held(comparison, model, place, sides[0].measure.by),
            **naming,
            **vars(found),
            p_adjusted=None,
            significant=None,
            unanswered_a=unanswered[0] or 0.0,
            unanswered_b=unanswered[1],
            mixed_reads=len(reads) > 1 and found.units > 0,
            margin=comparison.margin,
            model_labelled=self._scoring.model_labelled(sides[0].measure) or None,
            place=self.where(comparison, measure, place),
            kind="mean" if sides[0].sample().bounds else "amount",
        )

    def _held(self, comparison: Comparison, model: str, place: Place, by: Sequence[str]) -> dict[str, str]:
        variants, varied = self.trials.conditions.variants, comparison.varied
        held = {"model": model, **place.shown}
        for name in varied:
            held.pop("variant" if name in variants else name, None)
        if levels := [value for name, value in comparison.at if name in variants]:
            held["variant"] = "+".join(levels)
        elif "variant" in held and variants.keys() & set(comparison.pool):
            held["variant"] = POOLED
        for name, value in zip(by, place.group, strict=True):
            if name in BUILT_IN_AXES or name not in varied:
                held["model attribute" if name == "model" else name] = value
        return held


def _within(found: Difference, test: Equivalence | None, reach: Bounds | None, margin: float) -> Difference:
    """Put in the test of equivalence, which missing answers undo if they could reach the margin."""
    if test and test.ends:
        found = replace(found, low=test.ends[0], high=test.ends[1], method="Gaffke")
    reversible = reach is not None and not -margin < reach[0] <= reach[1] < margin
    return replace(found, test=test and "equivalence", p=test and test.p, exact=False, reversible=reversible)


def _name(comparison: Comparison) -> str:
    if comparison.against is not None:
        return f"against {comparison.against:g}"
    return f"{'on' if comparison.terms else 'across'} {' and '.join(comparison.varied)}"


def _pair(predictor: Predictor, value: str) -> Pair:
    if predictor.per is None:
        return value, predictor.values[0]
    return f"{predictor.name} + {predictor.per:g}", predictor.name


def _interaction(pairs: Sequence[Pair]) -> str | None:
    return " × ".join(f"({a} − {b})" for a, b in pairs) if len(pairs) > 1 else None


def _given(comparison: Comparison, held: Sequence[Pair] = (), adjusted: Sequence[str] = ()) -> str | None:
    parts = {
        "at": [f"{name} {value}" for name, value in (*comparison.at, *held)],
        "averaged over": comparison.pool,
        "adjusted for": adjusted,
    }
    return ", ".join(f"{how} {' and '.join(names)}" for how, names in parts.items() if names) or None
