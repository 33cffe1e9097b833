"""Intervals, tests and corrections on the scores of units. `docs/statistics.md` has the formulas."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit  # scipy.stats takes four times as long to import.

from ...base.columns import Floats, Mask

Interval = tuple[float, float]

Z = 1.959963984540054
# Differences smaller than this are rounding.
NOISE = 1e-12
MOST_EXACT_UNITS = 40
SEED = 0


class Test(NamedTuple):
    p: float
    exact: bool


def has_spread(scores: Floats) -> bool:
    return float(np.ptp(scores)) > 1e-10 * max(1.0, float(np.abs(scores).max()))


def t_margin(scores: Floats) -> float:
    return float(stdtrit(len(scores) - 1, 0.975) * scores.std(ddof=1) / math.sqrt(len(scores)))


def logit_t(share: float, margin: float) -> Interval:
    """A t interval carried to the logit scale and back, so that it stays within 0 and 1."""
    width = margin / (share * (1 - share))
    return float(expit(logit(share) - width)), float(expit(logit(share) + width))


def wilson(share: float, units: int) -> Interval:
    share = min(1.0, max(0.0, share))
    pull = Z * Z / units
    centre = (share + pull / 2) / (1 + pull)
    margin = Z * math.sqrt(share * (1 - share) / units + pull / (4 * units)) / (1 + pull)
    return (centre - margin if share > 0 else 0.0), (centre + margin if share < 1 else 1.0)


def unanimous(value: float, units: int, bounds: Interval) -> Interval:
    """Every unit gave `value`. As many as Wilson allows for 0 of n could still lie at either bound."""
    unseen = wilson(0, units)[1]
    return value + unseen * (bounds[0] - value), value + unseen * (bounds[1] - value)


def sign_flip(differences: Floats) -> Test:
    """The share of all ways to sign the differences whose sum is at least as far from 0 as the one seen."""
    sizes = np.sort(np.abs(differences[np.abs(differences) > NOISE]))
    threshold = abs(math.fsum(differences)) - NOISE * max(1.0, float(sizes.sum()))
    if threshold <= 0:
        return Test(1.0, True)
    if len(sizes) <= MOST_EXACT_UNITS:
        left, right = _signed_sums(sizes[::2]), np.sort(_signed_sums(sizes[1::2]))
        above = len(right) - np.searchsorted(right, threshold - np.sort(left)[::-1])
        return Test(2 * int(above.sum()) / 2 ** len(sizes), True)
    draws = 99_999 if len(sizes) <= 2_000 else 9_999
    generator = np.random.default_rng(SEED)
    sums = np.zeros(draws)
    for start in range(0, len(sizes), 8):
        table = _signed_sums(sizes[start : start + 8])
        sums += table[generator.integers(len(table), size=draws, dtype=np.uint8)]
    return Test((1 + int((np.abs(sums) >= threshold).sum())) / (1 + draws), False)


def t_test(differences: Floats) -> Test | None:
    if len(differences) < 2 or not has_spread(differences):
        return None
    t = differences.mean() / differences.std(ddof=1) * math.sqrt(len(differences))
    return Test(float(2 * stdtr(len(differences) - 1, -abs(t))), False)


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[position] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[position]))
    return adjusted


def bonferroni(p_values: Sequence[float]) -> list[float]:
    return [min(1.0, p * len(p_values)) for p in p_values]


def quantile(values: Floats, share: float) -> float | None:
    """The value at or just below that share of the way up, with no interpolation. NaN is left out."""
    values = values[~np.isnan(values)]
    return float(np.quantile(values, share, method="lower")) if len(values) else None


def mean(values: Floats | Mask) -> float | None:
    """NaN is left out."""
    values = values[~np.isnan(values)]
    return float(values.mean()) if len(values) else None


def _signed_sums(sizes: Floats) -> Floats:
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate([sums - size, sums + size])
    return sums
