"""A figure as a function of totals over units.

One jackknife then serves every figure: its pseudo-values are the units' own scores for a mean, and stand in
for them for a ratio.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Literal, NamedTuple

import numpy as np

from ...base.columns import Floats
from ...compiler.model.audit import Measure
from ...compiler.model.expressions import (
    ARITHMETIC,
    UNBOUNDED,
    Apply,
    Bounds,
    Expr,
    Number,
    Operators,
    TermTotal,
    combined_bounds,
    difference_bounds,
    finite_bounds,
    is_linear,
    reach,
)
from ..text.coding import IsChecked, IsCovered
from .statistics import NOISE

IntervalMethod = Literal["default", "t", "bootstrap"]
# With fewer, nothing shows how a judge's errors vary.
FEWEST_CHECKED_UNITS = 2


def _log(numbers: Floats) -> Floats:
    return np.log(np.maximum(numbers, 0))


FORMULA_OPERATORS: Operators = {
    **ARITHMETIC,
    "abs": np.abs,
    "log": _log,
    "logit": lambda shares: _log(shares) - _log(1 - shares),
    "min": lambda *parts: reduce(np.minimum, parts),
    "max": lambda *parts: reduce(np.maximum, parts),
}


class Share(NamedTuple):
    """The positions of a total, and of the counts that add up to a whole that takes it in."""

    part: int
    whole: list[int]

    def of(self, totals: Floats) -> Floats:
        """Return the part and the whole, from totals along the last axis."""
        return np.array([totals[..., self.part], totals[..., self.whole].sum(-1)])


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
    # The parts of the formula that are shares, or multiples of one.
    shares: Mapping[Expr, Share] = field(default_factory=dict[Expr, Share])
    # The terms that correct a judge's errors, and those of them that are the share that people checked.
    corrections: tuple[int, ...] = ()
    checks: tuple[int, ...] = ()

    def __call__(self, totals: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.function(totals), float)

    def operands(self, formula: Expr | None, operator: str, function: str) -> list[int]:
        """Return the positions of two such terms, if the formula is this operator between them."""
        match formula:
            case Apply(found, [TermTotal(a), TermTotal(b)]) if found == operator:
                return [a, b] if self.terms[a] == self.terms[b] == function else []
            case _:
                return []


def statistic_of(measure: Measure, is_within: Callable[[int, int], bool] = lambda *_: True) -> Statistic:
    """Make a measure's statistic. A unit's totals are each term's value, then a 1 for each that it has.

    `is_within` says whether the first of two terms can only add what the second counts.
    """
    formula, terms = measure.formula, tuple(term.function for term in measure.terms)

    def function(totals: Floats) -> Floats:
        return evaluate_formula(formula, terms, totals)

    shares: dict[Expr, Share] = {}
    for part in formula.walk():
        if isinstance(part, Apply) and part.operator == "divide":
            tops, wholes = _factor(part.parts[0]), _addends(part.parts[1])
            is_ratio = (
                tops and wholes and terms[tops[0]] != "mean" and all(terms[at] == "count" for at in wholes)
            )
            if is_ratio and any(is_within(tops[0], at) for at in wholes):
                shares[part] = Share(tops[0], wholes)
    linear = is_linear(formula)

    def reading(*leaves: type) -> tuple[int, ...]:
        return tuple(
            at
            for at, term in enumerate(measure.terms)
            if any(isinstance(part, leaves) for part in term.value.walk())
        )

    return Statistic(
        function,
        measure.bounds,
        measure.interval,
        measure.is_total,
        linear,
        formula,
        terms,
        shares,
        reading(IsChecked, IsCovered),
        tuple(at for at in reading(IsChecked) if at not in reading(IsCovered)),
    )


def _factor(expression: Expr) -> list[int]:
    """Return the one term of which it is a multiple, if there is one. `100 * a / b` divides `100 * a`."""
    parts = list(expression.walk())
    terms = [part.position for part in parts if isinstance(part, TermTotal)]
    scales = all(part.operator in ("multiply", "negative") for part in parts if isinstance(part, Apply))
    return terms if scales and len(terms) == 1 else []


def _addends(expression: Expr) -> list[int]:
    """Return its terms, if it only adds them up."""
    parts = [part for part in expression.walk() if not (isinstance(part, Apply) and part.operator == "add")]
    terms = [part.position for part in parts if isinstance(part, TermTotal)]
    return terms if len(terms) == len(parts) else []


def reach_by_parts(expression: Expr, known: Callable[[Expr], Bounds | None]) -> Bounds:
    """Return the least and greatest value of a formula, given those of its largest parts that are `known`."""
    if bounds := known(expression):
        return bounds
    if isinstance(expression, Apply):
        return combined_bounds(
            expression.operator, [reach_by_parts(part, known) for part in expression.parts]
        )
    return reach(expression, lambda _: UNBOUNDED)


def scaled_share(formula: Expr, ends: Bounds) -> Bounds:
    """Return the bounds of a share's formula, from those of its part over its whole."""
    assert isinstance(formula, Apply)
    return reach(formula.parts[0], lambda _: ends)


def evaluate_formula(formula: Expr, terms: Sequence[str], totals: Floats) -> Floats:
    def leaf(part: Number | TermTotal) -> Floats | np.float64:
        if isinstance(part, Number):
            return np.float64(part.value)
        total, units = totals[..., part.position], totals[..., len(terms) + part.position]
        return total / units if terms[part.position] == "mean" else total

    return formula.evaluate(leaf, FORMULA_OPERATORS)


@dataclass(frozen=True)
class Sample:
    statistic: Statistic
    # A row for each unit.
    totals: Floats
    units: Sequence[str] = ()
    # For each term: the least and the most that one unit could add.
    limits: Sequence[Bounds] = ()
    # Where a judge's errors are corrected: how many units have an answer that people checked.
    checked: int | None = None
    # How far below and above the figure its true value can lie, on average, where few samples bias it.
    drift: Bounds = (0.0, 0.0)

    def __post_init__(self) -> None:
        if checks := list(self.statistic.checks):
            object.__setattr__(self, "checked", int((self.totals[:, checks] > 0).sum(0).min()))

    @staticmethod
    def mean_within(bounds: Bounds | None) -> Statistic:
        """Make the statistic for a sample whose totals are a score and a 1 for each unit."""
        return Statistic(lambda totals: totals[..., 0] / totals[..., 1], bounds, terms=("mean",))

    def only(self, units: Iterable[str]) -> "Sample":
        wanted = set(units)
        kept = [at for at, unit in enumerate(self.units) if unit in wanted]
        return replace(self, totals=self.totals[kept], units=[self.units[at] for at in kept])

    @property
    def unseen_variance(self) -> float:
        """The variance of one more error of the judge, since a small sample may happen to show none."""
        return (
            ((self.bounds[1] - self.bounds[0]) / self.checked) ** 2 if self.checked and self.bounds else 0.0
        )

    def drift_from(self, other: "Sample | None") -> Bounds:
        """Bound the drift of its figure minus the other's. Either may be anywhere above its floor."""
        return difference_bounds(self.drift, other.drift) if other else self.drift

    def allowing_for_drift(self, ends: Bounds) -> Bounds:
        least, most = self.bounds or UNBOUNDED
        return max(least, ends[0] + self.drift[0]), min(most, ends[1] + self.drift[1])

    @cached_property
    def value(self) -> float | None:
        value = float(self.statistic(self.totals.sum(0)))
        return value if len(self.totals) and math.isfinite(value) and not self.is_unchecked else None

    @property
    def is_unchecked(self) -> bool:
        """Whether it is to be corrected for a judge's errors, but people checked too little of it."""
        return bool(self.statistic.checks) and (self.checked or 0) < FEWEST_CHECKED_UNITS

    @property
    def present(self) -> Floats:
        """By unit and term: 1 where the unit has the term."""
        return self.totals[:, len(self.statistic.terms) :]

    def share(self, formula: Expr) -> Floats | None:
        """Return each unit's part and whole, if this is a share whose part exceeds its whole in no unit."""
        if terms := self.statistic.shares.get(formula):
            part, whole = pair = terms.of(self.totals)
            return pair if (part <= whole + NOISE).all() else None
        return None

    @cached_property
    def bounds(self) -> Bounds | None:
        statistic, count = self.statistic, len(self.totals)
        if not (statistic.formula and (statistic.is_total or statistic.shares)):
            return statistic.bounds

        def known(part: Expr) -> Bounds | None:
            if isinstance(part, TermTotal) and self.limits:
                size, (low, high) = (
                    1 if statistic.terms[part.position] == "mean" else count,
                    self.limits[part.position],
                )
                return size * low, size * high
            return None if self.share(part) is None else scaled_share(part, (0.0, 1.0))

        return finite_bounds(reach_by_parts(statistic.formula, known)) or statistic.bounds

    @cached_property
    def evidence(self) -> int:
        """The number of units in its smallest term. One with nothing in a share's whole tells nothing."""
        counts = {at: int(count) for at, count in enumerate(self.present.sum(0))}
        for formula, terms in self.statistic.shares.items():
            if (share := self.share(formula)) is not None:
                counts |= dict.fromkeys([terms.part, *terms.whole], int((share[1] > 0).sum()))
        if self.checked is not None:
            return min(self.checked, *counts.values())
        return min(counts.values()) if self.statistic.terms else len(self.totals)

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
        """A score for each unit, whose mean is the figure. None if it has no value without some unit."""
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
