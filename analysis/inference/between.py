"""The difference between two groups that do not have the same units. They may share some, or none."""

import functools
import math
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...base.columns import Floats, Ints
from ...compiler.model.expressions import Bounds
from . import statistics
from .estimates import Contrast, Estimate, TestMethod, agree_with_test, allowance, leeway, widened
from .samples import IntervalMethod, Sample
from .statistics import NOISE, SEED, StandardError, Test

MOST_EXACT_ARRANGEMENTS = 200_000
# With this many units in each group, Welch's t stands in for the seeded draws.
MANY_UNITS = 1_000


class Split(NamedTuple):
    """The scores of two groups. Those of the `shared` units come first, in the same order."""

    a: Floats
    b: Floats
    shared: int

    @property
    def variance(self) -> float:
        """The variance of the difference: Welch's with no shared unit, and the paired one with all."""
        a, b = ((own - own.mean()) / math.sqrt(len(own) * (len(own) - 1)) for own in (self.a, self.b))
        return max(0.0, float(a @ a + b @ b - 2 * a[: self.shared] @ b[: self.shared]))

    @property
    def misleads_permuting(self) -> bool:
        """Whether the smaller group varies more. Scores of two values vary alike if their means are equal."""
        smaller, larger = sorted((self.a, self.b), key=len)
        is_graded = len(np.unique(np.concatenate([self.a, self.b]).round(9))) > 2
        return is_graded and len(smaller) < len(larger) and bool(smaller.var(ddof=1) > larger.var(ddof=1))

    @property
    def correlation(self) -> float:
        """The correlation between the two means."""
        a, b = (float(own.var(ddof=1)) / len(own) for own in (self.a, self.b))
        return (a + b - self.variance) / (2 * math.sqrt(a * b)) if a * b > NOISE**2 else 0.0


@dataclass(frozen=True)
class Between:
    """What a Contrast is to paired samples."""

    sample: Sample
    minus: Sample
    method: TestMethod = "default"
    null = 0.0
    # No unit has a difference of its own.
    scores = None

    @functools.cached_property
    def value(self) -> float | None:
        a, b = self.sample.value, self.minus.value
        return None if a is None or b is None else a - b

    @functools.cached_property
    def bounds(self) -> Bounds | None:
        return Contrast(self.sample, self.minus).bounds

    @functools.cached_property
    def split(self) -> Split | None:
        """Both groups' scores, or None where a group has too few units to show its spread."""
        sides = self.sample, self.minus
        if self.sample.scores is None or self.minus.scores is None or min(one.evidence for one in sides) < 2:
            return None
        # Units are sorted by name, so the shared ones are in the same order on both sides.
        shared = np.isin(self.sample.units, self.minus.units), np.isin(self.minus.units, self.sample.units)
        a, b = (np.argsort(~own, kind="stable") for own in shared)
        return Split(self.sample.scores[a], self.minus.scores[b], int(shared[0].sum()))

    @functools.cached_property
    def error(self) -> StandardError | None:
        """The standard error, and Satterthwaite's degrees of freedom. None without spread."""
        if (split := self.split) is None:
            return None
        sides = (self.sample, split.a), (self.minus, split.b)
        variance = split.variance + sum(sample.unseen_variance for sample, _ in sides)
        if math.sqrt(variance) <= 1e-10 * max(1.0, abs(self.value or 0.0)):
            return None
        parts = np.array(
            [scores.var(ddof=1) / len(scores) + sample.unseen_variance for sample, scores in sides]
        )
        freedom = parts.sum() ** 2 / (parts**2 / [sample.evidence - 1 for sample, _ in sides]).sum()
        return StandardError(math.sqrt(variance), float(freedom))

    @property
    def test_name(self) -> str:
        many = min(len(self.sample.totals), len(self.minus.totals)) >= MANY_UNITS and self.error
        return "t" if self.method == "t" or many or self.sample.checked is not None else "permutation"

    @functools.cached_property
    def test(self) -> Test | None:
        if self.split is None or self.value is None:
            return None
        shift = allowance(leeway(self.sample, self.minus), -self.value)
        by_t = self.error and Test(self.error.p(self.value + shift), False)
        if self.test_name == "t":
            return by_t
        found = permutation(self.split._replace(a=self.split.a + shift))
        if by_t and by_t.p > found.p and self.split.misleads_permuting:
            return by_t
        return Test(found.p, found.exact and not shift and self.sample.is_average and self.minus.is_average)

    def estimate(self, method: IntervalMethod | None = None) -> Estimate:
        value, units = self.value, len({*self.sample.units, *self.minus.units})
        method = method or self.sample.statistic.interval
        if value is None or self.split is None:
            return Estimate(value, None, None, units, "not estimable")
        welch = self.error and widened(self.error.interval(value), leeway(self.sample, self.minus))
        if welch and (method == "t" or self.test_name == "t"):
            return Estimate(value, *welch, units, "Welch t")
        if method == "bootstrap" or self.bounds:
            ends, name = self._combined(self.split, method)
        elif welch:
            ends, name = welch, "Welch t"
        else:
            return Estimate(value, None, None, units, "not estimable")
        if method != "bootstrap":
            nearer = (welch or ends)[value < 0]
            ends, name = agree_with_test(ends, value, 0.0, self.test, lambda: nearer), f"{name} permutation"
        return Estimate(value, *ends, units, name)

    def _combined(self, split: Split, method: IntervalMethod) -> tuple[Bounds, str]:
        """Combine each group's own interval (Newcombe 1998; Zou and Donner 2008)."""
        a, b = (Contrast(sample).estimate(method) for sample in (self.sample, self.minus))

        def reach(one: float | None, other: float | None) -> float:
            x, y = abs((one or 0) - (a.estimate or 0)), abs((other or 0) - (b.estimate or 0))
            return math.sqrt(max(0.0, x * x + y * y - 2 * split.correlation * x * y))

        value = self.value or 0.0
        return (value - reach(a.low, b.high), value + reach(a.high, b.low)), a.method


def permutation(split: Split) -> Test:
    """Test by the share of arrangements whose t is as far from 0 as the one seen.

    An arrangement deals the unshared units out afresh, and swaps each shared unit's two scores or not.
    Dividing by the standard error keeps the test near its level when the groups differ in spread.
    """
    a, b, shared = split if len(split.a) <= len(split.b) else (split.b, split.a, split.shared)
    if not statistics.has_spread(every := np.concatenate([a, b])):
        return Test(1.0, True)
    a, b = ((own - every.mean()) / every.std() for own in (a, b))
    alone = np.concatenate([a[shared:], b[shared:]])
    picks, swaps, exact = _arrangements(len(alone), len(a) - shared, shared)

    def moments(values: Floats) -> Floats:
        return np.stack([values, values**2])

    # For each arrangement, the sum and the sum of squares of the first group: its shared units, then all.
    moved = moments(b[:shared]) - moments(a[:shared])
    of_shared = moments(a[:shared]).sum(1, keepdims=True) + [np.einsum("ij,j", swaps, one) for one in moved]
    of_a = of_shared + [values[picks].sum(1) for values in moments(alone)]
    of_b = moments(np.concatenate([a, b])).sum(1, keepdims=True) - of_a
    mean_a, mean_b = of_a[0] / len(a), of_b[0] / len(b)
    pairs_a, pairs_b = len(a) * (len(a) - 1), len(b) * (len(b) - 1)
    other_shared = a[:shared].sum() + b[:shared].sum() - of_shared[0]
    together = (
        a[:shared] @ b[:shared] - mean_b * of_shared[0] - mean_a * other_shared + shared * mean_a * mean_b
    )
    variance = (of_a[1] - len(a) * mean_a**2) / pairs_a + (of_b[1] - len(b) * mean_b**2) / pairs_b
    variance -= 2 * together / math.sqrt(pairs_a * pairs_b)
    t = np.abs(mean_a - mean_b) / np.sqrt(np.maximum(variance, NOISE))
    return Test(float((t >= t[0] * (1 - 1e-7) - 1e-9).mean()), exact)


def draws_for(units: int) -> int:
    return min(99_999, max(9_999, 4_000_000 // max(units, 1)))


@functools.lru_cache(maxsize=4)
def _arrangements(alone: int, picked: int, shared: int) -> tuple[Ints, Ints, bool]:
    """List arrangements: the first group's unshared units, and a 1 for each shared unit that is swapped.

    The first row is the arrangement that was seen. Also says whether these are all that there are.
    """
    if shared < 20 and math.comb(alone, picked) * 2**shared <= MOST_EXACT_ARRANGEMENTS:
        picks = np.array(list(combinations(range(alone), picked)), np.int32)
        swaps = (np.arange(2**shared)[:, None] >> np.arange(shared) & 1).astype(np.int8)
        return np.repeat(picks, len(swaps), 0), np.tile(swaps, (len(picks), 1)), True
    generator, rows = np.random.default_rng(SEED), 1 + draws_for(alone + shared)
    picks, at_once = np.empty((rows, picked), np.int32), 1 + 1_000_000 // alone
    for start in range(0, rows, at_once):
        part = picks[start : start + at_once]
        part[:] = generator.random((len(part), alone)).argpartition(picked, axis=1)[:, :picked]
    swaps = generator.integers(2, size=(rows, shared), dtype=np.int8)
    picks[0], swaps[0] = np.arange(picked), 0
    return picks, swaps, False
