"""A measure's value over a set of units, with its interval.

Every measure is a function of totals over units. So one jackknife serves them all: its pseudo-values are the
units' own scores for a mean, and stand in for them for a ratio.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ...compiler.model.audit import Measure
from ...compiler.model.expressions import constant, evaluator, number
from ...compiler.resolve.values import UNBOUNDED
from ...dsl.tree import Node
from . import statistics
from .statistics import Array, Interval

BOOTSTRAP_DRAWS = 10_000

IntervalMethod = Literal["default", "t", "bootstrap"]


class Estimate(NamedTuple):
    estimate: float | None
    low: float | None
    high: float | None
    units: int
    method: str


@dataclass(frozen=True)
class Sample:
    measure: Measure
    units: list[str]
    # By unit and term: the unit's mean or total, and 1 where it has one.
    values: Array
    present: Array

    def statistic(self, values: Array, present: Array) -> Array:
        """The measure, from totals over units. Leading axes are computed side by side."""
        with np.errstate(all="ignore"):
            return np.asarray(evaluator(self.measure.formula, self._leaf)((values, present)), dtype=float)

    @cached_property
    def value(self) -> float | None:
        value = self.statistic(self.values.sum(0), self.present.sum(0))
        return float(value) if self.units and np.isfinite(value) else None

    @cached_property
    def is_total(self) -> bool:
        """A total grows with the number of units, so it estimates nothing about units at large."""
        probe = np.sqrt(np.arange(2.0, len(self.measure.terms) + 2))
        return not np.isclose(
            self.statistic(probe, probe**2), self.statistic(2 * probe, 2 * probe**2), equal_nan=True
        )

    @cached_property
    def bounds(self) -> Interval | None:
        """One count over another is a share, if it is one in every unit."""
        formula, terms = self.measure.formula, self.measure.terms
        ratio = formula.kind == "divide" and all(part.kind == "term" for part in formula.children)
        if ratio and all(term.function == "count" for term in terms):
            part, whole = (self.values[:, int(term.value)] for term in formula.children)
            if (part <= whole + statistics.NOISE).all():
                return 0.0, 1.0
        return self.measure.bounds

    @cached_property
    def own(self) -> Array:
        """The measure on each unit alone."""
        return self.statistic(self.values, self.present)

    @cached_property
    def scores(self) -> Array | None:
        """None where leaving out one unit leaves the measure without a value."""
        if self.measure.kind != "formula":
            return self.own
        if self.value is None or self.is_total:
            return None
        count = len(self.units)
        without = self.statistic(self.values.sum(0) - self.values, self.present.sum(0) - self.present)
        return count * self.value - (count - 1) * without if np.isfinite(without).all() else None

    def _leaf(self, node: Node) -> Callable[[tuple[Array, Array]], Array]:
        if node.kind == "number":
            return constant(np.float64(number(node)))
        term = int(node.value)
        if self.measure.terms[term].function == "mean":
            return lambda totals: totals[0][..., term] / totals[1][..., term]
        return lambda totals: totals[0][..., term]


def estimate(sample: Sample, method: IntervalMethod | None = None) -> Estimate:
    measure, value, scores, count = sample.measure, sample.value, sample.scores, len(sample.units)
    method = method or measure.interval
    if value is None or scores is None or count < 2:
        return Estimate(value, None, None, count, "total" if sample.is_total else "not estimable")
    if method == "bootstrap":
        return _with(value, _bootstrap(sample), count, "bootstrap")
    spread = statistics.has_spread(scores)
    name = "jackknife" if measure.kind == "formula" else "t"
    bounds = sample.bounds
    if spread and (method == "t" or bounds is None):
        margin = statistics.t_margin(scores)
        return _with(value, (value - margin, value + margin), count, name)
    if bounds is None or bounds[0] == bounds[1]:
        return _with(value, None, count, "")
    low, width = bounds[0], bounds[1] - bounds[0]
    share = (value - low) / width
    if spread and measure.kind != "rate" and 0 < share < 1:
        ends, name = statistics.logit_t(share, statistics.t_margin(scores) / width), f"logit {name}"
    else:
        # A unit with nothing in a share's denominator is no evidence about it.
        telling = count if measure.bounds else int(sample.values.any(1).sum())
        ends, name = statistics.wilson(share, telling), "Wilson"
    return _with(value, (low + width * ends[0], low + width * ends[1]), count, name)


def differences(a: Sample, b: Sample) -> Array | None:
    """Of two samples of the same units."""
    return None if a.scores is None or b.scores is None else a.scores - b.scores


def estimate_difference(a: Sample, b: Sample, method: IntervalMethod | None = None) -> Estimate:
    value = None if a.value is None or b.value is None else a.value - b.value
    scores, count, bounds = differences(a, b), len(a.units), a.measure.bounds
    if value is None or scores is None or count < 2:
        return _with(value, None, count, "")
    if (method or a.measure.interval) == "bootstrap":
        return _with(value, _bootstrap(a, b), count, "bootstrap")
    widest = bounds and (bounds[0] - bounds[1], bounds[1] - bounds[0])
    if not statistics.has_spread(scores):
        return _with(value, widest and statistics.unanimous(value, count, widest), count, "Wilson")
    margin, (least, most) = statistics.t_margin(scores), widest or UNBOUNDED
    return _with(value, (max(least, value - margin), min(most, value + margin)), count, "paired t")


def _with(value: float | None, interval: Interval | None, units: int, method: str) -> Estimate:
    if interval is None:
        return Estimate(value, None, None, units, "not estimable")
    return Estimate(value, *interval, units, method)


def _bootstrap(sample: Sample, minus: Sample | None = None) -> Interval | None:
    count = len(sample.units)
    generator = np.random.default_rng(statistics.SEED)
    at_once = max(1, min(BOOTSTRAP_DRAWS, 1_000_000 // count))
    found: list[Array] = []
    for start in range(0, BOOTSTRAP_DRAWS, at_once):
        rows = min(at_once, BOOTSTRAP_DRAWS - start)
        picks = generator.integers(count, size=(rows, count)) + count * np.arange(rows)[:, None]
        times = np.bincount(picks.ravel(), minlength=rows * count).reshape(rows, count).astype(float)
        drawn = sample.statistic(times @ sample.values, times @ sample.present)
        found.append(drawn - minus.statistic(times @ minus.values, times @ minus.present) if minus else drawn)
    draws = np.concatenate(found)
    draws = draws[np.isfinite(draws)]
    if not len(draws):
        return None
    low, high = np.quantile(draws, [0.025, 0.975], method="lower")
    return float(low), float(high)
