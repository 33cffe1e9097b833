"""Intervals, tests and corrections on the scores of units. `docs/statistics.md` has the formulas."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaincinv, stdtr, stdtrit  # scipy.stats is slow to import.

from ...base.columns import Floats, Ints, Mask

Interval = tuple[float, float]

# The level of every test that no family declares.
ALPHA = 0.05
# Intervals are 95%, so this much lies beyond each end.
TAIL = ALPHA / 2
# Differences smaller than this are rounding.
NOISE = 1e-12
MOST_EXACT_UNITS = 40
MOST_EXACT_GAFFKE_UNITS = 1_000
MOST_SUBSET_UNITS = 200
_SUBSETS = 8_192
SEED = 0


class Test(NamedTuple):
    p: float
    exact: bool


def has_spread(scores: Floats) -> bool:
    return float(np.ptp(scores)) > 1e-10 * max(1.0, float(np.abs(scores).max()))


class StandardError(NamedTuple):
    """A standard error, with the degrees of freedom of its t distribution."""

    size: float
    freedom: float

    def interval(self, value: float) -> Interval:
        margin = float(stdtrit(self.freedom, 1 - TAIL)) * self.size
        return value - margin, value + margin

    def p(self, value: float) -> float:
        """Test the value against 0, on both sides."""
        return float(2 * stdtr(self.freedom, -abs(value) / self.size))


def could_be_significant(differences: Floats) -> bool:
    """Whether their sum is over 1.5 standard errors from 0. A smaller one is spared the slow test."""
    return bool(differences.sum() ** 2 > 1.5**2 * (differences**2).sum())


def t_margin(scores: Floats, units: int | None = None, tail: float = TAIL) -> float:
    """Return half the width of a t interval. `units` gives fewer degrees of freedom than the scores."""
    return float(stdtrit((units or len(scores)) - 1, 1 - tail) * scores.std(ddof=1) / math.sqrt(len(scores)))


@dataclass(frozen=True)
class Padded:
    """Rubin's Bayesian bootstrap with half a unit at each bound, matched to a Beta. Scores are 0 to 1."""

    mean: float
    variance: float
    units: int

    def interval(self, tail: float = TAIL) -> Interval:
        low, high = betaincinv(*self._shapes, [tail, 1 - tail]).tolist()
        return min(self.mean, low), max(self.mean, high)

    def test(self, against: float) -> Test:
        if abs(against - self.mean) <= NOISE:
            return Test(1.0, False)
        (a, b), against = self._shapes, min(1.0, max(0.0, against))
        tail = betainc(a, b, against) if against < self.mean else betainc(b, a, 1 - against)
        return Test(min(1.0, 2 * float(tail)), False)

    @property
    def _shapes(self) -> tuple[float, float]:
        count = self.units
        centre = (count * self.mean + 0.5) / (count + 1)
        square = (count * (self.variance + self.mean**2) + 0.5) / (count + 1)
        # Pseudo-values can spread more widely than any Beta.
        size = max(centre * (1 - centre) * (count + 2) / (square - centre**2) - 1, 0.1)
        return centre * size, (1 - centre) * size


def gaffke_lower(parts: Floats, tail: float = TAIL, wholes: Floats | None = None) -> float:
    """Return Gaffke's lower bound on the sum of `parts` over the sum of `wholes`, which lie from 0 to 1.

    Without `wholes` it is a mean. Raising a part never lowers it.
    """
    wholes = np.append(np.ones(len(parts)) if wholes is None else wholes, 1.0)
    parts, count = np.append(parts, 0.0), len(parts)
    if not parts.any():
        return 0.0
    if (wholes == 1).all() and np.isin(parts, (0, 1)).all():
        return float(betaincinv(parts.sum(), count + 1 - parts.sum(), tail))
    low, high = 0.0, 1.0
    for _ in range(32):
        middle = (low + high) / 2
        below = _chance_of_at_most_zero(np.sort(parts - middle * wholes))
        low, high = (middle, high) if below < tail else (low, middle)
    return low


def gaffke_interval(scores: Floats, low: float, high: float, tail: float = TAIL) -> Interval:
    """Bound the mean of scores that lie from `low` to `high`, at both ends."""
    if low == high:
        return low, high
    if not math.isfinite(width := high - low):
        return -math.inf, math.inf
    shares = np.clip((scores - low) / width, 0, 1)
    return low + width * gaffke_lower(shares, tail), high - width * gaffke_lower(1 - shares, tail)


def gaffke_tail(scores: Floats, against: float) -> float:
    """Return the one-sided p that goes with `gaffke_lower`: small if the mean is above `against`."""
    return _chance_of_at_most_zero(np.sort(np.append(scores, 0.0) - against))


def _chance_of_at_most_zero(values: Floats) -> float:
    """Find the chance that a mean of sorted values is at most 0, with weights uniform on the simplex."""
    count, negative = len(values), int((values <= 0).sum())
    if negative in (0, count):
        return negative / count
    if count > MOST_EXACT_GAFFKE_UNITS:
        width = values[-1] - values[0]
        centre, variance = (values.mean() - values[0]) / width, values.var() / (count + 1) / width**2
        size = centre * (1 - centre) / variance - 1
        return float(betainc(centre * size, (1 - centre) * size, -values[0] / width))
    # Step j gives the chance for each j + 1 neighbouring values. Only those on both sides of 0 change.
    chances = (values <= 0).astype(float)
    for step in range(1, count):
        first, last = max(0, negative - step), min(negative, count - step)
        low, high = values[first:last], values[first + step : last + step]
        chances[first:last] = (high * chances[first + 1 : last + 1] - low * chances[first:last]) / (
            high - low
        )
    return float(chances[0])


def subset_mean_bound(differences: Floats) -> float:
    """Return the lower end of the interval that inverts the sign-flip test (Hartigan 1969)."""
    if len(differences) > MOST_SUBSET_UNITS:
        return float(differences.mean()) - t_margin(differences)
    weights = _subsets(len(differences))
    # The empty subset counts towards the tail.
    rank = max(math.ceil(TAIL * (len(weights) + 1)) - 2, 0)
    return float(np.partition(weights @ np.sort(differences), rank)[rank])


@functools.lru_cache(maxsize=8)
def _subsets(count: int) -> Floats:
    """Return a row of weights for the mean of each subset that is not empty, or of a seeded draw of them."""
    if 2**count <= _SUBSETS:
        members = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        members = np.random.default_rng(SEED).integers(2, size=(_SUBSETS, count))
    members = members[members.any(1)]
    return members / members.sum(1, keepdims=True)


def sign_flip(differences: Floats) -> Test:
    """Test by the share of ways to sign the differences whose sum is as far from 0 as the one seen."""
    sizes = np.sort(np.abs(differences[np.abs(differences) > NOISE]))
    threshold = abs(math.fsum(differences)) - NOISE * max(1.0, float(sizes.sum()))
    if threshold <= 0:
        return Test(1.0, True)
    if len(sizes) <= MOST_EXACT_UNITS:
        left, right = _signed_sums(sizes[::2]), np.sort(_signed_sums(sizes[1::2]))
        above = len(right) - np.searchsorted(right, threshold - np.sort(left)[::-1])
        return Test(2 * int(above.sum()) / 2 ** len(sizes), True)
    draws = 99_999 if len(sizes) <= 2_000 else 9_999
    sums, drawn = np.zeros(draws), np.empty(draws)
    # A random byte signs eight differences at once.
    rows = _random_bytes(draws, 8 * math.ceil(len(sizes) / 64))
    for start, signs in zip(range(0, len(sizes), 8), rows, strict=False):
        table = _signed_sums(sizes[start : start + 8])
        sums += np.repeat(table, 256 // len(table)).take(signs, out=drawn, mode="wrap")
    return Test((1 + int((np.abs(sums) >= threshold).sum())) / (1 + draws), False)


@functools.lru_cache(maxsize=1)
def _random_bytes(draws: int, rows: int) -> Ints:
    """A family's tests mostly have about as many units, and so share these."""
    drawn = np.random.default_rng(SEED).bytes(rows * (draws + 1))
    return np.frombuffer(drawn, np.uint8).reshape(rows, -1)[:, :draws]


def t_test(differences: Floats, units: int | None = None) -> Test | None:
    if len(differences) < 2 or not has_spread(differences):
        return None
    t = differences.mean() / differences.std(ddof=1) * math.sqrt(len(differences))
    return Test(float(2 * stdtr((units or len(differences)) - 1, -abs(t))), False)


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[position] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[position]))
    return adjusted


def bonferroni(p_values: Sequence[float]) -> list[float]:
    return [min(1.0, p * len(p_values)) for p in p_values]


def quantile(values: Floats, share: float) -> float | None:
    """Return the value at or just below that share of the way up, with no interpolation. NaN is left out."""
    values = values[~np.isnan(values)]
    return float(np.quantile(values, share, method="lower")) if len(values) else None


def mean(values: Floats | Mask) -> float | None:
    """Average the values that are not NaN."""
    values = values[~np.isnan(values)]
    return float(values.mean()) if len(values) else None


def _signed_sums(sizes: Floats) -> Floats:
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate([sums - size, sums + size])
    return sums
