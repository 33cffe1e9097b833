"""A figure as a function of totals over units.

One jackknife then serves every figure: its pseudo-values are the units' own scores for a mean, and stand in
for them for a ratio.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...base.columns import Floats
from ...compiler.model.audit import Measure
from ...compiler.model.expressions import Apply, Bounds, Number, TermTotal
from .statistics import NOISE

IntervalMethod = Literal["default", "t", "bootstrap"]


@dataclass(frozen=True)
class Statistic:
    # From totals along the last axis to the figure. Leading axes are computed side by side.
    function: Callable[[Floats], Floats]
    # Anything but a formula is the plain mean of its units' scores.
    kind: Literal["index", "rate", "mean", "formula"] = "formula"
    bounds: Bounds | None = None
    interval: IntervalMethod = "default"
    # A total grows with the number of units, so it estimates nothing about units at large.
    is_total: bool = False
    # For one count over another: their columns.
    counts: tuple[int, int] | None = None

    def __call__(self, totals: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.function(totals), float)


def statistic_of(measure: Measure) -> Statistic:
    """A unit's totals are each term's mean or total, and then a 1 for each term that the unit has."""
    terms = measure.terms

    def function(totals: Floats) -> Floats:
        def leaf(part: Number | TermTotal) -> Floats | np.float64:
            if isinstance(part, Number):
                return np.float64(part.value)
            total, units = totals[..., part.position], totals[..., len(terms) + part.position]
            return total / units if terms[part.position].function == "mean" else total

        return measure.formula.evaluate(leaf)

    counts = None
    match measure.formula:
        case Apply("divide", [TermTotal(part), TermTotal(whole)]) if all(
            t.function == "count" for t in terms
        ):
            counts = part, whole
        case _:
            pass
    probe = np.sqrt(np.arange(2.0, len(terms) + 2))
    once, twice = Statistic(function)(np.outer([1, 2], [*probe, *probe**2]))
    is_total = not np.isclose(once, twice, equal_nan=True)
    return Statistic(function, measure.kind, measure.bounds, measure.interval, is_total, counts)


@dataclass(frozen=True)
class Sample:
    statistic: Statistic
    # A row for each unit.
    totals: Floats
    units: Sequence[str] = ()

    @cached_property
    def value(self) -> float | None:
        value = self.statistic(self.totals.sum(0))
        return float(value) if len(self.totals) and np.isfinite(value) else None

    @cached_property
    def bounds(self) -> Bounds | None:
        """One count over another is a share, if it is one in every unit."""
        if counts := self.statistic.counts:
            part, whole = self.totals[:, counts].T
            if (part <= whole + NOISE).all():
                return 0.0, 1.0
        return self.statistic.bounds

    @cached_property
    def own(self) -> Floats:
        """The figure on each unit alone."""
        return self.statistic(self.totals)

    @cached_property
    def scores(self) -> Floats | None:
        """None where leaving out one unit leaves the figure without a value."""
        if self.statistic.kind != "formula":
            return self.own
        if self.value is None or self.statistic.is_total:
            return None
        count, without = len(self.totals), self.statistic(self.totals.sum(0) - self.totals)
        return count * self.value - (count - 1) * without if np.isfinite(without).all() else None
