"""Run a family's planned comparisons, and correct them together."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from ...compiler.checks.power import family_power
from ...compiler.model.audit import BASE, Comparison, Family
from ..measures.scores import POOLED, Place, Scores
from ..measures.scoring import Scoring
from ..results import ComparisonResult
from . import statistics
from .estimates import IntervalMethod, differences, estimate, estimate_difference

ScoresOf = Callable[[str], dict[str, dict[Place, Scores]]]

_CORRECTIONS = {"holm": statistics.holm, "bonferroni": statistics.bonferroni, "none": list}


class Condition(NamedTuple):
    name: str
    model: str
    scores: Scores


class Comparer:
    def __init__(
        self, scoring: Scoring, scores_of: ScoresOf, reference: str, method: IntervalMethod | None
    ) -> None:
        self._scoring = scoring
        self._scores_of = scores_of
        self._reference = reference
        self._method: IntervalMethod | None = method
        self._known: dict[tuple[Comparison, str], list[ComparisonResult]] = {}

    def family(self, family: Family) -> list[ComparisonResult]:
        results: list[ComparisonResult] = []
        for comparison in family.comparisons:
            key = (comparison, family.test)
            if key not in self._known:
                self._known[key] = [
                    self._compare(comparison, family, *sides) for sides in self._sides(comparison)
                ]
            results += self._known[key]
        # A test that lacks answers still counts, or losing answers would make the others easier to pass.
        p_values = [1.0 if result.p is None else result.p for result in results]
        unasked = [1.0] * self._unasked(family, len(results))
        adjusted = _CORRECTIONS[family.correction](p_values + unasked)[: len(results)]
        return [
            replace(
                result,
                family=family.name,
                p_adjusted=None if result.p is None else p,
                significant=p < family.alpha,
            )
            for result, p in zip(results, adjusted, strict=True)
        ]

    def _unasked(self, family: Family, made: int) -> int:
        """How many of its planned tests `--only` has left without any call."""
        audit, models = self._scoring.audit, len(self._scoring.run.models)
        if all(map(self._scoring.cells_of.get, audit.items)):
            return 0
        possible = tuple(test for test in family.comparisons if test.across != "model" or models > 1)
        alone = replace(audit, families={family.name: replace(family, comparisons=possible)})
        return sum(power.tests for power in family_power(alone, models)) - made

    def _sides(self, comparison: Comparison) -> Iterator[tuple[dict[str, str], Condition, Condition | None]]:
        """What is held fixed, and the two conditions, for each repetition of a comparison."""
        measure = self._scoring.audit.measures[comparison.measure]
        across, pairs = comparison.across, comparison.pairs
        by_model = self._scores_of(measure.name)
        originals = self._scoring.scores(measure, originals=True) if across == "mirrors" else {}
        if across == "model":
            pairs = self._model_pairs(pairs)
        for model, places in by_model.items():
            for place, scores in places.items():
                if across != "variant" and place.variant not in (BASE, POOLED):
                    continue
                at = {"model": model, "language": place.language, "variant": place.variant}
                within = {name: at[name] for name in at if name != across} | dict(
                    zip(measure.by, place.group, strict=True)
                )
                if across is None:
                    yield within, Condition(measure.name, model, scores), None
                elif across == "mirrors":
                    if original := originals[model].get(place):
                        yield (
                            within,
                            Condition("rewording", model, scores),
                            Condition("original", model, original),
                        )
                else:
                    for b in (b for a, b in pairs if a == at[across]):
                        other_model, other_place = (
                            (b, place) if across == "model" else (model, place._replace(**{across: b}))
                        )  # pyright: ignore[reportArgumentType]
                        if (other := by_model[other_model].get(other_place)) and scores.items & other.items:
                            yield (
                                within,
                                Condition(at[across], model, scores),
                                Condition(b, other_model, other),
                            )

    def _model_pairs(self, pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        names = [model.name for model in self._scoring.run.models]
        if not pairs:
            return tuple(combinations(names, 2))
        others = [name for name in names if name != self._reference]
        return tuple(
            (self._reference, other) if a == "reference" else (other, self._reference)
            for a, _ in pairs
            for other in others
        )

    def _compare(
        self,
        comparison: Comparison,
        family: Family,
        within: dict[str, str],
        a: Condition,
        b: Condition | None,
    ) -> ComparisonResult:
        reads = self._scoring.tally(a.model, a.scores.cells).reads
        if b is None:
            against = comparison.against or 0.0
            sample = a.scores.sample()
            found = estimate(sample, self._method)
            figures = [None if figure is None else figure - against for figure in found[:3]]
            scores = None if sample.scores is None else sample.scores - against
            other: str | float = against
            mixed = False
        else:
            sample, theirs = a.scores.sample(b.scores), b.scores.sample(a.scores)
            found = estimate_difference(sample, theirs, self._method)
            figures, scores, other = found[:3], differences(sample, theirs), b.name
            mixed = reads != self._scoring.tally(b.model, b.scores.cells).reads
        test = None
        if scores is not None and len(scores):
            test = statistics.sign_flip(scores) if family.test == "sign-flip" else statistics.t_test(scores)
        return ComparisonResult(
            family=family.name,
            measure=comparison.measure,
            across=comparison.across,
            a=a.name,
            b=other,
            within=within,
            difference=figures[0],
            low=figures[1],
            high=figures[2],
            units=found.units,
            units_lower=0 if scores is None else int((scores < -statistics.NOISE).sum()),
            units_higher=0 if scores is None else int((scores > statistics.NOISE).sum()),
            p=test and test.p,
            p_adjusted=None,
            exact=bool(test and test.exact and sample.measure.kind != "formula"),
            significant=False,
            mixed_reads=mixed and found.units > 0,
        )
