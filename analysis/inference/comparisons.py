"""Run a family's planned comparisons, and correct them together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from ...compiler.checks.power import family_power
from ...compiler.model.audit import Comparison, Family
from ..measures.scores import Scores
from ..measures.scoring import Scoring
from ..results import ComparisonResult, Place
from .differences import compare, corrected
from .samples import IntervalMethod


@dataclass(frozen=True)
class _Side:
    name: str
    scores: Scores


class Comparer:
    def __init__(self, scoring: Scoring, reference: str, method: IntervalMethod | None) -> None:
        self._scoring = scoring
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
        adjusted = corrected(
            [row.p for row in results], family.correction, self._unasked(family, len(results))
        )
        return [
            replace(row, family=family.name, p_adjusted=p, significant=p is not None and p < family.alpha)
            for row, p in zip(results, adjusted, strict=True)
        ]

    def _unasked(self, family: Family, made: int) -> int:
        """How many of its planned tests `--only` has left without any call."""
        audit, models = self._scoring.audit, len(self._scoring.run.models)
        if self._scoring.design.cell_counts.all():
            return 0
        possible = tuple(test for test in family.comparisons if test.across != "model" or models > 1)
        alone = replace(audit, families={family.name: replace(family, comparisons=possible)})
        return sum(power.tests for power in family_power(alone, models)) - made

    def _sides(self, comparison: Comparison) -> Iterator[tuple[str, Place, _Side, _Side | None]]:
        """The model, the place and the two sides, for each repetition of a comparison."""
        measure = self._scoring.audit.measures[comparison.measure]
        across, pairs = comparison.across, comparison.pairs
        by_model = self._scoring.scores_of(measure.name)
        originals = self._scoring.scores(measure, originals=True) if across == "mirrors" else {}
        if across == "model":
            pairs = self._model_pairs(pairs)
        for model, places in by_model.items():
            for place, scores in places.items():
                if across != "variant" and not place.is_plain:
                    continue
                if across is None:
                    yield model, place, _Side(measure.name, scores), None
                elif across == "mirrors":
                    if original := originals[model].get(place):
                        yield model, place, _Side("rewording", scores), _Side("original", original)
                else:
                    own = model if across == "model" else getattr(place, across)
                    for b in (b for a, b in pairs if a == own):
                        other = (
                            by_model[b].get(place)
                            if across == "model"
                            else places.get(replace(place, **{across: b}))
                        )
                        if other and scores.shares_items(other):
                            yield model, place, _Side(own, scores), _Side(b, other)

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
        self, comparison: Comparison, family: Family, model: str, place: Place, a: _Side, b: _Side | None
    ) -> ComparisonResult:
        across, against = comparison.across, comparison.against or 0.0
        sides = (a.scores.sample(b.scores), b.scores.sample(a.scores)) if b else (a.scores.sample(), against)
        found = compare(*sides, self._method, family.test)[0]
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
            significant=False,
            mixed_reads=len(reads) > 1 and found.units > 0,
            model_labelled=self._scoring.model_labelled(a.scores.measure) or None,
            place=replace(place, **{across: None}) if across in place.shown else place,
        )
