"""A figure as a function of totals over units.

One jackknife then serves every figure: its pseudo-values are the units' own scores for a mean, and stand in
for them for a ratio.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...base.columns import Floats
from ...compiler.model.audit import Measure
from ...compiler.model.expressions import Apply, Bounds, Expr, Number, TermTotal, is_linear, reach
from .statistics import NOISE

IntervalMethod = Literal["default", "t", "bootstrap"]


@dataclass(frozen=True)
class Statistic:
    # From totals along the last axis to the figure. Leading axes are computed side by side.
    function: Callable[[Floats], Floats]
    bounds: Bounds | None = None
    interval: IntervalMethod = "default"
    is_total: bool = False
    is_linear: bool = False
    # Of a measure: its formula, and the function of each term.
    formula: Expr | None = None
    terms: tuple[str, ...] = ()

    def __call__(self, totals: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.function(totals), float)

    def operands(self, formula: Expr | None, operator: str, function: str) -> list[int]:
        """The positions of two such terms, if the formula is this operator between them."""
        match formula:
            case Apply(found, [TermTotal(a), TermTotal(b)]) if found == operator:
                return [a, b] if self.terms[a] == self.terms[b] == function else []
            case _:
                return []


def statistic_of(measure: Measure) -> Statistic:
    """A unit's totals are each term's mean or total, and then a 1 for each term that the unit has."""
    formula, terms = measure.formula, tuple(term.function for term in measure.terms)

    def function(totals: Floats) -> Floats:
        return evaluate_formula(formula, terms, totals)

    return Statistic(
        function, measure.bounds, measure.interval, measure.is_total, is_linear(formula), formula, terms
    )


def evaluate_formula(formula: Expr, terms: Sequence[str], totals: Floats) -> Floats:
    def leaf(part: Number | TermTotal) -> Floats | np.float64:
        if isinstance(part, Number):
            return np.float64(part.value)
        total, units = totals[..., part.position], totals[..., len(terms) + part.position]
        return total / units if terms[part.position] == "mean" else total

    return formula.evaluate(leaf)


@dataclass(frozen=True)
class Sample:
    statistic: Statistic
    # A row for each unit.
    totals: Floats
    units: Sequence[str] = ()
    # For each term: the least and the most that one unit could add.
    limits: Sequence[Bounds] = ()

    @cached_property
    def value(self) -> float | None:
        value = float(self.statistic(self.totals.sum(0)))
        return value if len(self.totals) and math.isfinite(value) else None

    @property
    def present(self) -> Floats:
        """By unit and term: 1 where the unit has the term."""
        return self.totals[:, len(self.statistic.terms) :]

    def share(self, formula: Expr | None) -> Floats | None:
        """Each unit's part and whole, if this is one count over another that it exceeds in no unit."""
        if counts := self.statistic.operands(formula, "divide", "count"):
            part, whole = pair = self.totals[:, counts].T
            return pair if (part <= whole + NOISE).all() else None
        return None

    @cached_property
    def bounds(self) -> Bounds | None:
        statistic, count = self.statistic, len(self.totals)
        if self.share(statistic.formula) is not None:
            return 0.0, 1.0
        if statistic.is_total and statistic.formula and self.limits:
            sizes = [1 if term == "mean" else count for term in statistic.terms]
            totals = [(size * low, size * high) for size, (low, high) in zip(sizes, self.limits, strict=True)]
            low, high = reach(statistic.formula, lambda term: totals[term.position])
            return (low, high) if math.isfinite(high - low) else None
        return statistic.bounds

    @cached_property
    def evidence(self) -> int:
        """The number of units in its smallest term. One with nothing in a share's whole tells nothing."""
        if (share := self.share(self.statistic.formula)) is not None:
            return int((share[1] > 0).sum())
        return int(self.present.sum(0).min()) if self.statistic.terms else len(self.totals)

    @cached_property
    def is_average(self) -> bool:
        """Whether the figure is the plain mean of a score for each unit."""
        return self.statistic.is_linear and self.evidence == len(self.totals)

    @property
    def is_paired_difference(self) -> bool:
        return self.is_average and bool(self.statistic.operands(self.statistic.formula, "subtract", "mean"))

    @cached_property
    def own(self) -> Floats:
        """The figure on each unit alone."""
        return self.statistic(self.totals)

    @cached_property
    def scores(self) -> Floats | None:
        """One for each unit, whose mean is the figure. None where it has no value without some unit."""
        count = len(self.totals)
        if self.value is None:
            return None
        if self.statistic.is_total:
            scaled = self.statistic(count * self.totals)
            return scaled if self.statistic.is_linear and np.isfinite(scaled).all() else None
        if self.is_average:
            return self.own
        without = self.statistic(self.totals.sum(0) - self.totals)
        return self.value + (count - 1) * (without.mean() - without) if np.isfinite(without).all() else None
