"""A figure with its interval and, against a number or another figure, the test that agrees with it."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...base.columns import Floats
from ...compiler.model.expressions import UNBOUNDED, Bounds, difference_bounds
from . import statistics
from .pieces import Pieces, pieces_of
from .samples import IntervalMethod, Sample
from .statistics import TAIL, Interval, Padded, Test

BOOTSTRAP_DRAWS = 10_000

# By default a paired difference gets the sign-flip test, and any other figure the test of its own interval.
TestMethod = Literal["default", "sign-flip", "t"]


@dataclass(frozen=True)
class Estimate:
    estimate: float | None
    low: float | None
    high: float | None
    units: int
    method: str


@dataclass(frozen=True)
class Contrast:
    """One sample's figure, or that minus the figure of another sample of the same units."""

    sample: Sample
    minus: Sample | None = None
    # What it is tested against.
    null: float = 0.0
    method: TestMethod = "default"

    @functools.cached_property
    def value(self) -> float | None:
        a, b = self.sample.value, self.minus.value if self.minus else 0.0
        return None if a is None or b is None else a - b

    @functools.cached_property
    def scores(self) -> Floats | None:
        a, b = self.sample.scores, self.minus.scores if self.minus else 0.0
        return None if a is None or b is None else a - b

    @functools.cached_property
    def test(self) -> Test | None:
        if self.pieces:
            return self.pieces.test(self.null) if self.evidence > 1 else None
        if self.scores is None:
            return None
        if self.flips_signs:
            found = statistics.sign_flip(self.scores + self._allowance - self.null)
            # Pseudo-values only stand in for scores.
            return Test(found.p, found.exact and self.sample.is_average)
        if self.evidence < 2:
            return None
        if self.test_name == "padded" and self.bounds:
            low, high = self.bounds
            return self._padded().test((self.null - self._allowance - low) / (high - low))
        return statistics.t_test(self.scores + self._allowance - self.null, self.evidence)

    @property
    def test_name(self) -> str:
        if self.pieces:
            return self.pieces.method
        return (
            "sign-flip" if self.flips_signs else "padded" if self.method == "default" and self.bounds else "t"
        )

    def estimate(self, method: IntervalMethod | None = None) -> Estimate:
        found = self._interval(method or self.sample.statistic.interval) if self.evidence > 1 else None
        (low, high), name = found or ((None, None), "not estimable")
        if found and self.sample.checked is not None:
            name = f"prediction-powered {name}"
        return Estimate(self.value, low, high, len(self.sample.totals), name)

    def _interval(self, method: IntervalMethod) -> tuple[Interval, str] | None:
        if self.pieces and method == "default":
            ends = self.pieces.interval()
            return (ends, self.pieces.method) if np.isfinite(ends).all() else None
        if (scores := self.scores) is None:
            return None
        if method == "bootstrap":
            return (ends := _bootstrap(self.sample, self.minus)) and (self._widened(ends), "bootstrap")
        value, wants_t = self.value or 0.0, "t" in (method, self.method)
        if statistics.has_spread(scores) and (wants_t or not self.bounds):
            margin = statistics.t_margin(scores, self.evidence)
            least, most = (self.minus and self.bounds) or UNBOUNDED
            ends = max(least, value - margin), min(most, value + margin)
            name = "paired t" if self.minus else "t" if self.sample.is_average else "jackknife"
        elif self.bounds:
            ends, name = self.ends(TAIL), "padded"
        else:
            return None
        ends = self._widened(ends)
        if self.flips_signs and not wants_t:
            side, scores = 1 if value > self.null else -1, scores + self._allowance
            ends = agree_with_test(
                ends, value, self.null, self.test, lambda: side * statistics.subset_mean_bound(side * scores)
            )
            return ends, f"{name} sign-flip"
        return ends, name

    def _widened(self, ends: Interval) -> Interval:
        return widened(ends, leeway(self.sample, self.minus))

    @property
    def _allowance(self) -> float:
        return allowance(leeway(self.sample, self.minus), self.null - (self.value or 0.0))

    @functools.cached_property
    def pieces(self) -> Pieces | None:
        if self.minus or self.method != "default" or self.value is None:
            return None
        return pieces_of(self.sample, lambda piece: Contrast(piece).ends)

    def ends(self, tail: float) -> Interval:
        """Return the plain interval, with this share beyond each end."""
        if self.scores is None or self.value is None or self.evidence < 2:
            return self.bounds or UNBOUNDED
        if self.bounds:
            least, most = self.bounds
            low, high = (least + (most - least) * end for end in self._padded().interval(tail))
            return min(self.value, low), max(self.value, high)
        if not statistics.has_spread(self.scores):
            return UNBOUNDED
        margin = statistics.t_margin(self.scores, self.evidence, tail)
        return self.value - margin, self.value + margin

    @property
    def flips_signs(self) -> bool:
        # Swapping two conditions mirrors a difference about 0, and about no other number.
        if self.sample.checked is not None:
            return False
        is_paired = self.minus is not None or (self.sample.is_paired_difference and self.null == 0)
        return self.method == "sign-flip" or (self.method == "default" and is_paired)

    @property
    def evidence(self) -> int:
        return min(self.sample.evidence, (self.minus or self.sample).evidence)

    @functools.cached_property
    def bounds(self) -> Bounds | None:
        a, b = self.sample.bounds, self.minus.bounds if self.minus else (0.0, 0.0)
        return difference_bounds(a, b) if a and b and a[0] < a[1] else None

    def _padded(self) -> Padded:
        """Pad the scores as if the smallest term's units were all, with the same standard error."""
        assert self.bounds and self.scores is not None and self.value is not None
        (low, high), units = self.bounds, self.evidence
        variance = float(self.scores.var()) * (units - 1) / (len(self.scores) - 1) / (high - low) ** 2
        unseen = self.sample.unseen_variance + (self.minus.unseen_variance if self.minus else 0.0)
        variance += unseen * units / (high - low) ** 2
        return Padded(min(1.0, max(0.0, (self.value - low) / (high - low))), variance, units)


def estimate(sample: Sample, method: IntervalMethod | None = None) -> Estimate:
    if sample.statistic.is_total:
        return Estimate(sample.value, None, None, len(sample.totals), "total")
    found = Contrast(sample).estimate(method)
    if sample.checked is None or not sample.bounds:
        return found
    # A correction can overshoot a bound.
    least, most = sample.bounds
    ends = (end and min(most, max(least, end)) for end in (found.estimate, found.low, found.high))
    return replace(found, **dict(zip(("estimate", "low", "high"), ends, strict=True)))


def leeway(sample: Sample, minus: Sample | None) -> Bounds:
    """Find how far down and up a test allows for few samples, which inflate a distance.

    If two sides are alike, only the difference between their floors can pass for a gap.
    """
    if minus is None:
        return sample.drift
    uneven = float(np.nan_to_num(sum(sample.drift) - sum(minus.drift)))
    return min(0.0, uneven), max(0.0, uneven)


def allowance(room: Bounds, to_null: float) -> float:
    """Take as much of a leeway as would explain the difference."""
    return min(room[1], max(room[0], to_null))


def widened(ends: Interval, room: Bounds) -> Interval:
    return ends[0] + room[0], ends[1] + room[1]


def agree_with_test(
    ends: Interval, value: float, null: float, test: Test | None, nearer: Callable[[], float]
) -> Interval:
    """Make an interval exclude the null exactly when the test rejects it, with the test's `nearer` end."""
    low, high = ends
    if test is None or test.p >= statistics.ALPHA:
        return min(low, null), max(high, null)
    # An end that was drawn or approximated can fall just short of what the test found.
    least = statistics.NOISE * max(1.0, abs(null))
    if value > null:
        return min(value, max(nearer(), null + least)), high
    return low, max(value, min(nearer(), null - least))


def _bootstrap(sample: Sample, minus: Sample | None) -> Interval | None:
    count, found = len(sample.totals), list[Floats]()
    for times in _kept_resamples(count) if count <= 100 else _resamples(count):
        drawn = sample.statistic(times @ sample.totals)
        found.append(drawn - minus.statistic(times @ minus.totals) if minus else drawn)
    draws = np.concatenate(found)
    draws = draws[np.isfinite(draws)]
    if not len(draws):
        return None
    ranks = [int(share * (len(draws) - 1)) for share in (TAIL, 1 - TAIL)]
    low, high = np.sort(draws)[ranks].tolist()
    return low, high


def _resamples(count: int) -> Iterator[Floats]:
    """Count how often each unit is drawn, in each bootstrap draw."""
    generator = np.random.default_rng(statistics.SEED)
    at_once = max(1, min(BOOTSTRAP_DRAWS, 1_000_000 // count))
    for start in range(0, BOOTSTRAP_DRAWS, at_once):
        rows = min(at_once, BOOTSTRAP_DRAWS - start)
        picks = generator.integers(count, size=(rows, count)) + count * np.arange(rows)[:, None]
        yield np.bincount(picks.ravel(), minlength=rows * count).reshape(rows, count).astype(float)


@functools.lru_cache(maxsize=8)
def _kept_resamples(count: int) -> list[Floats]:
    return list(_resamples(count))
