"""Run a family's planned comparisons, and correct them together."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from ...compiler.checks.power import family_power
from ...compiler.model.audit import Comparison, Family, Measure
from ..measures.orders import over_orders
from ..measures.scores import Scores
from ..measures.scoring import MeasureScores, Scoring
from ..results import ComparisonResult, Place
from ..tables import NotRunRow
from .differences import compare, corrected, is_significant
from .estimates import TestMethod
from .samples import IntervalMethod


@dataclass(frozen=True)
class Side:
    name: str
    scores: Scores


def chosen_test(family: Family, comparison: Comparison) -> TestMethod:
    if family.test == "t":
        return "t"
    return "sign-flip" if comparison.against is not None and family.flips_against_numbers else "default"


class Comparer:
    def __init__(self, scoring: Scoring, reference: str, method: IntervalMethod | None) -> None:
        self._scoring = scoring
        self._reference = reference
        self._method: IntervalMethod | None = method
        self._known: dict[tuple[Comparison, TestMethod], list[ComparisonResult]] = {}
        self.sides = functools.cache(self._all_sides)

    def family(self, family: Family) -> list[ComparisonResult]:
        results: list[ComparisonResult] = []
        for comparison in family.comparisons:
            if (key := (comparison, chosen_test(family, comparison))) not in self._known:
                self._known[key] = [
                    self._compare(comparison, family, *sides) for sides in self.sides(comparison)
                ]
            results += self._known[key]
        adjusted = corrected(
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

    def not_run(self, family: Family) -> Iterator[NotRunRow]:
        """The planned comparisons that have no row at all."""
        for comparison in family.comparisons:
            across = comparison.across
            made = {(a.name, b and b.name) for _, _, a, b in self.sides(comparison)}
            lacking = [f"{a} vs {b}" for a, b in comparison.pairs if (a, b) not in made and across != "model"]
            if made and not lacking:
                continue
            if across == "model" and len(self._scoring.run.models) < 2:
                reason = "it needs two models"
            else:
                reason = f"the measure has no calls on {'both sides' if across else 'which to run it'}"
            what = f"across {across}" if across else f"against {comparison.against:g}"
            sides = f": {', '.join(lacking)}" if lacking else ""
            yield NotRunRow(
                family=family.name, measure=comparison.measure, comparison=what + sides, reason=reason
            )

    def unasked(self, family: Family, made: int) -> int:
        """How many of its planned tests `--only` has left without any call."""
        audit, models = self._scoring.audit, len(self._scoring.run.models)
        if self._scoring.design.cell_counts.all():
            return 0
        possible = tuple(test for test in family.comparisons if test.across != "model" or models > 1)
        alone = replace(audit, families={family.name: replace(family, comparisons=possible)})
        return sum(power.tests for power in family_power(alone, models)) - made

    def _all_sides(self, comparison: Comparison) -> list[tuple[str, Place, Side, Side | None]]:
        return list(self._sides(comparison))

    def _sides(self, comparison: Comparison) -> Iterator[tuple[str, Place, Side, Side | None]]:
        """The model, the place and the two sides, for each repetition of a comparison."""
        measure = self._scoring.audit.measures[comparison.measure]
        across, pairs = comparison.across, comparison.pairs
        by_model = self._scores(measure, across)
        originals = self._scores(measure, across, originals=True) if across == "mirrors" else {}
        if across == "model":
            pairs = self._model_pairs(pairs)
        for model, places in by_model.items():
            # A measure that is filtered to some levels has no base, and is compared under each of those.
            has_base = any(place.is_plain for place in places)
            for place, scores in places.items():
                if across != "variant" and has_base and not place.is_plain:
                    continue
                if across is None:
                    yield model, place, Side(measure.name, scores), None
                elif across == "mirrors":
                    if original := originals[model].get(place):
                        yield model, place, Side("rewording", scores), Side("original", original)
                else:
                    own = model if across == "model" else getattr(place, across)
                    for b in (b for a, b in pairs if a == own):
                        other = (
                            by_model[b].get(place)
                            if across == "model"
                            else places.get(replace(place, **{across: b}))
                        )
                        if other and scores.shares_items(other):
                            yield model, place, Side(own, scores), Side(b, other)

    def _scores(self, measure: Measure, across: str | None, originals: bool = False) -> MeasureScores:
        """Over the option orders, as the headline is: in one order, position alone could be significant."""
        if across != "variant" and (averaged := over_orders(self._scoring, measure, originals)):
            return averaged
        return self._scoring.scores(measure, True) if originals else self._scoring.scores_of(measure.name)

    def _model_pairs(self, pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        names = self._scoring.run.names
        if not pairs:
            return tuple(combinations(names, 2))
        others = [name for name in names if name != self._reference]
        return tuple(
            (self._reference, other) if a == "reference" else (other, self._reference)
            for a, _ in pairs
            for other in others
        )

    def _compare(
        self, comparison: Comparison, family: Family, model: str, place: Place, a: Side, b: Side | None
    ) -> ComparisonResult:
        across, against = comparison.across, comparison.against or 0.0
        found = compare(a.scores, b.scores if b else against, self._method, chosen_test(family, comparison))
        reads = {self._scoring.tally(side.scores.model, side.scores.cells).reads for side in (a, b or a)}
        within = {"model": model, **place.shown}
        within.pop(across or "", None)
        for name, value in zip(a.scores.measure.by, place.group, strict=True):
            within["model attribute" if name == "model" else name] = value
        return ComparisonResult(
            family=family.name,
            measure=comparison.measure,
            across=across,
            a=a.name,
            b=b.name if b else against,
            within=within,
            **vars(found),
            p_adjusted=None,
            significant=None,
            unanswered_a=a.scores.missing_share,
            unanswered_b=b and b.scores.missing_share,
            mixed_reads=len(reads) > 1 and found.units > 0,
            model_labelled=self._scoring.model_labelled(a.scores.measure) or None,
            place=place.without(across),
        )
