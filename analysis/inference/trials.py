"""Find the scores on each side of a planned comparison, wherever it repeats."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ...base.columns import Coded
from ...compiler.conditions import Condition, Conditions
from ...compiler.model.audit import Measure
from ...compiler.model.comparisons import BUILT_IN_AXES, Axis, Comparison, Pair, corners
from ...compiler.model.expressions import Bounds, difference_bounds
from ..measures.orders import over_orders
from ..measures.scores import MeasureScores, Scores
from ..measures.scoring import Scoring
from ..results import Place
from .between import Between
from .differences import contrast, missing_reach
from .estimates import Contrast, TestMethod
from .samples import Sample


@dataclass(frozen=True)
class Trial:
    """One test: a figure against a number, two sides, or the four corners of an interaction."""

    comparison: Comparison
    # Of its first side. The place has a value for each `by` of that side's measure.
    model: str
    place: Place
    # One for each of the comparison's axes.
    pairs: tuple[Pair, ...]
    sides: list[Scores]

    @property
    def names(self) -> tuple[str, str | float]:
        return self.pairs[0] if self.pairs else (self.comparison.measure, self.comparison.against or 0.0)

    def tested(self, test: TestMethod) -> Contrast | Between:
        axes = self.comparison.axes
        if not axes:
            return contrast(self.sides[0], self.comparison.against or 0.0, test)
        if len(axes) == 1:
            return _difference(self.sides[0], self.sides[1], axes[0], test)
        (inner, outer), (ac, bc, ad, bd) = self._nested
        first, second = (_difference(*pair, inner) for pair in ((ac, bc), (ad, bd)))
        if isinstance(first, Between) or isinstance(second, Between):
            # Calls that were never asked have left no pairs.
            nothing = ac.sample().only(())
            return Contrast(nothing, nothing)
        if _is_paired(ac, ad, outer):
            units = set(first.sample.units) & set(second.sample.units)
            return Contrast(_Gaps.of(first, units), _Gaps.of(second, units), method=test)
        return Between(_Gaps.of(first), _Gaps.of(second), test)

    @property
    def reach(self) -> Bounds | None:
        """Where the difference would lie with the missing answers at their extremes, if there are any."""
        axes = self.comparison.axes
        if not axes:
            return missing_reach(self.sides[0], self.comparison.against or 0.0)
        if not any(side.has_missing for side in self.sides):
            return None
        if len(axes) == 1:
            return _reach(self.sides[0], self.sides[1], axes[0])
        (inner, _), (ac, bc, ad, bd) = self._nested
        return difference_bounds(_reach(ac, bc, inner), _reach(ad, bd, inner))

    @functools.cached_property
    def _nested(self) -> tuple[list[Axis], list[Scores]]:
        """An interaction is the same either way round, so the difference within units is taken first."""
        axes, (ac, ad, bc, bd) = self.comparison.axes, self.sides
        is_within = _is_paired(ac, bc, axes[0]) and _is_paired(ad, bd, axes[0])
        if not is_within:
            axes, ad, bc = axes[::-1], bc, ad
        if axes[1].across in BUILT_IN_AXES:
            ac, bc, ad, bd = (_narrowed(*pair) for pair in ((ac, ad), (bc, bd), (ad, ac), (bd, bc)))
        return axes, [ac, bc, ad, bd]


class _Gaps(Sample):
    """Each unit's difference, as a sample of its own. Nothing can swap two of them, so no test is exact."""

    is_average = False  # pyright: ignore[reportAssignmentType]

    @staticmethod
    def of(paired: Contrast, units: set[str] | None = None) -> "_Gaps":
        assert paired.minus
        if units is not None:
            paired = Contrast(paired.sample.only(units), paired.minus.only(units))
        scores = np.full(len(paired.sample.totals), np.nan) if paired.scores is None else paired.scores
        statistic = replace(Sample.mean_within(paired.bounds), interval=paired.sample.statistic.interval)
        totals = np.column_stack([scores, np.ones(len(scores))])
        checked, drift = paired.sample.checked and paired.evidence, paired.sample.drift_from(paired.minus)
        return _Gaps(statistic, totals, paired.sample.units, checked=checked, drift=drift)


def _asked(scores: Scores, column: str) -> np.ndarray:
    return np.unique(np.concatenate([getattr(term.blocks, column) for term in scores.terms]))


def _shares_blocks(a: Scores, b: Scores, axis: Axis) -> bool:
    return axis.across in BUILT_IN_AXES or np.array_equal(_asked(a, "key"), _asked(b, "key"))


def _is_paired(a: Scores, b: Scores, axis: Axis) -> bool:
    """Whether both sides were asked the same units. Which answers are missing never decides the test."""
    return axis.across in BUILT_IN_AXES or np.array_equal(_asked(a, "unit"), _asked(b, "unit"))


def _difference(a: Scores, b: Scores, axis: Axis, test: TestMethod = "default") -> Contrast | Between:
    if _shares_blocks(a, b, axis):
        return contrast(a, b, test)
    ours, theirs = a.sample(), b.sample()
    if _is_paired(a, b, axis):
        return Contrast(ours.only(theirs.units), theirs.only(ours.units), method=test)
    return Between(ours, theirs, test)


def _reach(a: Scores, b: Scores, axis: Axis) -> Bounds:
    ours, theirs = (a.reach(b), b.reach(a)) if _shares_blocks(a, b, axis) else (a.reach(), b.reach())
    return difference_bounds(ours, theirs)


def _narrowed(scores: Scores, beside: Scores) -> Scores:
    """Leave out the blocks that the other side lacks."""
    terms = list(scores.terms)
    for at, (ours, theirs) in enumerate(zip(scores.terms, beside.terms, strict=True)):
        columns: dict[str, np.ndarray] = {}
        for name in ("score", "low", "high"):
            known = theirs.blocks.key[~np.isnan(getattr(theirs.blocks, name)[beside.model])]
            columns[name] = np.where(np.isin(ours.blocks.key, known), getattr(ours.blocks, name), np.nan)
        terms[at] = replace(ours, blocks=replace(ours.blocks, **columns))
    return replace(scores, terms=terms)


class _Side(NamedTuple):
    # Its position among the figures of its measure.
    rank: int
    model: str
    place: Place
    scores: Scores


# By what a comparison repeats for: the model and the place, without what it crosses or holds.
_Sides = dict[tuple[str, Place], _Side]


class Trials:
    def __init__(self, scoring: Scoring, reference: str) -> None:
        self._scoring, self._reference = scoring, reference
        self.conditions = Conditions(scoring.audit)
        self._figures: dict[object, MeasureScores] = {}
        self._indices: dict[object, dict[tuple[str, ...], _Sides]] = {}

    def of(self, comparison: Comparison, measure: Measure) -> list[Trial]:
        """Find a comparison's tests, on its measure or on a stand-in for that under a name of its own."""
        measure, axes = self.split(comparison, measure), comparison.axes
        found: list[tuple[int, Trial]] = []
        for pairs in product(*map(self._pairs, axes)):
            conditions = [self.conditions.of(comparison, corner) for corner in corners(axes, pairs)]
            first, *others = (self._sides(measure, condition) for condition in conditions)
            for rest, side in first.items():
                sides = [side.scores, *(other[rest].scores for other in others if rest in other)]
                is_grouped = any(axis.across not in BUILT_IN_AXES for axis in axes)
                if len(sides) == len(conditions) and (is_grouped or all(map(sides[0].shares_items, sides))):
                    found.append((side.rank, Trial(comparison, side.model, side.place, pairs, sides)))
        return [trial for _, trial in sorted(found, key=lambda pair: pair[0])]

    def split(self, comparison: Comparison, measure: Measure) -> Measure:
        """Give the measure a figure for each value that is crossed or held, and pool what is pooled."""
        by = tuple(dict.fromkeys([*measure.by, *self.conditions.groupings(comparison)]))
        pool = (*measure.pool, *(name for name in comparison.pool if name == "language"))
        return measure if (by, pool) == (measure.by, measure.pool) else replace(measure, by=by, pool=pool)

    def _pairs(self, axis: Axis) -> tuple[Pair, ...]:
        if axis.across != "model":
            return (("rewording", "original"),) if axis.across == "mirrors" else axis.pairs
        names = self._scoring.run.names
        if not axis.pairs:
            return tuple(combinations(names, 2))
        others = [name for name in names if name != self._reference]
        return tuple(
            (self._reference, other) if a == "reference" else (other, self._reference)
            for a, _ in axis.pairs
            for other in others
        )

    def _sides(self, measure: Measure, condition: Condition) -> _Sides:
        values = dict(condition.values)
        originals = values.pop("mirrors", "") == "original"
        pooled = tuple(condition.levels) if any(condition.levels.values()) else ()
        if condition.levels and not pooled:
            (values["variant"],) = condition.levels
        key = (measure.name, measure.by, measure.pool, originals, pooled, bool(condition.levels))
        if key not in self._figures:
            self._figures[key] = self._scores(measure, originals, pooled, bool(condition.levels))
        if (index := (key, *values)) not in self._indices:
            self._indices[index] = defaultdict(dict)
            for own, rest, side in _each_side(self._figures[key], list(values), measure.by):
                self._indices[index][own][rest] = side
        return self._indices[index].get(tuple(values.values()), {})

    def _scores(
        self, measure: Measure, originals: bool, pooled: tuple[str, ...], names_levels: bool
    ) -> MeasureScores:
        scoring = self._scoring
        if pooled:
            # Each side lists its levels in the same order, so blocks pair up by a level's position.
            variant = scoring.design.column("variant")
            positions = {level: at for at, level in enumerate(pooled)}
            levels = Coded(variant.map(lambda level: positions.get(level, 0), int), range(len(pooled)))
            measure = replace(measure, pool=(*measure.pool, "variant"))
            return scoring.scores(measure, originals, only=variant.holds(*pooled), levels=levels)
        # Over the option orders, as the headline is: in one order, position alone could be significant.
        if not names_levels and (averaged := over_orders(scoring, measure, originals)):
            return averaged
        if not originals and measure is scoring.audit.measures.get(measure.name):
            return scoring.scores_of(measure.name)
        return scoring.scores(measure, originals)


def _each_side(
    figures: MeasureScores, fixed: list[str], by: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], tuple[str, Place], _Side]]:
    """Yield each figure's values of the `fixed` names, and where it stands apart from those."""
    rank = 0
    for model, places in figures.items():
        # A measure that is filtered to some levels has no base, and is compared under each of those.
        takes_all = "variant" in fixed or not any(place.is_plain for place in places)
        for place, scores in places.items():
            if takes_all or place.is_plain:
                own = {**dict(zip(by, place.group, strict=True)), "model": model, **place.shown}
                rest = "" if "model" in fixed else model, place.without(fixed, by)
                yield tuple(own[name] for name in fixed), rest, _Side(rank := rank + 1, model, place, scores)
